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
from mrf.runtime.jit import at, borrowing_kernel, inline, kernel

UNREACHED = 1 << 30
OUTSIDE = UNREACHED + 1  # a height that no search enters and no push goes to
BLOCK = 256
BATCH = 256

# What a push can do: leave its node some excess, give the other end its first, or fill a deficit.
_STILL_ACTIVE = 1
_ACTIVATED = 2
_FILLED = 4


class Batch(NamedTuple):
    """Working memory for the nodes that are discharged together, with an entry for each."""

    nodes: Array
    arcs: Array
    lowest: Array
    levels: Array
    outcomes: Array
    capacities: Array

    @classmethod
    def empty(cls, dtype: np.dtype) -> "Batch":
        nodes, arcs, lowest, levels, outcomes = np.empty((5, BATCH), np.int32)
        return cls(nodes, arcs, lowest, levels, outcomes, np.empty(BATCH, dtype))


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


@borrowing_kernel
def discharge(
    flow: Preflow, batch: Batch, head: int, active: int, count: int, budget: int
) -> tuple[int, int, int]:
    """Take queued nodes in turn, relabel each, and push from it to its lowest neighbour.

    A batch of nodes goes through each step together, so that no node waits for the one before.
    """
    queue = flow.queue
    nodes, arcs, _, _, outcomes, _ = batch
    while active and budget > 0:
        size = min(active, BATCH, len(queue) - head)
        for i in range(size):
            nodes[i] = queue[at(head + i)]
        head = _wrap(head + size, len(queue))
        active -= size
        budget -= size
        _relabel(flow, batch, size)
        _push(flow, batch, size)
        # Writing always and counting sometimes spares three branches that are hard to predict.
        for i in range(size):
            other = nodes[i] + flow.steps[at(arcs[i])]
            outcome = outcomes[i]
            queue[at(_wrap(head + active, len(queue)))] = nodes[i]
            active += outcome & _STILL_ACTIVE != 0
            queue[at(_wrap(head + active, len(queue)))] = other
            active += outcome & _ACTIVATED != 0
            flow.reached[at(count)] = other
            count += outcome & _FILLED != 0
    return head, active, count


@inline
def _relabel(flow: Preflow, batch: Batch, size: int) -> None:
    """Put each node one above the lowest neighbour that it can send to, and note the arc."""
    nodes, arcs, lowest, levels, _, capacities = batch
    for i in range(size):
        lowest[i] = UNREACHED
        arcs[i] = 0
    for arc in range(len(flow.steps)):
        step = flow.steps[arc]
        outward = flow.outward[arc]
        for i in range(size):
            levels[i] = flow.height[at(nodes[i] + step)]
            capacities[i] = flow.residual[at(nodes[i] + outward)]
        for i in range(size):  # a store under a condition would be a slow masked one
            level = np.int32(levels[i] | UNREACHED * (capacities[i] <= 0))
            arcs[i] = max(arcs[i], np.int32(arc * (level < lowest[i])))
            lowest[i] = min(lowest[i], level)
    for i in range(size):
        flow.height[at(nodes[i])] = min(lowest[i] + 1, UNREACHED)


@inline
def _push(flow: Preflow, batch: Batch, size: int) -> None:
    """Push along each arc that still leads down."""
    excess, residual, steps, outward, inward, height, _, _, _ = flow
    nodes, arcs, _, _, outcomes, _ = batch
    for i in range(size):
        node = np.int64(nodes[i])
        arc = at(arcs[i])
        other = at(node + steps[arc])
        is_reached = height[at(node)] < UNREACHED
        if not (is_reached & (height[other] < height[at(node)])):
            outcomes[i] = _STILL_ACTIVE * is_reached
            continue
        held = excess[at(node)]
        before = excess[other]
        amount = min(held, residual[at(node + outward[arc])])
        residual[at(node + outward[arc])] -= amount
        residual[at(node + inward[arc])] += amount
        excess[at(node)] = held - amount
        excess[other] = after = before + amount
        outcomes[i] = (
            _STILL_ACTIVE * (held > amount)
            + _ACTIVATED * ((before <= 0) & (after > 0))
            + _FILLED * ((before < 0) & (after >= 0))
        )


@inline
def _wrap(position: int, size: int) -> int:
    return position - size if position >= size else position
