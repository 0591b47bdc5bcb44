"""The standard deviation of white noise, from the differences between neighbours.

Photographs need more than a level, and have the model in `mrf.photo.noise`.
"""

import numpy as np

from mrf.checks import Array
from mrf.imaging.prepare import Sample

_KEPT = 0.9  # of the differences, since the largest are outlines; a round value, not tuned
_MEAN_OF_KEPT = 0.9296  # √2 · 2(φ(0) − φ(1.645)) / 0.9, which is that mean under unit noise


def noise_level(sample: Sample) -> Array:
    """For each channel, in normalised units; 0 where no two pixels are neighbours.

    It is a trimmed mean, because the median is 0 for noise of less than a grey level.
    """
    crop, places = sample
    axis = int(np.argmax(crop.shape))
    inside = np.moveaxis(crop.inside, axis, -1)
    pairs = inside[..., 1:] & inside[..., :-1] & (np.diff(places[axis]) == 1)
    steps = np.sort(np.abs(np.diff(np.moveaxis(crop.values, axis + 1, -1))[:, pairs]), axis=1)
    kept = steps[:, : int(_KEPT * steps.shape[1])]
    return np.asarray(kept.sum(axis=1, dtype=float) / max(kept.shape[1], 1) / _MEAN_OF_KEPT)
