"""Averaging pixels in bins of two, and the way back. Arrays have their channels first."""

import numpy as np

from mrf.arrays import Shape
from mrf.checks import Array

# The Catmull-Rom spline a quarter of a bin before a bin's centre, from two bins back to one on.
_CUBIC = np.array([-3, 29, 111, -9]) / 128


def binned(values: Array, box: Shape) -> Array:
    """The mean of what is not NaN in each bin. The box is that of the last axes."""
    seen = ~np.isnan(values)
    sums = np.where(seen, values, 0)
    counts = seen.astype(np.float32)
    for axis, side in enumerate(box, -len(box)):
        starts = np.arange(0, values.shape[axis], side)
        sums = np.add.reduceat(sums, starts, axis)
        counts = np.add.reduceat(counts, starts, axis)
    with np.errstate(invalid="ignore"):
        return np.asarray(sums / counts)


def enlarged(bins: Array, box: Shape, shape: Shape) -> Array:
    """Cubic interpolation from bins, whose sides are 1 or 2, to pixels of this spatial shape."""
    for axis, side in enumerate(box, 1):
        if side == 2:
            lines = np.moveaxis(bins, axis, 0)
            padded = lines.take(np.arange(-2, len(lines) + 2), axis=0, mode="clip")
            pixels = np.zeros((2 * len(lines), *lines.shape[1:]))
            for shift, weight in enumerate(_CUBIC):
                pixels[0::2] += weight * padded[shift : shift + len(lines)]
                pixels[1::2] += weight * padded[4 - shift : 4 - shift + len(lines)]
            bins = np.moveaxis(pixels[: shape[axis - 1]], 0, axis)
    return bins
