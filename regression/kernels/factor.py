"""The kernel matrix at one noise level, through its Cholesky factor (PRML 6.4.2)."""

import math

import numpy as np
from scipy.linalg import blas, lapack

from regression.checks import Array
from regression.kernels.kernel import Kernel, squared_distances
from regression.kernels.rows import Rows

#: A strip of this many rows of a kernel matrix stays in the cache while it is worked on.
STRIP = 64


class Factor:
    """C = K + rI = LLᵀ for a stationary kernel on the weighted rows.

    With c the vector `centring`, P = C⁻¹ − ccᵀ stands in for C⁻¹ once the intercept is integrated
    out. A C that is not positive definite in float64 raises ``LinAlgError``.
    """

    def __init__(self, kernel: Kernel, rows: Rows, ratio: float) -> None:
        self.kernel = kernel
        self.rows = rows
        self.ratio = ratio
        z, roots, size = kernel.scaled(rows.inputs), rows.roots, len(rows.inputs)
        matrix = np.zeros((size, size))
        for start in range(0, size, STRIP):  # LAPACK reads only this triangle
            part, rest = slice(start, start + STRIP), slice(start, None)
            block = kernel.profile(squared_distances(z[part], z[rest]))
            block *= roots[rest]
            np.multiply(block, roots[part, None], out=matrix[part, rest])
        matrix.flat[:: size + 1] += ratio
        self.lower, failed = lapack.dpotrf(matrix.T, lower=True, overwrite_a=True, clean=False)
        if failed:
            raise np.linalg.LinAlgError("the kernel matrix has too little noise to be factorised")
        #: ln|I + K/r|, over the contrasts if there is an intercept.
        self.log_determinant = 2 * np.log(self.lower.diagonal()).sum() - size * math.log(ratio)
        self.centring, self.intercept_std = np.zeros(size), 0.0
        if rows.has_intercept:
            solved = lapack.dpotrs(self.lower, roots, lower=True)[0]
            self.intercept_std = 1 / math.sqrt(roots @ solved)
            self.centring = solved * self.intercept_std
            self.log_determinant += math.log(ratio / self.intercept_std**2 / rows.weight)
        self.intercept = rows.target_mean + self.intercept_std * float(self.centring @ rows.targets)

    def solve(self, vector: Array) -> Array:
        """P times a vector."""
        solved = lapack.dpotrs(self.lower, vector, lower=True)[0]
        return solved - self.centring * (self.centring @ vector)

    def means(self, X: Array) -> Array:
        """The posterior mean of the function at each input, PRML (6.66)."""
        rows = self.rows
        return (
            self.kernel(X, rows.inputs) @ (self.solve(rows.targets) * rows.roots) + self.intercept
        )

    def variances(self, X: Array) -> Array:
        """α times the posterior variance of the function at each input, PRML (6.67)."""
        cross = (self.kernel(X, self.rows.inputs) * self.rows.roots).T
        of_intercept = (self.intercept_std - blas.dgemv(1.0, cross, self.centring, trans=True)) ** 2
        whitened = blas.dtrsm(1.0, self.lower, cross, lower=True, overwrite_b=True)
        return (1 - np.einsum("ij,ij->j", whitened, whitened)).clip(0) + of_intercept
