"""A Gaussian process's evidence and its derivatives at one choice of lengths and noise.

With C = K + rI, β and the intercept have closed forms, which leaves ln r and the log lengths.
"""

import dataclasses
import math

import numpy as np
from scipy.linalg import blas, lapack
from scipy.spatial.distance import cdist

from regression.checks import Array
from regression.kernels import Kernel
from regression.kernels.rows import Rows

_BLOCK = 64


class Point:
    """The evidence at x = (ln r, the logs of the factors on the kernel's lengths)."""

    def __init__(self, rows: Rows, base: Kernel, x: Array) -> None:
        self.rows, self.x, self.ratio = rows, x, math.exp(x[0])
        self.kernel = dataclasses.replace(base, lengths=base.lengths * np.exp(x[1:]))
        self._z = z = self.kernel.scaled(rows.inputs)
        size, roots = len(z), rows.roots
        matrix = np.zeros((size, size))
        for start in range(0, size, _BLOCK):  # LAPACK reads only this triangle
            part, rest = slice(start, start + _BLOCK), slice(start, None)
            block = self.kernel.profile(cdist(z[part], z[rest], "sqeuclidean"))
            block *= roots[rest]
            np.multiply(block, roots[part, None], out=matrix[part, rest])
        matrix.flat[:: size + 1] += self.ratio
        self._factor, failed = lapack.dpotrf(matrix.T, lower=True, overwrite_a=True)
        self.log_evidence = self.objective = -math.inf
        if failed:
            return
        log_determinant = 2 * np.log(self._factor.diagonal()).sum() - size * x[0]
        self._level = np.zeros(size)  # P = C⁻¹ − level·levelᵀ integrates the intercept out
        self.intercept = rows.level
        if rows.has_intercept:
            solved = lapack.dpotrs(self._factor, roots, lower=True)[0]
            precision = float(roots @ solved)
            self._level = solved / math.sqrt(precision)
            self.intercept += float(solved @ rows.targets) / precision
            log_determinant += math.log(self.ratio * precision / rows.weight)
        self._a = self._apply(rows.targets)
        self.coefficients = self._a * roots
        n = rows.n_observations
        self._penalised = max(self.ratio * float(self._a @ rows.targets), 0.0)
        self.beta = n / (self._penalised + rows.rounding)
        self.log_evidence = rows.log_jacobian + 0.5 * float(
            n * (math.log(self.beta / (2 * math.pi)) - 1) - log_determinant
        )
        self.objective = self.log_evidence - float(x @ self._prior_precision() @ x) / 2

    def _prior_precision(self) -> Array:
        """Holds the log lengths near their mean, firmly when there are few rows for each.

        Left free, many lengths would fit the noise of a few rows. A single one feels no pull.
        """
        size = len(self.x) - 1
        spread = self.rows.n_observations / (8 * size)
        return np.pad(np.eye(size) - 1 / size, (1, 0)) / spread**2

    def _apply(self, vectors: Array) -> Array:
        solved = lapack.dpotrs(self._factor, vectors, lower=True)[0]
        return solved - np.multiply.outer(self._level, self._level @ vectors)

    def derivatives(self) -> tuple[Array, Array]:
        """The gradient in x and the average information. This uses up the factor."""
        rows, z, a, roots = self.rows, self._z, self._a, self.rows.roots
        size, n, alpha = len(z), rows.n_observations, self.ratio * self.beta
        inverse = lapack.dpotri(self._factor, lower=True, overwrite_c=True)[0].T
        del self._factor
        # With G the kernel's slope, ∂C/∂xⱼ is G times (zⱼ − zⱼ′)². Expanding that square turns
        # each sum over pairs into products with the columns 1, z and z².
        powers = np.hstack([np.ones((size, 1)), z, z**2]) * roots[:, None]
        pulled, traced = np.zeros((2, *powers.shape))
        for start in range(0, size, _BLOCK):
            part, rest = slice(start, start + _BLOCK), slice(start, None)
            slope = self.kernel.slope(cdist(z[part], z[rest], "sqeuclidean"))
            slope[:, :_BLOCK] = np.triu(slope[:, :_BLOCK], 1)
            pulled[part] += _product(slope, powers[rest] * a[rest, None])
            pulled[rest] += _product(slope.T, powers[part] * a[part, None])
            slope *= inverse[part, rest] - np.outer(self._level[part], self._level[rest])
            traced[part] += _product(slope, powers[rest])
        moves, traces = (self._expand(each) for each in (pulled, traced))
        if len(self.x) == 2:
            moves, traces = moves.sum(axis=1, keepdims=True), traces.sum(axis=1, keepdims=True)
        # Rows that were observed several times add to N but not to the size of C.
        repeats = self.beta * self._penalised - (size - rows.has_intercept)
        noise_trace = self.ratio * (inverse.trace() - self._level @ self._level) + repeats
        moves = np.column_stack([self.ratio * a, moves])
        fits = alpha * (a @ moves)
        gradient = (fits - np.append(noise_trace, 2 * traces.sum(axis=0))) / 2
        applied = blas.dsymm(1.0, inverse.T, moves, lower=True)
        applied -= np.outer(self._level, self._level @ moves)
        information = (alpha * moves.T @ applied - np.outer(fits, fits) / n) / 2
        prior = self._prior_precision()
        return gradient - prior @ self.x, information + prior

    def _expand(self, sums: Array) -> Array:
        ones, firsts, seconds = np.split(sums, [1, 1 + self._z.shape[1]], axis=1)
        return (self._z**2 * ones - 2 * self._z * firsts + seconds) * self.rows.roots[:, None]


def _product(left: Array, right: Array) -> Array:
    """A product on SciPy's BLAS, whose threads would otherwise compete with NumPy's."""
    if left.flags.f_contiguous:
        return blas.dgemm(1.0, left, right.T, trans_b=True)
    return blas.dgemm(1.0, left.T, right.T, trans_a=True, trans_b=True)
