"""Which channels and pixels of an array are the picture."""

import numpy as np

from mrf.arrays import tiles
from mrf.checks import Array
from mrf.jobs.denoise.palette import few_colours

_BLOCK = 1 << 18  # pixels looked at in one go, so that temporaries stay in the cache


def is_grey(pixels: Array) -> bool:
    """Whether a picture with several channels has the same in each, noise included."""
    return pixels.shape[-1] > 1 and all(
        np.array_equal(pixels[tile.core][..., 0], pixels[tile.core][..., channel], equal_nan=True)
        for tile in tiles(pixels.shape[:-1], _BLOCK, 0)
        for channel in range(1, pixels.shape[-1])
    )


def opaque(alpha: Array, mask: Array | None) -> Array:
    return alpha != 0 if mask is None else mask & (alpha != 0)


def hides_filler(pixels: Array, alpha: Array, mask: Array | None) -> bool:
    """Whether the colours under fully transparent pixels are no part of the picture.

    Programs leave one colour there, or whatever was erased, and that would pass for more levels.
    """
    if alpha.all() or not (seen := opaque(alpha, mask)).any():
        return False
    if few_colours(pixels, mask) is not None:
        return False
    hidden = few_colours(pixels, ~seen if mask is None else mask & ~seen)
    return (hidden is not None and len(hidden) == 1) or few_colours(pixels, seen) is not None


def refuse_infinity(pixels: Array, mask: Array | None) -> None:
    for tile in tiles(pixels.shape[:-1], _BLOCK, 0) if pixels.dtype.kind == "f" else ():
        infinite = np.isinf(pixels[tile.core])
        if infinite.any() and (mask is None or infinite[mask[tile.core]].any()):
            raise ValueError("image holds infinity; mark missing pixels with NaN")
