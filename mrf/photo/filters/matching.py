"""Finding the patches that are most like a given one, in a window around it."""

from typing import NamedTuple

import numpy as np

from mrf.arrays import Shape
from mrf.checks import Array
from mrf.photo.kernels.cliques import flat_grid
from mrf.runtime.jit import at, inline, kernel
from mrf.runtime.vectors import (
    LANES,
    aligned_copy,
    aligned_zeros,
    load,
    spread,
    store,
    whole_lanes,
)

WINDOWS = {1: (512,), 2: (32, 32), 3: (7, 8, 16)}
"""The corners among which a patch looks for its like, by the number of axes."""

_INDEX_BITS = 1023  # these low bits of a distance are replaced by the candidate's index
_RUNS = 4  # runs of candidates compared at a time


class Search(NamedTuple):
    """A window as runs of candidates, infinite penalties beyond it, and the pixels to compare."""

    starts: Array
    penalties: Array
    pixels: Array


def search_of(window: Shape, patch: Shape, shape: Shape) -> Search:
    starts = flat_grid([*map(np.arange, window[:-1]), np.arange(0, window[-1], LANES)], shape)
    beyond = np.resize(np.arange(whole_lanes(window[-1])) >= window[-1], len(starts) * LANES)
    spare = -len(starts) % _RUNS
    beyond = np.append(beyond, np.ones(spare * LANES, bool))
    # Half of the pixels, in a checkerboard, find groups that are as good.
    is_compared = np.indices(patch).sum(axis=0).ravel() % 2 == 0
    return Search(
        np.append(starts, np.zeros(spare, np.intp)),
        aligned_copy(np.where(beyond, np.inf, 0)),
        flat_grid(list(map(np.arange, patch)), shape)[is_compared],
    )


def match(guide: Array, leaders: Array, firsts: Array, search: Search, members: int) -> Array:
    """Each leader, then the patches nearest to it in a window that starts at ``firsts``."""
    groups = np.empty((len(leaders), members), np.intp)
    distances = aligned_zeros(len(search.penalties))
    _match(guide, leaders, firsts, search, distances, distances.view(np.int32), groups)
    return groups


@kernel
def _match(
    guide: Array,
    leaders: Array,
    firsts: Array,
    search: Search,
    distances: Array,
    keys: Array,
    groups: Array,
) -> None:
    starts, penalties, pixels = search
    members = groups.shape[1]
    for group in range(len(groups)):
        leader, first = leaders[group], firsts[group]
        for run in range(0, len(starts), _RUNS):
            here = run * LANES
            s0, s1 = load(penalties, here), load(penalties, here + LANES)
            s2, s3 = load(penalties, here + 2 * LANES), load(penalties, here + 3 * LANES)
            c0, c1 = first + starts[run], first + starts[run + 1]
            c2, c3 = first + starts[run + 2], first + starts[run + 3]
            for pixel in pixels:
                own = spread(guide, leader + pixel)
                d0, d1 = load(guide, c0 + pixel) - own, load(guide, c1 + pixel) - own
                d2, d3 = load(guide, c2 + pixel) - own, load(guide, c3 + pixel) - own
                s0, s1, s2, s3 = s0 + d0 * d0, s1 + d1 * d1, s2 + d2 * d2, s3 + d3 * d3
            store(distances, here, s0)
            store(distances, here + LANES, s1)
            store(distances, here + 2 * LANES, s2)
            store(distances, here + 3 * LANES, s3)
        _bring_least_forward(keys, members)
        place = 0  # if the leader lost a tie it displaces a member: every pixel needs an estimate
        for member in range(members):
            index = keys[member] & _INDEX_BITS
            groups[group, member] = first + starts[index // LANES] + index % LANES
            place = member if groups[group, member] == leader else place
        groups[group, place] = groups[group, 0]
        groups[group, 0] = leader


@inline
def _bring_least_forward(keys: Array, wanted: int) -> None:
    """Number the keys, which are positive floats read as integers, and put the least in front."""
    for index in range(len(keys)):
        keys[index] = keys[index] & ~_INDEX_BITS | index
    low, high, count = 0, 2**31 - 1, 0
    while count != wanted and high - low > 1:  # the keys are distinct, so some limit is exact
        limit, tally = np.int32((low + high) // 2), np.int32(0)
        for index in range(len(keys)):
            tally = np.int32(tally + np.int32(keys[index] < limit))
        count = int(tally)
        low, high = (int(limit), high) if count < wanted else (low, int(limit))
    count = 0
    for index in range(len(keys)):
        key = keys[index]
        keys[at(count)] = key
        count += key < limit
