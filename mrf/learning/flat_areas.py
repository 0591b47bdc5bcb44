"""Pixels whose true level is all but certain, found without looking at the pixels themselves.

Where a pixel's surroundings are the darkest in the image, it is dark too, and since noise is
independent, its own value is a fair draw of a noisy dark pixel. That gives EM a start near its end.
"""

import numpy as np

from mrf.arrays import box_sum
from mrf.checks import Array

_BINS = 256  # thresholds on the surroundings; a round value, not tuned
_RADII = {1: (2, 6, 20), 2: (1, 2, 4), 3: (1, 2)}
_PSEUDO_COUNT = 50  # the weight of the prior on an area's variance; a round value, not tuned


def flat_values(values: Array, widest_only: bool = False) -> tuple[Array, Array]:
    """Values of surely dark and of surely bright pixels, from an image with NaN where missing.

    Of all sizes of surroundings and all thresholds on them, each side takes the choice whose mean
    is furthest out, less four standard errors.
    """
    present = ~np.isnan(values)
    centre = values[present]
    middle, std = centre.mean(), centre.std()
    filled = np.where(present, values - middle, np.float32(0))
    own = filled[present].astype(np.float64)
    powers = None, own, own * own
    best = [(-np.inf, centre), (-np.inf, centre)]
    for radius in _RADII[values.ndim][int(widest_only) :]:
        around = (box_sum(filled, (2 * radius + 1,) * values.ndim) - filled)[present]
        low, high = around.min(), around.max()
        if high - low <= 1e-6 * std:
            continue
        bins = ((around - low) * ((_BINS - 1) / (high - low)) + np.float32(0.5)).astype(np.intp)
        table = np.stack([np.bincount(bins, w, _BINS) for w in powers])
        for side, sign in enumerate((-1, 1)):
            count, total, squares = table[:, ::-sign].cumsum(axis=1)
            # A prior on the variance keeps a small area that has no noise by chance from winning.
            variance = (squares - total**2 / count + _PSEUDO_COUNT * std**2) / (
                count + _PSEUDO_COUNT
            )
            score = sign * total / count - 4 * np.sqrt(variance / count)
            if score.max() > best[side][0]:
                # The nearer half of a choice holds most of what does not belong in it.
                reach = np.searchsorted(count, count[score.argmax()] / 2)
                chosen = bins <= reach if sign < 0 else bins >= _BINS - 1 - reach
                best[side] = score.max(), centre[chosen]
    return best[0][1], best[1][1]
