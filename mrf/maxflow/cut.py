"""The minimum cut of a network: diffusion, then push-relabel in windows, then on the whole.

Any flow leaves the minimum cut where it was, so the first two stages affect only the speed.
"""

import time
from collections.abc import Iterator
from itertools import compress, pairwise

import numpy as np

from mrf.checks import Array
from mrf.maxflow.diffusion import diffuse
from mrf.maxflow.network import Network
from mrf.maxflow.push_relabel import (
    UNREACHED,
    Batch,
    Preflow,
    clear_heights,
    discharge,
    keep_boundary,
    list_candidates,
    mark_deficits,
    search,
)
from mrf.runtime.threads import parallel_map, parallel_spans

# A search looks for this many times the excess that the boundary can pass on. The factor grows, so
# that in the worst case searches become complete and the usual bound of push-relabel holds.
FIRST_REACH = 0.15
REACH_GROWTH = 1.15
PUSHES_PER_SEARCHED_NODE = 2  # after that many the heights are stale

# A window's active nodes fit in the cache, and it is tall enough to contain most paths of flow.
WINDOW_NODES = 1 << 18
WINDOW_ROWS = 160
MANY_CONFLICTS = 2000  # fewer do not repay the windows

ARCS_PER_CALL = 1 << 22
SECONDS_PER_TURN = 0.05  # so that Ctrl-C is prompt

Job = Iterator[None]
"""A generator that yields often, so that Python can handle Ctrl-C."""


def minimum_cut(network: Network) -> Array:
    """Use up the network's capacities, and return True for each node on the side of label 1."""
    conflicts, surplus = diffuse(network)
    backwards = surplus > 0  # searches cover the side with the excess, so make that the smaller
    if backwards:
        np.negative(network.excess, out=network.excess)

    def window(start: int, stop: int) -> Job:
        yield from _route(Preflow.of(network, start, stop, backwards), network.first)

    first = network.first
    last = network.last
    windows = (last - first) // max(WINDOW_NODES, WINDOW_ROWS * network.first)
    if windows > 1 and conflicts > MANY_CONFLICTS:
        halves = np.linspace(first, last, 2 * windows + 1).astype(int).tolist()
        for borders in (halves[::2], halves[1::2]):  # the second set covers the first's borders
            _finish([window(*span) for span in pairwise(borders)])

    whole = Preflow.of(network, first, last, backwards)
    _finish([_route(whole, first)])
    side = np.zeros(len(network.excess), bool)
    compare = np.less if backwards else np.equal
    compare(whole.height[first:last], UNREACHED, out=side[first:last])
    return side


def _finish(jobs: list[Job]) -> None:
    """Run jobs on all threads, in short turns."""

    def unfinished(job: Job) -> bool:
        end_of_turn = time.perf_counter() + SECONDS_PER_TURN
        return any(time.perf_counter() > end_of_turn for _ in job)

    while jobs:
        jobs = list(compress(jobs, parallel_map(unfinished, jobs)))


def _route(flow: Preflow, margin: int) -> Job:
    """Run rounds of push-relabel until a search finds no excess."""
    budget = ARCS_PER_CALL // (len(flow.steps) + 1)
    boundary = searched = count = _start_search(flow, margin)
    reach = FIRST_REACH
    batch = Batch.empty(flow.excess.dtype)
    while True:
        for span in _spans(boundary, searched, budget):
            clear_heights(flow, *span)
        # Deficits never send, so the new boundary lies within the old one and the filled deficits.
        candidates = [*_spans(0, boundary, budget), *_spans(searched, count, budget)]
        boundary = 0
        for span in candidates:
            boundary = keep_boundary(flow, *span, boundary, reach)

        done = 0
        searched = boundary
        active = 0
        while done < searched:
            done, searched, active = search(flow, done, searched, active, budget)
            yield
        if not active:
            return

        flow.queue[:active] = flow.queue[:active][::-1]  # the farthest first, so that flows merge
        head = 0
        count = searched
        for start, stop in _spans(0, PUSHES_PER_SEARCHED_NODE * searched + 1000, budget):
            head, active, count = discharge(flow, batch, head, active, count, stop - start)
            yield
        reach *= REACH_GROWTH


def _start_search(flow: Preflow, margin: int) -> int:
    """Set the first heights, put every node next to a deficit in ``reached``, and count them."""
    excess = flow.excess[margin:]
    height = flow.height[margin:]
    size = len(flow.excess) - 2 * margin
    parallel_spans(lambda *span: mark_deficits(excess, height, *span), size)

    def listed(start: int, stop: int) -> Array:
        nodes = np.empty(stop - start, np.int32)
        return nodes[
            : list_candidates(flow.height, flow.steps, margin + start, margin + stop, nodes)
        ].copy()

    parts = parallel_spans(listed, size)
    return len(np.concatenate(parts, out=flow.reached[: sum(map(len, parts))]))


def _spans(start: int, stop: int, size: int) -> Iterator[tuple[int, int]]:
    return ((each, min(each + size, stop)) for each in range(start, stop, size))
