"""Where the patches lie, and how they are read from an image and averaged back into it.

An image is a float32 array from `aligned_zeros`, channels first. A patch is known by the flat index
of its first pixel, and is read as runs along the last axis, each at most one vector long.
"""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mrf.arrays import Shape, box_shape
from mrf.checks import Array
from mrf.runtime.jit import kernel
from mrf.runtime.threads import parallel_spans
from mrf.runtime.vectors import LANES, aligned_zeros, load, splat, store

_LONGEST_SIDE = 2 * LANES
_BANDS = 16  # about the most whose sums are held at once
_TAPER = 2.0  # Kaiser's β: a patch knows its rim less well than its centre


class Cliques(NamedTuple):
    """The runs of a patch: where each starts, their length, and two weights per lane."""

    starts: Array
    run: int
    inside: Array
    taper: Array


def patch_shape(area: int, shape: Shape) -> Shape:
    """A patch of up to ``area`` pixels that has room to move in an image of this shape."""
    patch = box_shape(area, tuple(min(length, _LONGEST_SIDE) for length in shape))
    if math.prod(length - side + 1 for length, side in zip(shape, patch, strict=True)) < 4 * area:
        patch = box_shape(area, tuple(min((length + 1) // 2, _LONGEST_SIDE) for length in shape))
    *sides, last = patch
    return (*sides, last - last % LANES or last)


def flat_grid(axes: list[Array], shape: Shape) -> Array:
    """The flat index of every combination of coordinates, in raster order."""
    flat = np.zeros((), np.intp)
    for coordinates, length in zip(axes, shape, strict=True):
        flat = flat[..., None] * length + coordinates
    return flat.ravel()


def corner_axes(patch: Shape, shape: Shape, steps: Shape) -> list[Array]:
    """Evenly spaced corners along each axis, with the last one that fits."""
    return [
        np.append(np.arange(0, length - side, min(step, side)), length - side)
        for side, length, step in zip(patch, shape, steps, strict=True)
    ]


def cliques_of(patch: Shape, shape: Shape) -> Cliques:
    run = min(patch[-1], LANES)
    starts = flat_grid([*map(np.arange, patch[:-1]), np.arange(0, patch[-1], run)], shape)
    inside = aligned_zeros(LANES)
    inside[:run] = 1
    return Cliques(starts, run, inside, _taper(patch, run))


@functools.lru_cache(16)
def _taper(patch: Shape, run: int) -> Array:
    weights = functools.reduce(np.multiply.outer, (np.kaiser(side, _TAPER) for side in patch))
    taper = aligned_zeros(weights.size // run, LANES)
    taper[:, :run] = weights.reshape(-1, run)
    return taper


def flat(image: Array) -> Array:
    """The image as kernels take it: one row a channel."""
    return image.reshape(len(image), -1)


@kernel
def gather(planes: Array, corners: Array, cliques: Cliques, out: Array) -> None:
    """Copy each patch, channel after channel, into a row of ``out``."""
    starts, run, inside = cliques.starts, cliques.run, load(cliques.inside, 0)
    for row in range(len(corners)):
        column = row * out.shape[1]
        for channel in range(len(planes)):
            corner = channel * planes.shape[1] + corners[row]
            for start in starts:
                store(out, column, load(planes, corner + start) * inside)
                column += run


@kernel
def scatter(
    rows: Array,
    weight: float,
    corners: Array,
    cliques: Cliques,
    origin: int,
    sums: Array,
    totals: Array,
) -> None:
    """The reverse of `gather`: add weighted rows to ``sums``, and their weights to ``totals``."""
    starts, run, taper = cliques.starts, cliques.run, cliques.taper
    for row in range(len(corners)):
        column = row * rows.shape[1]
        for channel in range(len(sums)):
            corner = channel * sums.shape[1] + corners[row] - origin
            for index in range(len(starts)):
                here, share = corner + starts[index], load(taper, index * LANES) * splat(weight)
                store(sums, here, load(sums, here) + share * load(rows, column))
                store(totals, here, load(totals, here) + share)
                column += run


def average_overlaps(
    shape: Shape,
    firsts: Array,
    extent: int,
    grain: int,
    add: Callable[[slice, int, Array, Array], None],
) -> Array:
    """The weighted mean of overlapping patches, channels first, added up on all threads.

    Item ``i`` touches ``extent`` pixels from ``firsts[i]`` on. ``add(items, origin, sums, totals)``
    scatters some items into arrays of their own, which start at pixel ``origin``. These are merged
    in order, so the answer does not depend on the number of threads.
    """

    def band(start: int, stop: int) -> tuple[int, Array, Array]:
        origin = int(firsts[start:stop].min())
        size = int(firsts[start:stop].max()) + extent - origin
        sums, totals = aligned_zeros(shape[0], size), aligned_zeros(shape[0], size)
        add(slice(start, stop), origin, sums, totals)
        return origin, sums, totals

    mean = flat(aligned_zeros(*shape))
    weight = np.zeros_like(mean)
    bands = parallel_spans(band, len(firsts), max(grain, -(-len(firsts) // _BANDS)))
    for origin, sums, totals in bands:
        mean[:, origin : origin + sums.shape[1]] += sums
        weight[:, origin : origin + sums.shape[1]] += totals
    mean /= weight
    return mean.reshape(shape)
