"""Shrinking and enlarging stacks of planes: arrays of channels, then 1 to 3 axes."""

import math
from collections.abc import Sequence
from functools import reduce

import numpy as np

from mrf.arrays import Window
from mrf.checks import Array
from mrf.runtime.jit import at, kernel

Factors = tuple[int, ...]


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


def block_means(
    planes: Array, inside: Array | None, factors: Factors
) -> tuple[Array, Array | None]:
    """The means of blocks within a mask, and which blocks have data. None is everywhere."""
    if inside is None:
        pairs = zip(planes.shape[1:], factors, strict=True)
        lengths = (
            np.minimum(side - np.arange(0, side, n), n).astype(np.float32) for side, n in pairs
        )
        return block_sums(planes, factors) / reduce(np.multiply.outer, lengths), None
    counts = block_sums(inside[None], factors)[0]
    return block_sums(planes * inside, factors) / np.maximum(counts, 1), counts > 0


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


def absolute(window: Window, outer: Window) -> Window:
    """The inverse of `relative`."""
    pairs = zip(window, outer, strict=True)
    return tuple(slice(side.start + own.start, side.stop + own.start) for side, own in pairs)


def overlap(window: Window, other: Window) -> Window:
    """The part of a window that lies in another. It may be empty."""
    starts = [max(a.start, b.start) for a, b in zip(window, other, strict=True)]
    stops = [min(a.stop, b.stop) for a, b in zip(window, other, strict=True)]
    return tuple(slice(start, max(start, stop)) for start, stop in zip(starts, stops, strict=True))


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
