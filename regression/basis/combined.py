"""Transformers that set a basis's functions beside plain columns."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.utils.validation import validate_data

from regression.checks import Array


class PartialBasis(TransformerMixin, BaseEstimator):
    """A basis on some columns, followed by the other columns as they are.

    Unlike scikit-learn's ``ColumnTransformer``, it can go into a model file.

    Parameters
    ----------
    basis : basis
    columns : sequence of int
        The columns that the basis expands.

    Examples
    --------
    >>> from regression import PartialBasis, PolynomialBasis
    >>> PartialBasis(PolynomialBasis(2), [1]).fit_transform([[7, 0], [8, 1]]).tolist()
    [[-1.0, 1.0, 7.0], [1.0, 1.0, 8.0]]
    """

    def __init__(self, basis: Any = None, columns: Sequence[int] = (0,)) -> None:
        self.basis = basis
        self.columns = columns

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Place the basis on its columns."""
        self.basis_ = clone(self.basis).fit(validate_data(self, X)[:, list(self.columns)])
        return self

    def transform(self, X: ArrayLike) -> Array:
        """The values of the basis functions, and then the other columns."""
        inputs, columns = validate_data(self, X, reset=False), list(self.columns)
        return np.hstack([self.basis_.transform(inputs[:, columns]), np.delete(inputs, columns, 1)])

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """A name for each column of `transform`."""
        names = _input_names(self, input_features)
        columns = list(self.columns)
        return np.r_[self.basis_.get_feature_names_out(names[columns]), np.delete(names, columns)]


class WithInputs(TransformerMixin, BaseEstimator):
    """A basis's functions followed by the inputs themselves, for `ExtrapolatingRegression`.

    It offers the attributes of its fitted basis as its own.

    Parameters
    ----------
    basis : basis
    """

    def __init__(self, basis: Any = None) -> None:
        self.basis = basis

    def __getattr__(self, name: str) -> Any:
        if not name.startswith("_") and "basis_" in vars(self):
            return getattr(self.basis_, name)
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Fit the basis."""
        self.basis_ = clone(self.basis).fit(X)
        return self

    def transform(self, X: ArrayLike) -> Array:
        """The values of the basis functions, and then X."""
        return np.hstack([self.basis_.transform(X), np.asarray(X, np.float64)])

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """A name for each column of `transform`."""
        functions = self.basis_.get_feature_names_out(input_features)
        return np.r_[functions, _input_names(self.basis_, input_features)]


def _input_names(fitted: Any, given: Any) -> NDArray[np.object_]:
    if given is None:
        numbered = [f"x{place}" for place in range(fitted.n_features_in_)]
        given = getattr(fitted, "feature_names_in_", numbered)
    return np.array(given, dtype=object)
