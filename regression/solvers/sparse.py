"""A precision for each weight, by Tipping and Faul's fast marginal likelihood (PRML 7.2.2).

Given the others, one weight's best precision has a closed form, and is often infinite. Here β is
maximised out as well, and each round makes many such moves at once: those that hardly interact.
A round that fails to raise the objective is tried again with half as many, down to one.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from regression.checks import Array
from regression.solvers.sparse_model import DEPENDENT, Index, Model, Problem

#: A gain of fewer nats than this is no reason to go on searching.
_WORTHWHILE = 0.1
#: Free growth can double the model in a round, so this many leave time to swap wrong weights out.
_FREE_ROUNDS = 30
#: It stops at this many weights a row. Nearer one, the noise vanishes and nothing can be pruned.
_FREE_SHARE = 0.7


class Selection(NamedTuple):
    """The last model, the objective at the start and after each round, and if that is a top."""

    model: Model
    trace: Array
    converged: bool


def climb(model: Model, max_iter: int, tol: float) -> Selection:
    """Add, drop and re-estimate weights until no single move gains `tol` nats."""
    trace = [model.objective]
    while len(trace) <= max_iter:
        better = _round(model, tol)
        if better is None:
            return Selection(model, np.array(trace), True)
        model = better
        trace.append(model.objective)
    return Selection(model, np.array(trace), False)


def _round(model: Model, tol: float) -> Model | None:
    ratios, gains = model.moves()
    order = _best_first(gains, tol)
    if not len(order):
        return None
    new = model.ratios[order] == math.inf
    # Columns that look far less useful than the best may only be standing in for it.
    wanted = (new.cumsum() <= 16 + len(model.active)) & (gains[order] > gains[order[0]] / 10)
    batch = model.independent(order[~new | wanted])
    attempts = [batch[: len(batch) >> halvings] for halvings in range(len(batch).bit_length())]
    # Changes of a finite precision seldom clash, so the first attempt makes them all.
    changed = order[~new & (ratios[order] < math.inf)]
    everything = np.concatenate([batch, np.setdiff1d(changed, batch)])
    attempts = [everything] * (len(everything) > len(batch)) + attempts
    # A single move fails only through rounding, and then the next few get their turn.
    for moved in attempts + list(order[1:8, None]):
        proposal = model.ratios.copy()
        proposal[moved] = ratios[moved]
        trial = Model(model.problem, proposal, model.costs)
        if trial.objective > model.objective + gains[moved[0]] / 2:
            return trial
    return None


def admission_costs(problem: Problem) -> Array:
    """The nats charged for one more weight, when the model holds 0, 1, … of the columns.

    Naming one of M columns costs ln M, which stops chance correlations from soaking up the noise.
    With rows to spare that danger fades, and the cost tends to that of a uniform prior on the
    model's size, under which a dense model is as welcome as a sparse one. Overlapping columns
    offer fewer choices: one over their mean squared correlation.
    """
    size = len(problem.live)
    if problem.overlapping and size:
        sample = problem.products(problem.live[:: max(1, size // 32)])
        return np.full(size + 1, 1 - math.log(np.mean(sample[:, problem.live] ** 2)))
    held, spare = np.arange(size + 1), max(0.0, 1 - size / problem.n)
    return np.log(np.maximum((size - held) / (1 + held * spare), 1))


def _overgrown(model: Model) -> Array:
    """Ratios for a larger model with almost flat priors, grown by least squares.

    Several weights may earn their cost together though none does alone, as when nearly equal
    columns must be subtracted. Pruning from here finds such groups.
    """
    problem, free = model.problem, np.zeros(len(model.costs))
    capacity = int(min(problem.n / 2, 1.5 * len(model.active) + 12))
    loose = Model(problem, np.where(model.ratios < math.inf, DEPENDENT / 100, math.inf), free)
    ratios = model.ratios
    while loose.objective > -math.inf:
        ratios, gains = loose.ratios, loose.moves()[1]
        gains[loose.active] = 0.0
        order = _best_first(gains, 0.0)[:32]
        if len(loose.active) >= capacity or not len(order):
            break
        grown = ratios.copy()
        grown[loose.independent(order)[: capacity - len(loose.active)]] = DEPENDENT / 100
        loose = Model(problem, grown, free)
    return ratios


def _grown_freely(model: Model) -> Array:
    """Ratios after some rounds in which weights cost nothing.

    Where many weights matter alike, as with the bumps under a long wave, each explains too little
    to earn its cost until most of the others are in. Pruning from here finds such crowds.
    """
    model = Model(model.problem, model.ratios, np.zeros(len(model.costs)))
    for _ in range(_FREE_ROUNDS):
        full = len(model.active) >= _FREE_SHARE * model.problem.n
        if full or (grown := _round(model, _WORTHWHILE)) is None:
            break
        model = grown
    return model.ratios


def _best_first(gains: Array, least: float) -> Index:
    order = np.flatnonzero(gains > least)
    return order[np.argsort(-gains[order].round(7), kind="stable")]


def _restart(
    best: Selection, grow: Callable[[Model], Array], surcharge: float, max_iter: int, tol: float
) -> Selection | None:
    """Climb from a larger model, and return the top if it is worth the weights that it adds."""
    if not best.converged or len(best.trace) > max_iter:
        return None
    old = best.model
    trial = climb(Model(old.problem, grow(old), old.costs), max_iter, tol)
    added = max(0, len(trial.model.active) - len(old.active))
    if trial.model.objective < old.objective + _WORTHWHILE + surcharge * added:
        return None
    return trial._replace(trace=np.append(best.trace, trial.model.objective))


def solve(problem: Problem, costs: Array, max_iter: int, tol: float) -> Selection:
    """Prune the full model if the rows can bear it, and grow the empty one unless they abound."""
    size, empty = len(problem.live), np.full(problem.columns.shape[1], math.inf)
    found = []
    if size < problem.n and not problem.overlapping:
        full = empty.copy()
        full[problem.live] = size / problem.n  # as much noise as signal
        found.append(climb(Model(problem, full, costs), max_iter, tol))
    if not found or 2 * size > problem.n:
        best = climb(Model(problem, empty, costs), max_iter, tol)
        # So wide a search finds more by chance, so each weight that it adds must earn a nat more.
        best = _restart(best, _grown_freely, 1.0, max_iter, tol) or best
        while better := _restart(best, _overgrown, 0.0, max_iter, tol):
            best = better
        found.append(best)
    return max(found, key=lambda selection: selection.model.objective)
