"""What every job does with an image array: find its channels, cut it into tiles, sum over boxes."""

import itertools
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from mrf.checks import Array, whole_number

Shape = tuple[int, ...]
Window = tuple[slice, ...]


class _Unstated:
    def __repr__(self) -> str:
        return "unstated"


UNSTATED: Any = _Unstated()
"""The default of ``channel_axis``. It differs from None, which says that there are no channels."""


def aligned(size: int, dtype: DTypeLike = np.float64) -> Array:
    """An empty array that starts on a cache line, so that no vector straddles two."""
    buffer = np.empty(size + 64, dtype)
    return buffer[-buffer.ctypes.data % 64 // buffer.itemsize :][:size]


def checked_channel_axis(shape: Shape, channel_axis: int | None) -> int | None:
    """The axis of the channels, counted from 0, or None. One to three other axes must remain."""
    if channel_axis is UNSTATED:
        if len(shape) == 3 and shape[-1] in (3, 4):
            raise ValueError(
                f"an array of shape {shape} could be a colour image or a volume: "
                "pass channel_axis=-1 for colour, or channel_axis=None for a volume"
            )
        channel_axis = None
    if channel_axis is not None:
        if whole_number(channel_axis, "channel_axis", -len(shape)) >= len(shape):
            raise ValueError(f"channel_axis is {channel_axis}, but the image has shape {shape}")
        channel_axis %= len(shape)
    if not 1 <= len(shape) - (channel_axis is not None) <= 3:
        raise ValueError(
            f"image must have 1, 2 or 3 dimensions besides its channel_axis, but has shape {shape}"
        )
    return channel_axis


def box_shape(volume: int, limits: Shape) -> Shape:
    """The box nearest to a cube that holds at most ``volume`` pixels, within limits per axis."""
    sides = [1] * len(limits)
    for rank, axis in enumerate(np.argsort(limits, kind="stable")):
        even = int((volume // math.prod(sides)) ** (1 / (len(limits) - rank)) + 1e-9)
        sides[axis] = min(even, limits[axis])
    return tuple(sides)


class Tile(NamedTuple):
    """``image[outer][inner]`` is ``image[core]``. The cores cover the image without overlap."""

    core: Window
    outer: Window
    inner: Window


def tiles(shape: Shape, volume: int, margins: int | Shape) -> list[Tile]:
    """Even tiles whose cores hold at most ``volume`` pixels, with margins around them."""
    axes = []
    for length, side, margin in np.broadcast(shape, box_shape(volume, shape), margins):
        count = -(-length // side)
        cuts = [int(length * index // count) for index in range(count + 1)]
        spans = []
        for start, stop in itertools.pairwise(cuts):
            first = int(max(start - margin, 0))
            outer = slice(first, int(min(stop + margin, length)))
            spans.append((slice(start, stop), outer, slice(start - first, stop - first)))
        axes.append(spans)
    return [Tile(*zip(*spans, strict=True)) for spans in itertools.product(*axes)]


def dimensions(shape: Shape) -> int:
    """How many axes are longer than one pixel, and at least 1."""
    return max(sum(side > 1 for side in shape), 1)


def whole(shape: Shape) -> Window:
    return tuple(slice(0, side) for side in shape)


def sides(window: Window) -> Shape:
    return tuple(side.stop - side.start for side in window)


def bounding_box(region: Array) -> Window:
    """The smallest window that holds all of a region, which must not be empty."""
    axes = range(region.ndim)
    used = (np.flatnonzero(region.any(axis=tuple(set(axes) - {axis}))) for axis in axes)
    return tuple(slice(int(each[0]), int(each[-1]) + 1) for each in used)


def border(inside: Array) -> Array:
    """The pixels of a region that lie on the frame of its `bounding_box`."""
    rim = np.zeros(inside.shape, bool)
    for axis, side in enumerate(bounding_box(inside)):
        if side.stop - side.start > 2:  # a thin slab's faces are not its border
            np.moveaxis(rim, axis, 0)[[side.start, side.stop - 1]] = True
    return rim & inside


def neighbourhood(shape: Shape, side: int = 3) -> Shape:
    """A box of this side along each axis that has more than one pixel."""
    return tuple(side if length > 1 else 1 for length in shape)


def box_sum(values: Array, box: Shape) -> Array:
    """The sum over a box centred on each pixel, in float32, with zeros beyond the border."""
    total = values.astype(np.float32)
    for axis, side in enumerate(box):
        source = np.moveaxis(total.copy(), axis, 0)
        target = np.moveaxis(total, axis, 0)
        for shift in range(1, side // 2 + 1):
            target[shift:] += source[:-shift]
        for shift in range(1, (side - 1) // 2 + 1):
            target[:-shift] += source[shift:]
    return total


def interpolate(values: Array) -> Array:
    """Replace each NaN by the mean of its neighbours, or by a coarser image where it has none."""
    missing = np.isnan(values)
    if not missing.any() or missing.all():
        return np.nan_to_num(values)
    box = (3,) * values.ndim
    known = np.where(missing, np.float32(0), values)
    sums, counts = box_sum(known, box), box_sum(~missing, box)
    with np.errstate(invalid="ignore"):
        near = sums / counts
    if not counts.all():
        coarse = interpolate(near[(slice(None, None, 2),) * values.ndim])
        blocks = coarse[np.ix_(*(np.arange(length) // 2 for length in values.shape))]
        far = box_sum(blocks, box) / box_sum(np.ones_like(missing), box)
        near = np.where(counts > 0, near, far)
    return np.where(missing, near, values)
