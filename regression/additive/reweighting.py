"""Student-t and varying noise: one loop that reweights the rows round the same solver."""

import math
from dataclasses import dataclass, replace

import numpy as np

from regression.additive.problem import Problem
from regression.checks import Array
from regression.noise import skewed, student, ties
from regression.noise.varying import VarianceCurves, VarianceModel
from regression.posterior.conditional import Conditional
from regression.solvers.iteration import TermPrecisions, TermSolution
from regression.solvers.peak import peak
from regression.terms.table import Indices, evenly
from regression.terms.variables import rows_of

#: The nats of log evidence by which a richer model must win: a Bayes factor of 20.
CLEARLY = 3.0
#: The probability that each check raises a false alarm on a model that is right.
FALSE_ALARM = 0.01
#: The nats by which skewed noise must win. It has one more parameter, so this is Akaike's rule.
_SKEW_MARGIN = 1.0
#: Typical values within this many standard deviations of the means may stand for them. It is a
#: round value. Without it, Gaussian noise costs the UCI energy table 0.17 in log density.
NEGLIGIBLE_SHIFT = 0.1
NOISES = ("auto", "robust", "gaussian", "student", "varying")
#: With more rows than this, a few outliers cannot hide each other from a Gaussian fit.
_FEW_ROWS = 2_000
_VARIANCE_ROWS = 20_000
MAX_PASSES = 200
#: The start halves the weight of a row this many median deviations out: 3.4 standard deviations.
_FAR = 5.0
#: A fit has roughly settled when `_unsettled` is below this.
_ROUGHLY = 30.0


@dataclass(frozen=True, eq=False, repr=False)
class Weighted:
    """A fit under the rows' `weights`. `offset` turns the solver's objective into the evidence.

    Only a fit to skewed noise has `outliers`: the rows that it set aside, the farthest first.
    """

    solution: TermSolution
    weights: Array | float = 1.0
    offset: float = 0.0
    tails: float = math.inf
    curves: VarianceCurves | None = None
    outliers: Indices | None = None

    @property
    def reweighted(self) -> bool:
        """Whether the rows have weights of their own."""
        return np.ndim(self.weights) > 0

    @property
    def log_evidence(self) -> float:
        return float(self.solution.trace[-1]) + self.offset


class Relaxation:
    """Aitken's acceleration of a fixed-point iteration, in the form of Irons and Tuck (1969).

    It lengthens steps that keep their direction, and shortens those that swing back and forth.
    """

    def __init__(self) -> None:
        self._last: Array | None = None
        self._share = 1.0

    def share(self, change: Array, weights: Array) -> float:
        """How much to take of the change that a pass proposes."""
        if self._last is not None:
            turn = self._last - change
            ratio = (weights * self._last) @ turn / ((weights * turn) @ turn + 1e-300)
            self._share = float(np.clip(self._share * ratio, 0.2, 2.0)) if ratio > 0 else 1.0
        self._last = change
        return self._share


def gaussian(problem: Problem, tol: float = 1e-4, start: TermPrecisions | None = None) -> Weighted:
    return Weighted(peak(problem.equations(), problem.settings.prior, start, tol))


def fit_noise(problem: Problem, noise: str, plain: Weighted) -> Weighted:
    """Fit with the named noise. From the Gaussian `plain`, each richer choice must clearly win."""
    if noise == "gaussian":
        return plain
    passes, best = _Passes(problem, plain), plain
    if noise == "student":
        return passes.run(passes.cautious_start(plain), None)
    if noise == "varying":
        return passes.run(plain, passes.variance_model())
    if len(problem.target) <= _FEW_ROWS or passes.shows_tails(plain):
        best = _better(best, passes.run(passes.cautious_start(plain), None, optional=True))
    if noise == "auto":
        best = _better(best, passes.run(best, passes.variance_model(), optional=True))
    return best


def for_means(problem: Problem, noise: str, fit: Weighted) -> Weighted:
    """A fit whose Student-t noise was chosen, and turns out to be skewed, made again for the means.

    Least squares estimates means whatever the shape of the noise. A row that even the skewed noise
    cannot explain is an outlier, and gets its squared residual as its variance.
    """
    if noise == "student" or fit.tails == math.inf:
        return fit
    fitted = problem.fitted(fit.solution.top)
    weights = 1.0 if fit.curves is None else 1 / fit.curves(problem.data, fitted)
    # Tied targets are scattered by their least error, or the bulk could shrink onto them.
    jitter = np.empty(len(fitted))
    jitter[problem.order] = np.random.default_rng(0).standard_normal(len(fitted))
    errors = problem.target - fitted + jitter * np.sqrt(_Passes(problem, fit).floor)
    residuals = errors * np.sqrt(fit.solution.top.beta * weights)
    sample = residuals[evenly(problem.order, _FEW_ROWS)]
    probabilities = skewed.tail_probabilities(sample, residuals, _SKEW_MARGIN)
    if probabilities is None:
        return fit
    outliers = probabilities < FALSE_ALARM / len(residuals)
    bulk = residuals[~outliers]
    if abs(bulk.mean()) < NEGLIGIBLE_SHIFT * bulk.std():
        return fit
    factors = np.where(outliers, 1 / (1 + residuals**2 / np.mean(bulk**2)), 1.0)
    weights = weights * factors
    found = Weighted(solve(problem, fit, weights), weights, float(np.log(weights).sum()) / 2)
    if fit.curves is not None:
        passes = _Passes(problem, found, factors)
        found = passes.run(found, passes.variance_model())
    return replace(found, outliers=np.argsort(factors)[: outliers.sum()])


def _better(simple: Weighted, rich: Weighted) -> Weighted:
    return rich if rich.log_evidence > simple.log_evidence + CLEARLY else simple


class _Passes:
    """The loop for a real target."""

    def __init__(self, problem: Problem, plain: Weighted, factors: Array | float = 1.0) -> None:
        self.problem = problem
        #: Below 1 for the rows that are already known to be outliers.
        self.factors = factors
        self.sample = evenly(problem.order, _VARIANCE_ROWS)
        target, variance = problem.target, 1 / plain.solution.top.beta
        self.floor = ties.least_squared_errors(target, target[self.sample], variance)

    def variance_model(self) -> VarianceModel:
        return VarianceModel(self.problem.design.inputs, rows_of(self.problem.data, self.sample))

    def _sizes(self, fitted: Array) -> Array:
        """The sizes of the residuals."""
        return np.sqrt((self.problem.target - fitted) ** 2 * self.factors + self.floor)

    def shows_tails(self, plain: Weighted) -> bool:
        """Whether the Gaussian fit's standardised residuals have heavy tails."""
        problem, at = self.problem, plain.solution.top
        squares = self._sizes(problem.fitted(at)) ** 2 / (1 - problem.leverages(at)) + 1e-300
        return student.learn(squares).gain > CLEARLY / 2

    def cautious_start(self, plain: Weighted) -> Weighted:
        """A fit that a row which lies far out, in any column, has not been able to capture."""
        problem, farthest = self.problem, np.zeros(len(self.problem.target))
        numbers = [problem.data[k] for k, v in problem.design.variables.items() if not v.levels]
        for values in (problem.target, *numbers):
            distances = np.abs(values - np.median(values[self.sample]))
            farthest = np.maximum(farthest, distances / ties.typical_distance(values[self.sample]))
        weights = (1 / (1 + (farthest / _FAR) ** 4)).clip(1e-30)
        return Weighted(solve(problem, plain, weights), weights, tails=student.LEAST_DOF)

    def run(self, fit: Weighted, model: VarianceModel | None, optional: bool = False) -> Weighted:
        """Alternate between the noise and the function. An `optional` part may be given up.

        Student-t noise has a false, Gaussian maximum, so ν first stays at its least for a while.
        """
        problem, heavy = self.problem, fit.tails < math.inf
        hold = model is None and len(problem.target) <= _FEW_ROWS
        fitted = problem.fitted(fit.solution.top)
        leverages = problem.leverages(fit.solution.top, fit.weights)
        relaxation = Relaxation()
        for _ in range(MAX_PASSES):
            at, curves, offset = fit.solution.top, None, 0.0
            residuals = self._sizes(fitted)
            weights, tails = np.ones(len(fitted)), student.Tails(math.inf, 1.0, 0.0)
            if model is not None:
                some = [each[self.sample] for each in (fitted, residuals, leverages)]
                curves = model.learn(some[0], some[1], some[2], fit.tails if heavy else math.inf)
                if optional and model.gain < 0:
                    return replace(fit, offset=-math.inf)
                weights, offset = self.factors / curves(problem.data, fitted), -model.complexity
            if heavy:
                squares = (residuals**2 + leverages / (at.beta * fit.weights)) * weights
                tails = student.learn(squares, hold)
                factors = tails.weights(squares)
                weights *= factors
                offset += tails.bound(factors) + at.gamma * math.log(inflation(tails.dof)) / 2
            offset += float(np.log(weights).sum()) / 2
            fit = Weighted(solve(problem, fit, weights), weights, offset, tails.dof, curves)
            change = problem.fitted(fit.solution.top) - fitted
            unsettled = _unsettled(fit.solution.top, weights, change)
            if hold or unsettled > _ROUGHLY:
                hold = hold and unsettled > _ROUGHLY
            elif optional and heavy and tails.gain < CLEARLY:
                if model is None:
                    return replace(fit, offset=-math.inf)
                heavy = False
            elif unsettled < 1:
                return fit
            share = relaxation.share(change, weights)
            fitted = fitted + share * change
            leverages += min(share, 1) * (problem.leverages(fit.solution.top, weights) - leverages)
        return replace(fit, solution=replace(fit.solution, converged=False))


def inflation(tails: float) -> float:
    """The weights average 1, but a Student-t row has only (ν + 1)/(ν + 3) of that information."""
    return 1 + 2 / (tails + 1)


def solve(problem: Problem, last: Weighted, weights: Array | float) -> TermSolution:
    """The best precisions under these weights of the rows, starting from those of `last`."""
    at = last.solution.top
    return peak(
        problem.equations(weights), problem.settings.prior, (at.roots, at.beta), tol=1e-3 * at.gamma
    )


def _unsettled(at: Conditional, weights: Array, change: Array) -> float:
    """Below 1 once a pass moves each of γ weights by under √γ/100 of its standard deviation."""
    return at.beta * float(weights @ change**2) / (1e-4 * max(at.gamma, 1.0) ** 2)
