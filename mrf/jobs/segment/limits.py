"""The largest inputs, and the largest pieces. One past a limit is refused before any work."""

import numpy as np

from mrf.runtime.memory import available_memory

MAX_CHANNELS = 256
MAX_PIXEL_LABELS = 1 << 30
WORKING_BYTES = 1 << 30  # an image that would need more is worked on in tiles
_MOST_OF_MEMORY = 0.75


def check_size(pixels: int, channels: int, n_labels: int, is_marked: bool, dtype: np.dtype) -> None:
    if channels > MAX_CHANNELS:
        raise ValueError(f"image has {channels} channels, and the limit is {MAX_CHANNELS}")
    if pixels * n_labels > MAX_PIXEL_LABELS:
        raise ValueError(
            f"{pixels:,} pixels with {n_labels} labels are past the limit of "
            f"{MAX_PIXEL_LABELS:,} pixels times labels; segment the image in parts"
        )
    needed = pixels * held_bytes(channels, n_labels, is_marked, dtype)
    if needed > (limit := _MOST_OF_MEMORY * available_memory() - WORKING_BYTES):
        raise ValueError(
            f"{pixels:,} pixels with {n_labels} labels need up to {needed / 1e9:.1f} GB of memory, "
            f"past the limit of {limit / 1e9:.1f} GB on this machine; segment the image in parts"
        )


def held_bytes(channels: int, n_labels: int, is_marked: bool, dtype: np.dtype) -> int:
    """For each pixel: a copy of the image, the result, and what is made on the way to it."""
    return (dtype.itemsize + 4 * is_marked) * channels + 5 * n_labels + 8


def most_pixels(channels: int, n_labels: int, method: str) -> int:
    """How many fit in `WORKING_BYTES`, at a little over the measured peak for each."""
    each = 45 * channels + (60 if method == "belief_propagation" else 32) * n_labels
    return WORKING_BYTES // each
