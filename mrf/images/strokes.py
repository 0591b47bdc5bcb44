"""Strokes from a file: a label image, or colours painted on an empty layer."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mrf.checks import Array
from mrf.images.frames import Frame, read_frame, read_matching
from mrf.images.pixels import white

_SAME_COLOUR = 40  # of 255: brushes and compression shift a colour by less
_MOST_COLOURS = 127  # labels are signed bytes
_MOST_PAINTED = 0.3  # of an opaque layer; a round value that was not tuned
_JPEG_ROUNDING = 1  # of 255: how far a flat area can stray from its colour
# How many pixels from a stroke its colour is blended with others. An opaque layer may be a JPEG: of
# 24 drawn ones at quality 95, 23 gained a false colour with a rim of 1, and one with a rim of 3.
_BRUSH_RIM = 1
_JPEG_RIM = 3


class Strokes(NamedTuple):
    labels: Array
    """0 where unmarked."""
    colours: dict[int, Array]
    """Each label's RGB bytes, where it was painted in a colour."""


def read_strokes(path: str | os.PathLike[str] | Sequence[str | os.PathLike[str]]) -> Any:
    """A file of strokes as the commands read it: a label where it is marked, and 0 elsewhere.

    Palette indices and grey values are the labels, so this also reads the label images that
    ``mrf segment`` writes. Colours that were painted on an empty layer are numbered from 1: reds,
    then greens, then blues.

    Parameters
    ----------
    path : path, or list of paths
        The pages of a file are the slices of a volume. In a list, a colour has one number in all.

    Returns
    -------
    array, or list of arrays

    Examples
    --------
    >>> import mrf, numpy as np
    >>> np.unique(mrf.read_strokes(mrf.sample("coffee_strokes")))
    array([0, 1, 2], dtype=uint8)
    """
    paths = [path] if isinstance(path, str | os.PathLike) else path
    layers = [_strokes(read_frame(Path(each))) for each in paths]
    labels = [layer.labels for layer in numbered_alike(layers)]
    return labels if paths is path else labels[0]


def matching_strokes(path: Path, frames: list[Frame], is_full: bool = False) -> list[Strokes]:
    """Strokes for each of an image's frames. Those of one page never stand for another's."""
    layers = read_matching(path, frames, shared=False)
    try:
        return numbered_alike([(_full_mask if is_full else _strokes)(each) for each in layers])
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def _strokes(frame: Frame) -> Strokes:
    alpha, indices, pixels = frame.alpha, frame.indices, frame.pixels
    painted = None if alpha is None or alpha.all() else alpha >= max(alpha.max() / 2, 1e-9)
    if indices is not None and (painted is None or np.array_equal(painted, indices > 0)):
        return Strokes(indices, {})
    if painted is None and frame.channel_axis is None:
        return Strokes(pixels, {})
    rgb = _rgb(pixels, frame.shape)
    if painted is None:
        return _from_paint(rgb, _off_the_background(rgb), _JPEG_RIM)
    return _from_paint(rgb, painted, _BRUSH_RIM)


def numbered_alike(layers: list[Strokes]) -> list[Strokes]:
    """Number the colours by `_rank`, alike in every layer, though some may lack a colour."""
    colours: list[Array] = []
    for colour in (each for layer in layers for each in layer.colours.values()):
        if not any(_is_same(colour, each) for each in colours):
            colours.append(colour)
    if not colours:
        return layers
    if any(layer.labels.any() and not layer.colours for layer in layers):
        raise ValueError("some strokes are numbers and some are colours; use one kind throughout")
    colours.sort(key=_rank)
    renumbered = []
    for labels, own in layers:
        table = np.zeros(len(own) + 1, np.uint8)
        for number, colour in own.items():
            table[number] = 1 + np.abs(np.array(colours) - colour).max(axis=1).argmin()
        renumbered.append(
            Strokes(table[labels.astype(np.uint8)], dict(enumerate(colours, start=1)))
        )
    return renumbered


def paint_names(layers: Sequence[Strokes]) -> dict[str, Any]:
    """For a summary: each label's colour, if they were painted."""
    paint = {key: rgb for layer in layers for key, rgb in layer.colours.items()}
    names = {str(key): "#" + bytes(rgb.tolist()).hex() for key, rgb in paint.items()}
    return {"paint": names} if names else {}


def _full_mask(frame: Frame) -> Strokes:
    labels = frame.labels
    if labels.shape != frame.shape:
        raise ValueError("a full mask must be a grey or a palette image, not one of RGB colours")
    return Strokes(labels, {})


def _is_same(colour: Array, other: Array) -> bool:
    return bool(np.abs(colour - other).max() <= _SAME_COLOUR)


def _rank(colour: Array) -> tuple[int, ...]:
    """By strongest channel and then by value, so that the numbers do not depend on the amounts."""
    return (int(colour.argmax()), *(-colour).tolist())


def _rgb(pixels: Array, shape: tuple[int, ...]) -> Array:
    channels = pixels.reshape(*shape, -1)
    if channels.shape[-1] not in (1, 3):
        raise ValueError(f"strokes must be grey or RGB, not {channels.shape[-1]} channels")
    top = max(white(pixels.dtype), float(pixels.max()))
    levels = np.rint(channels * np.float32(255 / top)).clip(0, 255).astype(np.uint8)
    return np.broadcast_to(levels, (*shape, 3))


def _off_the_background(rgb: Array) -> Array:
    """Where an opaque layer is painted. Its background must be flat, unlike a photograph's."""
    background = np.median(rgb.reshape(-1, 3), axis=0).astype(np.int16)
    distance = np.abs(rgb - background).max(axis=-1)
    painted = distance > _SAME_COLOUR
    if painted.mean() > _MOST_PAINTED or np.median(distance) > _JPEG_ROUNDING:
        raise ValueError("the strokes must be painted on an empty layer, not on the image")
    return painted


def _from_paint(rgb: Array, painted: Array, rim: int) -> Strokes:
    """The commonest colour left takes all that are like it, until every pixel is taken."""
    from scipy import ndimage

    paint = rgb[painted].astype(np.int16)
    numbers = np.zeros(len(paint), np.int16)  # 0 until a pixel is taken, and -1 on a rim
    beside_a_stroke = np.zeros(painted.shape, bool)
    colours: dict[int, Array] = {}
    for _ in range(4 * _MOST_COLOURS):  # rims take turns too
        if numbers.all():
            break
        codes, counts = np.unique(paint[numbers == 0] @ [1 << 16, 1 << 8, 1], return_counts=True)
        colour = codes[counts.argmax()] >> np.array([16, 8, 0]) & 255
        members = (numbers == 0) & (np.abs(paint - colour).max(axis=-1) <= _SAME_COLOUR)
        # A colour that lies mostly on the rims of other strokes is a blend, and marks nothing.
        if beside_a_stroke[painted][members].mean() > 0.5:
            numbers[members] = -1
            continue
        colours[len(colours) + 1] = colour
        numbers[members] = len(colours)
        stroke = np.zeros(painted.shape, bool)
        stroke[painted] = members
        beside_a_stroke |= ndimage.maximum_filter(stroke, 2 * rim + 1, axes=(-2, -1))
    if not numbers.all() or len(colours) > _MOST_COLOURS:
        raise ValueError(f"the strokes have more than {_MOST_COLOURS} colours")
    labels = np.zeros(painted.shape, np.uint8)
    labels[painted] = numbers.clip(0)
    return Strokes(labels, colours)
