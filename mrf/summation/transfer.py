"""The steps of the transfer matrix: forward to make the tables, backward to read the marginals.

In general a block's terms are written out and then combined. With two labels and no logarithms to
take, one fused loop does both at twice the speed.
"""

import math

import numpy as np

from mrf.checks import Array
from mrf.runtime.jit import at, inline, kernel
from mrf.runtime.vector_math import exp64, log64
from mrf.summation.plan import Plan, own_stride
from mrf.summation.tables import HIGH, LOG_SUM, LONGEST_BLOCK, SUM, Tables, split_step


@kernel
def forward(plan: Plan, tables: Tables, mode: int, start: int, stop: int) -> None:
    """Make tables ``start + 1`` to ``stop``. Each step divides out the peak of the one before."""
    entries, starts, log_peaks, olds, weights = tables
    terms = np.empty((len(weights), LONGEST_BLOCK))
    totals = np.empty(LONGEST_BLOCK)
    peaks = np.empty(LONGEST_BLOCK)
    for step in range(start, stop):
        size, blocks, contiguous = split_step(plan, step, mode, log_peaks[step], olds, weights)
        stride = own_stride(plan, step)
        for entry in range(size):
            peaks[entry] = -np.inf
        for block in range(blocks):
            old = starts[step] + olds[HIGH + block]
            new = starts[step + 1] + block * size
            if len(terms) == 2 and mode != LOG_SUM:
                if contiguous:  # a constant argument, or the compiler may gather in both cases
                    _combine_pairs(tables, mode, old, stride, block, size, True, new, peaks)
                else:
                    _combine_pairs(tables, mode, old, stride, block, size, False, new, peaks)
                continue
            _terms(tables, mode, old, stride, block, size, contiguous, terms)
            _fold(terms, size, mode != SUM, entries, new)
            if mode == LOG_SUM:
                _exponentiate(terms, size, entries, new)
                _fold(terms, size, False, totals, 0)
                for entry in range(size):
                    entries[at(new + entry)] += log64(totals[entry])
            for entry in range(size):
                peaks[entry] = np.maximum(peaks[entry], entries[at(new + entry)])
        peak = -np.inf
        for entry in range(size):
            peak = max(peak, peaks[entry])
        log_peaks[step + 1] = math.log(peak) if mode == SUM else peak


@kernel
def backward(
    plan: Plan, tables: Tables, mode: int, start: int, stop: int, posterior: Array, marginals: Array
) -> None:
    """Carry the frontier's posterior back, sharing each entry among its terms.

    ``posterior[t % 2]`` is indexed like table t. What goes to each label is the site's marginal.
    """
    entries, starts, log_peaks, olds, weights = tables
    labels = len(weights)
    terms = np.empty((labels, LONGEST_BLOCK))
    received = np.zeros((labels, LONGEST_BLOCK))
    shares = np.empty(LONGEST_BLOCK)
    for step in range(stop - 1, start - 1, -1):
        size, blocks, contiguous = split_step(plan, step, mode, log_peaks[step], olds, weights)
        stride = own_stride(plan, step)
        table = starts[step]
        before = posterior[step % 2]
        after = posterior[1 - step % 2]
        for entry in range(plan.powers[plan.widths[step]]):
            before[entry] = 0
        for block in range(blocks):
            old = olds[HIGH + block]
            new = block * size
            if labels == 2 and mode == SUM:
                high0 = weights[0, HIGH + block]
                high1 = weights[1, HIGH + block]
                for entry in range(size):
                    index = old + (entry if contiguous else olds[entry])
                    term0 = entries[at(table + index)] * high0 * weights[0, entry]
                    term1 = entries[at(table + index + stride)] * high1 * weights[1, entry]
                    share = after[at(new + entry)] / (term0 + term1)
                    before[at(index)] += term0 * share
                    before[at(index + stride)] += term1 * share
                    received[0, entry] += term0 * share
                    received[1, entry] += term1 * share
                continue
            _terms(tables, mode, table + old, stride, block, size, contiguous, terms)
            if mode == LOG_SUM:
                _fold(terms, size, True, shares, 0)
                _exponentiate(terms, size, shares, 0)
            _fold(terms, size, False, shares, 0)
            for entry in range(size):
                shares[entry] = after[at(new + entry)] / shares[entry]
            for label in range(labels):
                for entry in range(size):
                    index = old + label * stride + (entry if contiguous else olds[entry])
                    part = terms[label, entry] * shares[entry]
                    before[at(index)] += part
                    received[label, entry] += part
        for label in range(labels):
            total = 0.0
            for entry in range(size):
                total += received[label, entry]
                received[label, entry] = 0
            marginals[step, label] = total


@inline
def _term(mode: int, entry: float, high: float, low: float) -> float:
    return entry * high * low if mode == SUM else entry + high + low


@inline
def _combine_pairs(
    tables: Tables,
    mode: int,
    old: int,
    stride: int,
    block: int,
    size: int,
    contiguous: bool,
    new: int,
    peaks: Array,
) -> None:
    entries, _, _, olds, weights = tables
    high0 = weights[0, HIGH + block]
    high1 = weights[1, HIGH + block]
    for entry in range(size):
        index = old + (entry if contiguous else olds[entry])
        term0 = _term(mode, entries[at(index)], high0, weights[0, entry])
        term1 = _term(mode, entries[at(index + stride)], high1, weights[1, entry])
        value = term0 + term1 if mode == SUM else max(term0, term1)
        entries[at(new + entry)] = value
        peaks[entry] = np.maximum(peaks[entry], value)


@inline
def _terms(
    tables: Tables,
    mode: int,
    old: int,
    stride: int,
    block: int,
    size: int,
    contiguous: bool,
    terms: Array,
) -> None:
    entries, _, _, olds, weights = tables
    for label in range(len(terms)):
        high = weights[label, HIGH + block]
        for entry in range(size):
            index = old + label * stride + (entry if contiguous else olds[entry])
            terms[label, entry] = _term(mode, entries[at(index)], high, weights[label, entry])


@inline
def _fold(terms: Array, size: int, is_maximum: bool, out: Array, first: int) -> None:
    """The sum, or else the maximum, of each entry's terms."""
    for entry in range(size):
        one = terms[0, entry]
        other = terms[1, entry]
        out[at(first + entry)] = np.maximum(one, other) if is_maximum else one + other
    for label in range(2, len(terms)):
        for entry in range(size):
            one = out[at(first + entry)]
            other = terms[label, entry]
            out[at(first + entry)] = np.maximum(one, other) if is_maximum else one + other


@inline
def _exponentiate(terms: Array, size: int, largest: Array, first: int) -> None:
    for label in range(len(terms)):
        for entry in range(size):
            terms[label, entry] = exp64(terms[label, entry] - largest[at(first + entry)])
