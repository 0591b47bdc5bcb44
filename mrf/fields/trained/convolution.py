"""Convolutions of feature maps.

A 3×3 kernel is applied down the columns by Winograd's F(4, 3) (Lavin and Gray 2016). Six rows are
mixed into six others, each of those meets one 1×3 kernel, and the six products are mixed into four
rows of the result. That is half the multiplications of the plain sum.
"""

from typing import NamedTuple

import numpy as np

from mrf.checks import Array
from mrf.fields.trained.layers import SLOPE, clear_frame, interior, new_map
from mrf.runtime.jit import inline, kernel
from mrf.runtime.threads import parallel_spans
from mrf.runtime.vectors import (
    LANES,
    aligned_copy,
    load,
    maximum,
    splat,
    spread,
    store,
    whole_lanes,
)

_PIXELS = 6  # summed at a time: twelve AVX2 registers of sums, and the rest for the operands
_RUN = 8 * _PIXELS  # of a row, so that the mixed rows stay in the cache
_SPAN = 1 << 24  # multiply-adds that are worth handing to a thread

# Lavin and Gray's matrix G, for the points 0, 1, −1, 2, −2 and infinity.
_KERNEL_MIXTURE = np.array(
    [[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]
)


class Convolution(NamedTuple):
    weights: Array
    """``[product, column and input, output]``: six products for 3×3, and one for 1×1."""
    bias: Array
    """``[product, output]``."""

    @classmethod
    def of(cls, weights: Array, bias: Array) -> "Convolution":
        """``weights`` is 3×3 or 1×1, then inputs and outputs. Outputs are padded to whole lanes."""
        spare = (0, whole_lanes(len(bias)) - len(bias))
        rows = np.pad(weights.reshape(len(weights), -1, len(bias)), [(0, 0), (0, 0), spare])
        biases = np.pad(bias, spare)[None]
        if len(weights) == 3:
            rows = np.tensordot(_KERNEL_MIXTURE / 24, rows, 1)
            biases = np.pad(biases, [(1, 4), (0, 0)])  # every row of the result has product 1 once
        return cls(aligned_copy(rows), aligned_copy(biases))

    def __call__(self, features: Array) -> Array:
        """A 3×3 convolution, and then the leaky rectifier."""
        return self._three_by_three(features, SLOPE)

    def linear(self, features: Array) -> Array:
        """The convolution alone, of either size."""
        if len(self.weights) > 1:
            return self._three_by_three(features, 1)
        height, width, _ = interior(features).shape
        out = new_map(height, width, self.bias.shape[1])
        _multiply(features, 0, (height + 1) * (width + 2), *self, 0, out, 0)
        clear_frame(out)
        return out

    def _three_by_three(self, features: Array, slope: float) -> Array:
        height, width, _ = interior(features).shape
        out = new_map(height, width, self.bias.shape[1])

        def span(start: int, stop: int) -> None:
            _convolve(features, *self, np.float32(slope), start, stop, out)

        parallel_spans(span, -(-height // 4), max(_SPAN // (width * self.weights.size), 1))
        clear_frame(out)
        return out


@kernel
def _convolve(
    features: Array,
    weights: Array,
    bias: Array,
    slope: np.float32,
    start: int,
    stop: int,
    out: Array,
) -> None:
    """For the groups of four rows from ``start`` to ``stop``."""
    _, width, inputs = features.shape
    mixed = np.zeros((6, _RUN + 4, inputs), np.float32)
    products = np.empty((6, _RUN, out.shape[2]), np.float32)
    for top in range(4 * start, 4 * stop, 4):
        for left in range(0, width - 2, _RUN):
            count = min(_RUN, width - 2 - left)
            _mix_rows(features, top * width + left, (count + 2) * inputs, mixed)
            for index in range(6):
                first = index * mixed.shape[1]
                _multiply(mixed, first, count, weights, bias, index, products, index * _RUN)
            _unmix_rows(products, count * out.shape[2], slope, out, (top + 1) * width + left + 1)


@inline
def _mix_rows(features: Array, pixel: int, size: int, mixed: Array) -> None:
    """Lavin and Gray's Bᵀ, on ``size`` values of each of six rows."""
    down, apart = features.shape[1] * features.shape[2], mixed.shape[1] * mixed.shape[2]
    two, four = splat(np.float32(2)), splat(np.float32(4))
    for place in range(0, size, LANES):
        source = pixel * features.shape[2] + place
        d0, d1 = load(features, source), load(features, source + down)
        d2, d3 = load(features, source + 2 * down), load(features, source + 3 * down)
        d4, d5 = load(features, source + 4 * down), load(features, source + 5 * down)
        even, odd = d4 - d2, d3 - d1
        store(mixed, place, four * (d0 - d2) + even)
        store(mixed, place + apart, (d4 - four * d2) + (d3 - four * d1))
        store(mixed, place + 2 * apart, (d4 - four * d2) - (d3 - four * d1))
        store(mixed, place + 3 * apart, even + two * odd)
        store(mixed, place + 4 * apart, even - two * odd)
        store(mixed, place + 5 * apart, (d5 - d3) - four * odd)


@inline
def _unmix_rows(products: Array, size: int, slope: np.float32, out: Array, pixel: int) -> None:
    """Lavin and Gray's Aᵀ, and then the rectifier."""
    down, apart = out.shape[1] * out.shape[2], products.shape[1] * products.shape[2]
    two, four, eight = splat(np.float32(2)), splat(np.float32(4)), splat(np.float32(8))
    leak = splat(slope)
    for place in range(0, size, LANES):
        m1, m2 = load(products, place + apart), load(products, place + 2 * apart)
        m3, m4 = load(products, place + 3 * apart), load(products, place + 4 * apart)
        y0 = load(products, place) + (m1 + m2) + (m3 + m4)
        y1 = (m1 - m2) + two * (m3 - m4)
        y2 = (m1 + m2) + four * (m3 + m4)
        y3 = (m1 - m2) + eight * (m3 - m4) + load(products, place + 5 * apart)
        target = pixel * out.shape[2] + place
        store(out, target, maximum(y0, leak * y0))
        store(out, target + down, maximum(y1, leak * y1))
        store(out, target + 2 * down, maximum(y2, leak * y2))
        store(out, target + 3 * down, maximum(y3, leak * y3))


@kernel
def _multiply(
    source: Array,
    start: int,
    count: int,
    weights: Array,
    bias: Array,
    index: int,
    out: Array,
    out_start: int,
) -> None:
    """One matrix product, for ``count`` pixels and up to five more.

    The pixels under a row of a kernel lie side by side with all their channels, so each pixel's
    operand is one run of ``source``.
    """
    _, run, outputs = weights.shape
    inputs = source.shape[2]
    for pixel in range(0, count, _PIXELS):
        first = (start + pixel) * inputs
        for channel in range(0, outputs, LANES):
            s0 = s1 = s2 = s3 = s4 = s5 = load(bias, index * outputs + channel)
            for step in range(run):
                weight = load(weights, (index * run + step) * outputs + channel)
                s0 = s0 + weight * spread(source, first + step)
                s1 = s1 + weight * spread(source, first + step + inputs)
                s2 = s2 + weight * spread(source, first + step + 2 * inputs)
                s3 = s3 + weight * spread(source, first + step + 3 * inputs)
                s4 = s4 + weight * spread(source, first + step + 4 * inputs)
                s5 = s5 + weight * spread(source, first + step + 5 * inputs)
            place = (out_start + pixel) * outputs + channel
            store(out, place, s0)
            store(out, place + outputs, s1)
            store(out, place + 2 * outputs, s2)
            store(out, place + 3 * outputs, s3)
            store(out, place + 4 * outputs, s4)
            store(out, place + 5 * outputs, s5)
