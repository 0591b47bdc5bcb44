"""One choice of a precision for each weight: its evidence, and the best move from it."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import blas, lapack

from regression.checks import Array

Index = NDArray[np.intp]
#: A column with less than this share of its squared length outside the model adds only rounding.
DEPENDENT = 1e-10
#: Two moves go in one round only if their columns, given the model, correlate less than this.
_COUPLED = 0.4


class Problem:
    """Φ with columns of unit length, t, and the columns of ΦᵀΦ that have been needed so far.

    `overlapping` says that the columns are near copies of each other, as a kernel's are.
    """

    def __init__(
        self, columns: Array, target: Array, n: float, rounding: float, overlapping: bool
    ) -> None:
        self.columns, self.target, self.n, self.overlapping = columns, target, n, overlapping
        self.floor = max(rounding, 1e-20 * float(target @ target))
        self.correlations = blas.dgemv(1.0, columns.T, target)
        self.live = np.flatnonzero(np.einsum("ij,ij->j", columns, columns))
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
        usable, s = s > DEPENDENT, s.clip(DEPENDENT)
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
