"""The training rows of a kernel model, which has no summary to stand in for them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from regression.checks import Array
from regression.kernels.kernel import Kernel
from regression.reduction.design import Design
from regression.reduction.duplicates import Duplicates
from regression.reduction.summary import Summary, row_weights


@dataclass(frozen=True, eq=False, repr=False)
class Rows:
    """Distinct training rows, sorted so that their order in the table cannot affect a fit.

    `roots` are the square roots of the rows' weights, and `counts` the observations that each row
    stands for. `targets` have had `target_mean` subtracted, and are multiplied by `roots`.
    """

    inputs: Array
    targets: Array
    roots: Array
    counts: Array
    target_mean: float
    has_intercept: bool
    log_jacobian: float
    rounding: float

    @property
    def weight(self) -> float:
        return float(self.roots @ self.roots)

    @property
    def n_observations(self) -> float:
        return float(self.counts.sum()) - self.has_intercept

    @property
    def shares(self) -> Array:
        """Each row's part in the mean that an intercept takes out, or zeros."""
        return self.roots**2 * (self.has_intercept / self.weight)

    def centre(self, matrix: Array) -> Array:
        """Centre and weigh a kernel matrix in place, and return its rows' means."""
        means = matrix @ self.shares
        matrix -= means
        matrix -= means[:, None] - means @ self.shares
        matrix *= self.roots
        matrix *= self.roots[:, None]
        return means

    def subset(self, index: np.ndarray) -> "Rows":
        """Some of the rows, for a rough fit: its evidence is right up to a constant."""
        inputs, targets, roots = self.inputs[index], self.targets[index], self.roots[index]
        shift = self.has_intercept * float(roots @ targets / (roots @ roots))
        return Rows(
            inputs,
            targets - shift * roots,
            roots,
            np.maximum(self.counts[index], 1.0),
            self.target_mean + shift,
            self.has_intercept,
            0.0,
            self.rounding,
        )

    def sample(self, size: int, also: ArrayLike = ()) -> "Rows":
        """At most `size` of the rows, the same ones every time, and those at `also`."""
        if len(self.inputs) <= size:
            return self
        some = np.random.default_rng(0).permutation(len(self.inputs))[:size]
        return self.subset(np.append(some, np.setdiff1d(also, some)).astype(np.intp))

    def neighbourhood(self, kernel: Kernel, size: int) -> "Rows":
        """At most `size` neighbours from the middle, which show detail that a sample cannot."""
        z = kernel.scaled(self.inputs)
        squares = ((z - np.median(z, axis=0)) ** 2).sum(axis=1)
        return self.subset(np.argsort(squares.round(9), kind="stable")[:size])


class Merged(NamedTuple):
    """How the table's rows of positive weight were merged into `Rows`."""

    #: For each of the `Rows`, its first position in the table.
    positions: np.ndarray
    #: For each row of the table, which of the `Rows` it joined, and its share of that one's weight.
    groups: np.ndarray
    shares: Array


def distinct_rows(
    X: Array,
    y: Array,
    sample_weight: ArrayLike | None,
    y_std: ArrayLike | None,
    has_intercept: bool,
    count_observations: Callable[[Duplicates, float], float] = Duplicates.observations,
) -> tuple[Rows, Merged]:
    """Sort a table by its targets, merge equal rows, and apply the rule for duplicate rows."""
    summary = Summary.of(np.empty((len(y), 0)), y, sample_weight, y_std)
    duplicates = Duplicates.of(X, y, row_weights(len(y), sample_weight, None)[0], most=len(y))
    summary = summary.with_count(count_observations(duplicates, summary.count))
    design = Design.of(summary, has_intercept)
    weights, counts = (
        np.ones(len(y)) if each is None else each
        for each in (row_weights(len(y), sample_weight, std)[0] for std in (y_std, None))
    )
    kept = np.flatnonzero(weights)
    order = np.argsort(y[kept])
    is_new = np.append(True, np.diff(y[kept[order]]) != 0)
    if not is_new.all():  # The inputs break the ties.
        order = np.lexsort([*X[kept].T, y[kept]])
        is_new[1:] |= np.diff(X[kept[order]], axis=0).any(axis=1)
    groups = np.empty(len(kept), np.intp)
    groups[order] = is_new.cumsum() - 1
    first = kept[order[is_new]]
    totals = np.bincount(groups, weights[kept]).astype(np.float64)
    merged = Merged(first, groups, weights[kept] / totals[groups])

    counts = np.bincount(groups, counts[kept]).astype(np.float64)
    share = summary.count / counts.sum()
    if share < 1 - 1e-12:  # Copies keep their relative weight, but add no observations.
        counts = counts.clip(max=1)
        counts *= summary.count / counts.sum()
        totals *= share
    roots = np.sqrt(totals)
    target_mean = float(summary.mean[0]) * design.has_intercept
    targets = (y[first] - target_mean) * roots * design.target.any()
    constants = target_mean, design.has_intercept, design.log_jacobian, design.rounding
    return Rows(X[first], targets, roots, counts, *constants), merged
