"""From a design to its spectrum and axes, by the cheapest route that keeps the digits."""

import numpy as np
from scipy.linalg import lapack

from regression.checks import EPS, Array
from regression.reduction.axes import Axes
from regression.reduction.design import Design
from regression.reduction.spectrum import Spectrum

#: With columns of equal length, a singular value below this share of the largest is rounding.
_RANK = 1e-13
#: Eigenvalues of a Gram matrix are trusted down to this share of the largest.
_GRAM = 1e-7


def decompose(
    design: Design, scale: Array, prior_mean: Array | None = None
) -> tuple[Spectrum, Axes]:
    """Diagonalise a design under the prior w ~ N(prior_mean, scale · scaleᵀ / α)."""
    summary, target, live = design.summary, design.target, design.lengths > 0
    centre = summary.mean[:-1] * design.has_intercept
    target_mean = float(summary.mean[-1]) if design.has_intercept else 0.0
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
    variance = design.has_intercept / summary.weight
    return spectrum, Axes(centre, target_mean, variance, prior_mean, scale, vectors, rows)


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
