"""Feature maps, and the layers that change their resolution.

A map has its channels last, and a frame of zeros, so that a convolution needs no test for borders.
"""

import numpy as np

from mrf.arrays import aligned
from mrf.checks import Array
from mrf.runtime.jit import at, kernel
from mrf.runtime.vectors import LANES, load, maximum, splat, store

SLOPE = 0.1
"""Below zero, of the leaky rectifier max(x, slope · x). A slope of 1 leaves a layer linear."""

_SPARE_ROWS = 4  # below the frame, for a convolution to run into


def new_map(height: int, width: int, channels: int) -> Array:
    """A feature map whose frame is zero and whose `interior` is not yet set."""
    shape = (height + 2 + _SPARE_ROWS, width + 2, channels)
    features = aligned(shape[0] * shape[1] * channels, np.float32).reshape(shape)
    clear_frame(features)
    return features


def interior(features: Array) -> Array:
    return features[1 : -1 - _SPARE_ROWS, 1:-1]


def pooled(features: Array, averaged: int = 0) -> Array:
    """Over each 2×2 block: the mean of the first ``averaged`` channels, the maximum of the rest."""
    height, width, channels = interior(features).shape
    out = new_map((height + 1) // 2, (width + 1) // 2, channels)
    _pool(features, height, width, averaged, out)
    return out


def add_enlarged(features: Array, coarse: Array, *, slope: float = SLOPE) -> Array:
    """Add a map of half the resolution, and rectify, in place."""
    _add_enlarged(features, *interior(features).shape[:2], coarse, np.float32(slope))
    return features


@kernel
def clear_frame(features: Array) -> None:
    height, width, channels = features.shape
    flat, row = features.reshape(-1), width * channels
    flat[: row + channels] = 0
    for y in range(2, height - _SPARE_ROWS):
        for place in range(y * row - channels, y * row + channels):
            flat[at(place)] = 0
    flat[(height - 1 - _SPARE_ROWS) * row :] = 0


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
    features: Array, height: int, width: int, coarse: Array, slope: np.float32
) -> None:
    channels = features.shape[2]
    for y in range(height):
        for x in range(width):
            target = ((y + 1) * features.shape[1] + x + 1) * channels
            source = (((y >> 1) + 1) * coarse.shape[1] + (x >> 1) + 1) * channels
            for channel in range(0, channels, LANES):
                total = load(features, target + channel) + load(coarse, source + channel)
                store(features, target + channel, maximum(total, splat(slope) * total))
