"""A segmentation drawn over its image."""

import numpy as np
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from mrf.checks import Array
from mrf.jobs.segment.segmentation import Segmentation
from mrf.plots.maps import label_colours
from mrf.plots.panels import OUTSIDE, Panel, display_limits, sheet
from mrf.plots.results import draw, input_panel, uncertainty_panel

_TINT = 0.3
_MOST_IN_LEGEND = 12
_MOST_PIXELS = 9_000_000


@draw.register(Segmentation)
def overlay(
    result: Segmentation,
    image: Array | None,
    title: str = "",
    strokes: Array | None = None,
    colours: Array | None = None,
) -> Figure:
    """The input with any strokes, the classes tinted and outlined on it, and the uncertainty."""
    indices = result.indices
    classes = result.classes.tolist()
    colours = label_colours(len(classes) + 1)[1:] if colours is None else colours
    # Tinting a whole scan would take more memory than labelling it did.
    step = 1 + int((indices.size / _MOST_PIXELS) ** 0.5) * (indices.ndim == 2)
    shown = (slice(None, None, step),) * indices.ndim
    panels = [each.part(shown) for each in input_panel(image, indices.shape)]
    indices = indices[shown]
    if image is None or indices.ndim == 1:
        panels.append(Panel("labels", indices, "labels", colours=colours))
    else:
        picture = _rgb(image[shown], indices.shape)
        weight = np.where(_outlines(indices), 1, _TINT * (indices >= 0)).astype(np.float32)
        tinted = picture + weight[..., None] * (colours.astype(np.float32)[indices] - picture)
        panels.append(Panel("labels", tinted, limits=(0, 255)))
        if strokes is not None:
            for value, colour in zip(classes, colours, strict=True):
                picture[(strokes[shown] == value) & (value > 0)] = colour
            panels[0] = Panel("input and strokes", picture, limits=(0, 255))
    if result.marginals is not None:
        panels.append(uncertainty_panel(result.marginals[shown], indices))
    figure = sheet(panels, indices.shape, title)
    if len(classes) <= _MOST_IN_LEGEND and indices.ndim > 1:
        pairs = zip(classes, colours, strict=True)
        keys = [Patch(color=tuple(colour / 255), label=str(value)) for value, colour in pairs]
        figure.set_figheight(figure.get_figheight() + 0.3)
        figure.legend(handles=keys, loc="outside lower center", ncols=len(keys), frameon=False)
    return figure


def _rgb(image: Array, shape: tuple[int, ...]) -> Array:
    channels = image.reshape(*shape, -1)
    shown = channels[..., :3] if channels.shape[-1] >= 3 else channels[..., [0, 0, 0]]
    black, white = display_limits(shown)
    scaled = ((shown.astype(float) - black) / (white - black)).clip(0, 1)
    scaled[np.isnan(scaled).any(axis=-1)] = to_rgb(OUTSIDE)
    return 255 * scaled.astype(np.float32)


def _outlines(indices: Array) -> Array:
    """Each region's side of its boundaries, wide enough to survive being drawn small."""
    lines = np.zeros(indices.shape, bool)
    width = 1 + max(indices.shape) // 700
    for axis in range(indices.ndim):
        labels, marked = np.moveaxis(indices, axis, 0), np.moveaxis(lines, axis, 0)
        differs = labels[width:] != labels[:-width]
        marked[width:] |= differs
        marked[:-width] |= differs
    return lines & (indices >= 0) & (indices.ndim == 2)  # in a volume they would hide the slices
