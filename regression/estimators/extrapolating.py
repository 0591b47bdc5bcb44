"""The last step of the pipelines that `rank_bases` returns."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import clone

from regression.checks import Array, forget_fit
from regression.estimators.base import BayesianRegressor
from regression.extrapolation import Extrapolation, extrapolation_of
from regression.posterior.mixture import Mixture
from regression.reduction.axes import Projection
from regression.warnings import warn


class ExtrapolatingRegression(BayesianRegressor):
    """A linear estimator on basis functions, whose intervals widen beyond the training inputs.

    Its columns are the basis functions followed by the inputs themselves, as `WithInputs` gives
    them. The weights belong to the basis functions alone. Inside the range of the inputs its
    answers are those of `estimator`, whose attributes and methods it offers as its own.

    Parameters
    ----------
    estimator : linear estimator
    n_inputs : int
        How many of the columns, at the end, are the inputs.
    """

    estimator_: Any
    _extrapolation: Extrapolation

    def __init__(self, estimator: Any = None, n_inputs: int = 1) -> None:
        self.estimator = estimator
        self.n_inputs = n_inputs

    def __getattr__(self, name: str) -> Any:
        shared = name in ("_spectrum", "_axes", "_typical_variance") or not name.startswith("_")
        if shared and "estimator_" in vars(self):
            return getattr(self.estimator_, name)
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def _fit_rows(self, X: Any, y: Any, sample_weight: Any, y_std: Any) -> None:
        forget_fit(self)
        design, inputs = self._split(np.asarray(X))
        fitted = clone(self.estimator).fit(design, y, sample_weight, y_std)
        self.wrap(fitted, extrapolation_of(inputs, y, sample_weight, y_std))

    def partial_fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: Any = None, y_std: Any = None
    ) -> Self:
        """As the estimator's ``partial_fit``. The Gaussian process keeps its first rows."""
        if "estimator_" not in vars(self):
            return self.fit(X, y, sample_weight, y_std)
        design, inputs = self._split(self._one_block(X))
        self.estimator_.partial_fit(design, y, sample_weight, y_std)
        return self.wrap(self.estimator_, self._extrapolation.including(inputs))

    def wrap(self, fitted: Any, extrapolation: Extrapolation) -> Self:
        """Become fitted, from parts that are."""
        self.estimator_ = fitted
        self._extrapolation = extrapolation
        self.n_features_in_ = fitted.n_features_in_ + self.n_inputs
        return self

    def _split(self, X: NDArray[Any]) -> tuple[Array, Array]:
        return X[:, : -self.n_inputs], X[:, -self.n_inputs :]

    def _inputs(self, X: Any) -> NDArray[Any]:
        X = np.asanyarray(X)
        if "estimator_" in vars(self) and X.shape[1:] == (self.estimator_.n_features_in_,):
            warn(
                "these columns are the basis functions without the inputs, so no interval can "
                "widen beyond the data; transform X with the pipeline's first step, model[0]",
                UserWarning,
            )
            X = np.hstack([X, np.tile(self._extrapolation.low, (len(X), 1))])
        return super()._inputs(X)

    def _mean(self, X: Array) -> Array:
        return self.estimator_._mean(self._split(X)[0])

    def _project(self, X: Array) -> Projection:
        return self.estimator_._project(self._split(X)[0])

    def _added_variance(self, X: Array) -> Array:
        return self._extrapolation.variance(self._split(X)[1], self._mean(X))

    def _outer_variance(self, X: Array, mixture: Mixture) -> Array:
        return self._axes.target_mean_variance + self._added_variance(X) / mixture.mean_variance

    def _std(self, X: NDArray[Any], noise: Array) -> Array:
        added = self._by_blocks(X, lambda _, block: self._added_variance(block))
        return np.sqrt(super()._std(X, noise) ** 2 + added[0])

    def _precisions(self) -> tuple[float, float]:
        return self.estimator_._precisions()

    def _fitted_mixture(self) -> Mixture:
        return self.estimator_._fitted_mixture()

    def _full_mixture(self) -> Mixture:
        return self.estimator_._full_mixture()

    def _draw_functions(self, X: ArrayLike, n: int, rng: np.random.Generator, prior: bool) -> Array:
        columns = self._one_block(X)
        design, inputs = self._split(columns)
        draws = self.estimator_.draw_functions(design, n, rng, prior=prior)
        if not prior:
            draws += self._extrapolation.draw(inputs, self._mean(columns), n, rng)
        return draws
