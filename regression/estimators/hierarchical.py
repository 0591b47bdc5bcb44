"""The estimators with Gamma priors on α and β: one deterministic, one stochastic."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from regression.checks import Array, Seed, generator, whole
from regression.estimators.evidence import IterativeRegressor, SharedPrecisionRegressor
from regression.posterior.mixture import Mixture
from regression.reduction.design import Design
from regression.solvers import gibbs, variational
from regression.solvers.iteration import Precisions
from regression.solvers.priors import Priors

Gamma = tuple[float, float]


class HierarchicalRegressor(SharedPrecisionRegressor):
    """A linear estimator whose precisions have priors of their own."""

    weight_prior: Gamma | None
    noise_prior: Gamma | None

    def _decompose(self, design: Design) -> None:
        super()._decompose(design)
        priors = Priors.of(self._spectrum, self.weight_prior, self.noise_prior)
        self.weight_prior_, self.noise_prior_ = (priors.a, priors.b), (priors.c, priors.d)

    def _priors(self) -> Priors:
        return Priors(*self.weight_prior_, *self.noise_prior_)

    def log_joint(self, weight_precision: ArrayLike, noise_precision: ArrayLike) -> Array:
        """ln p(t, α, β), as a density in α and β.

        Parameters
        ----------
        weight_precision, noise_precision : float or array-like
            α and β, which broadcast into a grid.

        Returns
        -------
        float or ndarray
            The log evidence plus the log densities of the two Gamma priors.

        References
        ----------
        Bishop (2006), Pattern Recognition and Machine Learning, section 10.3.

        Examples
        --------
        >>> from regression import VariationalRegression
        >>> model = VariationalRegression()
        >>> model = model.fit([[0], [1], [2], [3], [4]], [0.1, 0.9, 2.2, 2.8, 4.1])
        >>> bool(model.log_joint(0.5, 28) > model.log_joint(0.5, 1000))
        True
        """
        alpha, beta = np.asarray(weight_precision, float), np.asarray(noise_precision, float)
        return self.log_evidence(alpha, beta) + self._priors().log_density(alpha, beta)


class VariationalRegression(HierarchicalRegressor, IterativeRegressor):
    """Linear regression by variational Bayes, with the posterior q(w) q(α) q(β) (PRML 10.3).

    q(α) = Gamma(a₀ + M/2, b₀ + E[wᵀw]/2) and q(β) = Gamma(c₀ + N/2, d₀ + E[‖t − Φw‖²]/2).

    Parameters
    ----------
    weight_prior, noise_prior : (shape, rate), optional
        The Gamma priors of α and β. The defaults are vague, and follow the scale of the data.
    fit_intercept, standardize, init, max_iter, tol
        As in `EvidenceRegression`. `init` gives the starting means of q(α) and q(β).

    Attributes
    ----------
    elbo_ : float
        The lower bound on ln p(t). `trace_` holds it for each iteration, and it never falls.
    weight_precision_, noise_precision_, weight_precision_std_, noise_precision_std_ : float
        The means and standard deviations of q(α) and q(β). `log_evidence_` is at those means.
    weight_prior_, noise_prior_ : (shape, rate)
        The priors that were used. The other attributes are those of `EvidenceRegression`.

    References
    ----------
    Bishop (2006), Pattern Recognition and Machine Learning, section 10.3.

    Examples
    --------
    >>> from regression import VariationalRegression
    >>> model = VariationalRegression().fit([[0], [1], [2], [3], [4]], [0.1, 0.9, 2.2, 2.8, 4.1])
    >>> model.coef_.round(2), round(float(model.noise_precision_posterior_.mean()))
    (array([0.99]), 28)
    """

    def __init__(
        self,
        weight_prior: Gamma | None = None,
        noise_prior: Gamma | None = None,
        *,
        fit_intercept: bool = True,
        standardize: bool = True,
        init: Precisions | None = None,
        max_iter: int = 10_000,
        tol: float = 1e-8,
    ) -> None:
        self.weight_prior = weight_prior
        self.noise_prior = noise_prior
        self.fit_intercept = fit_intercept
        self.standardize = standardize
        self.init = init
        self.max_iter = max_iter
        self.tol = tol

    def _solve(self, design: Design) -> None:
        schedule = self._schedule()
        self._decompose(design)
        self._keep(variational.solve(self._spectrum, self._priors(), *schedule))
        alpha, beta = self._precisions()
        self.elbo_ = float(self.trace_[-1])
        self.log_evidence_ = float(self._spectrum.log_evidence(alpha, beta))
        a, c = variational.shapes(self._spectrum, self._priors())
        self.weight_precision_std_ = alpha / math.sqrt(a)
        self.noise_precision_std_ = beta / math.sqrt(c)

    def _full_mixture(self) -> Mixture:
        return variational.mixture(self._spectrum, self._priors(), *self._precisions())

    @property
    def weight_precision_posterior_(self) -> Any:
        """q(α), as a frozen ``scipy.stats.gamma``."""
        return _gamma(self.weight_precision_, self.weight_precision_std_)

    @property
    def noise_precision_posterior_(self) -> Any:
        """q(β), as a frozen ``scipy.stats.gamma``."""
        return _gamma(self.noise_precision_, self.noise_precision_std_)


def _gamma(mean: float, std: float) -> Any:
    from scipy import stats

    shape = (mean / std) ** 2
    return stats.gamma(shape, scale=mean / shape)


class GibbsRegression(HierarchicalRegressor):
    """Linear regression by Gibbs sampling of the model of `VariationalRegression`.

    `coef_` and `covariance_` average the exact Gaussian of w over the draws of α and β.

    Parameters
    ----------
    weight_prior, noise_prior : (shape, rate), optional
        The Gamma priors of α and β. The defaults are vague, and follow the scale of the data.
    n_samples : int
        The draws to keep, shared among four chains and rounded up to a multiple of four.
    random_state : int, Generator, RandomState or None
        The seed. None gives other draws each time.
    burn_in : int
        The sweeps that each chain discards first.
    fit_intercept, standardize, init
        As in `EvidenceRegression`. By default the chains start apart.

    Attributes
    ----------
    precision_draws_ : ndarray of shape (4, draws, 2)
        The kept (α, β) of each chain.
    ess_, r_hat_ : ndarray of shape (2,)
        The effective sample size and R-hat, of α and of β.
    converged_ : bool
        Whether each R-hat is under 1.05 and each effective size at least 100.
    weight_precision_, noise_precision_, weight_precision_std_, noise_precision_std_ : float
        The means and standard deviations of the draws. `log_evidence_` is at those means.
    trace_, precision_trace_
        ln p(t, α, β) and (α, β) along the first chain, from its start. The other attributes are
        those of `EvidenceRegression`.

    References
    ----------
    Bishop (2006), Pattern Recognition and Machine Learning, section 11.3.

    Examples
    --------
    >>> from regression import GibbsRegression
    >>> model = GibbsRegression().fit([[0], [1], [2], [3], [4]], [0.1, 0.9, 2.2, 2.8, 4.1])
    >>> model.coef_.round(1), model.converged_
    (array([1.]), True)
    """

    def __init__(
        self,
        weight_prior: Gamma | None = None,
        noise_prior: Gamma | None = None,
        n_samples: int = 4000,
        random_state: Seed = 0,
        *,
        burn_in: int = 100,
        fit_intercept: bool = True,
        standardize: bool = True,
        init: Precisions | None = None,
    ) -> None:
        self.weight_prior = weight_prior
        self.noise_prior = noise_prior
        self.n_samples = n_samples
        self.random_state = random_state
        self.burn_in = burn_in
        self.fit_intercept = fit_intercept
        self.standardize = standardize
        self.init = init

    def _solve(self, design: Design) -> None:
        kept = math.ceil(whole("n_samples", self.n_samples, 4 * gibbs.CHAINS) / gibbs.CHAINS)
        self.n_iter_ = whole("burn_in", self.burn_in, 0) + kept
        self._decompose(design)
        spectrum, priors = self._spectrum, self._priors()
        rng = generator(self.random_state)
        chains = gibbs.sample(spectrum, priors, self._start(), self.n_iter_, rng)
        self.precision_draws_ = draws = chains[:, -kept:].copy()
        self._gaussians, self._students = gibbs.mixtures(spectrum, priors, draws)
        means = draws.mean(axis=(0, 1))
        stds = (draws / means).std(axis=(0, 1), ddof=1) * means  # squares of precisions overflow
        self.weight_precision_, self.noise_precision_ = means.tolist()
        self.weight_precision_std_, self.noise_precision_std_ = stds.tolist()
        self.log_evidence_ = float(spectrum.log_evidence(*means))
        self.precision_trace_, self.trace_ = chains[0].copy(), self.log_joint(*chains[0].T)
        self.ess_, self.r_hat_ = gibbs.diagnose(draws)
        self.converged_ = bool(self.r_hat_.max() < 1.05 and self.ess_.min() >= 100)
        if not self.converged_:
            self._warn_unconverged(
                f"(R-hat {self.r_hat_.max():.3f}, effective sample size {self.ess_.min():.0f}); "
                "raise n_samples"
            )

    def _fitted_mixture(self) -> Mixture:
        return self._gaussians

    def _full_mixture(self) -> Mixture:
        return self._students
