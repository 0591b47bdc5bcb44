"""The principal axes of a kernel matrix, which put the dual form on the primal's solvers.

K = ΦΦᵀ has the eigenvalues of ΦᵀΦ, so its spectrum feeds the same evidence and posterior.
"""

import functools
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import linalg

from regression.checks import EPS, Array
from regression.kernels.factor import Factor
from regression.kernels.kernel import Kernel
from regression.kernels.rows import Rows
from regression.reduction.axes import Projection
from regression.reduction.spectrum import Spectrum


class _Eigen(NamedTuple):
    spectrum: Spectrum
    vectors: Array  # of the weighted, centred kernel matrix
    means: Array  # each training row's mean kernel value, or zeros with no intercept
    grand_mean: float
    floor: float  # eigenvalues below this are rounding, and are left out


@dataclass(frozen=True, eq=False, repr=False)
class KernelAxes:
    """Places inputs on the eigenvectors of the kernel matrix, which are found on first use."""

    kernel: Kernel
    rows: Rows

    @property
    def target_mean_variance(self) -> float:
        return self.rows.has_intercept / self.rows.weight

    @property
    def spectrum(self) -> Spectrum:
        return self._eigen.spectrum

    def factor(self, ratio: float) -> Factor:
        """The Cholesky factor at λ = `ratio`, which is kept for the next call."""
        if ratio not in self._factors:
            self._factors[ratio] = Factor(self.kernel, self.rows, ratio)
        return self._factors[ratio]

    @functools.cached_property
    def _factors(self) -> dict[float, Factor]:
        return {}

    @functools.cached_property
    def _eigen(self) -> _Eigen:
        rows, kernel = self.rows, self.kernel
        size, shares = len(rows.inputs), rows.shares
        with np.errstate(over="ignore"):
            floor = 8 * EPS * float(kernel.diagonal(rows.inputs) @ rows.roots**2)
        if not floor < 1e200:
            raise ValueError("the kernel overflows; lower its degree or standardize the columns")
        most = size - rows.has_intercept
        if kernel.name == "linear" and rows.inputs.shape[1] < size / 2:  # K = ZZᵀ is not needed
            z = kernel.scaled(rows.inputs)
            means = z @ (shares @ z)
            pairs = _eigenpairs_of_square((z - shares @ z) * rows.roots[:, None])
        else:
            matrix = kernel(rows.inputs, rows.inputs)
            means = rows.centre(matrix)
            pairs = _eigenpairs(matrix, floor)
        kept = min(most, np.count_nonzero(pairs[0] > floor))
        values, vectors = (each[..., :kept].copy() for each in pairs)
        projections = rows.targets @ vectors
        rest = rows.targets - vectors @ projections
        residual = float(rest @ rest) if len(values) < most else 0.0
        spectrum = Spectrum(
            values, projections, residual, rows.n_observations, size, rows.log_jacobian
        )
        return _Eigen(spectrum.above(rows.rounding), vectors, means, float(means @ shares), floor)

    def solve(self, ratio: float) -> tuple[Array, float]:
        """a = (K + λI)⁻¹(t − intercept) and the intercept, for λ = `ratio` (PRML 6.8)."""
        spectrum, vectors, means, _, floor = self._eigen
        rows = self.rows
        solution = vectors @ (spectrum.projections / (spectrum.eigenvalues + ratio))
        # The part of t in the null space of K changes no prediction, and a tiny λ would
        # magnify its rounding error.
        if ratio > 1e6 * floor:
            solution += (rows.targets - vectors @ spectrum.projections) / ratio
        solution -= rows.roots * (rows.roots @ solution * self.target_mean_variance)
        coefficients = solution * rows.roots
        return coefficients, rows.target_mean - float(means @ coefficients)

    def _centred(self, X: Array) -> tuple[Array, Array]:
        """Coordinates, and c in the centred kernel: k̃(x, x′) = k(x, x′) − c(x) − c(x′)."""
        spectrum, vectors, means, grand_mean, _ = self._eigen
        cross = self.kernel(X, self.rows.inputs)
        own = cross @ self.rows.shares
        cross -= means
        cross -= own[:, None] - grand_mean
        cross *= self.rows.roots
        return cross @ vectors / np.sqrt(spectrum.eigenvalues), own - grand_mean / 2

    def project(self, X: Array) -> Projection:
        coordinates, offsets = self._centred(X)
        whole = self.kernel.diagonal(X)
        outside = whole - 2 * offsets - np.einsum("ij,ij->i", coordinates, coordinates)
        outside[outside < 64 * EPS * (whole + 2 * np.abs(offsets))] = 0.0
        return np.full(len(X), self.rows.target_mean), coordinates, outside

    def project_jointly(self, X: Array) -> tuple[Array, Array]:
        """Coordinates, and a square root of the inner products off the axes."""
        coordinates, offsets = self._centred(X)
        outside = self.kernel(X, X) - offsets - offsets[:, None] - coordinates @ coordinates.T
        return coordinates, square_root(outside, math.fsum(self.kernel.diagonal(X)))


def square_root(covariance: Array, trace: float) -> Array:
    """L with LLᵀ = covariance, which is overwritten. What is rounding beside `trace` is dropped."""
    floor = 64 * EPS * trace
    values, vectors = _eigenpairs(covariance, floor)
    return vectors[:, values > floor] * np.sqrt(values[values > floor])


def _eigenpairs(matrix: Array, floor: float) -> tuple[Array, Array]:
    """At least those above `floor`, largest first. A pivoted Cholesky factor finds few quickly."""
    size = len(matrix)
    packed, order, rank, _ = linalg.lapack.dpstrf(matrix.T, tol=floor / size, lower=True)
    if rank < size / 2:
        root = np.empty((size, rank))
        root[order - 1] = np.tril(packed[:, :rank])
        return _eigenpairs_of_square(root)
    del packed
    values, vectors = linalg.eigh(matrix.T, overwrite_a=True, check_finite=False, driver="evd")
    return values[::-1], vectors[:, ::-1]


def _eigenpairs_of_square(root: Array) -> tuple[Array, Array]:
    """Those of root · rootᵀ, largest first."""
    vectors, singular, _ = linalg.svd(root, full_matrices=False, check_finite=False)
    return singular**2, vectors
