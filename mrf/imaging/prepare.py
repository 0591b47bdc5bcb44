"""The first step of a job: channels, the mask, missing pixels, padding and the scale of values."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mrf.arrays import Shape, Window, bounding_box, sides, whole
from mrf.checks import Array, boolean_mask, float_type, real_array
from mrf.imaging.crop import Crop
from mrf.imaging.padding import without_padding
from mrf.imaging.sample import Piece, grids

_FARTHEST = 1e4  # of a normalised value, so that its square is safe in single precision
_SCATTERED_PIXELS = 1 << 16  # that give the scale of values; a round value, not tuned


class Sample(NamedTuple):
    """Blocks from all over an image, side by side."""

    crop: Crop
    places: tuple[Array, ...]
    """For each axis, the image's index of each row of the sample."""

    def scattered(self, count: int) -> tuple[Array, Array]:
        """Up to this many pixels that take part, as axes by pixels: here, and in the image."""
        chosen = np.flatnonzero(self.crop.inside)
        if len(chosen) > count:
            cuts = len(chosen) * np.arange(count + 1) // count
            chosen = chosen[np.random.default_rng(0).integers(cuts[:-1], cuts[1:])]
        sites = np.array(np.unravel_index(chosen, self.crop.shape))
        return sites, self.positions(sites)

    def positions(self, sites: Array) -> Array:
        return np.array([place[own] for place, own in zip(self.places, sites, strict=True)])


@dataclass(frozen=True, eq=False)
class PreparedImage:
    """The caller's image, from which normalised crops are made when they are needed."""

    planes: Array
    """Channels first, in the caller's type and units."""
    mask: Array | None
    spacing: tuple[float, ...]
    padding: Array | None = None
    """True on the pixels that were left out of the mask as padding."""

    @property
    def padding_share(self) -> float:
        return 0.0 if self.padding is None else np.count_nonzero(self.padding) / self.padding.size

    def with_padding_as_data(self) -> "PreparedImage":
        if self.mask is None or self.padding is None:
            return self
        mask = self.mask | self.padding
        return replace(self, mask=None if mask.all() else mask, padding=None)

    @property
    def shape(self) -> Shape:
        return self.planes.shape[1:]

    @property
    def precision(self) -> np.dtype:
        """float32, if that holds the image's values."""
        return np.dtype(float_type(self.planes))

    @cached_property
    def bounds(self) -> Window:
        """The smallest box round the pixels that take part."""
        if self.mask is None:
            return whole(self.shape)
        return bounding_box(self.mask)

    @cached_property
    def units(self) -> tuple[Array, Array]:
        """Each channel's median and range: value = median + range · normalised value."""
        grid = np.ix_(*self._places(_SCATTERED_PIXELS, 1))
        medians, ranges = [], []
        for plane in self.planes:
            values = plane[grid].ravel() if self.mask is None else plane[grid][self.mask[grid]]
            kind: Any = "stable" if values.itemsize == 1 else None  # a radix sort, for bytes
            ends = np.sort(values, kind=kind)[
                (np.array([0.001, 0.5, 0.999]) * len(values)).astype(int)
            ]
            low, median, high = map(float, ends)
            if low == high:
                everything = plane if self.mask is None else plane[self.mask]
                low, high = float(everything.min()), float(everything.max())
            medians.append(median)
            ranges.append(min(high - low, float(np.finfo(self.precision).max)) or 1.0)
        return np.array(medians), np.array(ranges)

    def restored(self, values: Array) -> Array:
        """Normalised values, with their channels last, on the caller's scale."""
        medians, ranges = self.units
        return medians + ranges * values

    def crop(self, window: Window | tuple[Array, ...]) -> Crop:
        mask = None if self.mask is None else self.mask[window]
        medians, ranges = (each.astype(self.precision) for each in self.units)
        planes = self.planes[:, *window]
        values = np.empty(planes.shape, np.float32)
        with np.errstate(over="ignore", invalid="ignore"):
            for plane, median, scale, out in zip(planes, medians, ranges, values, strict=True):
                np.divide(np.subtract(plane, median), scale, out=out, casting="same_kind")
        if self.planes.itemsize > 1:
            values.clip(-_FARTHEST, _FARTHEST, out=values)
        if mask is not None:
            np.copyto(values, 0, where=~mask)
        return Crop(values, mask, self.spacing)

    def sample(self, pixels: int = _SCATTERED_PIXELS, block: int = 1) -> Sample:
        """About this many pixels that take part, in evenly spread blocks of this side."""
        places = self._places(pixels, block)
        if tuple(map(len, places)) == sides(self.bounds):
            return Sample(self.crop(self.bounds), places)
        return Sample(self.crop(np.ix_(*places)), places)

    def _places(self, pixels: int, block: int) -> tuple[Array, ...]:
        """A sparse mask gets a larger grid. However thin it is, one of its pixels is drawn."""
        first = () if self.mask is None else np.unravel_index(self.mask.argmax(), self.shape)
        larger = int(pixels / self._filled_share)
        return next(grids(self.bounds, larger, block, tuple(map(int, first))))

    @cached_property
    def _filled_share(self) -> float:
        if self.mask is None:
            return 1.0
        return max(np.count_nonzero(self.mask) / self.mask[self.bounds].size, 1 / 16)


def prepare(
    image: Array,
    channel_axis: int | None = None,
    mask: ArrayLike | None = None,
    spacing: ArrayLike | None = None,
    *,
    fills_missing: bool = False,
    copies: bool = True,
) -> PreparedImage:
    """Padding takes no part, and nor do NaN pixels unless the job ``fills_missing`` ones in.

    A ``mask`` replaces the search for padding. A result that makes its model later needs its own
    pixels, and only a job that sees to that itself may turn off ``copies``.
    """
    planes = image[None] if channel_axis is None else np.moveaxis(image, channel_axis, 0)
    planes = np.array(planes, planes.dtype.newbyteorder("="), order="C", copy=copies or None)
    inside = boolean_mask(mask, planes.shape[1:])
    if planes.dtype.kind == "f" and not np.isfinite([planes.min(), planes.max()]).all():
        if not fills_missing:
            inside = Piece(planes, inside).present
        if np.isinf(planes).any(where=True if inside is None else inside):
            raise ValueError("image holds infinity; mark missing pixels with NaN")
    if inside is not None and not inside.any():
        raise ValueError("no pixel is left: each is NaN or lies outside the mask")
    inside = None if inside is None or inside.all() else inside
    prepared = PreparedImage(planes, inside, _checked_spacing(spacing, planes.shape[1:]))
    if mask is not None or (data := without_padding(planes)) is None:
        return prepared
    padding = ~data if inside is None else inside & ~data
    if inside is not None and not (data := data & inside).any():
        return prepared
    return replace(prepared, mask=data, padding=padding)


def absolute_spacing(spacing: ArrayLike | None, ndim: int) -> tuple[float, ...] | None:
    """A positive number for each axis, in the caller's unit."""
    if spacing is None:
        return None
    steps = real_array(spacing, "spacing").astype(float)
    if steps.shape not in ((), (ndim,)) or not (np.isfinite(steps) & (steps > 0)).all():
        raise ValueError(
            f"spacing must be {ndim} positive numbers, one for each axis; got {spacing!r}"
        )
    return tuple(np.broadcast_to(steps, ndim).tolist())


def _checked_spacing(spacing: ArrayLike | None, shape: Shape) -> tuple[float, ...]:
    steps = absolute_spacing(spacing, len(shape)) or (1.0,) * len(shape)
    return tuple(step / min(steps) for step in steps)
