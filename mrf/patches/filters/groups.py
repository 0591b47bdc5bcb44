"""The later passes: similar patches share one Gaussian, fitted to their earlier estimates.

With m the mean of a group and C the covariance of its earlier estimates, the noise in a patch y has
the posterior mean (C + I)⁻¹(y − m). Each channel has its own Gaussian.
"""

import math

import numpy as np

from mrf.arrays import Shape
from mrf.checks import Array
from mrf.patches.filters.matching import WINDOWS, match, search_of
from mrf.patches.kernels.cliques import (
    Cliques,
    cliques_of,
    corner_axes,
    flat,
    flat_grid,
    gather,
    scatter,
    subtract_overlaps,
)
from mrf.patches.kernels.matrices import AS_IS, TRANSPOSED, holes_for, invert, multiply, whole_rows
from mrf.runtime.jit import inline, kernel
from mrf.runtime.vectors import (
    LANES,
    aligned_copy,
    aligned_zeros,
    load,
    splat,
    store,
    whole_lanes,
)

_MEMBERS = 32  # two vectors' worth; the cost of a group grows with it
_STEP = 0.8  # between the patches that lead a group, as a share of their side
# The share of the noisy image in what is matched and in a group's mean. The earlier estimate alone
# would confirm its own mistakes.
_FRESH = 0.45
_CONDITION = 1e5  # the most that float32 inverts well


def filter_groups(noisy: Array, pilot: Array, patch: Shape) -> Array:
    """Denoise an image of unit noise, given a first estimate. Channel 0 decides what is similar."""
    shape = noisy.shape[1:]
    room = [length - side + 1 for length, side in zip(shape, patch, strict=True)]
    window = tuple(map(min, WINDOWS[len(shape)], room))
    axes = corner_axes(patch, shape, tuple(max(1, round(_STEP * side)) for side in patch))
    leaders = flat_grid(axes, shape)
    firsts = flat_grid(
        [np.clip(a - w // 2, 0, r - w) for a, w, r in zip(axes, window, room, strict=True)], shape
    )
    cliques, search = cliques_of(patch, shape), search_of(window, patch, shape)
    guide = aligned_copy(pilot[0] + np.float32(_FRESH) * (noisy[0] - pilot[0])).ravel()
    members = min(_MEMBERS, math.prod(window))
    rows, width = whole_rows(members), whole_lanes(math.prod(patch))
    holes = holes_for(width)

    def add(items: slice, origin: int, sums: Array, totals: Array) -> None:
        groups = match(guide, leaders[items], firsts[items], search, members)
        scratch = tuple(aligned_zeros(height, width) for height in (rows, rows, width))
        _add_noise(flat(noisy), flat(pilot), groups, cliques, holes, scratch, origin, sums, totals)

    last = [length + side - 2 for length, side in zip(window, patch, strict=True)]
    return subtract_overlaps(noisy, firsts, int(np.ravel_multi_index(last, shape)) + 1, 256, add)


@kernel
def _add_noise(
    noisy: Array,
    pilot: Array,
    groups: Array,
    cliques: Cliques,
    holes: Array,
    scratch: tuple[Array, ...],
    origin: int,
    sums: Array,
    totals: Array,
) -> None:
    """Scatter the estimated noise of every patch of every group."""
    patches, estimates, matrix = scratch
    members, width = groups.shape[1], len(matrix)
    area = len(cliques.starts) * cliques.run
    for channel in range(len(noisy)):
        one = slice(channel, channel + 1)
        for group in range(len(groups)):
            gather(noisy[one], groups[group], cliques, patches)
            gather(pilot[one], groups[group], cliques, estimates)
            _centre(patches, estimates, members)
            multiply(estimates, TRANSPOSED, estimates, matrix)
            trace = 0.0
            for index in range(width):
                trace += matrix[index, index]
            for index in range(width):  # a larger ridge than the noise's removes less, never more
                matrix[index, index] += max(members, trace / _CONDITION)
            invert(matrix, holes)
            for here in range(0, width * width, LANES):
                store(matrix, here, load(matrix, here) * splat(members))
            kept = 0.0  # how many of a patch's dimensions keep their noise
            for index in range(area):
                kept += 1 - matrix[index, index]
            multiply(patches, AS_IS, matrix, estimates)
            weight = 1 / (area / members + max(kept, 0.0))
            scatter(estimates, weight, groups[group], cliques, origin, sums[one], totals[one])


@inline
def _centre(patches: Array, estimates: Array, members: int) -> None:
    width, share = patches.shape[1], splat(1 / members)
    for column in range(0, width, LANES):
        seen = earlier = splat(0.0)
        for here in range(column, members * width, width):
            seen = seen + load(patches, here) * share
            earlier = earlier + load(estimates, here) * share
        mean = earlier + splat(_FRESH) * (seen - earlier)
        for here in range(column, members * width, width):
            store(patches, here, load(patches, here) - mean)
            store(estimates, here, load(estimates, here) - earlier)
