"""The second pass: similar patches share one Gaussian, fitted to the first pass's estimates.

With m the mean of a group's noisy patches and C the covariance of their first estimates, the noise
in a patch y has the posterior mean (C + I)⁻¹(y − m). Each channel has its own Gaussian.
"""

import math
from typing import NamedTuple

import numpy as np

from mrf.checks import Array
from mrf.patches.algebra import ROWS, holes_for, invert, multiply
from mrf.patches.cliques import (
    Cliques,
    Shape,
    cliques_of,
    corner_axes,
    flat,
    flat_grid,
    gather,
    subtract_overlaps,
    scatter,
)
from mrf.patches.lanes import LANES, aligned, aligned_zeros, load, splat, spread, store, whole_lanes
from mrf.runtime.jit import kernel

SEARCH = {1: (512,), 2: (32, 32), 3: (7, 8, 16)}
"""The corners among which a patch looks for its like, by the number of axes."""

_MEMBERS = 32
_STEP = 0.8  # between the patches that lead a group, as a share of their side
_NOISE_IN_GUIDE = 0.45  # matching on the first estimate alone would confirm its mistakes
_RIDGE = 1.0  # the noise variance, less an allowance for what the first pass smoothed away
_MEAN = 0.5
_POWER = 1.0
_NOISE_IN_PILOT = 0.0
_CONDITION = 1e5  # the most that float32 inverts well
_INDEX_BITS = 1023  # a candidate's number rides in these bits of its distance
_RUNS = 4  # runs of candidates compared at a time


class Search(NamedTuple):
    """A search window as runs of candidates, and the pixels to compare at each."""

    starts: Array
    penalties: Array
    pixels: Array


def filter_groups(noisy: Array, pilot: Array, patch: Shape) -> Array:
    """Denoise an image of unit noise, given a first estimate. Channel 0 decides what is similar."""
    shape = noisy.shape[1:]
    room = [length - side + 1 for length, side in zip(shape, patch, strict=True)]
    window = tuple(map(min, SEARCH[len(shape)], room))
    axes = corner_axes(patch, shape, tuple(max(1, round(_STEP * side)) for side in patch))
    leaders = flat_grid(axes, shape)
    firsts = flat_grid(
        [np.clip(a - w // 2, 0, r - w) for a, w, r in zip(axes, window, room, strict=True)], shape
    )
    cliques, search = cliques_of(patch, shape), _search(window, patch, shape)
    guide = aligned(pilot[0] + np.float32(_NOISE_IN_GUIDE) * (noisy[0] - pilot[0])).ravel()
    members = min(_MEMBERS, math.prod(window))
    rows, width = -(-members // ROWS) * ROWS, whole_lanes(math.prod(patch))
    holes = holes_for(width)

    def add(items: slice, origin: int, sums: Array, totals: Array) -> None:
        groups = np.empty((items.stop - items.start, members), np.intp)
        distances = aligned_zeros(len(search.penalties))
        keys = distances.view(np.int32)
        _match(guide, leaders[items], firsts[items], search, distances, keys, groups)
        scratch = tuple(aligned_zeros(height, width) for height in (rows, rows, width, ROWS))
        _add_noise(
            flat(noisy),
            flat(pilot),
            groups,
            groups - origin,
            cliques,
            holes,
            scratch,
            sums,
            totals,
            _RIDGE,
            _MEAN,
            _POWER,
        )

    extent = int(flat_grid([np.array([w - 1]) for w in window], shape)[0] + search.pixels[-1]) + 1
    grain = max(256, len(leaders) // 32)
    return subtract_overlaps(noisy, firsts, extent, grain, add)


def _search(window: Shape, patch: Shape, shape: Shape) -> Search:
    starts = flat_grid([*map(np.arange, window[:-1]), np.arange(0, window[-1], LANES)], shape)
    beyond = np.resize(np.arange(whole_lanes(window[-1])) >= window[-1], len(starts) * LANES)
    spare = -len(starts) % _RUNS
    beyond = np.append(beyond, np.ones(spare * LANES, bool))
    return Search(
        np.append(starts, np.zeros(spare, np.intp)),
        aligned(np.where(beyond, np.inf, 0)),
        flat_grid(list(map(np.arange, patch)), shape),
    )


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
    """Fill each group with the patches nearest to its leader. ``keys`` is ``distances`` as int32."""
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
        # Positive floats sort like their bits, and distinct keys let bisection find an exact count.
        for index in range(len(keys)):
            keys[index] = keys[index] & ~_INDEX_BITS | index
        low, high, count = 0, 2**31, 0
        while count != members:
            limit, count = np.int32((low + high) // 2), 0
            tally = np.int32(0)
            for index in range(len(keys)):
                tally = np.int32(tally + np.int32(keys[index] < limit))
            count = tally
            low, high = (limit, high) if count < members else (low, limit)
        count = 0
        for index in range(len(keys)):
            key = keys[index]
            keys[np.uint64(count)] = key
            count += key < limit
        has_leader = False
        for member in range(members):
            index = keys[member] & _INDEX_BITS
            groups[group, member] = first + starts[index // LANES] + index % LANES
            has_leader |= groups[group, member] == leader
        if not has_leader:  # it lost a tie, but every pixel needs an estimate
            groups[group, 0] = leader


@kernel
def _add_noise(
    noisy: Array,
    pilot: Array,
    groups: Array,
    places: Array,
    cliques: Cliques,
    holes: Array,
    scratch: tuple[Array, ...],
    sums: Array,
    totals: Array,
    RIDGE,
    MEAN,
    POWER,
) -> None:
    """Scatter the estimated noise of every patch of every group, at ``places``."""
    patches, estimates, matrix, means = scratch
    members, width = groups.shape[1], len(matrix)
    area = len(cliques.starts) * cliques.run
    for channel in range(len(noisy)):
        one = slice(channel, channel + 1)
        for group in range(len(groups)):
            gather(noisy[one], groups[group], cliques, patches)
            gather(pilot[one], groups[group], cliques, estimates)
            for column in range(0, width, LANES):
                a = b = splat(0.0)
                for member in range(members):
                    a = a + load(patches, member * width + column)
                    b = b + load(estimates, member * width + column)
                a, b = a * splat(1 / members), b * splat(1 / members)
                a = a + splat(MEAN) * (b - a)
                for member in range(members):
                    here = member * width + column
                    store(patches, here, load(patches, here) - a)
                    store(estimates, here, load(estimates, here) - b)
            multiply(estimates, True, estimates, matrix)
            trace = 0.0
            for index in range(width):
                trace += matrix[index, index]
            ridge = RIDGE * members
            for index in range(width):
                matrix[index, index] += max(ridge, trace / _CONDITION)
            invert(matrix, holes)
            kept = 0.0
            for index in range(area):
                kept += 1 - ridge * matrix[index, index]
            for here in range(0, width * width, LANES):
                store(matrix, here, load(matrix, here) * splat(ridge))
            multiply(patches, False, matrix, estimates)
            weight = (area / members + max(kept, 0.0)) ** -POWER
            scatter(estimates, weight, places[group], cliques, sums[one], totals[one])
