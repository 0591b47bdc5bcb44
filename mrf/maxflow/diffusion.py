"""A vectorised first stage: let the excess diffuse, so that noise of opposite signs cancels.

A pass costs a small part of what one push does. On an image with a clear signal, a few passes leave
only the outlines to be settled node by node.
"""

import numpy as np

from mrf.checks import Array
from mrf.maxflow.network import Network
from mrf.runtime.jit import at, inline, kernel
from mrf.runtime.threads import parallel_map

# The share of a difference that each pass moves: a half levels two nodes, and more overshoots,
# which carries the excess much farther. A later schedule runs only where conflicts remain.
# These constants gave the least work on smoothed random shapes under noise of σ = 1.5 to 6.
SCHEDULES = (np.linspace(0.6, 0.5, 3), np.append(np.full(14, 0.98), np.linspace(0.9, 0.5, 6)))
UPDATES_PER_CONFLICT = 1600  # what push-relabel spends on a conflict, in updates of a node here
BAND = 1 << 17  # nodes that stay in the cache from pass to pass
RUN = 512


def diffuse(network: Network) -> tuple[int, int]:
    """Smooth the excess band by band.

    Returns the number of conflicts, which are unsaturated edges from an excess to a deficit, and
    the surplus: how many more nodes have an excess than a deficit.
    """
    schedules = [rates.astype(network.excess.dtype) for rates in SCHEDULES]
    width = max(BAND, 4 * network.first)
    passes_per_call = max(1, (1 << 25) // (width * max(1, len(network.steps))))

    def smooth(start: int) -> tuple[int, int]:
        stop = min(start + width, network.last)
        conflicts = stop - start
        for rates in schedules:
            if conflicts * UPDATES_PER_CONFLICT < len(rates) * (stop - start):
                break
            for done in range(0, len(rates), passes_per_call):
                conflicts, surplus = _passes(network, start, stop, rates[done:][:passes_per_call])
        return conflicts, surplus

    # A band's edges reach into the next band, so neighbours take turns.
    starts = range(network.first, network.last, width)
    counts = parallel_map(smooth, starts[::2]) + parallel_map(smooth, starts[1::2])
    conflicts, surplus = map(sum, zip(*counts, strict=True))
    return conflicts, surplus


@kernel
def _passes(network: Network, start: int, stop: int, rates: Array) -> tuple[int, int]:
    """Diffuse along the edges from ``start:stop``; return their conflicts and surplus."""
    excess = network.excess
    residual = network.residual
    steps = network.steps
    flows = np.zeros(RUN + 1, excess.dtype)
    for rate in rates:
        for direction, step in enumerate(steps):
            ahead = residual[direction, 0]
            behind = residual[direction, 1]
            if step == 1:
                _along_rows(excess, ahead, behind, start, stop, rate, flows)
            else:
                _across_rows(excess, ahead, behind, start, stop, rate, step)

    conflicts = surplus = 0
    for direction, step in enumerate(steps):
        for index in range(stop - start):
            node = at(start + index)
            here = excess[node]
            there = excess[at(start + step + index)]
            conflicts += ((here > 0) & (there < 0) & (residual[direction, 0, node] > 0)) | (
                (here < 0) & (there > 0) & (residual[direction, 1, node] > 0)
            )
    for node in range(at(start), at(stop)):
        surplus += (excess[node] > 0) - (excess[node] < 0)
    return conflicts, surplus


@inline
def _across_rows(
    excess: Array, ahead: Array, behind: Array, start: int, stop: int, rate: float, step: int
) -> None:
    """Edges from alternate runs of ``step`` nodes share no node, so each run vectorises."""
    for parity in range(2):
        for run in range(start + parity * step, stop, 2 * step):
            for index in range(min(step, stop - run)):
                node = at(run + index)
                other = at(run + step + index)
                here = excess[node]
                there = excess[other]
                flow = _send(ahead, behind, node, rate * (here - there))
                excess[node], excess[other] = here - flow, there + flow


@inline
def _along_rows(
    excess: Array, ahead: Array, behind: Array, start: int, stop: int, rate: float, flows: Array
) -> None:
    """The same for adjacent nodes. Idle edges send zero, since a stride of two would gather."""
    for run in range(start, stop, RUN):
        size = min(RUN, stop - run)
        for parity in range(2):
            for index in range(size):
                node = at(run + index)
                wanted = rate * (excess[node] - excess[at(run + 1 + index)])
                wanted = wanted if (np.int32(index) & 1) == parity else np.float32(0)
                flows[at(index + 1)] = _send(ahead, behind, node, wanted)
            for index in range(size):
                excess[at(run + index)] += flows[at(index)] - flows[at(index + 1)]
            excess[at(run + size)] += flows[at(size)]


@inline
def _send(ahead: Array, behind: Array, edge: np.uint64, wanted: float) -> float:
    """As much of a flow as an edge has capacity for."""
    forward = ahead[edge]
    backward = behind[edge]
    flow = min(max(wanted, -backward), forward)
    ahead[edge] = forward - flow
    behind[edge] = backward + flow
    return flow
