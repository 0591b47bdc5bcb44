"""The steps of the transfer matrix: forward to make the tables, backward to read answers off them.

An entry of the new table combines K terms, one for each label of the site being summed out: an
entry of the old table, times the site's score and its links to later sites. Its index is split into
low and high digits. Each half has a small table of old indices and weights, so the work is done on
blocks of entries that share their high digits.
"""

import math
from typing import NamedTuple

import numpy as np

from mrf.checks import Array
from mrf.runtime.jit import at, inline, kernel
from mrf.runtime.vector_math import log64
from mrf.summation.exponential import exp64
from mrf.summation.graph import penalty
from mrf.summation.plan import Plan, old_stride, own_stride

SUM, LOG_SUM, MAX = range(3)  # how terms combine; for the last two the tables hold logarithms
SHORTEST_BLOCK, LONGEST_BLOCK = 32, 512


class Tables(NamedTuple):
    """Table t starts at ``entries[starts[t]]``, and ``log_peaks[t]`` is ln of its largest entry."""

    entries: Array
    starts: Array
    log_peaks: Array


@kernel
def forward(plan: Plan, tables: Tables, mode: int, start: int, stop: int) -> None:
    """Make tables ``start + 1`` to ``stop``. Each step divides out the peak of the one before."""
    entries, labels = tables.entries, plan.scores.shape[1]
    olds, weights, terms, totals, peaks = _scratch(plan, start, stop)
    for step in range(start, stop):
        size, blocks, contiguous = _split(plan, step, mode, tables.log_peaks[step], olds, weights)
        for entry in range(size):
            peaks[entry] = -np.inf
        for block in range(blocks):
            _terms(plan, tables, mode, step, olds, weights, block, size, contiguous, terms)
            new = tables.starts[step + 1] + block * size
            if mode == SUM:
                _fold(terms, size, False, entries, new)
            else:
                _fold(terms, size, True, entries, new)
            if mode == LOG_SUM:
                _exponentiate(terms, size, entries, new)
                _fold(terms, size, False, totals, 0)
                for entry in range(size):
                    entries[at(new + entry)] += log64(totals[entry])
            for entry in range(size):
                peaks[entry] = max(peaks[entry], entries[at(new + entry)])
        peak = -np.inf
        for entry in range(size):
            peak = max(peak, peaks[entry])
        tables.log_peaks[step + 1] = math.log(peak) if mode == SUM else peak


@kernel
def backward(
    plan: Plan, tables: Tables, mode: int, start: int, stop: int, posterior: Array, marginals: Array
) -> None:
    """Carry the frontier's posterior back, sharing each entry among its terms.

    ``posterior[t % 2]`` is indexed like table t. What goes to each label is the site's marginal.
    """
    olds, weights, terms, shares, _ = _scratch(plan, start, stop)
    labels = plan.scores.shape[1]
    received = np.empty(terms.shape)
    for step in range(stop - 1, start - 1, -1):
        size, blocks, contiguous = _split(plan, step, mode, tables.log_peaks[step], olds, weights)
        before, after = step % 2, 1 - step % 2
        for entry in range(plan.powers[plan.widths[step]]):
            posterior[before, entry] = 0
        for label in range(labels):
            for entry in range(size):
                received[label, entry] = 0
        for block in range(blocks):
            _terms(plan, tables, mode, step, olds, weights, block, size, contiguous, terms)
            if mode == LOG_SUM:
                _fold(terms, size, True, shares, 0)
                _exponentiate(terms, size, shares, 0)
            _fold(terms, size, False, shares, 0)
            for entry in range(size):
                shares[entry] = posterior[after, at(block * size + entry)] / shares[entry]
            for label in range(labels):
                old = olds[LONGEST_BLOCK + block] + label * own_stride(plan, step)
                for entry in range(size):
                    terms[label, entry] *= shares[entry]
                    received[label, entry] += terms[label, entry]
                if contiguous:
                    for entry in range(size):
                        posterior[before, at(old + entry)] += terms[label, entry]
                else:
                    for entry in range(size):
                        posterior[before, at(old + olds[entry])] += terms[label, entry]
        for label in range(labels):
            total = 0.0
            for entry in range(size):
                total += received[label, entry]
            marginals[step, label] = total


@kernel
def trace_back(
    plan: Plan,
    tables: Tables,
    mode: int,
    start: int,
    uniforms: Array,
    indices: Array,
    images: Array,
) -> None:
    """Label sites, last first, given the later ones: the best label, or else a random draw.

    ``uniforms`` has a row for each step, and ``indices`` each image's place in the current table.
    """
    labels = plan.scores.shape[1]
    odds, digits = np.empty(labels), np.empty(len(plan.powers), np.int64)
    for row in range(len(uniforms)):
        step = start + len(uniforms) - 1 - row
        for image in range(len(indices)):
            rest, old = indices[image], 0
            for digit in range(plan.widths[step + 1]):
                rest, digits[digit] = divmod(rest, labels)
                old += digits[digit] * old_stride(plan, step, digit)
            chosen = 0
            for label in range(labels):
                entry = tables.entries[tables.starts[step] + old + label * own_stride(plan, step)]
                odds[label] = (math.log(entry) if mode == SUM else entry) + plan.scores[step, label]
                for link in range(plan.first_link[step], plan.first_link[step + 1]):
                    same = digits[plan.link_digits[link]] == label
                    odds[label] += penalty(plan.couplings[link], same)
                chosen = label if odds[label] > odds[chosen] else chosen
            if mode != MAX:
                chosen = _draw(odds, odds[chosen], uniforms[row, image])
            images[step, image] = chosen
            indices[image] = old + chosen * own_stride(plan, step)


@inline
def _draw(log_odds: Array, highest: float, uniform: float) -> int:
    total = 0.0
    for label in range(len(log_odds)):
        total += math.exp(log_odds[label] - highest)
        log_odds[label] = total
    chosen = 0
    while log_odds[chosen] <= uniform * total and log_odds[chosen] < total:
        chosen += 1
    return chosen


@inline
def _scratch(plan: Plan, start: int, stop: int) -> tuple[Array, Array, Array, Array, Array]:
    """In ``olds`` and ``weights`` the low digits' table comes first, in LONGEST_BLOCK columns."""
    labels, largest = plan.scores.shape[1], 0
    for step in range(start, stop):
        largest = max(largest, plan.powers[plan.widths[step + 1]])
    columns = 2 * LONGEST_BLOCK + largest // 23  # 23 labels make the shortest blocks
    return (
        np.empty(columns, np.int64),
        np.empty((labels, columns)),
        np.empty((labels, LONGEST_BLOCK)),
        np.empty(LONGEST_BLOCK),
        np.empty(LONGEST_BLOCK),
    )


@inline
def _split(
    plan: Plan, step: int, mode: int, log_peak: float, olds: Array, weights: Array
) -> tuple[int, int, bool]:
    """Tabulate both halves of the index. Return the blocks' size, number and contiguity."""
    powers, width, labels = plan.powers, plan.widths[step + 1], plan.scores.shape[1]
    low = 0
    while (
        low < width and powers[low + 1] <= LONGEST_BLOCK and powers[low] ** 2 < 16 * powers[width]
    ):
        low += 1
    unmoved = plan.digits[step]
    if unmoved < low and powers[unmoved] >= SHORTEST_BLOCK:
        low = unmoved
    for half in range(2):
        column, size = half * LONGEST_BLOCK, 1
        olds[column] = 0
        for label in range(labels):
            weights[label, column] = plan.scores[step, label] - log_peak if half else 0.0
        for digit in range(half * low, width if half else low):
            coupling, stride = 0.0, old_stride(plan, step, digit)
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


@inline
def _terms(
    plan: Plan,
    tables: Tables,
    mode: int,
    step: int,
    olds: Array,
    weights: Array,
    block: int,
    size: int,
    contiguous: bool,
    terms: Array,
) -> None:
    entries = tables.entries
    for label in range(len(terms)):
        old = tables.starts[step] + olds[LONGEST_BLOCK + block] + label * own_stride(plan, step)
        high = weights[label, LONGEST_BLOCK + block]
        if contiguous:
            for entry in range(size):
                value, low = entries[at(old + entry)], weights[label, entry]
                terms[label, entry] = value * high * low if mode == SUM else value + high + low
        else:
            for entry in range(size):
                value, low = entries[at(old + olds[entry])], weights[label, entry]
                terms[label, entry] = value * high * low if mode == SUM else value + high + low


@inline
def _fold(terms: Array, size: int, highest: bool, out: Array, first: int) -> None:
    """The sum, or else the highest, of each entry's terms."""
    for entry in range(size):
        one, other = terms[0, entry], terms[1, entry]
        out[at(first + entry)] = max(one, other) if highest else one + other
    for label in range(2, len(terms)):
        for entry in range(size):
            one, other = out[at(first + entry)], terms[label, entry]
            out[at(first + entry)] = max(one, other) if highest else one + other


@inline
def _exponentiate(terms: Array, size: int, highest: Array, first: int) -> None:
    for label in range(len(terms)):
        for entry in range(size):
            terms[label, entry] = exp64(terms[label, entry] - highest[at(first + entry)])
