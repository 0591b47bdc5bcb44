"""Which channels and pixels of an array are the picture."""

import numpy as np

from mrf.arrays import dimensions, sides, tiles, whole
from mrf.checks import Array
from mrf.imaging.padding import within_constant_lines, without_padding
from mrf.jobs.denoise.palette import few_colours

_BLOCK = 1 << 18  # pixels looked at in one go, so that temporaries stay in the cache
_LEAST_SIDE = 32  # of what margins leave; in less, fine print cannot be told from flips


def is_grey(pixels: Array) -> bool:
    """Whether a picture with several channels has the same in each, noise included."""
    return pixels.shape[-1] > 1 and all(
        np.array_equal(pixels[tile.core][..., 0], pixels[tile.core][..., channel], equal_nan=True)
        for tile in tiles(pixels.shape[:-1], _BLOCK, 0)
        for channel in range(1, pixels.shape[-1])
    )


def hides_filler(pixels: Array, alpha: Array, mask: Array | None) -> bool:
    """Whether the colours under fully transparent pixels are no part of the picture.

    Programs leave one colour there, or whatever was erased, and that would pass for more levels.
    """
    seen = alpha != 0 if mask is None else mask & (alpha != 0)
    if alpha.all() or not seen.any():
        return False
    if few_colours(pixels, mask) is not None:
        return False
    hidden = few_colours(pixels, both(alpha == 0, mask))
    return (hidden is not None and len(hidden) == 1) or few_colours(pixels, seen) is not None


def without_filler(pixels: Array, alpha: Array | None, mask: Array | None) -> Array | None:
    """The mask, less the transparent pixels if they hide filler."""
    if alpha is None or not hides_filler(pixels, alpha, mask):
        return mask
    return both(alpha != 0, mask)


def within_padding(pixels: Array) -> Array | None:
    """True on the data of an image, channels last. Padding is neither learned from nor restored."""
    return without_padding(np.moveaxis(pixels, -1, 0))


def within_margins(pixels: Array) -> Array | None:
    """True within any constant lines along the sides.

    Rare flips are too quiet to mark a margin as padding, but it must not dilute their rate.
    """
    shape = pixels.shape[:-1]
    if dimensions(shape) < 2:
        return None
    window = whole(shape)
    # A picture of flat bands has no margins: a second cut would leave nothing of it.
    for _ in range(2):
        cuts = zip(window, within_constant_lines(np.moveaxis(pixels[window], -1, 0)), strict=True)
        window = tuple(slice(side.start + cut.start, side.start + cut.stop) for side, cut in cuts)
        left = zip(sides(window), shape, strict=True)
        if window == whole(shape) or any(side < min(length, _LEAST_SIDE) for side, length in left):
            return None
    inside = np.zeros(shape, bool)
    inside[window] = True
    return inside if inside.sum() >= _LEAST_SIDE**2 else None


def both(mask: Array | None, other: Array | None) -> Array | None:
    """The intersection of two masks, where None stands for all pixels."""
    return other if mask is None else mask if other is None else mask & other


def refuse_infinity(pixels: Array, mask: Array | None) -> None:
    for tile in tiles(pixels.shape[:-1], _BLOCK, 0) if pixels.dtype.kind == "f" else ():
        infinite = np.isinf(pixels[tile.core])
        if infinite.any() and (mask is None or infinite[mask[tile.core]].any()):
            raise ValueError("image holds infinity; mark missing pixels with NaN")
