"""Gaussian and maximum filters of stacks of planes, within a mask. None is everywhere.

SciPy's are several times slower; the benchmarks of segmentation have the ratios.
"""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from mrf.checks import Array
from mrf.runtime.jit import at, kernel
from mrf.runtime.threads import parallel_spans

_SPAN = 1 << 19  # pixels that are worth handing to a thread
_TRUNCATE = 2.5  # standard deviations


def gaussian_radius(sigma: float, step: float) -> int:
    """How many pixels, this far apart, the filter reads on each side."""
    return int(_TRUNCATE * sigma / step + 0.5)


def gaussian_filter(
    planes: Array, inside: Array | None, sigma: float, spacing: Sequence[float]
) -> Array:
    """A weighted mean round each pixel, with the image's edge repeated beyond it."""
    if inside is not None:
        weights = gaussian_filter(inside[None], None, sigma, spacing)
        sums = gaussian_filter(planes * inside, None, sigma, spacing)
        return sums / np.maximum(weights, np.float32(1e-20))
    shape = planes.shape
    identity = np.ones(1, np.float32)
    kernels = [_gaussian_weights(sigma, step) for step in spacing]
    deep, down, across = [identity, identity, *kernels][-3:]
    if len(deep) > 1:
        planes = _convolved(planes.reshape(*shape[:2], -1), deep, identity)
    rows = shape[-2] if len(shape) > 2 else 1
    return _convolved(planes.reshape(-1, rows, shape[-1]), down, across).reshape(shape)


def local_mean(planes: Array, inside: Array, sigma: float, spacing: Sequence[float]) -> Array:
    """A `gaussian_filter` in which nothing lies beyond the edge, so that its noise is averaged."""
    frame = [(0, 0)] + [(1, 1)] * inside.ndim
    means = gaussian_filter(np.pad(planes, frame), np.pad(inside, 1), sigma, spacing)
    return means[:, *(slice(1, -1),) * inside.ndim]


def maximum_filter(planes: Array, inside: Array | None, steps: tuple[float, ...]) -> Array:
    """Over each pixel and its neighbours, except along an axis whose pixels are far apart."""
    largest = planes.copy() if inside is None else np.where(inside, planes, np.float32(-math.inf))
    for axis in 1 + np.flatnonzero(np.less(steps, 2)):
        source, target = largest.copy().swapaxes(0, axis), largest.swapaxes(0, axis)
        np.maximum(target[1:], source[:-1], out=target[1:])
        np.maximum(target[:-1], source[1:], out=target[:-1])
    return largest if inside is None else np.where(inside, largest, np.float32(0))


def _gaussian_weights(sigma: float, step: float) -> Array:
    radius = gaussian_radius(sigma, step)
    weights = np.exp(-0.5 * (np.arange(-radius, radius + 1) * step / (sigma or 1)) ** 2)
    return (weights / weights.sum()).astype(np.float32)


def _convolved(sheets: Array, down: Array, across: Array) -> Array:
    out = np.empty(sheets.shape, np.float32)
    convolve = partial(_convolve, np.ascontiguousarray(sheets, np.float32), down, across, out)
    parallel_spans(convolve, len(sheets) * sheets.shape[1], max(_SPAN // sheets.shape[2], 1))
    return out


@kernel
def _convolve(sheets: Array, down: Array, across: Array, out: Array, start: int, stop: int) -> None:
    """The weights are symmetric, so the pixels on the two sides share a multiplication."""
    _, height, width = sheets.shape
    rows, reach = len(down) // 2, len(across) // 2
    line = np.empty(width + 2 * reach, np.float32)
    middle = line[reach : reach + width]
    for index in range(start, stop):
        sheet, y = divmod(index, height)
        row, weight = sheets[sheet, y], down[rows]
        for x in range(width):
            middle[x] = weight * row[x]
        for shift in range(1, rows + 1):
            above = sheets[sheet, max(y - shift, 0)]
            below = sheets[sheet, min(y + shift, height - 1)]
            weight = down[rows + shift]
            for x in range(width):
                middle[x] += weight * (above[x] + below[x])
        for x in range(reach):
            line[x] = middle[0]
            line[reach + width + x] = middle[width - 1]
        target, weight = out[sheet, y], across[reach]
        for x in range(width):
            target[x] = weight * middle[x]
        for shift in range(1, reach + 1):
            weight = across[reach + shift]
            for x in range(width):
                target[x] += weight * (line[at(x + reach - shift)] + line[at(x + reach + shift)])
