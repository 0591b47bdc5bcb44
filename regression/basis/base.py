"""What the bases share: the range of each column, and scikit-learn's transformer protocol."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from regression.checks import MAX_SIDE, Array, check_unmasked
from regression.threads import block_height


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
        """Place the functions on the range of each column.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
        y : ignored

        Returns
        -------
        self

        Examples
        --------
        >>> from regression import PolynomialBasis
        >>> PolynomialBasis(2).fit([[10], [30]]).n_functions_
        2
        """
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
        """The design matrix Φ, with a row for each input and a column for each function.

        Parameters
        ----------
        X : array-like of shape (rows, columns)

        Returns
        -------
        ndarray of shape (rows, functions)

        References
        ----------
        Bishop (2006), Pattern Recognition and Machine Learning, equation (3.16).

        Examples
        --------
        >>> from regression import PolynomialBasis
        >>> PolynomialBasis(2, monomials=True).fit([[0], [1]]).transform([[3]])
        array([[3., 9.]])
        """
        check_is_fitted(self, "n_functions_")
        check_unmasked("X", X)
        inputs = validate_data(self, X, dtype=np.float64, reset=False)
        design = np.empty((len(inputs), self.n_functions_))
        design[:, : int(self._has_bias)] = 1.0
        height = block_height(2 * self.n_functions_)
        for start in range(0, len(inputs), height):
            rows = slice(start, start + height)
            design[rows, int(self._has_bias) :] = self._evaluate(inputs[rows])
        return design

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """A name for each function.

        Parameters
        ----------
        input_features : sequence of str, optional
            The names of the inputs. By default, those seen by `fit`, or x0, x1, …

        Returns
        -------
        ndarray of str

        Examples
        --------
        >>> from regression import PolynomialBasis
        >>> PolynomialBasis(2).fit([[0], [1]]).get_feature_names_out(["age"]).tolist()
        ['P1(age)', 'P2(age)']
        """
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
