"""The later passes: similar patches share one Gaussian, fitted to their earlier estimates.

With m the mean of a group, C the covariance of its earlier estimates and N the noise's, the noise
in a patch y has the posterior mean N(C + N)⁻¹(y − m). Each channel has its own Gaussian.

A group has fewer members than a patch has pixels, so Woodbury's identity (PRML C.7) is cheaper. Let
the n rows of E be the earlier estimates less their mean, and those of D be what y − m adds to them.
With G = EN⁻¹Eᵀ + nI, the noise is D + (nI − DN⁻¹Eᵀ)G⁻¹E and the posterior covariance is EᵀG⁻¹E.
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
from mrf.photo.kernels.matrices import AS_IS, holes_for, invert, multiply
from mrf.photo.noise.spectra import covariance
from mrf.runtime.jit import at, borrowing_kernel, inline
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
_STEP = 0.9  # between the patches that lead a group, as a share of their side
# The share of the noisy image in what is matched and in a group's mean. The earlier estimate alone
# would confirm its own mistakes.
_NOISY_SHARE = 0.45
# C comes from estimates that were already shrunk, so a group's posterior variance v understates its
# error, the more so the smaller it is. As a share of the noise, that is about 0.004 + 1.5 v^0.75.
_LEAST_ERROR = 0.004
_ERROR = 1.5
_ERROR_POWER = 0.75
_CONDITION = 1e5  # the most that float32 inverts well


def filter_groups(
    noisy: Array, pilot: Array, spectra: Array, patch: Shape, variance: Array | None = None
) -> Array:
    """The posterior mean, given a first estimate. Channel 0 decides which patches are alike.

    If ``variance`` is given, it is filled with the posterior variance.
    """
    shape = noisy.shape[1:]
    positions = [length - side + 1 for length, side in zip(shape, patch, strict=True)]
    window = tuple(map(min, WINDOWS[len(shape)], positions))
    axes = corner_axes(patch, shape, tuple(max(1, int(_STEP * side + 0.5)) for side in patch))
    leaders = flat_grid(axes, shape)
    firsts = flat_grid(
        [np.clip(a - w // 2, 0, r - w) for a, w, r in zip(axes, window, positions, strict=True)],
        shape,
    )
    cliques, search = cliques_of(patch, shape), search_of(window, patch, shape)
    guide = aligned_copy(pilot[0] + np.float32(_NOISY_SHARE) * (noisy[0] - pilot[0])).ravel()
    members = min(_MEMBERS, math.prod(window))
    area = math.prod(patch)
    width = whole_lanes(area)
    holes = holes_for(_MEMBERS)
    precisions = aligned_zeros(len(noisy), width, width)
    precisions[:, :area, :area] = [covariance(spectrum, patch, -1) for spectrum in spectra]
    level = spectra.mean(axis=tuple(range(1, spectra.ndim)), keepdims=True).astype(np.float32)
    is_white = [np.bool_(np.ptp(spectrum) == 0) for spectrum in spectra]
    rows = 1 if variance is None else 2
    shapes = [(_MEMBERS, width)] * 3 + [(width, _MEMBERS)] * 2 + [(_MEMBERS, _MEMBERS)] * 2

    def add(items: slice, origin: int, sums: Array, totals: Array) -> None:
        groups = match(guide, leaders[items], firsts[items], search, members)
        scratch = tuple(aligned_zeros(*shape) for shape in shapes)
        for channel in range(len(noisy)):
            one = slice(channel, channel + 1)
            own = slice(rows * channel, rows * (channel + 1))
            _add_noise(
                flat(noisy)[one],
                flat(pilot)[one],
                precisions[channel],
                level.flat[channel],
                is_white[channel],
                groups,
                cliques,
                holes,
                scratch,
                origin,
                sums[own],
                totals[own],
            )

    last = [length + side - 2 for length, side in zip(window, patch, strict=True)]
    extent = int(np.ravel_multi_index(last, shape)) + 1
    means = average_overlaps((rows * len(noisy), *shape), firsts, extent, 256, add)
    if variance is not None:
        errors = _LEAST_ERROR + _ERROR * np.maximum(means[1::2] / level, 0) ** _ERROR_POWER
        errors[1:] /= 2  # groups were not chosen for these channels' noise, so less of it stays
        np.multiply(level, np.minimum(errors, 1), out=variance)
    return np.subtract(noisy, means[::rows], out=aligned_zeros(*noisy.shape))


@borrowing_kernel
def _add_noise(
    noisy: Array,
    pilot: Array,
    precision: Array,
    level: np.float32,
    is_white: np.bool_,
    groups: Array,
    cliques: Cliques,
    holes: Array,
    scratch: tuple[Array, ...],
    origin: int,
    sums: Array,
    totals: Array,
) -> None:
    """Scatter each patch's estimated noise to row 0, and each leader's variance to any row 1."""
    estimates, residuals, solved, transposed, whitened, gram, mixing = scratch
    members, width = groups.shape[1], len(precision)
    area = len(cliques.starts) * cliques.run
    for group in range(len(groups)):
        gather(noisy, groups[group], cliques, residuals)
        gather(pilot, groups[group], cliques, estimates)
        _centre(residuals, estimates, members)
        if is_white:
            _transpose(estimates, precision[0, 0], whitened)
        else:
            _transpose(estimates, np.float32(1), transposed)
            multiply(precision, AS_IS, transposed, whitened)
        multiply(estimates, AS_IS, whitened, gram)
        multiply(residuals, AS_IS, whitened, mixing)
        # A ridge beyond n keeps G well conditioned. The noise is then removed only in part.
        ridge = np.float32(members + _trace(gram) / _CONDITION)
        removed = members / ridge
        for index in range(_MEMBERS):
            gram[index, index] += ridge
            mixing[index, index] -= ridge
        invert(gram, _MEMBERS, holes)
        multiply(gram, AS_IS, estimates, solved)
        # The weight falls with the number of a patch's dimensions that keep their noise.
        kept = area - removed * (area - _MEMBERS + ridge * _trace(gram))
        weight = 1 / (area / members + max(kept, 0.0))

        if len(sums) > 1:
            for column in range(0, width, LANES):
                variance = splat(0.0)
                for here in range(column, members * width, width):
                    variance = variance + load(estimates, here) * load(solved, here)
                store(estimates, column, variance * splat(removed) + splat(level * (1 - removed)))
            scatter(estimates, weight, groups[group, :1], cliques, origin, sums[1:], totals[1:])

        multiply(mixing, AS_IS, solved, estimates)
        for here in range(0, members * width, LANES):
            store(estimates, here, (load(residuals, here) - load(estimates, here)) * splat(removed))
        scatter(estimates, weight, groups[group], cliques, origin, sums[:1], totals[:1])


@inline
def _trace(matrix: Array) -> float:
    total = 0.0
    for index in range(_MEMBERS):
        total += matrix[index, index]
    return total


@inline
def _transpose(rows: Array, factor: np.float32, out: Array) -> None:
    for member in range(_MEMBERS):
        for pixel in range(len(out)):
            out[at(pixel), at(member)] = factor * rows[at(member), at(pixel)]


@inline
def _centre(patches: Array, estimates: Array, members: int) -> None:
    """Turn noisy patches and their earlier estimates into D and E."""
    width = patches.shape[1]
    for column in range(0, width, LANES):
        seen = earlier = splat(0.0)
        for here in range(column, members * width, width):
            seen = seen + load(patches, here)
            earlier = earlier + load(estimates, here)
        shift = splat(_NOISY_SHARE / members) * (seen - earlier)
        mean = earlier * splat(1 / members)
        for here in range(column, members * width, width):
            store(patches, here, load(patches, here) - load(estimates, here) - shift)
            store(estimates, here, load(estimates, here) - mean)
