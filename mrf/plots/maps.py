"""Results as pictures. This needs no matplotlib, so the commands write them to image files too."""

import colorsys

import numpy as np

from mrf.checks import Array

# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#F0E442")


def label_colours(count: int) -> Array:
    """One RGB byte row for each label: black and white for two, else black and then colours."""
    if count <= 2:
        return np.array([[0, 0, 0], [255, 255, 255]], np.uint8)[:count]
    rows = [(0, 0, 0), *(tuple(bytes.fromhex(colour[1:])) for colour in COLOURS)]
    for index in range(count - len(rows)):  # golden-ratio steps never repeat a hue
        shade = colorsys.hsv_to_rgb(index * 0.618034 % 1, (0.45, 0.9)[index % 2], 0.9)
        rows.append(tuple(round(255 * each) for each in shade))
    return np.array(rows[:count], np.uint8)


def uncertainty(marginals: Array, labels: Array) -> Array:
    """Each label's probability of error, divided by a random guess's: from 0 to 1.

    Examples
    --------
    >>> uncertainty(np.array([0.0, 0.25, 0.5]), np.array([0, 0, 1]))
    array([0. , 0.5, 1. ], dtype=float32)
    """
    if marginals.ndim == labels.ndim:
        error = np.subtract(1, marginals, dtype=np.float32)
        np.minimum(error, marginals, out=error)  # in place, since a scan's map is large
        return np.multiply(error, 2, out=error)
    count = marginals.shape[-1]
    best = marginals.max(axis=-1).astype(np.float32)
    error = np.where(best > 0, 1 - best, 0) * np.float32(count / max(count - 1, 1))
    return error.clip(0, 1)  # the marginals are all 0 outside a mask
