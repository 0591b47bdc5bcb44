"""Run the transfer matrix forward and back, in bounded memory.

The way back needs the tables in reverse order. Only some are kept, and the rest are made again from
those: binomial checkpointing (Griewank 1992).
"""

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from mrf.arrays import aligned
from mrf.checks import Array
from mrf.summation.draws import trace_back
from mrf.summation.graph import FreeGraph, Sums
from mrf.summation.ordering import MAX_TABLE, WORKING_TABLES, Order
from mrf.summation.plan import Plan, log_range
from mrf.summation.tables import LOG_SUM, MAX, SUM, Tables
from mrf.summation.transfer import backward, forward

MAX_KEPT = (WORKING_TABLES - 4) * MAX_TABLE  # two more for going forward, and two for going back
FREELY_KEPT = 1 << 21  # beyond this, making a table again is quicker than fresh memory
LINEAR_RANGE = 600.0  # exp of minus this, and of 40 less, is still far from underflow
WORK_PER_CALL = 1 << 24
STEP_WORK = 200  # what a step costs beyond its terms


def sum_site_by_site(
    graph: FreeGraph, order: Order, samples: int, rng: np.random.Generator
) -> Sums:
    plan = Plan.of(graph, order)
    steps = len(order.sites)
    reversal = Reversal(plan)
    tables = reversal.tables

    mode = SUM if log_range(graph, order) < LINEAR_RANGE else LOG_SUM
    marginals = np.empty(plan.scores.shape)
    posterior = aligned(2 * reversal.largest).reshape(2, -1)
    posterior[steps % 2, 0] = 1
    draws = np.empty((steps, samples), np.int8)
    indices = np.zeros(samples, np.int64)
    for start, stop in reversal.spans(mode, samples):
        backward(plan, tables, mode, start, stop, posterior, marginals)
        if samples:
            trace_back(
                plan, tables, mode, start, rng.random((stop - start, samples)), indices, draws
            )
    log_z = float(tables.log_peaks.sum())

    best = np.empty((steps, 1), np.int8)
    index = np.zeros(1, np.int64)
    for start, stop in reversal.spans(MAX, 1):
        trace_back(plan, tables, MAX, start, np.empty((stop - start, 0)), index, best)

    step_of = np.empty(steps, np.intp)
    step_of[order.sites] = np.arange(steps)
    return Sums(log_z, marginals[step_of], best[step_of, 0], draws[step_of] if samples else None)


class Reversal:
    """Storage for the tables: two that steps pass through in turn, then a stack of kept ones."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.sizes = (plan.powers[plan.widths] + 7) // 8 * 8  # in whole cache lines
        self.largest = int(self.sizes.max())
        self.ends = np.cumsum(self.sizes)
        total = int(self.ends[-1])
        enough_to_make_each_twice = math.isqrt(2 * total * self.largest)
        kept = min(total, MAX_KEPT, max(FREELY_KEPT, enough_to_make_each_twice))
        self.tables = Tables.empty(plan, 2 * self.largest + kept)

    def spans(self, mode: int, images: int) -> Iterator[tuple[int, int]]:
        """Yield short runs of steps, the last first, each while its tables are in place."""
        steps = len(self.sizes) - 1
        starts = self.tables.starts
        starts[0] = 2 * self.largest
        self.tables.entries[starts[0]] = 1 if mode == SUM else 0
        checkpoints = [0]
        stop = steps
        while checkpoints:
            start = checkpoints[-1]
            free = starts[start] + self.sizes[start]
            space = len(self.tables.entries) - free
            if stop == 0 or self.ends[stop - 1] - self.ends[start] <= space:
                starts[start + 1 : stop] = free + self.ends[start : stop - 1] - self.ends[start]
                starts[steps] = 0  # the last table is needed only for its peak
                self._advance(mode, start, stop if stop == steps else stop - 1)
                yield from reversed(self._pieces(start, stop, images))
                stop = checkpoints.pop()
            else:
                middle = self._checkpoint(start, stop, space)
                starts[start + 1 : middle] = self.largest * (np.arange(start + 1, middle) % 2)
                starts[middle] = free
                self._advance(mode, start, middle)
                checkpoints.append(middle)

    def _checkpoint(self, start: int, stop: int, space: int) -> int:
        """Where to keep the next table. With s slots and r repeats, C(s + r, r) steps reverse."""
        largest = self.sizes[start + 1 : stop].max()
        slots = int(space // largest)
        length = (self.ends[stop - 1] - self.ends[start]) / largest + 1
        if slots == 1:
            return stop - 1
        repeats = 2
        while math.comb(slots + repeats, repeats) < length:
            repeats += 1
        most_before = math.comb(slots + repeats - 1, repeats - 1)
        least_after = math.comb(slots + repeats - 2, repeats - 1)
        skipped = int((min(most_before, length - least_after) - 1) * largest)
        middle = np.searchsorted(self.ends, self.ends[start] + skipped, side="right")
        return min(max(int(middle), start + 1), stop - 1)

    def _advance(self, mode: int, start: int, stop: int) -> None:
        for piece in self._pieces(start, stop, 0):
            forward(self.plan, self.tables, mode, *piece)

    def _pieces(self, start: int, stop: int, images: int) -> list[tuple[int, int]]:
        """Cut a run of steps into calls of some tens of milliseconds, so that Ctrl-C is prompt."""
        work: Array = self.sizes[start + 1 : stop + 1] + STEP_WORK * (1 + images)
        calls = np.cumsum(work) * self.plan.scores.shape[1] // WORK_PER_CALL
        return list(pairwise([start, *(start + 1 + np.flatnonzero(np.diff(calls))).tolist(), stop]))
