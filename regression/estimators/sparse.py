"""Automatic relevance determination: a precision for each weight (PRML 7.2)."""

import math
from dataclasses import replace

import numpy as np

from regression.checks import Array, positive, whole
from regression.estimators.base import BayesianRegressor
from regression.estimators.linear import LinearRegressor
from regression.reduction.axes import Axes
from regression.reduction.decomposition import decompose
from regression.reduction.design import Design
from regression.solvers import sparse
from regression.solvers.curve import Curve
from regression.solvers.sparse_model import Problem


class SparseRegressor(BayesianRegressor):
    """A regressor that chooses among columns, and gives each that it keeps its own precision."""

    admission_cost: float | None
    max_iter: int
    tol: float

    def _select(self, design: Design, *, overlapping: bool) -> Array:
        """Each weight's prior standard deviation in units of the noise."""
        schedule = whole("max_iter", self.max_iter, 1), positive("tol", self.tol)
        unit = design.standard_scale() / math.sqrt(design.summary.weight)
        n = design.n_observations
        problem = Problem(design.columns * unit, design.target, n, design.rounding, overlapping)
        if self.admission_cost is None:
            costs = sparse.admission_costs(problem)
        else:
            cost = positive("admission_cost", self.admission_cost, allow_zero=True)
            costs = np.full(len(unit) + 1, cost)
        model, trace, self.converged_ = sparse.solve(problem, costs, *schedule)
        self.trace_, self.n_iter_ = trace + design.log_jacobian, max(1, len(trace) - 1)
        if not self.converged_:
            self._warn_unconverged(f"in {self.n_iter_} rounds; raise max_iter")
        return unit / np.sqrt(model.ratios)

    def _settle(self, design: Design, scale: Array) -> Axes:
        """With the ratios of the priors fixed, what is left is the model with a shared α.

        Solving that also makes the one move that single steps cannot: scaling all priors together.
        """
        spectrum, axes = decompose(design, scale)
        alpha, beta = Curve(spectrum).peak()
        self._spectrum = replace(spectrum, eigenvalues=spectrum.eigenvalues / alpha)
        self.noise_precision_, self.log_evidence_ = beta, float(spectrum.log_evidence(alpha, beta))
        with np.errstate(divide="ignore"):
            self.weight_precision_ = alpha / scale**2
        return replace(axes, scale=scale / math.sqrt(alpha))

    def _precisions(self) -> tuple[float, float]:
        return 1.0, self.noise_precision_


class ARDRegression(SparseRegressor, LinearRegressor):
    """Sparse linear regression, by Tipping and Faul's fast marginal-likelihood method.

    Each weight has its own α, and most of those that the data do not need become exactly zero.

    Parameters
    ----------
    admission_cost : float, optional
        The nats of evidence that a weight must earn to stay in the model. Zero is the textbook
        method, which with many columns goes on admitting them until no noise is left. The default
        starts at ln M, and falls as the model grows if there are rows to spare.
    fit_intercept : bool
        Add an intercept, with a flat prior.
    standardize : bool
        Report `weight_precision_` for unit-variance columns. The fit is the same either way.
    max_iter : int
        The most rounds of moves.
    tol : float
        Stop once no move gains this many nats.

    Attributes
    ----------
    active_ : ndarray of int
        The columns in the model. The others have a weight of exactly zero.
    weight_precision_ : ndarray of shape (columns,)
        Each α, infinite for a pruned weight.
    trace_ : ndarray
        The log evidence less the admission costs, at the start and after each round. The other
        attributes are those of `EvidenceRegression`.

    References
    ----------
    Bishop (2006), Pattern Recognition and Machine Learning, section 7.2.2.
    Tipping and Faul (2003), Fast marginal likelihood maximisation for sparse Bayesian models.

    Examples
    --------
    >>> import numpy as np
    >>> from regression import ARDRegression
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(40, 100))
    >>> ARDRegression().fit(X, 2 * X[:, 7] - X[:, 30] + rng.normal(0, 0.1, 40)).active_
    array([ 7, 30])
    """

    def __init__(
        self,
        *,
        admission_cost: float | None = None,
        fit_intercept: bool = True,
        standardize: bool = True,
        max_iter: int = 10_000,
        tol: float = 1e-4,
    ) -> None:
        self.admission_cost = admission_cost
        self.fit_intercept = fit_intercept
        self.standardize = standardize
        self.max_iter = max_iter
        self.tol = tol

    def _solve(self, design: Design) -> None:
        chosen = self._select(design, overlapping=False)
        scale = _shared_among_equal_columns(design, chosen)
        self.active_ = np.flatnonzero(scale)
        self._axes = self._settle(design, scale)
        if self.standardize:
            self.weight_precision_[self.active_] *= design.standard_scale()[self.active_] ** 2


def _shared_among_equal_columns(design: Design, scale: Array) -> Array:
    """The data cannot choose between columns that repeat each other, so they share one prior."""
    unit = design.standard_scale() / math.sqrt(design.summary.weight)
    active = np.flatnonzero(scale)
    correlations = (design.columns[:, active] * unit[active]).T @ design.columns * unit
    copies = np.abs(correlations) > 1 - 1e-14
    copies[np.arange(len(active)), active] = True
    return unit * np.sqrt(((scale[active] / unit[active]) ** 2 / copies.sum(axis=1)) @ copies)
