"""What every estimator does with its posterior: predictions, intervals and the evidence."""

import math
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_is_fitted

from regression.checks import Array, Seed, check_level, generator, is_dask_array, per_row, whole
from regression.estimators.inputs import TableEstimator
from regression.posterior.mixture import Mixture
from regression.posterior.weights import Posterior
from regression.reduction.axes import Projection
from regression.reduction.duplicates import Duplicates
from regression.reduction.spectrum import Spectrum
from regression.solvers.curve import evidence_mixture
from regression.solvers.iteration import Solution, lacks_noise
from regression.threads import block_height
from regression.warnings import NoiseWarning, warn, warn_unconverged


class BayesianRegressor(RegressorMixin, TableEstimator):
    """A regressor whose fit is a `Spectrum`, the axes that go with it, and the precisions."""

    _spectrum: Spectrum
    #: Has ``project(X)``, which places inputs on the principal axes, and ``target_mean_variance``.
    _axes: Any
    weight_precision_: Any
    fit_intercept: bool
    #: The mean of the training rows' squared error bars, which a new row is assumed to share.
    _typical_variance: float

    def _mean(self, X: Array) -> Array:
        """The fitted function at a block of rows."""
        raise NotImplementedError

    def _project(self, X: Array) -> Projection:
        return self._axes.project(X)

    def _outer_variance(self, X: Array, mixture: Mixture) -> Array | float:
        """β times the variance in intervals that is not the weights': at least the intercept's."""
        return self._axes.target_mean_variance

    def _precisions(self) -> tuple[float, float]:
        """α and β on the spectrum's scale."""
        return self.weight_precision_, self.noise_precision_

    def _fitted_mixture(self) -> Mixture:
        """The precisions behind the weights, their covariance and ``return_std``."""
        return Mixture.point(*self._precisions())

    def _full_mixture(self) -> Mixture:
        """The precisions with their uncertainty, behind intervals and draws."""
        alpha, beta = self._precisions()
        return evidence_mixture(self._spectrum, alpha / beta)

    def _posterior(self, *, full: bool) -> Posterior:
        check_is_fitted(self)
        return Posterior(self._spectrum, self._full_mixture() if full else self._fitted_mixture())

    def _capacity(self) -> float:
        """The number of weights, or zero if the fit cannot lower its noise to follow the rows."""
        return self.n_features_in_ + self.fit_intercept

    def _count_observations(self, duplicates: Duplicates, count: float) -> float:
        """N under the rule for duplicate rows, with that rule's warning."""
        observations = duplicates.observations(count, self._capacity())
        duplicates.warn(count, observations)
        return observations

    def _keep(self, solution: Solution) -> None:
        """Record an iterative solver's answer, and say so if it is not to be trusted."""
        self.weight_precision_, self.noise_precision_ = solution.path[-1].tolist()
        self.precision_trace_, self.trace_ = solution.path, solution.trace
        self.log_evidence_ = float(solution.trace[-1])
        self.n_iter_, self.converged_ = max(1, len(solution.path) - 1), solution.converged
        if not solution.converged:
            self._warn_unconverged(f"in {self.n_iter_} iterations; raise max_iter")
        elif self._lacks_noise():
            warn(
                "the model can pass through every point and the evidence peaks at zero noise; "
                "predict_interval still allows for noise, but return_std does not",
                NoiseWarning,
            )

    def _lacks_noise(self) -> bool:
        return lacks_noise(self._spectrum, *self._precisions())

    def _warn_unconverged(self, advice: str) -> None:
        warn_unconverged(f"{type(self).__name__} did not converge {advice}")

    def _noise(self, y_std: ArrayLike | None, rows: int) -> Array:
        if y_std is None:
            return np.broadcast_to(self._typical_variance, rows)
        return per_row("y_std", y_std, rows, allow_zero=True) ** 2

    @property
    def noise_std_(self) -> float:
        """The fitted noise of a typical row, in the units of y."""
        check_is_fitted(self)
        return math.sqrt(self._typical_variance / self.noise_precision_)

    @property
    def n_observations_(self) -> float:
        """N: the sum of the sample weights, less any copies that the fit did not count."""
        check_is_fitted(self)
        return self._spectrum.n_observations + bool(self.fit_intercept)

    @property
    def effective_parameters_(self) -> float:
        """γ, the number of weights that the data determine (PRML 3.5.3), without the intercept."""
        mixture = self._posterior(full=False).mixture
        each = [self._spectrum.effective_parameters(ratio) for ratio in mixture.ratios]
        return float(mixture.probabilities @ each)

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        y_std: ArrayLike | None = None,
    ) -> Self:
        """Fit to a table. The order of its rows does not matter.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
            A linear estimator also takes a Dask array, which it reads block by block.
        y : array-like of shape (rows,)
        sample_weight : array-like of shape (rows,), optional
            How many times each row was observed.
        y_std : array-like of shape (rows,), optional
            Error bars. Row i has noise variance ``y_std[i]² / β``, so a fitted β near one says
            that the bars are the right size.

        Returns
        -------
        self

        Examples
        --------
        >>> from regression import EvidenceRegression
        >>> model = EvidenceRegression().fit([[0], [1], [2], [3], [4]], [0.1, 0.9, 2.2, 2.8, 4.1])
        >>> model.coef_.round(2)
        array([0.99])
        """
        self._fit_rows(X, y, sample_weight, y_std)
        return self

    def _fit_rows(self, X: Any, y: Any, sample_weight: Any, y_std: Any) -> None:
        raise NotImplementedError

    def predict(
        self, X: ArrayLike, return_std: bool = False, *, y_std: ArrayLike | None = None
    ) -> Any:
        """The predictive mean and, on request, the standard deviation at the fitted precisions.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
            A Dask array gives lazy arrays.
        return_std : bool
            Also return √(1/β + φᵀSφ), PRML (3.59), with the intercept's share added.
        y_std : float or array-like, optional
            The new rows' error bars. The default is the root mean square of the training rows'.

        Returns
        -------
        mean, or (mean, std) : ndarray of shape (rows,)

        References
        ----------
        Bishop (2006), Pattern Recognition and Machine Learning, section 3.3.2.

        Examples
        --------
        >>> from regression import EvidenceRegression
        >>> model = EvidenceRegression().fit([[0], [1], [2], [3], [4]], [0.1, 0.9, 2.2, 2.8, 4.1])
        >>> mean, std = model.predict([[5]], return_std=True)
        >>> mean.round(2), std.round(2)
        (array([4.98]), array([0.27]))
        """
        if is_dask_array(X):
            lazy = self._lazily("predict", X, y_std, 1 + bool(return_std), return_std=return_std)
            return lazy if return_std else lazy[0]
        inputs = self._inputs(X)
        mean = self._by_blocks(inputs, lambda _, block: self._mean(block))[0]
        return (mean, self._std(inputs, self._noise(y_std, len(inputs)))) if return_std else mean

    def _std(self, X: NDArray[Any], noise: Array) -> Array:
        posterior = self._posterior(full=False)

        def std(rows: slice, block: Array) -> Array:
            return posterior.std(self._project(block), self._axes.target_mean_variance, noise[rows])

        return self._by_blocks(X, std, width=2 * len(posterior.mixture.ratios))[0]

    def predict_interval(
        self,
        X: ArrayLike,
        level: float = 0.95,
        *,
        y_std: ArrayLike | None = None,
        noise: bool = True,
    ) -> tuple[Array, Array]:
        """Central intervals that carry the uncertainty of the weights, intercept and precisions.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
            A Dask array gives lazy arrays.
        level : float
            The probability inside each interval.
        y_std : float or array-like, optional
            The new rows' error bars. The default is the root mean square of the training rows'.
        noise : bool
            True for a new observation, False for the underlying function.

        Returns
        -------
        low, high : ndarray of shape (rows,)

        Examples
        --------
        >>> from regression import EvidenceRegression
        >>> model = EvidenceRegression().fit([[0], [1], [2], [3], [4]], [0.1, 0.9, 2.2, 2.8, 4.1])
        >>> low, high = model.predict_interval([[5]])
        >>> low.round(1), high.round(1)
        (array([3.3]), array([6.1]))
        """
        level = check_level(level)
        if is_dask_array(X):
            return self._lazily("predict_interval", X, y_std, 2, level=level, noise=noise)
        inputs, posterior = self._inputs(X), self._posterior(full=True)
        squares = self._noise(y_std if noise else 0.0, len(inputs))

        def interval(rows: slice, block: Array) -> tuple[Array, Array]:
            outer = self._outer_variance(block, posterior.mixture)
            parts = posterior.components(self._project(block), outer, squares[rows])
            return posterior.mixture.interval(*parts, level)

        low, high = self._by_blocks(inputs, interval, 2, width=2 * len(posterior.mixture.ratios))
        return low, high

    def draw_functions(
        self, X: ArrayLike, n: int, random_state: Seed = None, *, prior: bool = False
    ) -> Array:
        """Draw noise-free functions from the posterior, or from the prior.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
            The inputs at which to evaluate the functions.
        n : int
            The number of functions.
        random_state : int, Generator, RandomState or None
            The seed. None gives other draws each time.
        prior : bool
            Draw from the prior at the fitted α, moved to the mean of the training targets. Before a
            fit, a `ConjugateRegression` draws from its given prior, and a dual form or a Gaussian
            process from GP(0, k), with default lengths that follow the scale of X.

        Returns
        -------
        ndarray of shape (n, rows)

        References
        ----------
        Bishop (2006), Pattern Recognition and Machine Learning, figures 3.7, 3.9, 6.4 and 6.5.

        Examples
        --------
        >>> from regression import ConjugateRegression
        >>> ConjugateRegression(2.0).draw_functions([[0], [1], [2]], 5, prior=True).shape
        (5, 3)
        """
        return self._draw_functions(X, whole("n", n, 1), generator(random_state), prior)

    def _draw_functions(self, X: ArrayLike, n: int, rng: np.random.Generator, prior: bool) -> Array:
        raise NotImplementedError

    def log_evidence(self, weight_precision: ArrayLike, noise_precision: ArrayLike) -> Array:
        """ln p(t | α, β) of the training data at any precisions.

        Parameters
        ----------
        weight_precision, noise_precision : float or array-like
            α and β, which broadcast into a grid. In a sparse model, α multiplies the precision of
            every weight, so the fit is at α = 1.

        Returns
        -------
        float or ndarray
            The log evidence at each pair.

        References
        ----------
        Bishop (2006), Pattern Recognition and Machine Learning, equation (3.86).

        Examples
        --------
        >>> from regression import EvidenceRegression
        >>> model = EvidenceRegression().fit([[0], [1], [2], [3], [4]], [0.1, 0.9, 2.2, 2.8, 4.1])
        >>> model.log_evidence(0.5, [1, 28, 1000]).round(1)
        array([ -5.4,  -1.8, -48.5])
        """
        check_is_fitted(self)
        alpha, beta = np.asarray(weight_precision, float), np.asarray(noise_precision, float)
        if not ((alpha > 0).all() and (beta > 0).all()):
            raise ValueError("the precisions must be positive")
        grid = np.broadcast_arrays(alpha, beta)
        blocks = 1 + grid[0].size // block_height(len(self._spectrum.eigenvalues))
        parts = (np.array_split(each.ravel(), blocks) for each in grid)
        found = np.concatenate(list(map(self._spectrum.log_evidence, *parts)))
        return found.reshape(grid[0].shape)[()]
