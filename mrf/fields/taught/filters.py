"""Smoothing and shrinking stacks of planes that may have a mask, in which None is everywhere."""

import math
from functools import partial, reduce

import numpy as np

from mrf.checks import Array
from mrf.grids import Factors, block_sums
from mrf.runtime.jit import at, kernel
from mrf.runtime.threads import parallel_spans

_SPAN = 1 << 19  # pixels that are worth handing to a thread
_LEAST_VARIANCE = 1e-4  # in the image's variances; its logarithm stays finite in a flat area


def smoothed(planes: Array, inside: Array | None, taps: list[Array]) -> Array:
    """A weighted mean round each pixel, with the image's edge repeated beyond it.

    `mrf.grids.average` would convolve a mask even where there is none, which doubles the work.
    """
    if inside is not None:
        weights = smoothed(inside[None].astype(np.float32), None, taps)
        return smoothed(planes * inside, None, taps) / np.maximum(weights, np.float32(1e-20))
    shape, one = planes.shape, np.ones(1)
    deep, down, across = (each.astype(np.float32) for each in [one, one, *taps][-3:])
    if len(deep) > 1:
        planes = _convolved(planes.reshape(*shape[:2], -1), deep, one.astype(np.float32))
    rows = shape[-2] if len(shape) > 2 else 1
    return _convolved(planes.reshape(-1, rows, shape[-1]), down, across).reshape(shape)


def block_means(
    planes: Array, inside: Array | None, factors: Factors
) -> tuple[Array, Array | None]:
    """The means of blocks, and which blocks have data."""
    if inside is None:
        pairs = zip(planes.shape[1:], factors, strict=True)
        lengths = (
            np.minimum(side - np.arange(0, side, n), n).astype(np.float32) for side, n in pairs
        )
        return block_sums(planes, factors) / reduce(np.multiply.outer, lengths), None
    counts = block_sums(inside[None], factors)[0]
    return block_sums(planes * inside, factors) / np.maximum(counts, 1), counts > 0


def log_variances(planes: Array, means: Array, inside: Array | None, factors: Factors) -> Array:
    """Within each block: the detail that taking its mean loses.

    In a mean of logarithms an edge counts for little, so an object gets no halo of false texture.
    """
    variances = block_means(np.square(planes), inside, factors)[0]
    variances -= np.square(means)
    return np.log(np.abs(variances) + np.float32(_LEAST_VARIANCE))


def maximum_filter(planes: Array, inside: Array | None, steps: tuple[float, ...]) -> Array:
    """Over each pixel and its neighbours, except along an axis whose pixels are far apart."""
    largest = planes.copy() if inside is None else np.where(inside, planes, np.float32(-math.inf))
    for axis in 1 + np.flatnonzero(np.less(steps, 2)):
        source, target = largest.copy().swapaxes(0, axis), largest.swapaxes(0, axis)
        np.maximum(target[1:], source[:-1], out=target[1:])
        np.maximum(target[:-1], source[1:], out=target[:-1])
    return largest if inside is None else np.where(inside, largest, np.float32(0))


def _convolved(sheets: Array, down: Array, across: Array) -> Array:
    out = np.empty(sheets.shape, np.float32)
    convolve = partial(_convolve, np.ascontiguousarray(sheets), down, across, out)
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
