"""Push-relabel (Goldberg and Tarjan 1988), confined to the neighbourhood of the deficits.

A deficit is a node whose excess is negative, and the boundary is the nodes that can send to one.
A round has two stages. A breadth-first search from the boundary (a partial global relabelling)
gives each node its distance as a height, and stops along each path once it has passed enough
excess. The discharge then pushes that excess to lower nodes. When a search meets no excess, the
nodes that it reached and the deficits are one side of a minimum cut. Both stages take a budget of
steps, and resume where they stopped.
"""

from typing import NamedTuple

import numpy as np

from mrf.checks import Array
from mrf.maxflow.network import Network
from mrf.runtime.jit import at, inline, kernel

UNREACHED = 1 << 30
OUTSIDE = UNREACHED + 1  # a height that no search enters and no push goes to
BLOCK = 256


class Preflow(NamedTuple):
    """A network seen from each node, and the lists of a round, which cost memory only as used."""

    excess: Array
    residual: Array
    steps: Array
    """One for each arc that leaves a node."""
    outward: Array
    inward: Array
    """``residual[node + outward[arc]]`` is the capacity left on an arc; ``inward``, in reverse."""
    height: Array
    """0 at a deficit, else the estimated distance to one, or UNREACHED."""
    reached: Array
    """The nodes of this round: the boundary, the rest of the search, then the filled deficits."""
    wanted: Array
    """For each entry of ``reached``, how much more excess its path should look for."""
    queue: Array

    @classmethod
    def of(cls, network: Network, start: int, stop: int, backwards: bool) -> "Preflow":
        """Nodes ``start:stop``, renumbered to begin at ``network.first``.

        No node outside them is changed, so separate windows can be worked on at once.
        """
        steps = network.steps
        margin = network.first
        length = len(network.excess)
        ahead = 2 * length * np.arange(len(steps), dtype=np.int64)
        behind = ahead + length
        if backwards:
            ahead, behind = behind, ahead
        excess = network.excess[start - margin : stop + margin]
        # One spare entry, since the lists are written before it is known whether they grow.
        height, reached, queue = (np.empty(len(excess) + 1, np.int32) for _ in range(3))
        height[:margin] = height[margin + stop - start :] = OUTSIDE
        return cls(
            excess=excess,
            residual=network.residual.reshape(-1)[start - margin :],
            steps=np.concatenate([steps, -steps]),
            outward=np.concatenate([ahead, behind - steps]),
            inward=np.concatenate([behind, ahead - steps]),
            height=height,
            reached=reached,
            wanted=np.empty(len(reached), excess.dtype),
            queue=queue,
        )


@kernel
def mark_deficits(excess: Array, height: Array, start: int, stop: int) -> None:
    for node in range(at(start), at(stop)):
        height[node] = 0 if excess[node] < 0 else UNREACHED


@kernel
def list_candidates(height: Array, steps: Array, start: int, stop: int, nodes: Array) -> int:
    """List the nodes that are no deficit but lie next to one, and count them."""
    lowest = np.empty(BLOCK, np.int32)
    count = 0
    for block in range(start, stop, BLOCK):
        size = min(BLOCK, stop - block)
        found = False
        for index in range(size):
            lowest[index] = UNREACHED
        for step in steps:
            for index in range(size):
                lowest[index] = min(lowest[index], height[at(block + step + index)])
        for index in range(size):
            found |= lowest[index] < height[at(block + index)]
        for index in range(size if found else 0):
            nodes[at(count)] = block + index
            count += lowest[index] < height[at(block + index)]
    return count


@kernel
def clear_heights(flow: Preflow, start: int, stop: int) -> None:
    """Clear the heights of some entries of ``reached``."""
    for entry in range(at(start), at(stop)):
        flow.height[at(flow.reached[entry])] = UNREACHED


@kernel
def keep_boundary(flow: Preflow, start: int, stop: int, kept: int, reach: float) -> int:
    """Move the entries that are on the boundary to ``reached[kept:]``, ready for a search."""
    excess, residual, steps, outward, _, height, reached, wanted, _ = flow
    for entry in range(at(start), at(stop)):
        node = np.int64(reached[entry])
        capacity = 0.0
        for arc in range(len(steps)):
            other = at(node + steps[arc])
            capacity += residual[at(node + outward[arc])] * (
                (excess[other] < 0) & (height[other] == 0)
            )
        height[at(node)] = 1 if capacity > 0 else UNREACHED
        reached[at(kept)] = node
        wanted[at(kept)] = reach * capacity
        kept += capacity > 0
    return kept


@kernel
def search(flow: Preflow, done: int, count: int, active: int, budget: int) -> tuple[int, int, int]:
    """Search breadth first from ``reached[done:count]``, and queue the nodes with an excess."""
    excess, residual, steps, _, inward, height, reached, wanted, queue = flow
    while done < count and budget > 0:
        node = np.int64(reached[at(done)])
        still_wanted = wanted[at(done)] - excess[at(node)]
        done += 1
        budget -= 1
        queue[at(active)] = node
        active += int(excess[at(node)] > 0)
        if still_wanted < 0:
            continue
        above = height[at(node)] + 1
        for arc in range(len(steps)):
            other = node + steps[arc]
            if (height[at(other)] == UNREACHED) & (residual[at(node + inward[arc])] > 0):
                height[at(other)] = above
                reached[at(count)] = other
                wanted[at(count)] = still_wanted
                count += 1
    return done, count, active


@kernel
def discharge(
    flow: Preflow, head: int, active: int, count: int, budget: int
) -> tuple[int, int, int]:
    """Take queued nodes in turn, and push from each to its lowest neighbour."""
    excess, residual, steps, outward, inward, height, reached, _, queue = flow
    while active and budget > 0:
        node = np.int64(queue[at(head)])
        head = _wrap(head + 1, len(queue))
        active -= 1
        budget -= 1
        lowest, arc = _lowest_neighbour(residual, steps, outward, height, node)
        height[at(node)] = min(lowest + 1, UNREACHED)
        if lowest >= UNREACHED:
            continue
        other = node + steps[at(arc)]
        along = at(node + outward[at(arc)])
        held = excess[at(node)]
        before = excess[at(other)]
        amount = min(held, residual[along])
        residual[along] -= amount
        residual[at(node + inward[at(arc)])] += amount
        excess[at(node)], excess[at(other)] = held - amount, before + amount
        # Writing always and counting sometimes spares three branches that are hard to predict.
        reached[at(count)] = other
        count += (before < 0) & (before + amount >= 0)
        queue[at(_wrap(head + active, len(queue)))] = node
        active += int(held > amount)
        queue[at(_wrap(head + active, len(queue)))] = other
        active += (before <= 0) & (before + amount > 0)
    return head, active, count


@inline
def _lowest_neighbour(
    residual: Array, steps: Array, outward: Array, height: Array, node: int
) -> tuple[int, int]:
    """The height of the lowest neighbour that a node can send to, and the arc to it."""
    best = UNREACHED << 31
    for arc in range(len(steps)):
        blocked = np.int64(residual[at(node + outward[arc])] <= 0)
        level = np.int64(height[at(node + steps[arc])])
        best = min(best, int(blocked << 62 | level << 31 | arc))  # one key, so that none branches
    return best >> 31, best & ((1 << 31) - 1)


@inline
def _wrap(position: int, size: int) -> int:
    return position - size if position >= size else position
