"""Rows that repeat exactly, and the rule by which every estimator counts them.

A copy adds to the weight of its row, just as ``sample_weight`` does. But a model that can pass
through or near every distinct row would read copies as proof that there is little noise, so for
such a model the table is worth only as many observations as it has without them.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regression.checks import Array
from regression.warnings import DuplicateRowsWarning, warn

#: A longer table is searched through a random sample of this many rows. Of a million rows that
#: are one table pasted twice, such a sample still holds about fifty pairs.
SEARCHED_ROWS = 10_000
#: Fewer distinct rows than this, each seen many times, are the levels of an experiment.
_FEW_LEVELS = 10
#: With fewer distinct rows than this for each weight, a fit follows much of their noise.
_ROWS_A_WEIGHT = 3
#: Copies of a smaller share of the rows narrow an interval by under 3%, and raise no warning.
_NEGLIGIBLE = 0.05


@dataclass(frozen=True)
class Duplicates:
    """How often a table's inputs repeat. The counts of two blocks of rows add.

    Attributes
    ----------
    copies : float
        Repeats of an input whose targets are all exactly the same, sample weights included.
    replicates : float
        Repeats of an input whose targets differ, which therefore show the noise.
    suspect_rows : float
        Rows that stand in the table more often than chance explains. Weights do not count here.
    """

    copies: float = 0.0
    replicates: float = 0.0
    suspect_rows: float = 0.0

    @classmethod
    def of(
        cls, X: NDArray[Any], y: NDArray[Any], counts: Array | None, most: int = SEARCHED_ROWS
    ) -> "Duplicates":
        """Search numeric inputs and targets. `counts` are the sample weights, or None for ones."""
        by_weight = 0.0 if counts is None else float(np.maximum(counts, 1).sum()) - len(y)
        size = len(y)
        rows = np.arange(size) if size <= most else _sample(size, most)
        sampled = len(rows) / size
        if counts is not None:
            rows = rows[counts[rows] > 0]
        # Both rows of a pair must be drawn into a sample, and one or two pairs say little.
        least = 1 if sampled == 1 else max(3, _NEGLIGIBLE * size * sampled**2)
        targets = y[rows]
        # With no ties in the targets, or none in the first column, no two rows are equal.
        if counts is None and _ties(targets) < least:
            return cls()
        if X.shape[1] and _ties(X[rows, 0]) < least:
            return cls(by_weight)
        rows, inputs = _repeated_inputs(X, rows)
        if not len(rows):
            return cls(by_weight)
        values = np.unique(y[rows], return_inverse=True)[1]
        distinct, times = np.unique(inputs * len(rows) + values, return_counts=True)
        agree = np.bincount(distinct // len(rows)) == 1
        repeats = np.bincount(inputs) - 1
        suspect = float(repeats[agree].sum())
        # Targets with few values often agree by chance, so their copies need a wider majority.
        differ = 1 - float(np.sum((np.unique(targets, return_counts=True)[1] / len(targets)) ** 2))
        if suspect * differ**2 <= repeats[~agree].sum():
            suspect = 0.0
        if sampled < 1:
            return cls(by_weight, 0.0, min((suspect >= least) * suspect / sampled**2, size / 2))
        # If the whole table was repeated, all the rows' counts share a factor.
        if len(rows) == len(targets) and len(times) >= _FEW_LEVELS:
            suspect = max(suspect, len(rows) - len(rows) / float(np.gcd.reduce(times)))
        weights = np.ones(len(rows)) if counts is None else counts[rows]
        alone = max(0.0, by_weight - float((weights - 1).clip(0).sum()))
        extra = (np.bincount(inputs, weights) - 1).clip(0)
        return cls(alone + float(extra[agree].sum()), float(extra[~agree].sum()), suspect)

    def __add__(self, other: "Duplicates") -> "Duplicates":
        return Duplicates(
            self.copies + other.copies,
            self.replicates + other.replicates,
            self.suspect_rows + other.suspect_rows,
        )

    def observations(self, count: float, n_weights: float = math.inf) -> float:
        """What `count` rows are worth to a model with `n_weights` weights that learns the noise."""
        distinct = count - self.copies
        flexible = distinct <= _ROWS_A_WEIGHT * n_weights + 1e-9
        if flexible and self.copies > self.replicates and not _are_levels(distinct, count):
            return distinct
        return count

    def are_suspect(self, count: float) -> bool:
        """Whether a table of `count` rows deserves the warning."""
        many = self.suspect_rows >= _NEGLIGIBLE * count
        return many and not _are_levels(count - self.suspect_rows, count)

    def warn(self, count: float, observations: float, weights: bool = True) -> None:
        """Warn if a table of `count` rows, fitted as so many `observations`, has suspect copies."""
        if not self.are_suspect(count):
            return
        effect = "they count as independent observations, which makes the intervals narrower"
        if observations < count:
            effect = f"the table counts as {observations:,.0f} observations"
        remedy = "remove the copies if they are a mistake"
        if weights:
            remedy += ", or give each row once with its count as sample_weight"
        warn(
            f"about {self.suspect_rows / count:.0%} of the rows are exact copies of other rows, "
            f"and {effect}; {remedy}",
            DuplicateRowsWarning,
        )


def _are_levels(distinct: float, count: float) -> bool:
    return distinct < min(_FEW_LEVELS, math.sqrt(count))


def _ties(values: NDArray[Any]) -> int:
    ordered = np.sort(values)
    return int(np.count_nonzero(ordered[1:] == ordered[:-1]))


def _sample(size: int, most: int) -> NDArray[np.intp]:
    """About `most` distinct positions below `size`, in order, and the same at every call."""
    drawn = np.sort(np.random.default_rng(0).integers(size, size=most))
    return drawn[np.append(True, drawn[1:] != drawn[:-1])]


def _repeated_inputs(X: NDArray[Any], rows: NDArray[np.intp]) -> tuple[Any, Any]:
    """Those of `rows` whose input another shares, and for each the number of that input."""
    # A few columns usually tell the rows apart, and the rest are then never read.
    for step in (1 + X.shape[1] // 4, 1):
        hashes = _hashes(X[rows, ::step])
        _, groups, sizes = np.unique(hashes, return_inverse=True, return_counts=True)
        shared = sizes[groups] > 1
        rows = rows[shared]
        if not len(rows):
            break
    return rows, np.unique(groups[shared], return_inverse=True)[1]


def _hashes(X: NDArray[Any]) -> NDArray[np.uint64]:
    """A hash of each row: its bits times fixed random numbers, summed modulo 2⁶⁴."""
    bits = np.add(X, 0.0, dtype=np.float64).view(np.uint64)  # Adding zero turns −0 into 0.
    bits ^= bits >> np.uint64(32)  # Round numbers have only high bits, which products would lose.
    return bits @ (np.random.PCG64(0).random_raw(X.shape[1]) | np.uint64(1))
