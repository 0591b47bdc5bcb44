"""Student-t, varying and logistic noise: one loop that reweights the rows round the same solver."""

import math
from dataclasses import dataclass, replace

import numpy as np

from regression.additive.problem import Problem
from regression.checks import Array
from regression.noise import logistic, student
from regression.noise.varying import VarianceCurves, VarianceModel
from regression.posterior.conditional import Conditional
from regression.solvers.iteration import TermPrecisions, TermSolution
from regression.solvers.peak import peak
from regression.terms.table import evenly
from regression.terms.variables import rows_of

#: The nats of log evidence by which a richer model must win: a Bayes factor of 20.
CLEARLY = 3.0
#: Whether each choice of noise may have heavy tails and may vary, and whether it must.
NOISES = {
    "auto": (True, True, False),
    "robust": (True, False, False),
    "gaussian": (False, False, False),
    "student": (True, False, True),
    "varying": (False, True, True),
}
#: With more rows than this, a few outliers cannot hide each other from a Gaussian fit.
_FEW_ROWS = 2_000
_VARIANCE_ROWS = 20_000
_MAX_PASSES = 500


@dataclass(frozen=True, eq=False, repr=False)
class Weighted:
    """A fit under the rows' `weights`. `offset` turns the solver's objective into the evidence."""

    solution: TermSolution
    weights: Array | float = 1.0
    offset: float = 0.0
    tails: float = math.inf
    curves: VarianceCurves | None = None

    @property
    def log_evidence(self) -> float:
        return float(self.solution.trace[-1]) + self.offset


def gaussian(problem: Problem, tol: float = 1e-4, start: TermPrecisions | None = None) -> Weighted:
    return Weighted(peak(problem.equations(), problem.settings.prior, start, tol))


def fit_noise(problem: Problem, noise: str, plain: Weighted) -> Weighted:
    """Fit with the named noise. `plain` is the Gaussian fit, which a choice has to beat clearly."""
    heavy, varying, forced = NOISES[noise]
    if not (heavy or varying):
        return plain
    passes = _Passes(problem, heavy, varying)
    if not forced and len(problem.target) > _FEW_ROWS and not passes.suspects(plain):
        return plain
    fit = passes.run(plain, forced)
    return fit if forced or fit.log_evidence > plain.log_evidence + CLEARLY else plain


class _Passes:
    """The state of the loop for a real target."""

    def __init__(self, problem: Problem, heavy: bool, varying: bool) -> None:
        self.problem = problem
        self.heavy = heavy
        self.sample = evenly(problem.order, _VARIANCE_ROWS)
        self.least_dof = student.least_dof(problem.target[self.sample])
        self.model = None
        if varying:
            grouping = {group.variable for group in problem.design.groups}
            variables = {k: v for k, v in problem.design.variables.items() if k not in grouping}
            self.model = VarianceModel(variables, rows_of(problem.data, self.sample))

    def _residuals(self, fit: Weighted) -> tuple[Array, Array, Array]:
        fitted = self.problem.fitted(fit.solution.top)
        return (
            fitted,
            self.problem.target - fitted,
            self.problem.leverages(fit.solution.top, fit.weights),
        )

    def suspects(self, plain: Weighted) -> bool:
        """Whether the Gaussian fit's leave-one-out residuals show heavy tails or uneven noise."""
        fitted, residuals, leverages = self._residuals(plain)
        squares = residuals**2 / (1 - leverages) + 1e-300
        if self.heavy and student.learn(squares, self.least_dof).gain > CLEARLY / 2:
            return True
        if self.model is None:
            return False
        self.model.learn(*(each[self.sample] for each in (fitted, residuals, leverages)), math.inf)
        return self.model.gain > CLEARLY / 2

    def _cautious_weights(self) -> Array:
        """Low for a row that lies far out in any column, so that it cannot capture the start."""
        problem, farthest = self.problem, np.zeros(len(self.problem.target))
        numbers = [problem.data[k] for k, v in problem.design.variables.items() if not v.levels]
        for values in (problem.target, *numbers):
            distances = np.abs(values - np.median(values[self.sample]))
            typical = distances[self.sample]
            if typical.any():
                farthest = np.maximum(farthest, distances / np.median(typical[typical > 0]))
        return (1 / (1 + (farthest / 5) ** 4)).clip(1e-30)

    def run(self, plain: Weighted, forced: bool) -> Weighted:
        """Alternate between the noise and the function, and drop a part that is not supported.

        Student-t noise has a false, Gaussian maximum, so ν is held at its least until the fit settles.
        """
        problem, fit, hold = self.problem, plain, self.heavy
        if self.heavy:
            weights = self._cautious_weights()
            fit = Weighted(_solve(problem, plain, weights), weights, tails=self.least_dof)
        fitted, residuals, leverages = self._residuals(fit)
        for _ in range(_MAX_PASSES):
            at, curves, relative, offset = fit.solution.top, None, 1.0, 0.0
            if self.model is not None:
                some = (each[self.sample] for each in (fitted, residuals, leverages))
                curves = self.model.learn(*some, fit.tails)
                relative, offset = curves(problem.data, fitted), -self.model.complexity
            weights, tails = np.ones(len(fitted)), student.Tails(math.inf, 1.0, 0.0)
            if self.heavy:
                squares = (residuals**2 + leverages / (at.beta * fit.weights)) / relative
                tails = student.learn(squares, self.least_dof, hold)
                weights = tails.weights(squares)
                offset += tails.bound(weights) + at.gamma * math.log(inflation(tails.dof)) / 2
            weights = weights / relative
            offset += float(np.log(weights).sum()) / 2
            fit = Weighted(_solve(problem, fit, weights), weights, offset, tails.dof, curves)
            before = fitted
            fitted, residuals, leverages = self._residuals(fit)
            unsettled = _unsettled(fit.solution.top, weights, fitted - before)
            if hold or unsettled > 30:
                hold = hold and unsettled > 30
            elif not forced and self.model is not None and self.model.gain < CLEARLY:
                self.model = None
            elif not forced and self.heavy and tails.gain < CLEARLY:
                self.heavy, fit = False, replace(fit, tails=math.inf)
            elif unsettled < 1:
                return fit
            if self.model is None and not self.heavy:
                return plain
        return replace(fit, solution=replace(fit.solution, converged=False))


def inflation(tails: float) -> float:
    """The weights average 1, but a Student-t row has only (ν + 1)/(ν + 3) of that information."""
    return 1 + 2 / (tails + 1)


def _solve(problem: Problem, last: Weighted, weights: Array) -> TermSolution:
    at = last.solution.top
    return peak(
        problem.equations(weights), problem.settings.prior, (at.roots, at.beta), tol=1e-3 * at.gamma
    )


def _unsettled(at: Conditional, weights: Array, change: Array) -> float:
    """Below 1 once a pass moves each of γ weights by under √γ/100 of its standard deviation."""
    return at.beta * float(weights @ change**2) / (1e-4 * max(at.gamma, 1.0) ** 2)


def fit_logistic(
    problem: Problem, solver: str, last: Weighted | None = None, tol: float = 1e-5
) -> Weighted:
    """Laplace's approximation (PRML 4.5), or for the variational solver the local bound (10.6)."""
    labels, prior, start = problem.target, problem.settings.prior, None
    logits, variances = np.zeros((2, len(labels)))
    change = math.inf
    if last is not None:
        at, change = last.solution.top, 0.0
        start, logits = (at.roots, 1.0), problem.fitted(at)
        variances = problem.leverages(at, last.weights) / last.weights
    for _ in range(_MAX_PASSES):
        if solver == "variational":
            target, weights = logistic.variational(labels, logits, variances)
        else:
            target, weights = logistic.laplace(labels, logits)
        equations = problem.equations(weights, target)
        if solver == "evidence" and start and start[0] and len(problem.examined) == len(labels):
            # The curvature changes with the weights, and the evidence with it.
            slopes = variances * weights * -np.tanh(logits / 2)
            equations = replace(equations, tilt=problem.matrix.transposed_times(slopes) / 2)
        # The precisions need be no more exact than the weights of the rows are yet.
        solution = peak(equations, prior, start, max(tol, min(change / 100, 1.0)))
        at, before = solution.top, logits
        start, logits = (at.roots, 1.0), problem.fitted(at)
        variances = problem.leverages(at, weights) / weights
        previous, change = change, float(weights @ (logits - before) ** 2)
        if settled := max(change, previous / 1e3) < tol * at.gamma:
            break
        if solver != "variational":  # a full Newton step can overshoot where the classes separate
            logits = before + (logits - before) / max(1, math.sqrt(change / weights.sum()) / 3)
    if solver == "variational":
        fits = logistic.expected_bound(labels, logits, variances).sum() + at.gamma / 2
    else:
        fits = logistic.log_likelihood(labels, logits).sum()
    log_evidence = fits - at.complexity + sum(map(prior.log_density, at.precisions))
    solution = replace(solution, converged=settled and solution.converged)
    return Weighted(solution, weights, float(log_evidence - solution.trace[-1]))
