"""The estimators that set α and β at the maximum of the evidence."""

import numpy as np

from regression.checks import positive, positive_pair, whole
from regression.estimators.linear import LinearRegressor
from regression.reduction.decomposition import decompose
from regression.reduction.design import Design
from regression.solvers import em, evidence
from regression.solvers.iteration import Precisions


class SharedPrecisionRegressor(LinearRegressor):
    """A linear estimator that learns one α for all the weights."""

    standardize: bool
    init: Precisions | None

    def _decompose(self, design: Design) -> None:
        scale = design.standard_scale() if self.standardize else np.ones(len(design.lengths))
        self._spectrum, self._axes = decompose(design, scale)

    def _start(self) -> Precisions | None:
        return None if self.init is None else positive_pair("init", self.init)


class IterativeRegressor(SharedPrecisionRegressor):
    """One whose solver repeats an update until the precisions settle."""

    def __init__(
        self,
        *,
        fit_intercept: bool = True,
        standardize: bool = True,
        init: Precisions | None = None,
        max_iter: int = 10_000,
        tol: float = 1e-8,
    ) -> None:
        self.fit_intercept = fit_intercept
        self.standardize = standardize
        self.init = init
        self.max_iter = max_iter
        self.tol = tol

    def _schedule(self) -> tuple[Precisions | None, int, float]:
        tol = positive("tol", self.tol, allow_zero=True)
        return self._start(), whole("max_iter", self.max_iter, 1), tol


class EvidenceRegression(IterativeRegressor):
    """Linear regression with α and β at the highest maximum of the evidence (PRML 3.5).

    The update is α = γ / mᵀm and β = (N − γ) / ‖t − Φm‖².

    Parameters
    ----------
    fit_intercept : bool
        Add an intercept, with a flat prior.
    standardize : bool
        Put α on the weights of unit-variance columns, so that their units do not matter.
    init : (float, float), optional
        α and β to iterate from, towards the nearest maximum. By default a scan of the whole
        evidence finds the highest one, and a single iteration confirms it.
    max_iter : int
        The most iterations. Stopping there raises a ``ConvergenceWarning``.
    tol : float
        Stop once neither precision changes by this share.

    Attributes
    ----------
    coef_, intercept_, covariance_, coef_std_
        The posterior of the weights, in the user's units.
    weight_precision_, noise_precision_, noise_std_, effective_parameters_, log_evidence_ : float
        α, β, the noise in the units of y, γ and ln p(t | α, β).
    trace_, precision_trace_ : ndarray of shapes (n_iter_ + 1,) and (n_iter_ + 1, 2)
        The log evidence and (α, β), at the start and after each iteration.
    n_iter_ : int
    converged_ : bool

    References
    ----------
    Bishop (2006), Pattern Recognition and Machine Learning, section 3.5.

    Examples
    --------
    >>> from regression import EvidenceRegression
    >>> model = EvidenceRegression().fit([[0], [1], [2], [3], [4]], [0.1, 0.9, 2.2, 2.8, 4.1])
    >>> model.coef_.round(2), round(model.noise_std_, 2)
    (array([0.99]), 0.19)
    >>> low, high = model.predict_interval([[5]])
    >>> bool(low[0] < 5 < high[0])
    True
    """

    def _solve(self, design: Design) -> None:
        schedule = self._schedule()
        self._decompose(design)
        self._keep(evidence.solve(self._spectrum, *schedule))


class EMRegression(IterativeRegressor):
    """Linear regression with α and β from expectation-maximisation (PRML 9.3.4).

    The update is α = M / E[wᵀw] and β = N / E[‖t − Φw‖²]. It has the fixed points of
    `EvidenceRegression`, whose parameters and attributes it shares. It takes more iterations from
    a given `init`, but none of them lowers the evidence.

    Parameters
    ----------
    fit_intercept, standardize, init, max_iter, tol
        As in `EvidenceRegression`.

    References
    ----------
    Bishop (2006), Pattern Recognition and Machine Learning, section 9.3.4.

    Examples
    --------
    >>> import numpy as np
    >>> from regression import EMRegression
    >>> X, y = [[0], [1], [2], [3], [4]], [0.1, 0.9, 2.2, 2.8, 4.1]
    >>> model = EMRegression(init=(1, 1)).fit(X, y)
    >>> model.coef_.round(2), bool(np.diff(model.trace_).min() > -1e-12)
    (array([0.99]), True)
    """

    def _solve(self, design: Design) -> None:
        schedule = self._schedule()
        self._decompose(design)
        self._keep(em.solve(self._spectrum, *schedule))
