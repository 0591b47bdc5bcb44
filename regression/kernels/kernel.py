"""Kernels (PRML 6.2), each with the origin and the units in which it measures its inputs."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from regression.checks import Array, check_finite

STATIONARY = ("rbf", "matern")
KERNELS = ("linear", "polynomial", *STATIONARY)
SMOOTHNESS = (0.5, 1.5, 2.5)
#: Exponents stop here, since the tiny numbers beyond would only slow the arithmetic.
LEAST_EXPONENT = -100.0
#: A kernel that the user supplies: two tables in, the matrix between their rows out.
KernelFunction = Callable[[Array, Array], ArrayLike]


def squared_distances(A: Array, B: Array) -> Array:
    """Between each row of A and each row of B."""
    from scipy.spatial.distance import cdist  # slow to load, and no linear model needs it

    return cdist(A, B, "sqeuclidean")


@dataclass(frozen=True, eq=False, repr=False)
class Kernel:
    """k(x, x′) in terms of z = (x − centre) / lengths and d = ‖z − z′‖.

    ==========  =======================================================
    linear      zᵀz′
    polynomial  (1 + zᵀz′) ** order
    rbf         exp(−d²/2)
    matern      exp(−s) times 1, 1 + s or 1 + s + s²/3, with s = √(2ν)·d
    function    function(z, z′)
    ==========  =======================================================

    `order` is the polynomial's degree or Matérn's ν. An infinite length ignores its column.
    """

    name: str
    centre: Array
    lengths: Array
    order: float
    function: KernelFunction | None = None

    def scaled(self, X: Array) -> Array:
        return (X - self.centre) / self.lengths

    def __call__(self, A: Array, B: Array) -> Array:
        if self.function is not None:
            return _checked(self.function, self.scaled(A), self.scaled(B))
        if self.name in STATIONARY:
            return self.profile(squared_distances(self.scaled(A), self.scaled(B)))
        return self._of_products(self.scaled(A) @ self.scaled(B).T)

    def diagonal(self, X: Array) -> Array:
        if self.name in STATIONARY:
            return np.ones(len(X))
        if self.function is not None:
            blocks = np.array_split(X, 1 + len(X) // 64)
            return np.concatenate([self(block, block).diagonal() for block in blocks])
        return self._of_products((self.scaled(X) ** 2).sum(axis=1))

    def _of_products(self, products: Array) -> Array:
        return products if self.name == "linear" else (1 + products) ** int(self.order)

    def profile(self, squares: Array) -> Array:
        """A stationary kernel's values at these d², which it overwrites."""
        if self.name == "rbf":
            squares *= -0.5
            return np.exp(np.maximum(squares, LEAST_EXPONENT, out=squares), out=squares)
        s, decay = self._decay(squares)
        if self.order > 0.5:
            decay *= 1 + s if self.order == 1.5 else 1 + s * (1 + s / 3)
        return decay

    def slope(self, squares: Array) -> Array:
        """−2 dk/d(d²), overwriting d². Times (zⱼ − zⱼ′)², it is the derivative in ln(length j)."""
        if self.name == "rbf":
            return self.profile(squares)
        s, decay = self._decay(squares)
        if self.order == 0.5:
            return np.divide(decay, s, out=np.zeros_like(s), where=s > 1e-8)
        return 3 * decay if self.order == 1.5 else 5 / 3 * (1 + s) * decay

    def _decay(self, squares: Array) -> tuple[Array, Array]:
        s = np.sqrt(squares, out=squares)
        s *= math.sqrt(2 * self.order)
        np.minimum(s, -LEAST_EXPONENT, out=s)
        return s, np.exp(-s)


def _checked(function: KernelFunction, A: Array, B: Array) -> Array:
    """A copy of the function's matrix, which callers may overwrite."""
    if not len(A) or not len(B):
        return np.empty((len(A), len(B)))
    matrix = np.array(function(A, B), np.float64, order="C")
    if matrix.shape != (len(A), len(B)):
        raise ValueError(
            f"kernel(A, B) must return a row for each row of A and a column for each row of B, "
            f"here the shape {(len(A), len(B))}, but it returned {matrix.shape}"
        )
    check_finite("kernel(A, B)", matrix)
    return matrix
