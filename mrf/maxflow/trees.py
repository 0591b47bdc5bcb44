"""Augmenting paths from two search trees that are repaired and reused.

This is the algorithm of Boykov and Kolmogorov (2004). Every node with an excess is a root, on the
source's side or the sink's by its sign, so one piece of code serves both sides.
"""

from typing import NamedTuple

import numpy as np

from mrf.checks import Array
from mrf.maxflow.network import Network
from mrf.runtime.jit import at, inline, kernel

ROOT, ORPHAN = -1, -2
UNREACHABLE = 1 << 30
HEAD, COUNT, CLOCK = range(3)  # a search's cursor: its queue, and the augmentations so far


class Forest(NamedTuple):
    """The search trees, with one entry a node in each array."""

    side: Array
    """1 in a tree of the source, -1 in a tree of the sink, 0 in none."""
    parent: Array
    """The arc that leads to the parent, or ROOT or ORPHAN."""
    depth: Array
    stamp: Array
    """The clock when the depth was last known to be right."""
    queued: Array
    queue: Array
    orphans: Array

    @classmethod
    def for_network(cls, network: Network) -> "Forest":
        parent = np.int8 if len(network.steps) < 128 else np.int32
        dtypes = (np.int8, parent, np.int32, np.int32, np.bool_, np.int32, np.int32)
        return cls(*(np.zeros(len(network.excess), dtype) for dtype in dtypes))


@kernel
def plant(network: Network, forest: Forest, start: int, stop: int) -> None:
    """Make a root of each node that has an excess."""
    for node in range(at(start), at(stop)):
        forest.side[node] = (network.excess[node] > 0) - (network.excess[node] < 0)
    for node in range(at(start), at(stop)):
        forest.parent[node] = ROOT
        forest.depth[node] = 0
        forest.stamp[node] = 0


@kernel
def wake(network: Network, forest: Forest, start: int, stop: int) -> int:
    """Queue the nodes that can grow or augment, and count them."""
    side, queued = forest.side, forest.queued
    for arc in range(len(network.steps)):
        step = network.steps[arc]
        for index in range(stop - start):
            node, other = at(start + index), at(start + step + index)
            outward = (side[node] > 0) & (side[other] <= 0) & (network.residual[arc, node] > 0)
            inward = (side[node] < 0) & (side[other] == 0) & (network.residual[arc ^ 1, other] > 0)
            queued[node] |= outward | inward
    count = 0
    for node in range(at(start), at(stop)):
        if queued[node]:
            forest.queue[at(start + count)] = node
            count += 1
    return count


@kernel
def search(
    network: Network, forest: Forest, start: int, stop: int, cursor: Array, budget: int
) -> bool:
    """Grow, augment and repair among nodes ``start:stop``; say whether that is finished.

    It pauses after about ``budget`` steps, and a call with the same cursor resumes.
    """
    excess, residual, steps = network.excess, network.residual, network.steps
    side, parent, depth, stamp, queued, queue, orphans = forest
    head, count, clock = cursor[HEAD], cursor[COUNT], cursor[CLOCK]
    size, arcs = stop - start, len(steps)
    while count and budget > 0:
        node = np.int64(queue[at(start + head)])
        mine, bridge = side[at(node)], -1
        budget -= arcs
        for arc in range(arcs if mine else 0):
            other = node + steps[at(arc)]
            if not start <= other < stop or _room(residual, mine, node, arc, other) <= 0:
                continue
            if side[at(other)] == -mine:
                bridge = arc
                break
            if side[at(other)] == 0:
                side[at(other)] = mine
                if not queued[at(other)]:
                    queued[at(other)] = True
                    queue[at(start + _wrap(head + count, size))] = other
                    count += 1
            elif stamp[at(other)] > stamp[at(node)] or depth[at(other)] <= depth[at(node)]:
                continue
            parent[at(other)] = arc ^ 1
            depth[at(other)] = depth[at(node)] + 1
            stamp[at(other)] = stamp[at(node)]
        if bridge < 0:
            queued[at(node)] = False
            head, count = _wrap(head + 1, size), count - 1
            continue

        clock += 1
        tail, tip = node, node + steps[at(bridge)]
        if mine < 0:
            tail, tip, bridge = tip, tail, bridge ^ 1
        flow = residual[at(bridge), at(tail)]
        for sign, node in ((1, tail), (-1, tip)):
            while parent[at(node)] != ROOT:
                arc = parent[at(node)]
                other = node + steps[at(arc)]
                flow = min(flow, _room(residual, sign, other, arc ^ 1, node))
                node = other
                budget -= 2
            flow = min(flow, abs(excess[at(node)]))
        _send(residual, 1, tail, bridge, tip, flow)
        lost = 0
        for sign, node in ((1, tail), (-1, tip)):
            while parent[at(node)] != ROOT:
                arc = parent[at(node)]
                other = node + steps[at(arc)]
                if _send(residual, sign, other, arc ^ 1, node, flow) <= 0:
                    parent[at(node)] = ORPHAN
                    orphans[at(start + lost)] = node
                    lost += 1
                node = other
            excess[at(node)] -= flow if sign > 0 else -flow
            if excess[at(node)] == 0:
                parent[at(node)] = ORPHAN
                orphans[at(start + lost)] = node
                lost += 1

        for i in range(lost // 2):
            orphans[at(start + i)], orphans[at(start + lost - 1 - i)] = (
                orphans[at(start + lost - 1 - i)],
                orphans[at(start + i)],
            )
        done = 0
        while lost:
            node = np.int64(orphans[at(start + done)])
            done, lost = _wrap(done + 1, size), lost - 1
            mine, best, nearest = side[at(node)], ORPHAN, UNREACHABLE
            budget -= 2 * arcs
            for arc in range(arcs):
                other = node + steps[at(arc)]
                if (
                    start <= other < stop
                    and side[at(other)] == mine
                    and _room(residual, mine, other, arc ^ 1, node) > 0
                ):
                    length, above = 0, other
                    while stamp[at(above)] != clock and parent[at(above)] >= 0:
                        above += steps[at(parent[at(above)])]
                        length += 1
                    budget -= length
                    if parent[at(above)] == ORPHAN:
                        continue
                    if parent[at(above)] == ROOT:
                        stamp[at(above)], depth[at(above)] = clock, 0
                    length += depth[at(above)]
                    if length < nearest:
                        best, nearest = arc, length
                    while other != above:
                        stamp[at(other)], depth[at(other)] = clock, length
                        other += steps[at(parent[at(other)])]
                        length -= 1
            if best != ORPHAN:
                parent[at(node)], depth[at(node)], stamp[at(node)] = best, nearest + 1, clock
                continue
            side[at(node)] = 0
            for arc in range(arcs):
                other = node + steps[at(arc)]
                if not start <= other < stop or side[at(other)] != mine:
                    continue
                if not queued[at(other)] and _room(residual, mine, other, arc ^ 1, node) > 0:
                    queued[at(other)] = True
                    queue[at(start + _wrap(head + count, size))] = other
                    count += 1
                if parent[at(other)] == arc ^ 1:
                    parent[at(other)] = ORPHAN
                    orphans[at(start + _wrap(done + lost, size))] = other
                    lost += 1
    cursor[HEAD], cursor[COUNT], cursor[CLOCK] = head, count, clock
    return count == 0


@inline
def _wrap(position: int, size: int) -> int:
    return position - size if position >= size else position


@inline
def _room(residual: Array, side: int, elder: int, arc: int, child: int) -> float:
    """The capacity of a tree's edge: away from the source's roots, or toward the sink's."""
    return residual[at(arc if side > 0 else arc ^ 1), at(elder if side > 0 else child)]


@inline
def _send(residual: Array, side: int, elder: int, arc: int, child: int, flow: float) -> float:
    """Use some of a tree's edge, and return its capacity that is left."""
    if side < 0:
        elder, arc, child = child, arc ^ 1, elder
    residual[at(arc ^ 1), at(child)] += flow
    residual[at(arc), at(elder)] -= flow
    return residual[at(arc), at(elder)]
