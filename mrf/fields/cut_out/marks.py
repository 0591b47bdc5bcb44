"""Strokes and boxes, checked and turned into pinned pixels."""

import numbers
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mrf.arrays import Window
from mrf.checks import Array, real_array
from mrf.imaging.prepare import PreparedImage
from mrf.models import MAX_LABELS


class Marks(NamedTuple):
    classes: Array
    pins: Array
    """For each class, True where a pixel must have it."""
    box: Window | None
    outside: int | None
    """The index of the class that lies outside the box."""


def marked(
    image: PreparedImage, scribbles: ArrayLike | None, box: Window | None
) -> tuple[PreparedImage, Marks]:
    """The marks, and the image. What looked like padding is a class if it holds all of a label."""
    if image.padding is None:
        return image, _checked_marks(image, scribbles, box)
    unpadded = image.with_padding_as_data()
    marks = _checked_marks(unpadded, scribbles, box)
    pins = marks.pins & ~image.padding
    if any(
        before.any() and not after.any() for before, after in zip(marks.pins, pins, strict=True)
    ):
        return unpadded, marks
    if marks.box is not None and image.padding[marks.box].all():
        return unpadded, marks
    return image, marks._replace(pins=pins)


def _checked_marks(image: PreparedImage, scribbles: ArrayLike | None, box: Window | None) -> Marks:
    inside = np.ones(image.shape, bool) if image.mask is None else image.mask
    strokes = np.zeros(image.shape, np.uint8) if scribbles is None else _strokes(scribbles, image)
    classes = np.unique(strokes[strokes > 0]).astype(np.int64)
    if len(classes) > MAX_LABELS:
        raise ValueError(f"scribbles has {len(classes)} values, and the limit is {MAX_LABELS}")
    if box is None and len(classes) < 2:
        raise ValueError(
            f"scribbles must mark at least two labels, with 0 for unmarked; it marks {len(classes)}"
        )
    is_lone_box = len(classes) < 2
    if is_lone_box:
        classes = np.array([0, *(classes if len(classes) else [1])])
    pins = np.array([(strokes == value) & (value > 0) & inside for value in classes.tolist()])
    if box is None:
        if not pins.any():
            raise ValueError("every stroke of scribbles lies outside the mask")
        return Marks(classes, pins, None, None)
    box = _box(box, image.shape)
    beyond = inside.copy()
    beyond[box] = False
    if not inside[box].any():
        raise ValueError("box lies outside the mask")
    if is_lone_box and not beyond.any():
        raise ValueError("box must leave some of the image outside it, to show the background")
    outside = 0 if is_lone_box else _outermost(pins, box)
    pins[outside] |= beyond & ~pins.any(axis=0)
    return Marks(classes, pins, box, outside)


def _strokes(scribbles: ArrayLike, image: PreparedImage) -> Array:
    strokes = real_array(scribbles, "scribbles")
    if strokes.shape != image.shape:
        raise ValueError(f"scribbles has shape {strokes.shape}, but the image has {image.shape}")
    whole = strokes.dtype.kind != "f" or (strokes == np.floor(strokes)).all()
    if not (whole and strokes.min() >= 0 and float(strokes.max()) < 2**31):
        raise ValueError("scribbles must hold whole numbers from 0 up, with 0 for unmarked")
    return np.ascontiguousarray(strokes)


def _box(box: Window, shape: tuple[int, ...]) -> Window:
    def is_plain(side: object) -> bool:
        if not isinstance(side, slice) or side.step not in (None, 1):
            return False
        return all(
            end is None or isinstance(end, numbers.Integral) for end in (side.start, side.stop)
        )

    if not isinstance(box, tuple | list) or not all(map(is_plain, box)):
        raise TypeError(f"box must be a tuple of slices, such as np.s_[10:90, 20:80]; got {box!r}")
    if len(box) != len(shape):
        raise ValueError(f"box has {len(box)} slices, but the image has {len(shape)} axes")
    sides = tuple(slice(*side.indices(size)[:2]) for side, size in zip(box, shape, strict=True))
    if any(side.start >= side.stop for side in sides):
        raise ValueError(f"box holds no pixel of an image of shape {shape}")
    return sides


def _outermost(pins: Array, box: Window) -> int:
    """The class whose strokes lie farthest from the middle of the box, on average."""
    middle = np.array([(side.start + side.stop - 1) / 2 for side in box])
    sides = np.array([side.stop - side.start for side in box])
    reaches = (np.abs((np.argwhere(own) - middle) / sides).max(axis=1) for own in pins)
    return int(np.argmax([each.mean() if len(each) else 0 for each in reaches]))
