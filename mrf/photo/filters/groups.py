"""The later passes: similar patches share one Gaussian, fitted to their earlier estimates.

With m the mean of a group, C the covariance of its earlier estimates and N the noise's, the noise
in a patch y has the posterior mean N(C + N)⁻¹(y − m). Each channel has its own Gaussian.
"""

import math

import numpy as np

from mrf.arrays import Shape
from mrf.checks import Array
from mrf.photo.filters.matching import WINDOWS, match, search_of
from mrf.photo.kernels.cliques import (
    Cliques,
    average_overlaps,
    cliques_of,
    corner_axes,
    flat,
    flat_grid,
    gather,
    scatter,
)
from mrf.photo.kernels.matrices import AS_IS, TRANSPOSED, holes_for, invert, multiply, whole_rows
from mrf.photo.noise.spectra import covariance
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
# C comes from estimates that were already shrunk, so a group's posterior variance v understates its
# error, the more so the smaller it is. As a share of the noise, that is about 0.004 + 1.5 v^0.75.
_LEAST_ERROR = 0.004
_ERROR = 1.5
_ERROR_POWER = 0.75
_CONDITION = 1e5  # the most that float32 inverts well


def filter_groups(noisy: Array, pilot: Array, spectra: Array, patch: Shape) -> tuple[Array, Array]:
    """The posterior mean and variance, given a first estimate. Channel 0 decides what is alike."""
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
    area = math.prod(patch)
    rows, width = whole_rows(members), whole_lanes(area)
    holes = holes_for(width)
    noises = aligned_copy(np.tile(np.eye(width), (len(noisy), 1, 1)))
    noises[:, :area, :area] = [covariance(spectrum, patch) for spectrum in spectra]
    is_white = np.array([np.ptp(spectrum) == 0 for spectrum in spectra])

    def add(items: slice, origin: int, sums: Array, totals: Array) -> None:
        groups = match(guide, leaders[items], firsts[items], search, members)
        scratch = tuple(aligned_zeros(height, width) for height in (rows, rows, width, width))
        for channel in range(len(noisy)):
            one = slice(channel, channel + 1)
            two = slice(2 * channel, 2 * channel + 2)
            _add_noise(
                flat(noisy)[one],
                flat(pilot)[one],
                noises[channel],
                is_white[channel],
                groups,
                cliques,
                holes,
                scratch,
                origin,
                sums[two],
                totals[two],
            )

    last = [length + side - 2 for length, side in zip(window, patch, strict=True)]
    extent = int(np.ravel_multi_index(last, shape)) + 1
    means = average_overlaps((2 * len(noisy), *shape), firsts, extent, 256, add)
    estimate = np.subtract(noisy, means[::2], out=aligned_zeros(*noisy.shape))
    level = spectra.mean(axis=tuple(range(1, spectra.ndim)), keepdims=True).astype(np.float32)
    share = np.maximum(means[1::2] / level, 0)
    errors = _LEAST_ERROR + _ERROR * share**_ERROR_POWER
    errors[1:] /= 2  # groups were not chosen for the noise of these channels, so less of it stays
    return estimate, level * np.minimum(errors, 1)


@kernel
def _add_noise(
    noisy: Array,
    pilot: Array,
    noise: Array,
    is_white: np.bool_,
    groups: Array,
    cliques: Cliques,
    holes: Array,
    scratch: tuple[Array, ...],
    origin: int,
    sums: Array,
    totals: Array,
) -> None:
    """Scatter each patch's estimated noise to row 0, and each leader's variance to row 1."""
    patches, estimates, matrix, spare = scratch
    members, width = groups.shape[1], len(matrix)
    area = len(cliques.starts) * cliques.run
    gain = matrix if is_white else spare  # (C + N)⁻¹N, which turns a patch into its noise
    scale = splat(members * noise[0, 0] if is_white else members)
    for group in range(len(groups)):
        gather(noisy, groups[group], cliques, patches)
        gather(pilot, groups[group], cliques, estimates)
        _centre(patches, estimates, members)
        multiply(estimates, TRANSPOSED, estimates, matrix)
        trace = 0.0
        for index in range(width):
            trace += matrix[index, index]
        for here in range(0, width * width, LANES):
            store(matrix, here, load(matrix, here) + load(noise, here) * splat(members))
        for index in range(width):  # a larger ridge than the noise's removes less, never more
            matrix[index, index] += trace / _CONDITION
        invert(matrix, holes)
        for here in range(0, width * width, LANES):
            store(matrix, here, load(matrix, here) * scale)
        if not is_white:
            multiply(matrix, AS_IS, noise, gain)
        kept = 0.0  # how many of a patch's dimensions keep their noise
        for index in range(area):
            kept += 1 - gain[index, index]
        weight = 1 / (area / members + max(kept, 0.0))
        multiply(patches, AS_IS, gain, estimates)
        scatter(estimates, weight, groups[group], cliques, origin, sums[:1], totals[:1])
        _posterior_variance(noise, gain, estimates)
        scatter(estimates, weight, groups[group, :1], cliques, origin, sums[1:], totals[1:])


@inline
def _posterior_variance(noise: Array, gain: Array, out: Array) -> None:
    """Put in row 0 the diagonal of N − N(C + N)⁻¹N."""
    width = len(noise)
    for column in range(0, width, LANES):
        removed = splat(0.0)
        for here in range(column, width * width, width):
            removed = removed + load(noise, here) * load(gain, here)
        store(out, column, removed)
    for index in range(width):
        out[0, index] = noise[index, index] - out[0, index]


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
