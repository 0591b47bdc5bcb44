"""The transfer matrix's tables, and how one step reads them.

An entry of the new table combines K terms, one for each label of the site being summed out: an
entry of the old table, times the site's score and its links to later sites. The new index is split
into low and high digits. Each half gets a small table of old indices and of weights, so the work is
done on blocks of entries that share their high digits.
"""

from typing import NamedTuple

import numpy as np

from mrf.arrays import aligned
from mrf.checks import Array
from mrf.runtime.jit import at, inline
from mrf.runtime.vector_math import exp64
from mrf.summation.graph import penalty
from mrf.summation.plan import Plan, old_stride

SUM, LOG_SUM, MAX = range(3)  # how terms combine; for the last two the tables hold logarithms
SHORTEST_BLOCK = 32
LONGEST_BLOCK = 512
HIGH = LONGEST_BLOCK  # the column where the high digits' table starts, after the low digits'


class Tables(NamedTuple):
    """Table t starts at ``entries[starts[t]]``, and ``log_peaks[t]`` is ln of its largest entry."""

    entries: Array
    starts: Array
    log_peaks: Array
    olds: Array
    weights: Array
    """For the step in hand: what each half of an index adds to the old index and to each term."""

    @classmethod
    def empty(cls, plan: Plan, capacity: int) -> "Tables":
        labels = plan.scores.shape[1]
        count = len(plan.widths)
        # No large table is cut into blocks shorter than this.
        columns = HIGH + LONGEST_BLOCK + plan.powers[-2] // min(SHORTEST_BLOCK, max(labels, 23))
        return cls(
            aligned(capacity),
            np.zeros(count, np.int64),
            np.zeros(count),
            np.empty(columns, np.int64),
            aligned(labels * (columns // 8 * 8 + 8)).reshape(labels, -1),
        )


@inline
def split_step(
    plan: Plan, step: int, mode: int, log_peak: float, olds: Array, weights: Array
) -> tuple[int, int, bool]:
    """Tabulate both halves of the index. Return the blocks' size, number and contiguity."""
    powers = plan.powers
    width = plan.widths[step + 1]
    labels = plan.scores.shape[1]
    low = 0
    while (
        low < width and powers[low + 1] <= LONGEST_BLOCK and powers[low] ** 2 < 16 * powers[width]
    ):
        low += 1
    unmoved = plan.digits[step]
    if unmoved < low and powers[unmoved] >= SHORTEST_BLOCK:
        low = unmoved
    for half in range(2):
        column = half * HIGH
        size = 1
        olds[column] = 0
        for label in range(labels):
            weights[label, column] = plan.scores[step, label] - log_peak if half else 0.0
        for digit in range(half * low, width if half else low):
            coupling = 0.0
            stride = old_stride(plan, step, digit)
            for link in range(plan.first_link[step], plan.first_link[step + 1]):
                coupling += plan.couplings[link] * (plan.link_digits[link] == digit)
            for value in range(labels - 1, -1, -1):  # 0 last, since it overwrites the source
                copy = column + value * size
                for entry in range(size):
                    olds[at(copy + entry)] = olds[at(column + entry)] + value * stride
                for label in range(labels):
                    term = penalty(coupling, label == value)
                    for entry in range(size):
                        weights[label, at(copy + entry)] = weights[label, at(column + entry)] + term
            size *= labels
        for label in range(labels if mode == SUM else 0):
            for entry in range(at(column), at(column + size)):
                weights[label, entry] = exp64(weights[label, entry])
    return powers[low], powers[width - low], low <= unmoved
