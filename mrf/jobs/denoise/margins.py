"""Constant margins. They hold no noise, so they must not be where the noise is measured."""

import itertools

import numpy as np

from mrf.arrays import Window, sides, whole
from mrf.checks import Array

_LEAST_SIDE = 32  # in less, fine print cannot be told from flips


def within_margins(pixels: Array) -> Array | None:
    """True within the constant lines along the sides, channels last. None if there are none."""
    shape = pixels.shape[:-1]
    if sum(side > 1 for side in shape) < 2:
        return None
    window: Window = whole(shape)
    # The second pass takes a margin that was crossed by another of a different colour.
    for _, axis, step in itertools.product(range(2), range(len(shape)), (1, -1)):
        lines = np.moveaxis(pixels[window], axis, 0)[::step]
        width = next((n for n, line in enumerate(lines) if not _is_constant(line)), len(lines))
        start, stop = window[axis].start, window[axis].stop
        span = slice(start + width, stop) if step == 1 else slice(start, stop - width)
        window = (*window[:axis], span, *window[axis + 1 :])
        if width and sides(window)[axis] < _LEAST_SIDE:
            return None
    if window == whole(shape):
        return None
    inside = np.zeros(shape, bool)
    inside[window] = True
    return inside


def _is_constant(line: Array) -> bool:
    colours = line.reshape(-1, line.shape[-1])
    return len(colours) >= _LEAST_SIDE and bool((colours == colours[0]).all())
