"""Functions that each change in one place: bumps and steps."""

import numpy as np
from scipy import special

from regression.basis.base import Basis
from regression.checks import MAX_SIDE, Array, positive, whole
from regression.kernels.kernel import LEAST_EXPONENT, squared_distances


class GaussianBasis(Basis):
    """Bumps exp(−‖x − μ‖² / 2s²), PRML (3.4), with each column's range as its unit.

    On one column the centres are evenly spaced, and a bump in a gap of the data is widened until
    it reaches a row. On several they are the k-means of the rows, at most one to a distinct row.

    Parameters
    ----------
    n : int
        The number of bumps.
    width : float
        s, in units of the usual distance between neighbouring centres.
    include_bias : bool
        Put a constant first, for an estimator with ``fit_intercept=False``.

    References
    ----------
    Bishop (2006), Pattern Recognition and Machine Learning, equation (3.4).

    Examples
    --------
    >>> from regression import GaussianBasis
    >>> GaussianBasis(3).fit([[0], [10]]).transform([[5]]).round(2)
    array([[0.61, 1.  , 0.61]])
    """

    def __init__(self, n: int = 9, *, width: float = 1.0, include_bias: bool = False) -> None:
        self.n = n
        self.width = width
        self.include_bias = include_bias

    def _place(self, X: Array) -> int:
        n, width = whole("n", self.n, 1), positive("width", self.width)
        if n > MAX_SIDE:
            return n
        if X.shape[1] == 1:
            centres, spacing = _even(n)
            self._unit_centres, gaps = centres[:, None], _gaps(self._unit(X)[:, 0], centres)
        else:
            self._unit_centres, spacing = _clusters(self._unit(X), n)
            gaps = np.zeros(len(self._unit_centres))
        # A bump that no row reaches is nearly zero on the data, and standardising would blow it up.
        self._widths = np.maximum(width * spacing, gaps / 1.5)
        return len(self._unit_centres)

    @property
    def centres_(self) -> Array:
        """The centre of each bump, in the units of the inputs."""
        return self.low_ + self.span_ * self._unit_centres

    def _evaluate(self, X: Array) -> Array:
        exponents = squared_distances(self._unit(X), self._unit_centres)
        exponents /= -2 * self._widths**2
        return np.exp(np.maximum(exponents, LEAST_EXPONENT, out=exponents), out=exponents)

    def _names(self, inputs: list[str]) -> list[str]:
        if len(inputs) == 1:
            return [f"gaussian{j + 1}({inputs[0]})" for j in range(len(self._unit_centres))]
        return [f"gaussian{j + 1}" for j in range(len(self._unit_centres))]


class SigmoidBasis(Basis):
    """Steps σ((x − μ) / s), PRML (3.5), evenly spaced along each column.

    Parameters
    ----------
    n : int
        The number of steps for each column.
    width : float
        s, in units of half the distance between neighbouring steps.
    include_bias : bool
        Put a constant first, for an estimator with ``fit_intercept=False``.

    References
    ----------
    Bishop (2006), Pattern Recognition and Machine Learning, equation (3.5).

    Examples
    --------
    >>> from regression import SigmoidBasis
    >>> SigmoidBasis(3).fit([[0], [10]]).transform([[5]]).round(2)
    array([[0.88, 0.5 , 0.12]])
    """

    def __init__(self, n: int = 9, *, width: float = 1.0, include_bias: bool = False) -> None:
        self.n = n
        self.width = width
        self.include_bias = include_bias

    def _place(self, X: Array) -> int:
        positive("width", self.width)
        return whole("n", self.n, 1) * X.shape[1]

    def _evaluate(self, X: Array) -> Array:
        centres, spacing = _even(self.n)
        distances = self._unit(X)[:, :, None] - centres
        return special.expit(distances / (self.width * spacing / 2)).reshape(len(X), -1)

    def _names(self, inputs: list[str]) -> list[str]:
        return [f"sigmoid{j + 1}({name})" for name in inputs for j in range(self.n)]


def _even(n: int) -> tuple[Array, float]:
    """Points from end to end of [0, 1], and their spacing."""
    return (np.linspace(0, 1, n), 1 / (n - 1)) if n > 1 else (np.array([0.5]), 0.5)


def _gaps(points: Array, centres: Array) -> Array:
    """The distance from each centre to the nearest point; zeros if those only mark a range."""
    points = np.unique(points)
    if len(points) <= 2:
        return np.zeros(len(centres))
    after = np.searchsorted(points, centres).clip(1, len(points) - 1)
    return np.minimum(np.abs(points[after] - centres), np.abs(centres - points[after - 1]))


def _clusters(points: Array, n: int) -> tuple[Array, float]:
    """At most n centres among the points, and a spacing at which their bumps overlap well."""
    from sklearn.cluster import KMeans

    most = max(2000, 20 * n)
    if len(points) > most:
        points = points[np.random.default_rng(0).choice(len(points), most, replace=False)]
    # Rounding keeps a change of units from breaking ties between distances in another way.
    points, counts = np.unique(points.round(7), axis=0, return_counts=True)
    if len(points) > n:
        means = KMeans(n, n_init=1, max_iter=20, random_state=0).fit(points, sample_weight=counts)
        points = means.cluster_centers_
    if len(points) == 1:
        return points, 0.5
    # Far enough to reach two neighbours a dimension, as on a grid.
    reach = min(2 * points.shape[1], len(points) - 1)
    squares = np.partition(squared_distances(points, points), reach, axis=1)[:, reach]
    return points, float(np.sqrt(squares).mean())
