"""From a summary to its spectrum, and the axes that lead back to the user's columns."""

import functools
import math
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from regression.checks import EPS, Array
from regression.spectrum import Spectrum
from regression.summary import OUT_OF_RANGE, Summary

#: With columns of equal length, a singular value below this share of the largest is rounding.
_RANK = 1e-13
#: Eigenvalues of a Gram matrix are trusted down to this share of the largest.
_GRAM = 1e-7


@dataclass(frozen=True, eq=False, repr=False)
class Design:
    """A summary as a small regression problem with no intercept: Φ, t and their lengths.

    `lengths` is zero for a column that is constant to within rounding, and `rounding` is the sum
    of squares below which a residual means nothing.
    """

    summary: Summary
    has_intercept: bool
    columns: Array
    target: Array
    lengths: Array
    rounding: float

    @classmethod
    def of(cls, summary: Summary, has_intercept: bool) -> "Design":
        factor, level = summary.factor, math.sqrt(summary.weight) * summary.mean
        if not has_intercept:
            factor = np.vstack([level, factor])
        lengths = np.sqrt(np.einsum("ij,ij->j", factor, factor))
        unit = math.sqrt(summary.weight)
        tiny = lengths < 1e-100 * unit
        if not lengths.max() < 1e100 * unit or (tiny.any() and factor[:, tiny].any()):
            raise ValueError(OUT_OF_RANGE)
        lengths[lengths <= 2 * EPS * np.abs(level)] = 0.0
        size = math.hypot(lengths[-1], level[-1])
        rounding = (EPS * (size if size > 1e-100 * unit else unit)) ** 2
        target = factor[:, -1] * (lengths[-1] > 0)
        return cls(summary, has_intercept, factor[:, :-1], target, lengths[:-1], rounding)

    @property
    def n_observations(self) -> float:
        return self.summary.count - self.has_intercept

    @property
    def log_jacobian(self) -> float:
        """What dividing the rows by their error bars adds to the log evidence."""
        mean_weight = self.summary.weight / self.summary.count
        return -self.summary.log_std_sum - self.has_intercept * math.log(mean_weight) / 2

    def standard_scale(self) -> Array:
        """What gives each column unit variance (unit mean square, with no intercept), or zero."""
        return math.sqrt(self.summary.weight) / np.where(self.lengths > 0, self.lengths, np.inf)


@dataclass(frozen=True, eq=False, repr=False)
class Axes:
    """The map w = prior_mean + scale · V u from coordinates u on the principal axes to weights.

    `scale` is a square root of α times the prior covariance: a vector if that is diagonal. V is
    `vectors`; in a wide problem it is ``rows.T @ vectors``, and is formed only when needed.
    """

    centre: Array
    level: float
    level_variance: float
    prior_mean: Array
    scale: Array
    vectors: Array
    rows: Array | None

    @functools.cached_property
    def directions(self) -> Array:
        return self.vectors if self.rows is None else self.rows.T @ self.vectors

    @property
    def complete(self) -> bool:
        """Whether the axes span all that the prior allows."""
        free = np.count_nonzero(self.scale) if self.scale.ndim == 1 else len(self.scale)
        return self.vectors.shape[1] >= free

    def unscale(self, scaled: Array) -> Array:
        """Changes of the weights in the user's units, from rows of changes in the prior's."""
        return scaled * self.scale if self.scale.ndim == 1 else scaled @ self.scale.T

    def weights(self, coordinates: Array) -> Array:
        scaled = self.vectors @ coordinates
        return self.prior_mean + self.unscale(scaled if self.rows is None else scaled @ self.rows)

    def project(self, X: Array) -> tuple[Array, Array, Array]:
        """Each row's prior mean, its coordinates, and its squared length off the axes."""
        base, coordinates, outside = self.project_changes(X - self.centre)
        return self.level + base, coordinates, outside

    def project_changes(self, changes: Array) -> tuple[Array, Array, Array]:
        """`project` for differences between rows, in which the intercept cancels."""
        scaled = changes * self.scale if self.scale.ndim == 1 else changes @ self.scale
        coordinates = scaled @ self.directions
        outside = np.zeros(len(changes))
        if not self.complete:
            rest = scaled - coordinates @ self.directions.T
            outside = np.einsum("ij,ij->i", rest, rest)
            outside[outside < 1e-22 * np.einsum("ij,ij->i", scaled, scaled)] = 0.0
        return changes @ self.prior_mean, coordinates, outside

    def project_weights(self) -> tuple[Array, Array, Array]:
        """`project` for the weights themselves, with no M×M matrix if the scale is diagonal."""
        coordinates = self.unscale(self.directions.T).T
        whole = self.scale**2 if self.scale.ndim == 1 else (self.scale**2).sum(axis=1)
        outside = whole - np.einsum("ij,ij->i", coordinates, coordinates)
        outside[self.complete | (outside < 1e-13 * whole)] = 0.0
        return self.prior_mean, coordinates, outside


def decompose(
    design: Design, scale: Array, prior_mean: Array | None = None
) -> tuple[Spectrum, Axes]:
    """Diagonalise a design under the prior w ~ N(prior_mean, scale · scaleᵀ / α)."""
    summary, target, live = design.summary, design.target, design.lengths > 0
    centre, level = summary.mean[:-1] * design.has_intercept, summary.mean[-1]
    if prior_mean is None:
        prior_mean = np.zeros(len(centre))
    else:
        target = target - design.columns @ prior_mean
    if scale.ndim == 1:
        matrix, lengths = design.columns * (scale * live), design.lengths * scale
    else:
        matrix = design.columns @ (scale * live[:, None])
        lengths = np.linalg.norm(matrix, axis=0)
    values, projections, residual, vectors, rows = _by_gram(matrix, target, lengths) or _by_svd(
        matrix, target, lengths
    )
    spectrum = Spectrum(
        values,
        projections,
        residual,
        design.n_observations,
        max(1, int(np.count_nonzero(scale)) if scale.ndim == 1 else len(scale)),
        design.log_jacobian,
    ).above(design.rounding)
    level, variance = (float(level), 1 / summary.weight) if design.has_intercept else (0.0, 0.0)
    return spectrum, Axes(centre, level, variance, prior_mean, scale, vectors, rows)


_Parts = tuple[Array, Array, float, Array, Array | None]


def _by_gram(matrix: Array, target: Array, lengths: Array) -> _Parts | None:
    """Through the Gram matrix of the smaller side; None if that would lose digits or time."""
    used = lengths.nonzero()[0]
    if min(len(matrix), len(used)) <= 16:
        return None
    wide = len(matrix) < len(used)
    kept = matrix if wide or len(used) == len(lengths) else matrix[:, used]
    values, vectors = np.linalg.eigh(kept @ kept.T if wide else kept.T @ kept)
    if not values[0] > _GRAM * values[-1]:
        return None
    values, vectors = values[::-1].copy(), vectors[:, ::-1].copy()
    singular = np.sqrt(values)
    if wide:
        return values, target @ vectors, 0.0, vectors / singular, matrix
    projections = target @ kept @ vectors / singular
    left = target - kept @ (vectors @ (projections / singular))
    directions = np.zeros((len(lengths), len(used)))
    directions[used] = vectors
    return values, projections, float(left @ left), directions, None


def _by_svd(matrix: Array, target: Array, lengths: Array) -> _Parts:
    """Through singular values. The rank is judged with columns of equal length, free of units."""
    used = lengths.nonzero()[0]
    if not len(used) or not len(matrix):
        return np.zeros(0), np.zeros(0), float(target @ target), np.zeros((len(lengths), 0)), None
    whole, lengths = len(used) == len(lengths), lengths[used]
    left, singular, right = np.linalg.svd(
        (matrix if whole else matrix[:, used]) / lengths, full_matrices=False
    )
    rank = np.count_nonzero(singular > _RANK * singular[0])
    left, singular, vectors = left[:, :rank], singular[:rank], right[:rank].T
    projections = target @ left
    rest = target - left @ projections
    longest, shortest = lengths.max(), lengths.min()
    if longest <= shortest * (1 + 8 * EPS):
        singular = singular * longest
    else:
        vectors, singular, turn = _rescaled_svd(vectors, singular, lengths)
        projections = turn @ projections
    if not whole:
        vectors, found = np.zeros((matrix.shape[1], rank)), vectors
        vectors[used] = found
    return singular**2, projections, float(rest @ rest), vectors, None


def _rescaled_svd(vectors: Array, singular: Array, lengths: Array) -> tuple[Array, Array, Array]:
    """The SVD of diag(lengths) · vectors · diag(singular), however unlike the lengths are."""
    graded = vectors * singular * lengths[:, None]
    if lengths.max() < 100 * lengths.min():
        return np.linalg.svd(graded, full_matrices=False)
    # Jacobi's method finds small singular values beside huge ones.
    values, axes, turn, work, _, _ = lapack.dgejsv(graded, joba=2, jobr=0, jobp=1)
    values *= work[0] / work[1]
    if len(singular) == len(lengths):
        # A long column's part in a weak axis is tiny. The inverse of `graded` keeps its digits.
        shares = values / lengths[:, None]
        axes = np.where(shares < 1, (vectors / singular) @ turn * shares, axes)
    return axes, values, turn.T
