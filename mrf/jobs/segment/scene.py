"""The image as segmentation sees it: channels first, in single precision, scaled to 0..1."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from mrf.arrays import Window, tiles
from mrf.checks import Array, boolean_mask, real_array
from mrf.grids import Factors, block_sums
from mrf.lattice import Offset, axis_offsets, box_offsets, edge_ends
from mrf.models import Ising, Model, Potts

_BLOCK = 1 << 20  # pixels scaled at a time, so that no whole copy is made on the way


@dataclass(frozen=True, eq=False)
class Scene:
    """Pixels, where they count, and how far apart they lie."""

    values: Array
    """Channels first; 0 outside the mask."""
    mask: Array | None
    spacing: tuple[float, ...]
    """The step along each axis, in units of the shortest."""

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape[1:]

    @cached_property
    def inside(self) -> Array:
        return np.ones(self.shape, bool) if self.mask is None else self.mask

    @property
    def offsets(self) -> tuple[Offset, ...]:
        """8 neighbours in a plane, where 4 would favour square outlines; 6 in a volume."""
        ndim = len(self.shape)
        return box_offsets(2, 1) if ndim == 2 else axis_offsets(ndim)

    @property
    def lengths(self) -> list[float]:
        """The length of the edges along each offset."""
        return [float(np.linalg.norm(np.multiply(step, self.spacing))) for step in self.offsets]

    def masked(self, labels: Array) -> Array:
        """Labels as int8, with -1 outside the mask."""
        labels = labels.astype(np.int8, copy=False)
        return labels if self.mask is None else np.where(self.mask, labels, np.int8(-1))

    def outline_length(self, labels: Array) -> float:
        """How many edges join unlike labels, each weighed as in the prior. Any shape will do."""
        total = 0.0
        for offset, length in zip(self.offsets, self.lengths, strict=True):
            here, there = (labels[end] for end in edge_ends(offset, labels.shape))
            total += (
                int(np.count_nonzero((here != there) & (np.minimum(here, there) >= 0))) / length
            )
        return total

    def cropped(self, window: Window) -> "Scene":
        mask = None if self.mask is None else self.mask[window]
        return Scene(np.ascontiguousarray(self.values[:, *window]), mask, self.spacing)

    def sampled(self, factors: Factors) -> "Scene":
        """One pixel from each block. Unlike a mean, it keeps the values of thin objects."""
        if max(factors) == 1:
            return self
        rng, rows = np.random.default_rng(0), []
        first = np.unravel_index(self.inside.argmax(), self.shape)
        for size, factor, kept in zip(self.shape, factors, first, strict=True):
            starts = np.arange(0, size, factor)  # a fixed stride could follow a stripe
            rows.append(rng.integers(starts, np.minimum(starts + factor, size)))
            rows[-1][kept // factor] = kept  # however small the mask, a pixel takes part
        mask = None if self.mask is None else self.mask[np.ix_(*rows)]
        values = np.array([plane[np.ix_(*rows)] for plane in self.values])
        return Scene(values, mask, self._spacing_of(factors))

    def shrunk(self, factors: Factors) -> "Scene":
        """The means of blocks of pixels. A block takes part if any of its pixels does."""
        if max(factors) == 1:
            return self
        counts = block_sums(self.inside[None], factors)[0]
        values = block_sums(self.values, factors) / np.maximum(counts, 1)
        mask = None if self.mask is None else counts > 0
        return Scene(values, mask, self._spacing_of(factors))

    def _spacing_of(self, factors: Factors) -> tuple[float, ...]:
        spacing = np.multiply(self.spacing, factors)
        return tuple((spacing / spacing.min()).tolist())

    def model(self, scores: Array, couplings: list[float] | list[Array]) -> Model:
        """The field with these log-likelihoods, labels first, and these Ising couplings."""
        if len(scores) == 2:
            field = (scores[1] - scores[0]) / 2
            return Ising(field, couplings, offsets=self.offsets, mask=self.mask)
        doubled = [2 * each for each in couplings]
        return Potts(np.moveaxis(scores, 0, -1), doubled, offsets=self.offsets, mask=self.mask)


@dataclass(frozen=True)
class Units:
    """The way back to the caller's scale: value = low + span · scaled value, for each channel."""

    low: Array
    span: Array
    precision: np.dtype
    """float32, if that holds the image's values."""

    def restore(self, values: Array) -> Array:
        """For an array whose last axis is the channels."""
        return self.low + self.span * values

    def restore_image(self, values: Array) -> Array:
        return self.restore(values).astype(self.precision, copy=False)


def border(inside: Array) -> Array:
    """The pixels that take part and lie on the frame of the smallest box round them all."""
    rim = np.zeros(inside.shape, bool)
    for axis in range(inside.ndim):
        used = np.flatnonzero(inside.any(axis=tuple(a for a in range(inside.ndim) if a != axis)))
        if len(used) > 2:  # a thin slab's faces are not its border
            np.moveaxis(rim, axis, 0)[used[[0, -1]]] = True
    return rim & inside


def checked_scene(
    image: Array, channel_axis: int | None, mask: ArrayLike | None, spacing: ArrayLike | None
) -> tuple[Scene, Units]:
    planes = image[None] if channel_axis is None else np.moveaxis(image, channel_axis, 0)
    shape = planes.shape[1:]
    inside = boolean_mask(mask, shape)
    if inside is not None and not inside.any():
        raise ValueError("mask leaves no pixel to segment")
    if inside is not None and inside.all():
        inside = None
    values = np.empty(planes.shape, np.float32)
    low, span = np.empty(len(planes)), np.empty(len(planes))
    precision = np.promote_types(planes.dtype, np.float32)
    for channel, (plane, scaled) in enumerate(zip(planes, values, strict=True)):
        counted = plane if inside is None else plane[inside]
        least, most = precision.type(counted.min()), precision.type(counted.max())
        if not (np.isfinite(least) and np.isfinite(most)):
            raise ValueError("image holds NaN or infinity; leave those pixels out with mask")
        half = most / 2 - least / 2 or 0.5  # the whole range may overflow
        for core, _, _ in tiles(shape, _BLOCK, 0):
            part = plane[core] if inside is None else np.where(inside[core], plane[core], least)
            scaled[core] = (part.astype(precision) / 2 - least / 2) / half
        low[channel], span[channel] = least, 2 * float(half)
    return Scene(values, inside, _checked_spacing(spacing, shape)), Units(low, span, precision)


def _checked_spacing(spacing: ArrayLike | None, shape: tuple[int, ...]) -> tuple[float, ...]:
    if spacing is None:
        return (1.0,) * len(shape)
    steps = real_array(spacing, "spacing").astype(float)
    if steps.shape not in ((), (len(shape),)) or not (np.isfinite(steps) & (steps > 0)).all():
        raise ValueError(
            f"spacing must be {len(shape)} positive numbers, one for each axis; got {spacing!r}"
        )
    return tuple(np.broadcast_to(steps / steps.min(), len(shape)).tolist())
