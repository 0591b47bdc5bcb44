"""The way from pixels of any dtype, scale and colour to one float32 grey value, and back."""

import math
from dataclasses import dataclass

import numpy as np

from mrf.arrays import box_sum, tiles
from mrf.checks import Array

_EXTREMES = 16  # of n pixels, √n over this many at each end may be hot


@dataclass(frozen=True, eq=False)
class Palette:
    """A line through colour space, on which ``dark`` has the value 0 and ``bright`` the value 1."""

    dark: Array
    bright: Array

    @classmethod
    def spanning(cls, pixels: Array, present: Array) -> "Palette":
        """The line along which the picture, rather than its noise, varies most."""
        planes = np.moveaxis(pixels, -1, 0)
        seen = np.array([plane[present] for plane in planes])
        if len(seen) == 1:
            return cls(seen.min(axis=1), seen.max(axis=1))
        middle = seen.mean(axis=1, dtype=np.float64)
        centred = seen - middle[:, None]
        scaled = np.zeros(planes.shape, np.float32)
        for plane, values in zip(scaled, centred / np.ptp(centred), strict=True):
            plane[present] = values
        smooth = box_sum(scaled, (1,) + (3,) * present.ndim).reshape(len(seen), -1)
        axis = np.linalg.eigh(smooth @ smooth.T)[1][:, -1].astype(np.float64)
        axis = axis if brightness(axis) >= 0 else -axis
        along = axis @ centred
        return cls(middle + along.min() * axis, middle + along.max() * axis)

    @property
    def unit(self) -> float:
        """The length of the line, in the image's units."""
        return float(np.hypot.reduce(self._step, initial=0)) or 1.0

    @property
    def _step(self) -> Array:
        return np.subtract(self.bright, self.dark, dtype=np.float64)

    def values(self, pixels: Array) -> Array:
        """Each pixel's place on the line; NaN where any channel is missing."""
        precision = np.result_type(pixels.dtype, np.float32)
        weights = (self._step / self.unit / self.unit).astype(precision)
        along = np.subtract(pixels[..., 0], self.dark[0], dtype=precision) * weights[0]
        for c in range(1, len(weights)):
            along += np.subtract(pixels[..., c], self.dark[c], dtype=precision) * weights[c]
        return along.astype(np.float32, copy=False)

    def remainder(self, pixels: Array, values: Array, channel: int) -> Array:
        """The part of a channel that the line does not give, as a share of the line's length."""
        precision = np.result_type(pixels.dtype, np.float32)
        shifted = np.subtract(pixels[..., channel], self.dark[channel], dtype=precision)
        along = values * float(self._step[channel] / self.unit)
        return np.asarray(shifted / self.unit - along, np.float32)

    def colours(self, values: tuple[float, float], dtype: np.dtype) -> Array:
        """The pixels at two places on the line, as rows. The line's own ends are kept exactly."""
        colours = np.empty((2, len(self.dark)), dtype)
        for row, value in zip(colours, values, strict=True):
            colour = {0: self.dark, 1: self.bright}.get(value, self.dark + value * self._step)  # type: ignore[call-overload]
            if dtype.kind in "iu" and colour.dtype.kind == "f":
                colour = np.clip(np.rint(colour), np.iinfo(dtype).min, np.iinfo(dtype).max)
            row[:] = colour
        return colours


def brightness(colour: Array) -> float:
    """Luminance for red, green and blue; the sum for other channels."""
    return float(colour @ ([0.299, 0.587, 0.114] if len(colour) == 3 else np.ones(len(colour))))


def few_colours(pixels: Array, mask: Array | None) -> list[Array] | None:
    """The image's colours, dark first, if it has at most two besides NaN; else None."""
    found: list[Array] = []
    for tile in tiles(pixels.shape[:-1], 1 << 17, 0):
        block = pixels[tile.core]
        unmatched = is_present(block, None if mask is None else mask[tile.core])
        for index in range(3):
            if index == len(found):
                if not unmatched.any():
                    break
                if index == 2:
                    return None
                found.append(block[np.unravel_index(unmatched.argmax(), unmatched.shape)].copy())
            unmatched &= differs(block, found[index])
    return sorted(found, key=brightness)


def hot_pixels(pixels: Array, present: Array) -> Array:
    """The lone pixels among each channel's few highest and lowest. They would stretch the line."""
    extreme = np.zeros_like(present)
    for plane in np.moveaxis(pixels, -1, 0):
        seen = plane[present]
        few = math.isqrt(len(seen)) // _EXTREMES
        ends = np.partition(seen, [few, -1 - few])
        extreme |= present & ((plane < ends[few]) | (plane > ends[-1 - few]))
    return extreme & (box_sum(extreme, (3,) * extreme.ndim) == 1)


def is_present(pixels: Array, mask: Array | None) -> Array:
    """Where a pixel is inside the mask and has no NaN."""
    present = np.ones(pixels.shape[:-1], bool) if mask is None else mask.copy()
    return present & ~_any_channel(np.isnan(pixels)) if pixels.dtype.kind == "f" else present


def differs(pixels: Array, colour: Array) -> Array:
    return _any_channel(pixels != colour)


def _any_channel(flags: Array) -> Array:
    """Many times faster than ``any`` along a short last axis."""
    found = flags[..., 0]
    for channel in range(1, flags.shape[-1]):
        found = found | flags[..., channel]
    return found
