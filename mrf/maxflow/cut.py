"""The minimum cut of a network: diffusion first, then rounds of push-relabel."""

from collections.abc import Iterator

from mrf.checks import Array
from mrf.maxflow.diffusion import diffuse
from mrf.maxflow.network import Network
from mrf.maxflow.push_relabel import (
    UNREACHED,
    Preflow,
    discharge,
    forget,
    keep_shore,
    mark_deficits,
    outline,
    survey,
)
from mrf.runtime.threads import parallel_spans

# A survey looks for this many times the excess that the shore has room for. The factor grows, so
# that in the worst case surveys become complete and the usual bound of push-relabel holds.
FIRST_REACH, REACH_GROWTH = 0.5, 1.15
PUSHES_PER_SURVEYED_NODE = 2  # after that many the heights are stale
ARCS_PER_CALL = 1 << 23  # tens of milliseconds, so that Ctrl-C is prompt


def minimum_cut(network: Network, flow: Preflow) -> Array:
    """Use up the network's capacities, and return True for each node on the side of label 1."""
    # Surveys flood the side that has the excess, so give that part to the smaller side.
    swap = diffuse(network) > 0
    flow = flow.reversed() if swap else flow
    parallel_spans(lambda start, stop: mark_deficits(flow, start, stop, swap), len(flow.excess))
    count = 0
    for part in parallel_spans(
        lambda start, stop: outline(
            flow.height, flow.steps, network.first + start, network.first + stop
        ),
        network.last - network.first,
    ):
        flow.reached[count : count + len(part)] = part
        count += len(part)
    _route(flow, count)
    return flow.height < UNREACHED if swap else flow.height == UNREACHED


def _route(flow: Preflow, shore: int) -> None:
    """Run rounds until a survey finds no excess. ``reached[:shore]`` must hold all the shore."""
    budget = ARCS_PER_CALL // (len(flow.steps) + 1)
    reach, surveyed, count = FIRST_REACH, shore, shore
    while True:
        for span in _spans(shore, surveyed, budget):
            forget(flow, *span)
        # Deficits never send, so the new shore lies within the old one and the filled deficits.
        candidates = [*_spans(0, shore, budget), *_spans(surveyed, count, budget)]
        shore = 0
        for span in candidates:
            shore = keep_shore(flow, *span, shore, reach)

        done, surveyed, active = 0, shore, 0
        while done < surveyed:
            done, surveyed, active = survey(flow, done, surveyed, active, budget)
        if not active:
            return

        flow.queue[:active] = flow.queue[:active][::-1]  # the farthest first, so that flows merge
        head, count = 0, surveyed
        for start, stop in _spans(0, PUSHES_PER_SURVEYED_NODE * surveyed + 1000, budget):
            head, active, count = discharge(flow, head, active, count, stop - start)
        reach *= REACH_GROWTH


def _spans(start: int, stop: int, size: int) -> Iterator[tuple[int, int]]:
    return ((each, min(each + size, stop)) for each in range(start, stop, size))
