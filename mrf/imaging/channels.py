"""Which channels and pixels of an array are the picture. Planes have their channels first."""

from dataclasses import dataclass

import numpy as np

from mrf.arrays import tiles
from mrf.checks import Array, is_lazy
from mrf.imaging.sample import Piece

_BLOCK = 1 << 17  # pixels looked at in one go, so that temporaries stay in the cache


@dataclass(frozen=True, eq=False)
class Channels:
    """An array parted into the planes that noise struck and the rest, and the way back."""

    picture: Array
    alpha: Array | None
    axis: int | None
    copies: int = 1
    """How often the array repeats the picture, as in grey that was saved as RGB."""
    inks: list[Array] | None = None
    """The `ink_colours`, if there are any. The picture is then 0 for one and 255 for the other."""

    @classmethod
    def of(cls, planes: Array, axis: int | None, *, may_merge: bool) -> "Channels":
        """``axis`` is where the channels were. Of 2 or 4 along the last axis, the last is alpha.

        Equal channels become one if they ``may_merge``. A Dask array's values are not looked at.
        """
        may_merge = may_merge and not is_lazy(planes)
        alpha = None
        if axis == planes.ndim - 1 and len(planes) in (2, 4):
            if may_merge and (inks := ink_colours(planes)):
                return cls((planes[-1:] == inks[1][-1]) * np.uint8(255), None, axis, inks=inks)
            alpha = planes[-1]
            planes = planes[:-1]
        if may_merge and _is_grey(planes):
            return cls(planes[:1], alpha, axis, copies=len(planes))
        return cls(planes, alpha, axis)

    def joined(self, values: Array, *, is_std: bool = False) -> Array:
        """From the picture's values, channels last, to the array's layout."""
        if self.inks is not None:
            dark, bright = self.inks
            if is_std:
                return values * np.abs(bright.astype(np.float32) - dark) / 255
            return np.where(values > 127, bright, dark)
        if values.dtype.newbyteorder() == self.picture.dtype and not is_std:
            values = values.astype(self.picture.dtype, copy=False)
        parts = [values] * self.copies
        if self.alpha is not None:
            alpha = np.zeros_like(self.alpha) if is_std else self.alpha
            parts.append(alpha[..., None].astype(values.dtype))
        whole = np.concatenate(parts, axis=-1).astype(values.dtype) if parts[1:] else values
        return whole[..., 0] if self.axis is None else np.moveaxis(whole, -1, self.axis)


def ink_colours(planes: Array) -> list[Array] | None:
    """Dark first, the only two colours of an image whose last plane is alpha, if they differ in it.

    Ink on a transparent ground is such an image, and its noise lies in the alpha channel too.
    """
    colours = few_colours(Piece(planes, None)) or []
    if len(colours) < 2 or colours[0][-1] == colours[1][-1]:
        return None
    white = max(float(colour.max()) for colour in colours)

    def on_white(colour: Array) -> tuple[float, float]:
        opacity = float(colour[-1])  # which also makes white ink the brighter
        return (colour[:-1].mean() - white) * opacity, opacity

    return sorted(colours, key=on_white)


def hides_filler(image: Piece, alpha: Array) -> bool:
    """Whether the colours under fully transparent pixels are no part of the picture.

    Programs leave one colour there, or whatever was erased, and that would pass for more levels.
    """
    seen = image.within(alpha != 0)
    if alpha.all() or not seen.has_data or few_colours(image) is not None:
        return False
    hidden = few_colours(image.within(alpha == 0))
    return (hidden is not None and len(hidden) == 1) or few_colours(seen) is not None


def few_colours(image: Piece) -> list[Array] | None:
    """The image's colours, dark first, if it has at most two besides NaN; else None."""
    found: list[Array] = []
    for tile in tiles(image.shape, _BLOCK, 0):
        block = image.cut(tile.core)
        unmatched = block.present
        for index in range(3):
            if index == len(found):
                if not unmatched.any():
                    break
                if index == 2:
                    return None
                first = np.unravel_index(unmatched.argmax(), unmatched.shape)
                found.append(np.array([plane[first] for plane in block.planes], block.planes.dtype))
            unmatched &= differs(block.planes, found[index])
    return sorted(found, key=brightness)


def differs(planes: Array, colour: Array) -> Array:
    """Where a pixel is not of this colour."""
    return np.asarray((planes != colour.reshape(-1, *(1,) * (planes.ndim - 1))).any(axis=0))


def brightness(colour: Array) -> float:
    """Luminance for red, green and blue; the sum for other channels."""
    return float(colour @ ([0.299, 0.587, 0.114] if len(colour) == 3 else np.ones(len(colour))))


def _is_grey(planes: Array) -> bool:
    """Whether every channel is the same, noise included."""
    return all(
        np.array_equal(planes[0][tile.core], plane[tile.core], equal_nan=True)
        for plane in planes[1:]
        for tile in tiles(plane.shape, _BLOCK, 0)
    )
