"""The largest inputs. One past a limit is refused before anything is allocated."""

import os
import sys

MAX_CHANNELS = 256
MAX_PIXEL_LABELS = 1 << 30
_MOST_OF_MEMORY = 0.75


def check_size(pixels: int, channels: int, n_labels: int, method: str) -> None:
    if channels > MAX_CHANNELS:
        raise ValueError(f"image has {channels} channels, and the limit is {MAX_CHANNELS}")
    if pixels * n_labels > MAX_PIXEL_LABELS:
        raise ValueError(
            f"{pixels:,} pixels with {n_labels} labels are past the limit of "
            f"{MAX_PIXEL_LABELS:,} pixels times labels; segment the image in parts"
        )
    needed = pixels * bytes_per_pixel(channels, n_labels, method)
    if needed > (limit := _MOST_OF_MEMORY * installed_memory()):
        raise ValueError(
            f"{pixels:,} pixels with {n_labels} labels need up to {needed / 1e9:.1f} GB of memory, "
            f"past the limit of {limit / 1e9:.1f} GB on this machine; segment the image in parts"
        )


def bytes_per_pixel(channels: int, n_labels: int, method: str) -> int:
    """A little over the peak, as measured."""
    return 45 * channels + (60 if method == "belief_propagation" else 32) * n_labels


def installed_memory() -> float:
    """In bytes. Windows does not overcommit, so it needs no limit: NumPy raises MemoryError."""
    if sys.platform == "win32":
        return float("inf")
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
