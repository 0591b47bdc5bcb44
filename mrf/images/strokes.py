"""Strokes from a file: a label image, or colours painted on an empty layer."""

from typing import NamedTuple

import numpy as np

from mrf.checks import Array
from mrf.images.frames import Frame

_SAME_COLOUR = 40  # of 255: brushes and compression shift a colour by less
_MOST_COLOURS = 127  # labels are signed bytes
_MOST_PAINTED = 0.3  # of a layer; where more differs from its plain colour, it is a picture


class Strokes(NamedTuple):
    labels: Array
    """0 where unmarked."""
    colours: dict[int, Array]
    """Each label's RGB bytes, where it was painted in a colour."""


def read_strokes(frame: Frame) -> Strokes:
    """Palette indices and grey values are labels. Paint is numbered from 1: red, green, blue."""
    alpha, indices, pixels = frame.alpha, frame.indices, frame.pixels
    painted = None if alpha is None or alpha.all() else alpha >= max(alpha.max() / 2, 1e-9)
    if indices is not None and (painted is None or np.array_equal(painted, indices > 0)):
        strokes = Strokes(indices, {})
    elif painted is None and frame.channel_axis is None:
        strokes = Strokes(pixels, {})
    else:
        strokes = _from_paint(_rgb(pixels, frame.shape), painted)
    if strokes.labels.all():
        raise ValueError("the strokes leave nothing unmarked; that must be 0, black or transparent")
    return strokes


def _rgb(pixels: Array, shape: tuple[int, ...]) -> Array:
    channels = pixels.reshape(*shape, -1)
    if channels.shape[-1] not in (1, 3):
        raise ValueError(f"strokes must be grey or RGB, not {channels.shape[-1]} channels")
    top = np.iinfo(pixels.dtype).max if pixels.dtype.kind in "iu" else max(float(pixels.max()), 1)
    levels = np.rint(channels * np.float32(255 / top)).clip(0, 255).astype(np.uint8)
    return np.broadcast_to(levels, (*shape, 3))


def _from_paint(rgb: Array, painted: Array | None) -> Strokes:
    from scipy import ndimage

    if painted is None:  # an opaque layer, whose plain colour stands for unmarked
        plain = np.median(rgb.reshape(-1, 3), axis=0).astype(np.int16)
        painted = np.abs(rgb - plain).max(axis=-1) > _SAME_COLOUR
        if painted.mean() > _MOST_PAINTED:
            raise ValueError("the strokes must be painted on an empty layer, not on the image")
    paint, owners = rgb[painted].astype(np.int16), np.zeros(np.count_nonzero(painted), np.int16)
    beside = np.zeros(painted.shape, bool)
    colours: list[Array] = []
    for _ in range(4 * _MOST_COLOURS):
        if owners.all():
            break
        shades, counts = np.unique(paint[owners == 0] @ [1 << 16, 1 << 8, 1], return_counts=True)
        colour = shades[counts.argmax()] >> np.array([16, 8, 0]) & 255
        members = (owners == 0) & (np.abs(paint - colour).max(axis=-1) <= _SAME_COLOUR)
        # A soft brush blends colours along a stroke's rim, and those pixels mark nothing.
        if beside[painted][members].mean() > 0.5:
            owners[members] = -1
            continue
        colours.append(colour)
        owners[members] = len(colours)
        own = np.zeros(painted.shape, bool)
        own[painted] = members
        beside |= ndimage.maximum_filter(own, 3)
    if not owners.all() or len(colours) > _MOST_COLOURS:
        raise ValueError(f"the strokes have more than {_MOST_COLOURS} colours")
    # By strongest channel and then by value, so that the numbers do not depend on the amounts.
    order = sorted(range(len(colours)), key=lambda i: (colours[i].argmax(), *-colours[i]))
    numbers = np.zeros(len(colours) + 2, np.uint8)
    numbers[np.array(order, int) + 1] = np.arange(len(colours)) + 1
    labels = np.zeros(painted.shape, np.uint8)
    labels[painted] = numbers[owners]
    return Strokes(labels, {number + 1: colours[i] for number, i in enumerate(order)})
