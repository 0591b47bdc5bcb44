"""Whole images from the transfer matrix's tables: the most probable one, or random draws."""

import math

import numpy as np

from mrf.checks import Array
from mrf.runtime.jit import inline, kernel
from mrf.summation.graph import penalty
from mrf.summation.plan import Plan, old_stride, own_stride
from mrf.summation.tables import MAX, SUM, Tables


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
    odds = np.empty(labels)
    digits = np.empty(len(plan.powers), np.int64)
    for row in range(len(uniforms)):
        step = start + len(uniforms) - 1 - row
        for image in range(len(indices)):
            rest = indices[image]
            old = 0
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
def _draw(log_odds: Array, largest: float, uniform: float) -> int:
    total = 0.0
    for label in range(len(log_odds)):
        total += math.exp(log_odds[label] - largest)
        log_odds[label] = total
    chosen = 0
    while log_odds[chosen] <= uniform * total and log_odds[chosen] < total:
        chosen += 1
    return chosen
