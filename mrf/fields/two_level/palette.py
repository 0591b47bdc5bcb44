"""The way from pixels of any dtype, scale and colour to one float32 grey value, and back.

Planes have their channels first.
"""

import math
from dataclasses import dataclass

import numpy as np

from mrf.arrays import box_sum
from mrf.checks import Array, float_type
from mrf.imaging.channels import brightness

_EXTREMES = 16  # of n pixels, √n over this many at each end may be hot


@dataclass(frozen=True, eq=False)
class Palette:
    """A line through colour space, on which ``dark`` has the value 0 and ``bright`` the value 1."""

    dark: Array
    bright: Array

    @classmethod
    def spanning(cls, planes: Array, present: Array) -> "Palette":
        """The line along which the picture, rather than its noise, varies most."""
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

    def values(self, planes: Array) -> Array:
        """Each pixel's place on the line; NaN where any channel is missing."""
        precision = float_type(planes)
        weights = (self._step / self.unit / self.unit).astype(precision)
        along = np.subtract(planes[0], self.dark[0], dtype=precision) * weights[0]
        for c in range(1, len(weights)):
            along += np.subtract(planes[c], self.dark[c], dtype=precision) * weights[c]
        return along.astype(np.float32, copy=False)

    def remainder(self, planes: Array, values: Array, channel: int) -> Array:
        """The part of a channel that the line does not give, as a share of the line's length."""
        precision = float_type(planes)
        shifted = np.subtract(planes[channel], self.dark[channel], dtype=precision)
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


def hot_pixels(planes: Array, present: Array) -> Array:
    """The lone pixels among each channel's few highest and lowest. They would stretch the line."""
    extreme = np.zeros_like(present)
    for plane in planes:
        seen = plane[present]
        few = math.isqrt(len(seen)) // _EXTREMES
        ends = np.partition(seen, [few, -1 - few])
        extreme |= present & ((plane < ends[few]) | (plane > ends[-1 - few]))
    return extreme & (box_sum(extreme, (3,) * extreme.ndim) == 1)
