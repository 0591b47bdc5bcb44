"""Fixed basis functions (PRML 3.1), placed on the range of the training inputs.

Units and origins therefore do not matter. Only `GaussianBasis` also looks at where the rows lie.
"""

import itertools
import math
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from regression.checks import MAX_SIDE, Array, check_unmasked, positive, whole


class Basis(TransformerMixin, BaseEstimator):
    """A transformer from inputs to the values of basis functions."""

    include_bias: bool

    def _place(self, X: Array) -> int:
        """Check the options, settle the functions and return how many there are."""
        raise NotImplementedError

    def _evaluate(self, X: Array) -> Array:
        raise NotImplementedError

    def _names(self, inputs: list[str]) -> list[str]:
        raise NotImplementedError

    def _unit(self, X: Array) -> Array:
        """The inputs with their training range mapped to [0, 1]."""
        return (X - self.low_) / self.span_

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Place the functions on the range of each column."""
        check_unmasked("X", X)
        inputs = validate_data(self, X, dtype=np.float64)
        self.low_ = inputs.min(axis=0)
        span = inputs.max(axis=0) - self.low_
        self.span_ = np.where(span > 0, span, 1.0)
        count = self._place(inputs)
        if count > MAX_SIDE:
            raise ValueError(f"{count:,} basis functions are more than the limit of {MAX_SIDE:,}")
        self.n_functions_ = count + (bool(self.include_bias) or count == 0)
        self._has_bias = self.n_functions_ > count
        return self

    def transform(self, X: ArrayLike) -> Array:
        """The design matrix Φ, with a row for each input and a column for each function."""
        check_is_fitted(self, "n_functions_")
        check_unmasked("X", X)
        inputs = validate_data(self, X, dtype=np.float64, reset=False)
        design = np.ones((len(inputs), self.n_functions_))
        height = max(256, (1 << 16) // self.n_functions_)  # temporaries stay in the cache
        for start in range(0, len(inputs), height):
            rows = slice(start, start + height)
            design[rows, int(self._has_bias) :] = self._evaluate(inputs[rows])
        return design

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """A name for each function."""
        check_is_fitted(self, "n_functions_")
        known = getattr(self, "feature_names_in_", None)
        if input_features is None:
            input_features = [f"x{i}" for i in range(len(self.low_))] if known is None else known
        elif known is not None and list(known) != list(input_features):
            raise ValueError("input_features is not equal to feature_names_in_")
        if len(input_features) != len(self.low_):
            raise ValueError(f"input_features should have length equal to {len(self.low_)}")
        names = self._names([str(name) for name in input_features])
        return np.array(["1"] * self._has_bias + names, dtype=object)


class PolynomialBasis(Basis):
    """Polynomials up to a total degree, with the products of different columns.

    Parameters
    ----------
    degree : int
        Degree zero gives the constant alone.
    monomials : bool
        Use the raw powers x, x², … in place of Legendre polynomials on the training range. They
        span the same functions, but one shared α is a poor prior for their weights.
    include_bias : bool
        Put a constant first, for an estimator with ``fit_intercept=False``.

    Examples
    --------
    >>> from regression import PolynomialBasis
    >>> PolynomialBasis(2).fit_transform([[10], [20], [30]]).tolist()
    [[-1.0, 1.0], [0.0, -0.5], [1.0, 1.0]]
    """

    def __init__(self, degree: int = 3, *, monomials: bool = False, include_bias: bool = False):
        self.degree = degree
        self.monomials = monomials
        self.include_bias = include_bias

    def _place(self, X: Array) -> int:
        degree, columns = whole("degree", self.degree, 0), X.shape[1]
        count = math.comb(columns + degree, degree) - 1
        if count <= MAX_SIDE:
            # A term is a few factors, each a (column, power); power zero pads the short ones.
            self._terms = np.zeros((count, max(1, min(degree, columns)), 2), dtype=np.int64)
            choices = itertools.chain.from_iterable(
                itertools.combinations_with_replacement(range(columns), total)
                for total in range(1, degree + 1)
            )
            for term, choice in zip(self._terms, choices, strict=True):
                factors = [(column, choice.count(column)) for column in sorted(set(choice))]
                term[: len(factors)] = factors
        return count

    def _evaluate(self, X: Array) -> Array:
        if self.monomials:
            single = np.polynomial.polynomial.polyvander(X, self.degree)
        else:
            single = np.polynomial.legendre.legvander(2 * self._unit(X) - 1, self.degree)
        product = np.ones((len(self._terms), len(X)))
        for columns, powers in self._terms.transpose(1, 2, 0):
            product *= single.T[powers, columns]
        return product.T

    def _names(self, inputs: list[str]) -> list[str]:
        def factor(name: str, power: int) -> str:
            if not self.monomials:
                return f"P{power}({name})"
            return name if power == 1 else f"{name}^{power}"

        return [" ".join(factor(inputs[i], k) for i, k in term if k) for term in self._terms]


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
            self._centres, gaps = centres[:, None], _gaps(self._unit(X)[:, 0], centres)
        else:
            self._centres, spacing = _clusters(self._unit(X), n)
            gaps = np.zeros(len(self._centres))
        # A bump that no row reaches is nearly zero on the data, and standardising would blow it up.
        self._spread = np.maximum(width * spacing, gaps / 1.5)
        self.centres_ = self.low_ + self.span_ * self._centres
        return len(self._centres)

    def _evaluate(self, X: Array) -> Array:
        return np.exp(cdist(self._unit(X), self._centres, "sqeuclidean") / (-2 * self._spread**2))

    def _names(self, inputs: list[str]) -> list[str]:
        if len(inputs) == 1:
            return [f"gaussian{j + 1}({inputs[0]})" for j in range(len(self._centres))]
        return [f"gaussian{j + 1}" for j in range(len(self._centres))]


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


class FourierBasis(Basis):
    """The sine and the cosine of the first `n` harmonics along each column.

    Parameters
    ----------
    n : int
        The number of harmonics, which gives 2n functions for each column.
    period : float, optional
        In the inputs' units. The default is one and a half times each column's range, so that the
        two ends of the data are not forced to meet.
    include_bias : bool
        Put a constant first, for an estimator with ``fit_intercept=False``.

    Examples
    --------
    >>> from regression import FourierBasis
    >>> FourierBasis(1, period=24).fit([[0], [23]]).transform([[6]]).round(2)
    array([[1., 0.]])
    """

    def __init__(self, n: int = 4, *, period: float | None = None, include_bias: bool = False):
        self.n = n
        self.period = period
        self.include_bias = include_bias

    def _place(self, X: Array) -> int:
        if self.period is not None:
            positive("period", self.period)
        return 2 * whole("n", self.n, 1) * X.shape[1]

    def _evaluate(self, X: Array) -> Array:
        turns = self._unit(X) / 1.5 if self.period is None else X % self.period / self.period
        first = np.exp(2j * np.pi * turns)[:, :, None]
        waves = np.cumprod(np.broadcast_to(first, (*X.shape, self.n)), axis=-1)
        return np.stack([waves.imag, waves.real], axis=-1).reshape(len(X), -1)

    def _names(self, inputs: list[str]) -> list[str]:
        harmonics = itertools.product(inputs, range(1, self.n + 1), ("sin", "cos"))
        return [f"{wave}{k}({name})" for name, k, wave in harmonics]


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
    return points, float(np.partition(cdist(points, points), reach, axis=1)[:, reach].mean())
