"""Turning several channels into the one grey in which two classes stand farthest apart."""

import numpy as np

from mrf.checks import Array
from mrf.grids import block_factors
from mrf.imaging.crop import Crop

_BLOCK = 4  # classes are assigned to the means of such blocks, in which noise counts for little
_ROUNDS = 4
_RIDGE = 0.002  # of the total variance: a direction that holds less is mostly rounding
_MOST_STARTS = 4


def grey_direction(crop: Crop) -> Array:
    """The channels' weights. Fisher's discriminant (PRML 4.1.4) and Otsu's threshold take turns.

    They start from each principal axis, and the direction that separates its classes best wins.
    """
    channels = len(crop.values)
    if channels == 1:
        return np.ones(1, np.float32)
    side = _BLOCK if min(crop.shape[-2:]) >= 8 * _BLOCK else 1
    means = crop.shrunk(block_factors(side, crop.spacing, crop.shape)).points.astype(float)
    # Clipping the tails keeps a speck or a scale bar from taking a class.
    ends = np.quantile(means, [0.002, 0.998], axis=1)[..., None]
    means = means.clip(*ends)
    means -= means.mean(axis=1, keepdims=True)
    total = np.cov(crop.points.clip(*ends.astype(np.float32)), bias=True)
    total += (_RIDGE * np.trace(total) + 1e-12) * np.eye(channels)
    best, best_share = np.ones(channels), 0.0
    for direction in np.linalg.eigh(means @ means.T)[1].T[-_MOST_STARTS:]:
        for _ in range(_ROUNDS):
            upper = above_otsu(direction @ means)
            if upper.all() or not upper.any():
                break
            gap = means @ upper / (upper.sum() * (1 - upper.mean()))
            direction = np.linalg.solve(total, gap)
            # The share of the variance along the direction that lies between the classes.
            share = upper.mean() * (1 - upper.mean()) * gap @ direction
            if share > best_share:
                best, best_share = direction * np.sign(gap.sum() or 1), share
    return (best / np.abs(best).sum()).astype(np.float32)


def above_otsu(values: Array) -> Array:
    """The upper class of the split with the most variance between its classes (Otsu 1979)."""
    ordered = np.sort(values)
    counts = np.arange(1, len(ordered))
    sums = np.cumsum(ordered - ordered.mean())[:-1]
    between = sums**2 / (counts * (len(ordered) - counts))
    return values > ordered[between.argmax() if len(between) else 0]
