"""A precision for each weight, by Tipping and Faul's fast marginal likelihood (PRML 7.2.2).

Given the others, one weight's best precision has a closed form, and is often infinite. Here β is
maximised out as well, and each round makes many such moves at once: those that hardly interact.
A round that fails to raise the objective is tried again with half as many, down to one.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import blas, lapack

from regression.checks import Array

Index = NDArray[np.intp]
#: A column with less than this share of its squared length outside the model adds only rounding.
_DEPENDENT = 1e-10
#: Two moves go in one round only if their columns, given the model, correlate less than this.
_COUPLED = 0.4


class Problem:
    """Φ with columns of unit length, t, and the columns of ΦᵀΦ that have been needed so far."""

    def __init__(self, columns: Array, target: Array, n: float, rounding: float) -> None:
        self.columns, self.target, self.n = columns, target, n
        self.floor = max(rounding, 1e-20 * float(target @ target))
        self.correlations = blas.dgemv(1.0, columns.T, target)
        self._products: dict[int, Array] = {}

    def products(self, index: Index) -> Array:
        """These rows of ΦᵀΦ."""
        new = [i for i in index.tolist() if i not in self._products]
        if new:
            found = blas.dgemm(1.0, self.columns.T, self.columns[:, new]).T
            self._products.update(zip(new, found, strict=True))
        rows = [self._products[i] for i in index.tolist()]
        return np.array(rows).reshape(len(index), self.columns.shape[1])


class Model:
    """The posterior for `ratios`, each weight's αᵢ/β, and the evidence less the `costs` paid."""

    def __init__(self, problem: Problem, ratios: Array, costs: Array) -> None:
        self.problem, self.ratios, self.costs = problem, ratios, costs
        self.active = active = np.flatnonzero(ratios < math.inf)
        self.objective, self.penalised = -math.inf, float(problem.target @ problem.target)
        log_determinant = 0.0
        if len(active):
            self._products = problem.products(active)
            precision = self._products[:, active] + np.diag(ratios[active])
            self._factor, failed = lapack.dpotrf(precision.T, lower=True, overwrite_a=True)
            if failed:
                return
            self._mean = lapack.dpotrs(self._factor, problem.correlations[active], lower=True)[0]
            errors = problem.target - blas.dgemv(1.0, problem.columns[:, active], self._mean)
            self.penalised = float(errors @ errors + ratios[active] @ self._mean**2)
            log_determinant = np.log(self._factor.diagonal() ** 2 / ratios[active]).sum()
        self.penalised = max(self.penalised, problem.floor)
        self.beta = problem.n / self.penalised
        log_evidence = (problem.n * (math.log(self.beta / (2 * math.pi)) - 1) - log_determinant) / 2
        self.objective = float(log_evidence - costs[: len(active)].sum())

    def moves(self) -> tuple[Array, Array]:
        """Each weight's best ratio given the others, and what moving there would gain."""
        problem, active, n = self.problem, self.active, self.problem.n
        # The sparsity s and the quality q of each column, with that column left out of the model.
        s, q = np.ones(len(self.ratios)), problem.correlations.copy()
        if len(active):
            self._root = lapack.dtrtri(self._factor, lower=True)[0]
            self._reach = blas.dtrmm(1.0, self._root, self._products.T, 1, True, True).T
            s -= np.einsum("ij,ij->j", self._reach, self._reach)
            q -= blas.dgemv(1.0, self._products.T, self._mean)
            variances = np.einsum("ij,ij->j", self._root, self._root)
            s[active], q[active] = 1 / variances - self.ratios[active], self._mean / variances
        usable, s = s > _DEPENDENT, s.clip(_DEPENDENT)
        explained, shrinkage = q**2 / s, 1 / (1 + s / self.ratios)
        without = self.penalised + explained * (1 - shrinkage)
        unshrunk = np.maximum(self.penalised - explained * shrinkage, 1e-12 * self.penalised)
        unshrunk = np.maximum(unshrunk, problem.floor)
        excess = (n - 1) * explained / unshrunk - 1
        usable &= excess > 1e-6
        best = s / np.where(usable, excess, 1.0)

        def gain(penalised: Array, new_shrinkage: Array | float) -> Array:
            return (np.log(new_shrinkage / shrinkage) - n * np.log(penalised / self.penalised)) / 2

        costs = np.full(len(s), self.costs[len(active)])
        costs[active] = self.costs[len(active) - 1]
        new_shrinkage = best / (best + s)
        keeping = gain(unshrunk + explained * new_shrinkage, new_shrinkage) - costs
        dropping = gain(without, 1.0)
        keep = usable & (keeping > dropping)
        gains = np.where(keep, keeping, dropping)
        gains[active] += costs[active]
        return np.where(keep, best, math.inf), gains

    def independent(self, index: Index) -> Index:
        """Those of these columns that interact little with any before them. Call `moves` first."""
        inside = self.ratios[index] < math.inf
        outer = self.problem.columns[:, index[~inside]]
        coupling = np.zeros((len(index), len(index)))
        coupling[np.ix_(~inside, ~inside)] = blas.dgemm(1.0, outer, outer, trans_a=True)
        if len(self.active):
            # φᵢᵀC⁻¹φⱼ, up to sign. For columns in the model it is their weights' covariance.
            parts = self._reach[:, index]
            parts[:, inside] = self._root[:, np.searchsorted(self.active, index[inside])]
            coupling -= blas.dgemm(1.0, parts, parts, trans_a=True)
        sizes = np.sqrt(np.abs(coupling.diagonal()))
        return index[~np.triu(np.abs(coupling) > _COUPLED * np.outer(sizes, sizes), 1).any(axis=0)]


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


def admission_costs(size: int, n: float) -> Array:
    """The nats charged for one more weight, when the model holds 0, 1, … of `size` columns.

    Naming one of M columns costs ln M, which stops chance correlations from soaking up the noise.
    With rows to spare that danger fades, and the cost tends to that of a uniform prior on the
    model's size, under which a dense model is as welcome as a sparse one.
    """
    held = np.arange(size + 1)
    return np.log(np.maximum((size - held) / (1 + held * max(0.0, 1 - size / n)), 1))


def _overgrown(model: Model) -> Array:
    """Ratios for a larger model with almost flat priors, grown by least squares.

    Several weights may earn their cost together though none does alone, as when nearly equal
    columns must be subtracted. Pruning from here finds such groups.
    """
    problem, free = model.problem, np.zeros(len(model.costs))
    room = int(min(problem.n / 2, 1.5 * len(model.active) + 12))
    loose = Model(problem, np.where(model.ratios < math.inf, _DEPENDENT / 100, math.inf), free)
    ratios = model.ratios
    while loose.objective > -math.inf:
        ratios, gains = loose.ratios, loose.moves()[1]
        gains[loose.active] = 0.0
        order = _best_first(gains, 0.0)[:32]
        if len(loose.active) >= room or not len(order):
            break
        grown = ratios.copy()
        grown[loose.independent(order)[: room - len(loose.active)]] = _DEPENDENT / 100
        loose = Model(problem, grown, free)
    return ratios


def _best_first(gains: Array, least: float) -> Index:
    order = np.flatnonzero(gains > least)
    return order[np.argsort(-gains[order].round(7), kind="stable")]


def solve(problem: Problem, costs: Array, full_start: bool, max_iter: int, tol: float) -> Selection:
    """Climb from the empty model, or from one with every weight and as much noise as signal."""
    ratios = np.full(problem.columns.shape[1], math.inf)
    if full_start:
        live = problem.columns.any(axis=0)
        ratios[live] = live.sum() / problem.n
    best = climb(Model(problem, ratios, costs), max_iter, tol)
    while best.converged and not full_start and len(best.trace) <= max_iter:
        trial = climb(Model(problem, _overgrown(best.model), costs), max_iter, tol)
        if trial.model.objective < best.model.objective + 0.1:
            break
        best = trial._replace(trace=np.append(best.trace, trial.model.objective))
    return best
