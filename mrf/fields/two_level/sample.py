"""The windows of a large image that the two-level field is learned from."""

import math

import numpy as np

from mrf.arrays import box_sum
from mrf.imaging.sample import Piece, pieces_with_data, stacked

_WHOLE = 1 << 18  # an image of up to this many pixels is its own sample
_WINDOW = 1 << 14  # pixels
_FEWEST_WINDOWS = 12  # together a little less than `_WHOLE`
_MOST_WINDOWS = 96
_PIXELS_PER_WINDOW = 1 << 20  # restoring these takes a little longer than learning from a window
_CANDIDATES = 256  # windows that are looked at before the search may end


def draw_sample(image: Piece, size: int) -> Piece:
    """All of a small image, or the windows that show most. ``size`` pixels are to be restored."""
    if math.prod(image.shape) <= _WHOLE:
        return image
    windows = []
    details: list[float] = []
    for _, window in pieces_with_data(image, _CANDIDATES, _WINDOW):
        windows.append(window)
        details.append(_detail(window))
        # A page may be blank but for one corner, so look on until something stands out.
        if len(windows) % _CANDIDATES == 0 and max(details) > 1.5 * min(details):
            break
    ranked = np.argsort(details)[::-1]
    # Windows with outlines teach the couplings, and one plain window shows the noise.
    least = min(details) + (max(details) - min(details)) / 4
    outlined = sum(each > least for each in details)
    count = min(max(size // _PIXELS_PER_WINDOW, _FEWEST_WINDOWS), _MOST_WINDOWS) - 1
    picks = np.linspace(0, max(outlined, count) - 1, count).astype(int)
    chosen = np.unique(ranked.take([*picks, len(ranked)], mode="clip"))
    return stacked([windows[index] for index in chosen])


def _detail(window: Piece) -> float:
    """The standard deviation of local means, in which noise counts for little."""
    thinned = window.cut((slice(None, None, 2),) * len(window.shape))
    if not (present := thinned.present).any():
        return 0.0
    grey = thinned.planes.sum(axis=0, dtype=np.float64)
    centred = np.where(present, grey - grey[present].mean(), 0)
    if not (scale := np.abs(centred).max()):
        return 0.0
    return float(box_sum(centred / scale, (3,) * grey.ndim).std() * scale)
