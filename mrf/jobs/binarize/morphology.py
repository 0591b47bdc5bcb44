"""Extremes over sliding windows, in a time logarithmic in the window; and means over blocks."""

from collections.abc import Sequence

import numpy as np

from mrf.arrays import Window
from mrf.checks import Array
from mrf.grids import block_sums
from mrf.runtime.threads import parallel_spans

_BAND = 1 << 17  # values that stay in the cache from pass to pass


def closing(plane: Array, reaches: tuple[int, int]) -> Array:
    """Fill every dip that a window with these half-sides does not fit in.

    The border is continued outward, so a dark band along it is no dip, however thin.
    """
    closed, (down, across) = np.empty(plane.shape, plane.dtype), (2 * each for each in reaches)

    def close(start: int, stop: int) -> None:
        first, last = max(start - down, 0), min(stop + down, len(plane))
        beyond = (first - start + down, stop + down - last), (across, across)
        padded = np.pad(plane[first:last], beyond, "edge")
        closed[start:stop] = _slide(np.minimum, _slide(np.maximum, padded, reaches), reaches)

    parallel_spans(close, len(plane), max(1, 8 * down, _BAND // plane.shape[1]))
    return closed


def highest(plane: Array, reach: int) -> Array:
    """The maximum within a square around each pixel."""
    for _ in range(2):
        covered = 0
        while covered < reach:  # each pass doubles the window
            shift, peaks = min(covered + 1, reach - covered), plane.copy("K")
            np.maximum(peaks[shift:], plane[:-shift], out=peaks[shift:])
            np.maximum(peaks[:-shift], plane[shift:], out=peaks[:-shift])
            plane, covered = peaks, covered + shift
        plane = plane.T
    return plane


def block_maxima(plane: Array, block: int) -> Array:
    """The maximum over each block. Those at the far ends may be cut short."""
    for _ in range(2):
        peaks = plane[::block].copy("K")
        for shift in range(1, block):
            rest = plane[shift::block]
            np.maximum(peaks[: len(rest)], rest, out=peaks[: len(rest)])
        plane = peaks.T
    return plane


def block_means(plane: Array, block: int) -> Array:
    """The same for the mean."""
    tall, wide = (
        np.minimum(size - np.arange(0, size, block), block).astype(np.float32)
        for size in plane.shape
    )
    means = np.empty((len(tall), len(wide)), np.float32)

    def average(start: int, stop: int) -> None:
        sums = block_sums(plane[None, start * block : stop * block], (block, block))[0]
        np.divide(sums, tall[start:stop, None] * wide, out=means[start:stop])

    parallel_spans(average, len(tall), max(1, _BAND // plane.shape[1]))
    return means


def scaled_window(blocks: Sequence[slice], block: int, shape: tuple[int, ...]) -> Window:
    """The pixels under a window of blocks."""
    return tuple(
        slice(block * each.start, min(block * each.stop, size))
        for each, size in zip(blocks, shape, strict=True)
    )


def _slide(extreme: np.ufunc, plane: Array, reaches: tuple[int, int]) -> Array:
    """Only whole windows count, so the result is smaller by a reach on every side."""
    for reach in reaches:
        covered = 1
        while covered <= 2 * reach:  # each pass doubles the window
            shift = min(covered, 2 * reach + 1 - covered)
            plane, covered = extreme(plane[shift:], plane[:-shift]), covered + shift
        plane = plane.T
    return plane
