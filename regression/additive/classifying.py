"""A yes-or-no target: the loop that reweights the rows by the logistic likelihood."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from regression.additive.problem import Problem
from regression.additive.reweighting import MAX_PASSES, Relaxation, Weighted
from regression.checks import Array
from regression.noise import logistic, student
from regression.posterior.conditional import Conditional
from regression.solvers.iteration import TermSolution
from regression.solvers.peak import climb, peak

#: A Cauchy prior is a Gaussian whose precision has a Gamma factor, like Student-t noise with ν = 1.
_CAUCHY = student.Tails(1.0, 1.0, 0.0)


class Guess(NamedTuple):
    """Each row's log odds with their variance, and the factor on each slope's prior precision."""

    logits: Array
    variances: Array
    factors: Array

    @classmethod
    def of(cls, problem: Problem, fit: Weighted) -> "Guess":
        """Where a fit would take the next pass."""
        at, precisions = fit.solution.top, problem.settings.slope_precisions(problem.design)
        factors = _CAUCHY.weights(
            precisions * (at.mean[: len(precisions)] ** 2 + at.fixed_variances)
        )
        if problem.settings.flat:
            factors[:] = 1.0
        return cls(problem.fitted(at), problem.leverages(at, fit.weights) / fit.weights, factors)


def fit_logistic(
    problem: Problem,
    tol: float,
    roots: list[Array],
    guess: Guess | None,
    *,
    bound: bool = False,
    learn: bool = True,
) -> Weighted:
    """Laplace's approximation (PRML 4.5), or with `bound` the variational one (10.6).

    With `learn`, each pass also finds the precisions, as if the rows' weights were known. That
    ends at a fixed point of EM. Otherwise they stay at `roots`.
    """
    labels, prior = problem.target, problem.settings.prior
    precisions = problem.settings.slope_precisions(problem.design)
    moved, relaxation = math.inf if guess is None else 0.0, Relaxation()
    logits, variances, factors = guess or (*np.zeros((2, len(labels))), np.ones(len(precisions)))
    for _ in range(MAX_PASSES):
        if bound:
            target, weights = logistic.variational(labels, logits, variances)
        else:
            target, weights = logistic.laplace(labels, logits)
        equations = replace(problem.equations(weights, target), fixed=precisions * factors)
        if learn:  # no more exactly than the rows' weights are known yet
            solution = peak(equations, prior, (roots, 1.0), max(tol, min(moved / 100, 1.0)))
        else:
            solution = TermSolution(Conditional(equations, roots, 1.0), np.zeros(1), True)
        at, found = solution.top, Guess.of(problem, Weighted(solution, weights))
        roots, change = at.roots, found.logits - logits
        # Both are squared moves of the weights in standard deviations: this one, and the next
        # one that the slopes' new priors will cause.
        moved = float(weights @ change**2)
        prior_change = (found.factors - factors) * precisions * at.mean[: len(factors)]
        if settled := max(moved, float(prior_change**2 @ at.fixed_variances)) < tol:
            break
        share = relaxation.share(change, weights)
        if not bound:  # a full Newton step can overshoot where the classes separate
            share = min(share, 1.0, 3 * math.sqrt(weights.sum() / (moved + 1e-300)))
        logits = logits + share * change
        variances, factors = found.variances, found.factors
    if bound:
        fits = logistic.expected_bound(labels, found.logits, found.variances).sum() + at.gamma / 2
    else:
        fits = logistic.log_likelihood(labels, found.logits).sum()
    log_evidence = fits - at.complexity + sum(map(prior.log_density, at.precisions))
    if not prior.flat:
        log_evidence += _CAUCHY.bound(at.equations.fixed / precisions)
    solution = replace(solution, converged=settled and solution.converged)
    return Weighted(solution, weights, float(log_evidence - solution.trace[-1]))


def maximise_evidence(
    problem: Problem, tol: float, roots: list[Array], guess: Guess | None
) -> Weighted:
    """Newton's method on Laplace's evidence itself, with the mode found again at every trial.

    Unlike EM, its gradient allows for the rows' weights changing with the precisions (Wood 2011).
    No step lowers the evidence, so it also settles where the classes separate.
    """
    best = fit_logistic(problem, tol, roots, guess, learn=False)
    height = -math.inf
    if not roots:
        return best

    def judge(trial: Conditional) -> tuple[Conditional, float]:
        nonlocal best, height
        fit = fit_logistic(problem, tol**2 / 4, trial.roots, Guess.of(problem, best), learn=False)
        at = fit.solution.top
        if fit.log_evidence > height:  # the climb goes on from here, and needs the gradient
            best, height = fit, fit.log_evidence
            logits, variances, _ = Guess.of(problem, fit)
            slopes = variances * fit.weights * -np.tanh(logits / 2)
            at.equations = replace(at.equations, tilt=problem.matrix.transposed_times(slopes) / 2)
        return at, fit.log_evidence

    solution = climb(best.solution.top, problem.settings.prior, judge, tol)
    converged = solution.converged and best.solution.converged
    return Weighted(replace(solution, converged=converged), best.weights)
