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
SCHEDULES = (np.array([0.6, 0.5]), np.append(np.full(14, 0.98), np.linspace(0.9, 0.5, 6)))
UPDATES_PER_CONFLICT = 1600  # what push-relabel spends on a conflict, in updates of a node here
BAND = 1 << 17  # nodes that stay in the cache from pass to pass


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
    size = stop - start
    # In a copy with even and odd nodes apart, the edges between adjacent nodes vectorise too.
    nodes = np.empty((2, (size + network.first) // 2 + 1), excess.dtype)
    arcs = np.empty((len(steps), 2, 2, size // 2 + 1), excess.dtype)
    for is_back in (False, True):
        _deal(excess[start : stop + network.first], nodes, is_back)
        for direction in range(len(steps)):
            for way in range(2):
                _deal(residual[direction, way, start:stop], arcs[direction, way], is_back)
        for rate in rates[: 0 if is_back else len(rates)]:
            for direction, step in enumerate(steps):
                _one_direction(nodes, arcs[direction], size, step, rate)

    conflicts = surplus = 0
    for direction, step in enumerate(steps):
        for index in range(size):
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
def _deal(line: Array, halves: Array, is_back: bool) -> None:
    """Copy a line's even and odd entries into two rows, or back."""
    pairs = len(line) >> 1
    for i in range(0 if is_back else pairs):
        halves[0, i] = line[at(2 * i)]
        halves[1, i] = line[at(2 * i + 1)]
    for i in range(pairs if is_back else 0):
        line[at(2 * i)] = halves[0, i]
        line[at(2 * i + 1)] = halves[1, i]
    if len(line) & 1 and is_back:
        line[-1] = halves[0, pairs]
    elif len(line) & 1:
        halves[0, pairs] = line[-1]


@inline
def _one_direction(excess: Array, arcs: Array, size: int, step: int, rate: float) -> None:
    """Send flow along all edges of one direction, in runs whose edges share no node."""
    for half in range(2):
        count = (size + 1 - half) >> 1
        shift, other_half = divmod(half + step, 2)
        length = max(count, 1) if step & 1 else shift
        for parity in range(2):
            for run in range(parity * length, count, 2 * length):
                here = excess[half, run:]
                there = excess[other_half, run + shift :]
                ahead = arcs[0, half, run:]
                behind = arcs[1, half, run:]
                for i in range(min(length, count - run)):
                    flow = min(max(rate * (here[i] - there[i]), -behind[i]), ahead[i])
                    ahead[i] -= flow
                    behind[i] += flow
                    here[i] -= flow
                    there[i] += flow
