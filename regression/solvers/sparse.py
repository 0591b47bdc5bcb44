"""A precision for each weight, by Tipping and Faul's fast marginal likelihood (PRML 7.2.2).

Given the others, one weight's best precision has a closed form, and is often infinite. Here β is
maximised out as well, and each round makes many such moves at once: those that hardly interact.
A round that fails to raise the objective is tried again with half as many, down to one.
"""

import math
from typing import NamedTuple

import numpy as np

from regression.checks import Array
from regression.solvers.sparse_model import DEPENDENT, Index, Model, Problem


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
    room = int(min(problem.n / 2, 1.5 * len(model.active) + 12))
    loose = Model(problem, np.where(model.ratios < math.inf, DEPENDENT / 100, math.inf), free)
    ratios = model.ratios
    while loose.objective > -math.inf:
        ratios, gains = loose.ratios, loose.moves()[1]
        gains[loose.active] = 0.0
        order = _best_first(gains, 0.0)[:32]
        if len(loose.active) >= room or not len(order):
            break
        grown = ratios.copy()
        grown[loose.independent(order)[: room - len(loose.active)]] = DEPENDENT / 100
        loose = Model(problem, grown, free)
    return ratios


def _best_first(gains: Array, least: float) -> Index:
    order = np.flatnonzero(gains > least)
    return order[np.argsort(-gains[order].round(7), kind="stable")]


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
        while best.converged and len(best.trace) <= max_iter:
            trial = climb(Model(problem, _overgrown(best.model), costs), max_iter, tol)
            if trial.model.objective < best.model.objective + 0.1:
                break
            best = trial._replace(trace=np.append(best.trace, trial.model.objective))
        found.append(best)
    return max(found, key=lambda selection: selection.model.objective)
