"""Where each frontier site sits in the transfer matrix's tables, step by step.

A table is indexed by a number in base K with one digit a frontier site. Step t sums out one site
and turns table t into table t + 1. The first site to join the frontier inherits the digit of the
one that left, and any others go on top; if none joins, the higher digits move down. So the low
digits mostly stay put, and runs of entries are contiguous in both tables.
"""

from typing import NamedTuple

import numpy as np

from mrf.checks import Array
from mrf.runtime.jit import inline, kernel
from mrf.summation.graph import FreeGraph
from mrf.summation.ordering import Order, link_steps


class Plan(NamedTuple):
    """Sites are numbered by the step that sums them out, and own their links to later ones."""

    scores: Array
    widths: Array
    digits: Array
    """A site's digit in the table before its step; that table's width if it is not there."""
    first_link: Array
    """Step t owns links ``first_link[t]:first_link[t + 1]``."""
    couplings: Array
    link_digits: Array
    """The digit of a link's later end, in the table after the step."""
    powers: Array

    @classmethod
    def of(cls, graph: FreeGraph, order: Order) -> "Plan":
        earlier, later = link_steps(order.sites, graph.links)
        by_step = np.argsort(earlier, kind="stable")
        plan = cls(
            scores=graph.scores[order.sites],
            widths=order.widths,
            digits=np.zeros(len(order.sites), np.int8),
            first_link=np.searchsorted(earlier[by_step], np.arange(len(order.widths))),
            couplings=graph.links.coupling[by_step],
            link_digits=np.zeros(len(later), np.int8),
            powers=graph.scores.shape[1] ** np.arange(order.widths.max() + 2, dtype=np.int64),
        )
        _assign_digits(plan, later[by_step])
        return plan


def log_range(graph: FreeGraph, order: Order) -> float:
    """A bound on ln of the ratio between a step's terms that matter: the links in play, summed."""
    earlier, later = link_steps(order.sites, graph.links)
    strength = np.abs(graph.links.coupling)
    length = len(order.widths)
    change = np.bincount(earlier, strength, length) - np.bincount(later + 1, strength, length)
    return float(np.cumsum(change).max())


@kernel
def _assign_digits(plan: Plan, later: Array) -> None:
    frontier = np.zeros(len(plan.powers), np.int64)
    for step in range(len(plan.digits)):
        width = plan.widths[step]
        plan.digits[step] = vacant = _find(frontier, width, step)
        for link in range(plan.first_link[step], plan.first_link[step + 1]):
            if _find(frontier, width, later[link]) == width:
                frontier[vacant] = later[link]
                width = vacant = max(width, vacant + 1)
        for digit in range(vacant, width - 1):
            frontier[digit] = frontier[digit + 1]
        for link in range(plan.first_link[step], plan.first_link[step + 1]):
            plan.link_digits[link] = _find(frontier, plan.widths[step + 1], later[link])


@inline
def _find(frontier: Array, width: int, site: int) -> int:
    for digit in range(width):
        if frontier[digit] == site:
            return digit
    return width


@inline
def old_stride(plan: Plan, step: int, digit: int) -> int:
    """What a digit of the table after a step counts for in the table before; 0 if it is new."""
    width = plan.widths[step]
    own = plan.digits[step]
    if plan.widths[step + 1] < width:
        return plan.powers[digit + (digit >= own)]
    return 0 if digit == own or digit >= width else plan.powers[digit]


@inline
def own_stride(plan: Plan, step: int) -> int:
    """What the label of the site being summed out counts for in the table before its step."""
    return plan.powers[plan.digits[step]] if plan.digits[step] < plan.widths[step] else 0
