"""Maxima and minima over windows, in a time that grows with the logarithm of the window."""

import numpy as np

from mrf.checks import Array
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
    return _slide(np.maximum, np.pad(plane, reach, "edge"), (reach, reach))


def block_maxima(plane: Array, block: int) -> Array:
    """The maximum over each block. Those at the far ends may be cut short."""

    def band(start: int, stop: int) -> Array:
        part = plane[start * block : stop * block]
        for _ in range(2):
            peaks = part[::block].copy("K")
            for shift in range(1, block):
                rest = part[shift::block]
                np.maximum(peaks[: len(rest)], rest, out=peaks[: len(rest)])
            part = peaks.T
        return part

    rows = -(-len(plane) // block)
    return np.concatenate(parallel_spans(band, rows, max(1, _BAND // plane.shape[1])))


def _slide(extreme: np.ufunc, plane: Array, reaches: tuple[int, int]) -> Array:
    """Only whole windows count, so the result is smaller by a reach on every side."""
    for reach in reaches:
        covered = 1
        while covered <= 2 * reach:  # each pass doubles the window
            shift = min(covered, 2 * reach + 1 - covered)
            plane, covered = extreme(plane[shift:], plane[:-shift]), covered + shift
        plane = plane.T
    return plane
