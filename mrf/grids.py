"""Blurring, shrinking and enlarging stacks of planes: arrays of channels, then 1 to 3 axes."""

import math
from collections.abc import Sequence

import numpy as np

from mrf.arrays import Window
from mrf.checks import Array
from mrf.runtime.jit import at, kernel

Factors = tuple[int, ...]

_CHUNK = 4096  # values convolved at a time, so that all taps read from the first cache


def as_volumes(planes: Array) -> Array:
    """A stack as float32 with exactly three spatial axes, which is all that kernels take."""
    shape = (len(planes), *(1,) * (4 - planes.ndim), *planes.shape[1:])
    return np.ascontiguousarray(planes, np.float32).reshape(shape)


def block_factors(size: float, spacing: Sequence[float], shape: Sequence[int]) -> Factors:
    """Pixels along each axis of a block that is about ``size`` long on every side."""
    return tuple(min(n, max(1, round(size / step))) for step, n in zip(spacing, shape, strict=True))


def factors_leaving(most: int, spacing: Sequence[float], shape: Sequence[int]) -> Factors:
    """The smallest `block_factors` that leave about ``most`` blocks, or fewer."""
    size = 1.0
    while math.prod(shape) > most * math.prod(block_factors(size, spacing, shape)):
        size *= 1.1
    return block_factors(size, spacing, shape)


def block_sums(planes: Array, factors: Factors) -> Array:
    """Sums over blocks. Those at the far ends may be cut short."""
    shape = [-(-size // factor) for size, factor in zip(planes.shape[1:], factors, strict=True)]
    sums = np.zeros((len(planes), *shape), np.float32)
    _add_blocks(as_volumes(planes), *(1,) * (3 - len(factors)), *factors, as_volumes(sums))
    return sums


def enlarge(planes: Array, factors: Factors, extent: tuple[int, ...] | Window) -> Array:
    """Interpolate linearly between the centres of the blocks of `block_sums`.

    ``extent`` is the full shape, or a window of it.
    """
    places = [np.arange(n.start, n.stop) if isinstance(n, slice) else np.arange(n) for n in extent]
    coarse, fine = as_volumes(planes), np.empty((len(planes), *map(len, places)), np.float32)
    volumes, tables, missing = as_volumes(fine), [], 3 - len(factors)
    axes = zip(
        [np.zeros(1)] * missing + places, (1,) * missing + factors, coarse.shape[1:], strict=True
    )
    for index, factor, length in axes:
        last = length - 1
        place = np.clip((index + 0.5) / factor - 0.5, 0, last)
        below = place.astype(np.int64)
        tables.append((below, np.minimum(below + 1, last), (place - below).astype(np.float32)))
    _interpolate(coarse, *tables, volumes)
    return fine


def widened(window: Window, margins: Sequence[float], shape: Sequence[int]) -> Window:
    return tuple(
        slice(max(side.start - math.ceil(margin), 0), min(side.stop + math.ceil(margin), size))
        for side, margin, size in zip(window, margins, shape, strict=True)
    )


def relative(window: Window, outer: Window) -> Window:
    """Where a window lies in a crop to ``outer``."""
    pairs = zip(window, outer, strict=True)
    return tuple(slice(side.start - own.start, side.stop - own.start) for side, own in pairs)


def overlap(window: Window, other: Window) -> Window:
    """The part of a window that lies in another. It may be empty."""
    starts = [max(a.start, b.start) for a, b in zip(window, other, strict=True)]
    stops = [min(a.stop, b.stop) for a, b in zip(window, other, strict=True)]
    return tuple(slice(start, max(start, stop)) for start, stop in zip(starts, stops, strict=True))


def convolve(planes: Array, taps: Sequence[Array]) -> Array:
    """Convolve each axis with its own symmetric taps, taking zero beyond the border."""
    result = np.ascontiguousarray(planes, np.float32)
    for axis, weights in enumerate(taps, start=1):
        if len(weights) > 1 and planes.shape[axis] > 1:
            stride = math.prod(planes.shape[axis + 1 :])
            lines = result.reshape(-1, planes.shape[axis] * stride)
            result = np.zeros(planes.shape, np.float32)
            _convolve_lines(lines, weights.astype(np.float32), stride, result.reshape(lines.shape))
    return result


def gaussian_taps(width: float, spacing: Sequence[float]) -> list[Array]:
    """For each axis, a Gaussian of this standard deviation."""
    taps = []
    for step in spacing:
        reach = int(2.5 * width / step + 0.5)
        bell = np.exp(-0.5 * (np.arange(-reach, reach + 1) * step / (width or 1)) ** 2)
        taps.append(bell / bell.sum())
    return taps


def average(planes: Array, inside: Array, taps: Sequence[Array]) -> Array:
    """A weighted mean of each pixel's surroundings that reads nothing outside the mask."""
    weight = convolve(inside[None], taps)
    return convolve(planes * inside, taps) / np.maximum(weight, np.float32(1e-20))


def smooth(planes: Array, inside: Array, width: float, spacing: Sequence[float]) -> Array:
    """A Gaussian `average`. A wide one is taken over blocks, so any width costs the same."""
    if width < 3:
        return average(planes, inside, gaussian_taps(width, spacing))
    factors = block_factors(width / 1.5, spacing, inside.shape)
    taps = gaussian_taps(width, np.multiply(factors, spacing).tolist())
    sums, counts = (
        convolve(block_sums(each, factors), taps) for each in (planes * inside, inside[None])
    )
    return enlarge(sums / np.maximum(counts, np.float32(1e-20)), factors, inside.shape)


@kernel
def _add_blocks(fine: Array, depth: int, height: int, width: int, sums: Array) -> None:
    length = fine.shape[3]
    line = np.zeros(sums.shape[3] * width, np.float32)
    for channel in range(len(fine)):
        for z in range(fine.shape[1]):
            for block in range(sums.shape[2]):
                for x in range(length):
                    line[x] = 0
                for y in range(block * height, min((block + 1) * height, fine.shape[2])):
                    row = fine[channel, z, y]
                    for x in range(length):
                        line[x] += row[x]
                target = sums[channel, z // depth, block]
                for shift in range(width):
                    for x in range(len(target)):
                        target[x] += line[at(x * width + shift)]


_Table = tuple[Array, Array, Array]  # the cells on either side, and the weight of the second


@kernel
def _interpolate(coarse: Array, deep: _Table, down: _Table, across: _Table, fine: Array) -> None:
    """Along the rows first, since that step cannot vectorise and the coarse rows are few."""
    left, right, share = across
    if fine.size == 0:
        return
    top = down[0][0]
    line = np.zeros(coarse.shape[3], np.float32)
    rows = np.empty((down[1][-1] + 1 - top, fine.shape[3]), np.float32)
    for channel in range(len(fine)):
        for z in range(fine.shape[1]):
            for y in range(len(rows)):
                front = coarse[channel, deep[0][z], top + y]
                back = coarse[channel, deep[1][z], top + y]
                weight, row = deep[2][z], rows[y]
                for x in range(left[0], right[-1] + 1):
                    line[at(x)] = front[at(x)] + weight * (back[at(x)] - front[at(x)])
                for x in range(len(row)):
                    start = line[at(left[x])]
                    row[x] = start + share[x] * (line[at(right[x])] - start)
            for y in range(fine.shape[2]):
                above, below = rows[down[0][y] - top], rows[down[1][y] - top]
                weight, row = down[2][y], fine[channel, z, y]
                for x in range(len(row)):
                    row[x] = above[x] + weight * (below[x] - above[x])


@kernel
def _convolve_lines(lines: Array, taps: Array, stride: int, out: Array) -> None:
    length = lines.shape[1]
    for index in range(len(lines)):
        source, target = lines[index], out[index]
        for start in range(0, length, _CHUNK):
            for tap in range(len(taps)):
                shift, weight = (tap - len(taps) // 2) * stride, taps[tap]
                first = max(start, -shift)
                for i in range(min(start + _CHUNK, length, length - shift) - first):
                    target[at(first + i)] += weight * source[at(first + shift + i)]
