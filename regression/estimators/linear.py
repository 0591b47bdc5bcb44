"""What the linear estimators share: fitting from a summary, and the posterior of the weights."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted, validate_data

from mrf.plumbing.blas import one_blas_thread
from regression.checks import (
    MAX_SIDE,
    Array,
    Seed,
    check_level,
    forget_fit,
    generator,
    is_dask_array,
)
from regression.estimators.base import BayesianRegressor
from regression.posterior.draws import posterior_weights, prior_weights
from regression.posterior.weights import Posterior
from regression.reduction.axes import Axes
from regression.reduction.design import Design
from regression.reduction.summary import Summary
from regression.threads import SMALL_SIDE

#: With no more columns than this, BLAS starts no threads, and limiting it would only cost time.
_TINY = 16


def check_rows(count: float, needed: float) -> None:
    """Refuse a fit with no more than `needed` observations."""
    if count == 0:
        raise ValueError("there is nothing to fit: no rows, or every sample weight is zero")
    if count <= needed:
        raise ValueError(
            f"{count:.6g} sample cannot show both the intercept and the noise; give more rows "
            "(sample_weight counts rows, so it should not be normalised)"
        )


class LinearRegressor(BayesianRegressor):
    """y = X·w + intercept + noise, with a Gaussian prior on w and a flat one on the intercept."""

    _axes: Axes

    def _solve(self, design: Design) -> None:
        """Set the spectrum, the axes, the precisions and the trace."""
        raise NotImplementedError

    def _rows_to_exceed(self) -> float:
        """A fit needs more observations than this: the intercept uses up one."""
        return self.fit_intercept + 1e-9

    def _fit_rows(self, X: Any, y: Any, sample_weight: Any, y_std: Any) -> None:
        self._fit(self._summarise(X, y, sample_weight, y_std, reset=True))

    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        y_std: ArrayLike | None = None,
    ) -> Self:
        """Add rows and solve again, to the same answer as one `fit` on all the rows so far.

        Parameters
        ----------
        X, y, sample_weight, y_std
            As in `fit`.

        Returns
        -------
        self

        Examples
        --------
        >>> from regression import EvidenceRegression
        >>> model = EvidenceRegression().fit([[0], [1], [2], [3], [4]], [0.1, 0.9, 2.2, 2.8, 4.1])
        >>> model.partial_fit([[5], [6]], [5.2, 6.3]).n_observations_
        7.0
        """
        earlier = getattr(self, "summary_", None)
        summary = self._summarise(X, y, sample_weight, y_std, reset=earlier is None)
        if earlier is not None:
            summary = earlier + summary
        if summary.count <= self._rows_to_exceed():  # wait for more
            self.summary_ = summary
            return self
        return self._fit(summary)

    def fit_summary(self, summary: Summary) -> Self:
        """Fit to a `Summary`, such as the sum of those of a file's blocks. This solves once.

        Parameters
        ----------
        summary : Summary

        Returns
        -------
        self

        Examples
        --------
        >>> from regression import EvidenceRegression, Summary
        >>> summary = Summary.of([[0], [1], [2], [3], [4]], [0.1, 0.9, 2.2, 2.8, 4.1])
        >>> EvidenceRegression().fit_summary(summary).coef_.round(2)
        array([0.99])
        """
        forget_fit(self)
        self.n_features_in_ = summary.n_columns
        return self._fit(summary)

    def _summarise(self, X: Any, y: Any, sample_weight: Any, y_std: Any, reset: bool) -> Summary:
        if not is_dask_array(X):
            return Summary.of(*self._training_data(X, y, reset=reset), sample_weight, y_std)
        from regression.reduction.blockwise import summarise_blocks

        if reset:
            forget_fit(self)
        validate_data(self, X, reset=reset, skip_check_array=True)
        return summarise_blocks(X, y, sample_weight, y_std)

    def _fit(self, summary: Summary) -> Self:
        check_rows(summary.count, self._rows_to_exceed())
        counted = summary.with_count(self._count_observations(summary.duplicates, summary.count))
        with one_blas_thread(_TINY < summary.n_columns < SMALL_SIDE):
            self._solve(Design.of(counted, bool(self.fit_intercept)))
        self.summary_ = summary
        self._typical_variance = summary.variance_sum / summary.count
        self.coef_ = self._axes.weights(Posterior(self._spectrum, self._fitted_mixture()).mean())
        self.intercept_ = self._axes.target_mean - float(self._axes.centre @ self.coef_)
        return self

    def _mean(self, X: Array) -> Array:
        return X @ self.coef_ + self.intercept_

    @property
    def covariance_(self) -> Array:
        """S, the M×M covariance of `coef_`. It is formed anew at each request."""
        posterior = self._posterior(full=False)
        if self.n_features_in_ > MAX_SIDE:
            raise ValueError(
                f"covariance_ is limited to {MAX_SIDE:,} columns; coef_std_ gives its diagonal"
            )
        _, coordinates, lengths = self._axes.project_weights()
        outside = np.zeros((len(lengths), len(lengths)))
        if lengths.any():
            scale = self._axes.scale
            outside = np.diag(scale**2) if scale.ndim == 1 else scale @ scale.T
            outside -= coordinates @ coordinates.T
            outside[lengths == 0] = outside[:, lengths == 0] = 0.0
        return posterior.covariance(coordinates, outside)

    @property
    def coef_std_(self) -> Array:
        """The square root of the diagonal of `covariance_`, without forming that matrix."""
        return self._posterior(full=False).std(self._axes.project_weights())

    def coef_interval(
        self, level: float = 0.95, *, contrasts: ArrayLike | None = None
    ) -> tuple[Array, Array]:
        """The low and high ends of each weight's central credible interval.

        Parameters
        ----------
        level : float
            The probability inside each interval.
        contrasts : array-like of shape (rows, columns), optional
            Give the intervals of ``contrasts @ coef_``, such as differences of two weights.

        Returns
        -------
        low, high : ndarray of shape (columns,), or (rows,) with `contrasts`

        Examples
        --------
        >>> from regression import EvidenceRegression
        >>> model = EvidenceRegression().fit([[0], [1], [2], [3], [4]], [0.1, 0.9, 2.2, 2.8, 4.1])
        >>> low, high = model.coef_interval()
        >>> low.round(1), high.round(1)
        (array([0.6]), array([1.2]))
        """
        posterior = self._posterior(full=True)
        if contrasts is None:
            projection = self._axes.project_weights()
        else:
            projection = self._axes.project_changes(self._one_block(contrasts))
        return posterior.mixture.interval(*posterior.components(projection), check_level(level))

    def intercept_interval(self, level: float = 0.95) -> tuple[float, float]:
        """The low and high ends of the intercept's central credible interval.

        Parameters
        ----------
        level : float
            The probability inside the interval.

        Returns
        -------
        low, high : float

        Examples
        --------
        >>> from regression import EvidenceRegression
        >>> model = EvidenceRegression().fit([[0], [1], [2], [3], [4]], [0.1, 0.9, 2.2, 2.8, 4.1])
        >>> low, high = model.intercept_interval()
        >>> low < 0 < high
        True
        """
        posterior, axes = self._posterior(full=True), self._axes
        origin = axes.project(np.zeros((1, self.n_features_in_)))
        parts = posterior.components(origin, axes.target_mean_variance)
        low, high = posterior.mixture.interval(*parts, check_level(level))
        return float(low[0]), float(high[0])

    def _with_prior(self, columns: int | None) -> Self:
        """An estimator whose axes and α describe the prior. A learned prior needs a fit."""
        check_is_fitted(self)
        return self

    def draw_weights(
        self, n: int, random_state: Seed = None, *, prior: bool = False
    ) -> tuple[Array, Array]:
        """Draw weights and intercepts from the posterior, or from the prior.

        Parameters
        ----------
        n : int
            The number of draws.
        random_state : int, Generator, RandomState or None
            The seed. None gives other draws each time.
        prior : bool
            Draw from the prior, at the fitted α. A `ConjugateRegression` needs no fit for this.
            The intercept's prior is flat and cannot be drawn, so each intercept is the one that
            takes its function through the mean of the training data, or zero before a fit.

        Returns
        -------
        weights : ndarray of shape (n, columns)
        intercepts : ndarray of shape (n,)

        References
        ----------
        Bishop (2006), Pattern Recognition and Machine Learning, section 3.3.1.

        Examples
        --------
        >>> from regression import EvidenceRegression
        >>> model = EvidenceRegression().fit([[0], [1], [2], [3], [4]], [0.1, 0.9, 2.2, 2.8, 4.1])
        >>> weights, intercepts = model.draw_weights(1000, random_state=0)
        >>> weights.shape, round(float(weights.mean()), 1)
        ((1000, 1), 1.0)
        """
        rng = generator(random_state)
        if prior:
            model = self._with_prior(None)
            return prior_weights(model._axes, model._precisions()[0], n, rng)
        return posterior_weights(self._posterior(full=True), self._axes, n, rng)[:2]

    def _draw_functions(self, X: ArrayLike, n: int, rng: np.random.Generator, prior: bool) -> Array:
        model = self._with_prior(np.shape(X)[-1]) if prior else self
        inputs = model._inputs(X)
        weights, intercepts = model.draw_weights(n, rng, prior=prior)
        return model._by_blocks(inputs, lambda _, block: weights @ block.T + intercepts[:, None], n)
