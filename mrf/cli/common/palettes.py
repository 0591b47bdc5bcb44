"""The colours in which a segmentation is written and drawn."""

from typing import TYPE_CHECKING, Any

import numpy as np

from mrf.checks import Array, real_array
from mrf.images.frames import Frame
from mrf.images.strokes import Strokes
from mrf.plots.maps import label_colours

if TYPE_CHECKING:
    from mrf.jobs.segment.segmentation import Segmentation

_OUTSIDE_GREY = 128


def class_colours(result: "Segmentation", hint: Strokes | None) -> Array:
    """An RGB row for each class: its paint, if it has any."""
    skipped = int(result.classes[0] > 0)  # black stands for label 0
    colours = label_colours(len(result.classes) + skipped)[skipped:]
    for row, value in zip(colours, result.classes.tolist(), strict=True):
        row[:] = hint.colours.get(value, row) if hint else row
    return colours


def label_image(result: "Segmentation", colours: Array) -> tuple[Array, Array]:
    """Labels and a palette. Outside the mask they are 255, or the last value that is free."""
    outside = np.setdiff1d(np.arange(256), result.classes)[-1]
    labels = np.where(result.labels < 0, np.uint8(outside), result.labels.astype(np.uint8))
    palette = np.full(
        (max(int(labels.max()), result.classes.max()) + 1, 3), _OUTSIDE_GREY, np.uint8
    )
    palette[result.classes] = colours
    return labels, palette


def overlay_figure(result: "Segmentation", frame: Frame, title: str, hint: Strokes | None) -> Any:
    from mrf.plots.segmentation import overlay

    colours = class_colours(result, hint) if hint and hint.colours else None
    image = real_array(frame.pixels, "image")
    return overlay(result, image, title, hint.labels if hint else None, colours)
