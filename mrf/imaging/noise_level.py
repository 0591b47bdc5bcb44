"""The standard deviation of white noise, from the differences between neighbours.

Photographs need more than a level, and have the model in `mrf.photo.noise`.
"""

import math
from statistics import NormalDist

import numpy as np

from mrf.checks import Array
from mrf.imaging.prepare import Sample


def noise_level(sample: Sample, share: float = 0.9) -> Array:
    """For each channel, in normalised units; 0 where no two pixels are neighbours.

    It is the mean of the smallest ``share`` of the differences, since the largest are outlines.
    The median would be 0 for noise of less than a grey level. The default was not tuned.
    """
    crop, places = sample
    axis = int(np.argmax(crop.shape))
    inside = np.moveaxis(crop.inside, axis, -1)
    pairs = inside[..., 1:] & inside[..., :-1] & (np.diff(places[axis]) == 1)
    steps = np.sort(np.abs(np.diff(np.moveaxis(crop.values, axis + 1, -1))[:, pairs]), axis=1)
    kept = steps[:, : int(share * steps.shape[1])]
    normal = NormalDist()
    density_drop = normal.pdf(0) - normal.pdf(normal.inv_cdf((1 + share) / 2))
    under_unit_noise = 2 * math.sqrt(2) * density_drop / share
    return np.asarray(kept.sum(axis=1, dtype=float) / max(kept.shape[1], 1) / under_unit_noise)
