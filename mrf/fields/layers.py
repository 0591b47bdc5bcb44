"""The layers of a convolutional network, on feature maps with their channels last.

A map has a frame of zeros, so that a 3×3 convolution can treat it as one long row of pixels.
"""

import numpy as np

from mrf.arrays import aligned
from mrf.checks import Array
from mrf.runtime.jit import kernel
from mrf.runtime.threads import parallel_spans
from mrf.runtime.vectors import LANES, load, maximum, splat, spread, store

SLOPE = 0.1
"""Below zero, of the leaky rectifier max(x, slope · x). A slope of 1 leaves a layer linear."""

_PIXELS = 6  # summed at a time: twelve AVX2 registers of sums, and the rest for the operands
_SPARE_ROWS = 2  # below the frame, for the last six pixels to run into
_SPAN = 1 << 23  # multiply-adds that are worth handing to a thread


def new_map(height: int, width: int, channels: int) -> Array:
    """A feature map whose frame is zero and whose `interior` is not yet set."""
    shape = (height + 2 + _SPARE_ROWS, width + 2, channels)
    features = aligned(shape[0] * shape[1] * channels, np.float32).reshape(shape)
    _clear_frame(features)
    return features


def interior(features: Array) -> Array:
    return features[1 : -1 - _SPARE_ROWS, 1:-1]


def convolved(features: Array, weights: Array, bias: Array, *, slope: float = SLOPE) -> Array:
    """``weights`` is 3×3 or 1×1, then input and output channels, the last a multiple of 16."""
    height, width, _ = interior(features).shape
    out = new_map(height, width, len(bias))
    first, count = width + 3, height * (width + 2) - 2

    def span(start: int, stop: int) -> None:
        _convolve(features, weights, bias, np.float32(slope), first + start, first + stop, out)

    parallel_spans(span, count, max(_SPAN // weights.size, _PIXELS))
    _clear_frame(out)
    return out


def pooled(features: Array, averaged: int = 0) -> Array:
    """Over each 2×2 block: the mean of the first ``averaged`` channels, the maximum of the rest."""
    height, width, channels = interior(features).shape
    out = new_map((height + 1) // 2, (width + 1) // 2, channels)
    _pool(features, height, width, averaged, out)
    return out


def add_enlarged(
    features: Array, coarse: Array, top: int = 0, left: int = 0, *, slope: float = SLOPE
) -> Array:
    """Add a map of half the resolution from its pixel (top, left) on, and rectify, in place."""
    _add_enlarged(features, *interior(features).shape[:2], coarse, top, left, np.float32(slope))
    return features


@kernel
def _clear_frame(features: Array) -> None:
    height, width, channels = features.shape
    for y in range(height):
        is_frame = y == 0 or y >= height - 1 - _SPARE_ROWS
        for x in range(0, width, 1 if is_frame else width - 1):
            for channel in range(channels):
                features[y, x, channel] = 0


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
    size, _, inputs, outputs = weights.shape
    width, run, leak = features.shape[1], size * inputs, splat(slope)
    for pixel in range(start, stop, _PIXELS):
        for channel in range(0, outputs, LANES):
            s0 = s1 = s2 = s3 = s4 = s5 = load(bias, channel)
            for row in range(size):
                # The pixels under one row of the kernel lie side by side, with all their channels.
                first = (pixel + (row - size // 2) * width - size // 2) * inputs
                for step in range(run):
                    weight = load(weights, (row * run + step) * outputs + channel)
                    s0 = s0 + weight * spread(features, first + step)
                    s1 = s1 + weight * spread(features, first + step + inputs)
                    s2 = s2 + weight * spread(features, first + step + 2 * inputs)
                    s3 = s3 + weight * spread(features, first + step + 3 * inputs)
                    s4 = s4 + weight * spread(features, first + step + 4 * inputs)
                    s5 = s5 + weight * spread(features, first + step + 5 * inputs)
            place = pixel * outputs + channel
            store(out, place, maximum(s0, leak * s0))
            store(out, place + outputs, maximum(s1, leak * s1))
            store(out, place + 2 * outputs, maximum(s2, leak * s2))
            store(out, place + 3 * outputs, maximum(s3, leak * s3))
            store(out, place + 4 * outputs, maximum(s4, leak * s4))
            store(out, place + 5 * outputs, maximum(s5, leak * s5))


@kernel
def _pool(features: Array, height: int, width: int, averaged: int, out: Array) -> None:
    channels = features.shape[2]
    for y in range(0, height, 2):
        below = features.shape[1] * channels if y + 1 < height else 0
        for x in range(0, width, 2):
            beside = channels if x + 1 < width else 0
            source = ((y + 1) * features.shape[1] + x + 1) * channels
            target = ((y // 2 + 1) * out.shape[1] + x // 2 + 1) * channels
            for channel in range(0, channels, LANES):
                here = source + channel
                a, b = load(features, here), load(features, here + beside)
                c, d = load(features, here + below), load(features, here + below + beside)
                if channel < averaged:
                    store(out, target + channel, splat(0.25) * ((a + b) + (c + d)))
                else:
                    store(out, target + channel, maximum(maximum(a, b), maximum(c, d)))


@kernel
def _add_enlarged(
    features: Array, height: int, width: int, coarse: Array, top: int, left: int, slope: np.float32
) -> None:
    channels = features.shape[2]
    for y in range(height):
        for x in range(width):
            target = ((y + 1) * features.shape[1] + x + 1) * channels
            source = ((top + (y >> 1) + 1) * coarse.shape[1] + left + (x >> 1) + 1) * channels
            for channel in range(0, channels, LANES):
                total = load(features, target + channel) + load(coarse, source + channel)
                store(features, target + channel, maximum(total, splat(slope) * total))
