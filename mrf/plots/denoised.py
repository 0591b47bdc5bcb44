"""Before and after denoising."""

import numpy as np
from matplotlib.figure import Figure

from mrf.checks import Array
from mrf.jobs.denoise.result import Denoised
from mrf.plots.close_up import with_close_up
from mrf.plots.panels import Panel, display_limits, sheet
from mrf.plots.results import draw, uncertainty_panel


@draw.register
def before_and_after(result: Denoised, noisy: Array | None, title: str = "") -> Figure:
    """The input, the restored image, and the uncertainty or else the noise that was removed."""
    restored = np.asarray(result.image)
    axis = _channel_axis(result)
    if noisy is not None and noisy.shape != restored.shape:
        raise ValueError(f"image has shape {noisy.shape}, but the result has {restored.shape}")
    if axis is not None:
        restored = np.moveaxis(restored, axis, -1)
        noisy = None if noisy is None else np.moveaxis(noisy, axis, -1)
    shape = restored.shape if axis is None else restored.shape[:-1]
    # Both take the restored image's range, since the noise would widen it and lower the contrast.
    limits = display_limits(restored)
    panels = [] if noisy is None else [Panel("before", noisy, limits=limits)]
    panels.append(Panel("after", restored, limits=limits))
    if result.marginals is not None:
        panels.append(uncertainty_panel(np.asarray(result.marginals), np.asarray(result.labels)))
    elif noisy is not None:
        removed = np.subtract(noisy, restored, dtype=np.float32)
        largest = max(map(abs, display_limits(removed)))
        panels.append(Panel("taken out", removed, limits=(-largest, largest)))
    if len(shape) != 2:
        return sheet(panels, shape, title)
    return with_close_up(panels, restored, title)


def _channel_axis(result: Denoised) -> int | None:
    """The axis that the labels lack; for a photograph, which has none, one that is short."""
    shape = result.image.shape
    for axis in reversed(range(len(shape))):
        if result.labels is None:
            if len(shape) > 2 and shape[axis] <= 4 and (axis == len(shape) - 1 or shape[axis] > 2):
                return axis
        elif shape[:axis] + shape[axis + 1 :] == result.labels.shape:
            return axis
    return None
