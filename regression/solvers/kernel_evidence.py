"""A Gaussian process's evidence and its derivatives at one choice of lengths and noise.

With C = K + rI, β and the intercept have closed forms, which leaves ln r and the log lengths.
"""

import dataclasses
import math

import numpy as np
from scipy.linalg import blas, lapack

from regression.checks import Array
from regression.kernels.factor import STRIP, Factor
from regression.kernels.kernel import Kernel, squared_distances
from regression.kernels.rows import Rows


class Point:
    """The evidence at x = (ln r, the logs of the factors on the kernel's lengths)."""

    def __init__(self, rows: Rows, base: Kernel, x: Array) -> None:
        self.rows = rows
        self.x = x
        self.ratio = math.exp(x[0])
        varying = np.isfinite(base.lengths)  # A constant column has no length to learn.
        lengths = base.lengths.copy()
        lengths[varying] *= np.exp(x[1:])
        self.kernel = dataclasses.replace(base, lengths=lengths)
        # A remote row's slopes are almost zero, and the clip keeps z² from magnifying them.
        self._z = self.kernel.scaled(rows.inputs)[:, varying].clip(-1e12, 1e12)
        self.log_evidence = self.objective = -math.inf
        try:
            self._factor = factor = Factor(self.kernel, rows, self.ratio)
        except np.linalg.LinAlgError:
            return
        self.intercept = factor.intercept
        self._a = factor.solve(rows.targets)
        self.coefficients = self._a * rows.roots
        n = rows.n_observations
        self._penalised = max(self.ratio * float(self._a @ rows.targets), 0.0)
        self.beta = n / (self._penalised + rows.rounding)
        self.log_evidence = rows.log_jacobian + 0.5 * float(
            n * (math.log(self.beta / (2 * math.pi)) - 1) - factor.log_determinant
        )
        self.objective = self.log_evidence - float(x @ self._prior_precision() @ x) / 2

    def _prior_precision(self) -> Array:
        """Holds the log lengths near their mean, firmly when there are few rows for each.

        Left free, many lengths would fit the noise of a few rows. A single length has a flat prior.
        """
        size = len(self.x) - 1
        std = self.rows.n_observations / (8 * size)
        return np.pad(np.eye(size) - 1 / size, (1, 0)) / std**2

    def derivatives(self) -> tuple[Array, Array]:
        """The gradient in x and the average information. This uses up the factor."""
        rows, z, a, roots = self.rows, self._z, self._a, self.rows.roots
        size, n, alpha = len(z), rows.n_observations, self.ratio * self.beta
        centring = self._factor.centring
        inverse = lapack.dpotri(self._factor.lower, lower=True, overwrite_c=True)[0].T
        del self._factor
        # With G the kernel's slope, ∂C/∂xⱼ is G times (zⱼ − zⱼ′)². Expanding that square turns
        # each sum over pairs into products with the columns 1, z and z².
        powers = np.hstack([np.ones((size, 1)), z, z**2]) * roots[:, None]
        with_a, with_inverse = np.zeros((2, *powers.shape))
        for start in range(0, size, STRIP):
            part, rest = slice(start, start + STRIP), slice(start, None)
            slope = self.kernel.slope(squared_distances(z[part], z[rest]))
            slope[:, :STRIP] = np.triu(slope[:, :STRIP], 1)
            with_a[part] += _product(slope, powers[rest] * a[rest, None])
            with_a[rest] += _product(slope.T, powers[part] * a[part, None])
            slope *= inverse[part, rest] - np.outer(centring[part], centring[rest])
            with_inverse[part] += _product(slope, powers[rest])
        # The columns of dc_a are (∂C/∂xⱼ)a.
        dc_a, traces = (self._expand(each) for each in (with_a, with_inverse))
        if len(self.x) == 2:
            dc_a, traces = dc_a.sum(axis=1, keepdims=True), traces.sum(axis=1, keepdims=True)
        # Rows that were observed several times add to N but not to the size of C.
        repeats = self.beta * self._penalised - (size - rows.has_intercept)
        noise_trace = self.ratio * (inverse.trace() - centring @ centring) + repeats
        dc_a = np.column_stack([self.ratio * a, dc_a])
        fits = alpha * (a @ dc_a)
        gradient = (fits - np.append(noise_trace, 2 * traces.sum(axis=0))) / 2
        applied = blas.dsymm(1.0, inverse.T, dc_a, lower=True)
        applied -= np.outer(centring, centring @ dc_a)
        information = (alpha * dc_a.T @ applied - np.outer(fits, fits) / n) / 2
        prior = self._prior_precision()
        return gradient - prior @ self.x, information + prior

    def _expand(self, sums: Array) -> Array:
        ones, firsts, seconds = np.split(sums, [1, 1 + self._z.shape[1]], axis=1)
        return (self._z**2 * ones - 2 * self._z * firsts + seconds) * self.rows.roots[:, None]


def along_ratios(rows: Rows, matrix: Array, ratios: Array) -> Array:
    """The log evidence at each r, up to a constant, for a kernel matrix that is overwritten.

    Turning t onto the first axis and K to tridiagonal form takes a quarter of the time of K's
    eigenvectors. Each r then costs O(N): the pivots of T + rI, from the bottom up, multiply to its
    determinant, and the last is one over the corner of its inverse.
    """
    rows.centre(matrix)
    size = len(matrix)
    bordered = np.zeros((size + 1, size + 1), order="F")
    bordered[1:, 0], bordered[1:, 1:] = rows.targets, matrix.T
    _, diagonal, beside, _, _ = lapack.dsytrd(
        bordered, lower=True, lwork=8 * (size + 1), overwrite_a=True
    )
    # One long matrix holds them all, with zeros between one r and the next.
    shifted = np.add.outer(ratios, diagonal[:0:-1]).ravel()
    links = np.tile(np.append(beside[:0:-1], 0.0), len(ratios))[:-1]
    pivots = lapack.dpttrf(shifted, links)[0].reshape(len(ratios), size) / ratios[:, None]
    penalised = beside[0] ** 2 / pivots[:, -1] + rows.rounding
    return -(rows.n_observations * np.log(penalised) + np.log(pivots).sum(axis=1)) / 2


def _product(left: Array, right: Array) -> Array:
    """A product on SciPy's BLAS, whose threads would otherwise compete with NumPy's."""
    if left.flags.f_contiguous:
        return blas.dgemm(1.0, left, right.T, trans_b=True)
    return blas.dgemm(1.0, left.T, right.T, trans_a=True, trans_b=True)
