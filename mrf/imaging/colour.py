"""Turning several channels into the one grey in which two classes stand farthest apart."""

import numpy as np

from mrf.checks import Array

# These are round values, and were not tuned.
_POINTS = 1 << 14
_ROUNDS = 4
_MOST_STARTS = 4
_RIDGE = 0.002  # of the total variance: a direction that holds less is mostly rounding
_TAIL = 0.002  # clipped at each end, so that a speck or a scale bar takes no class


def grey_direction(points: Array) -> Array:
    """The channels' weights. Fisher's discriminant (PRML 4.1.4) and Otsu's threshold take turns.

    They start from each principal axis, and the direction that separates its classes best wins.
    """
    channels = len(points)
    if channels == 1:
        return np.ones(1, np.float32)
    from skimage.filters import threshold_otsu  # a tenth of a second, which grey images are spared

    points = points[:, :: points.shape[1] // _POINTS | 1].astype(float)
    points = points.clip(*np.quantile(points, [_TAIL, 1 - _TAIL], axis=1)[..., None])
    points -= points.mean(axis=1, keepdims=True)
    total = points @ points.T / points.shape[1]
    total += (_RIDGE * np.trace(total) + 1e-12) * np.eye(channels)
    best, best_share = np.ones(channels), 0.0
    for direction in np.linalg.eigh(total)[1].T[-_MOST_STARTS:]:
        for _ in range(_ROUNDS):
            grey = (direction @ points).astype(np.float32)
            upper = grey > threshold_otsu(grey)
            if upper.all() or not upper.any():
                break
            gap = points @ upper / (upper.sum() * (1 - upper.mean()))
            direction = np.linalg.solve(total, gap)
            # The share of the variance along the direction that lies between the classes.
            share = upper.mean() * (1 - upper.mean()) * gap @ direction
            if share > best_share:
                best, best_share = direction * np.sign(gap.sum() or 1), share
    return (best / np.abs(best).sum()).astype(np.float32)
