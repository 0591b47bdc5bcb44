"""Whether an image is two levels plus noise. In doubt it is not, since that destroys less."""

import math

import numpy as np

from mrf.arrays import box_sum
from mrf.checks import Array

_LEAST_GAP = 0.4  # in standard deviations of the noise
_FEWEST = 30  # pixels of each level; fewer cannot show that they hold no picture


def residual_structure(pixels: Array, present: Array, impulses: Array, chances: Array) -> float:
    """How much picture two levels leave unexplained, as a share of what they leave in all.

    Independent noise leaves nearby residuals uncorrelated, so their covariance is picture. It is
    taken less three standard errors, in the worst channel and the worse level. Under noise
    stronger than the gap between the levels, it is a share of the gap instead.
    """
    counted, box = present & ~impulses, (3,) * present.ndim
    bright = chances[counted]
    weights = np.stack([1 - bright, bright])
    if weights.sum(axis=1).min() < _FEWEST or _cling_together(impulses, present):
        return math.inf
    company = np.maximum(box_sum(counted, box)[counted] - 1, 1)
    seen = [pixels[..., channel][counted].astype(np.float64) for channel in range(pixels.shape[-1])]
    span = max(np.ptp(channel) for channel in seen)
    findings, gap, noise, residuals = [], 0.0, 0.0, np.zeros(counted.shape, np.float32)
    for channel in seen:
        values = ((channel - channel.min()) / (span or 1)).astype(np.float32)
        levels = [np.sum(weight * values) / weight.sum() for weight in weights]
        residuals[counted] = own = values - levels[0] - (levels[1] - levels[0]) * bright
        products = own * (box_sum(residuals, box)[counted] - own) / company
        gap, noise = gap + (levels[1] - levels[0]) ** 2, max(noise, np.mean(own**2))
        for members in (bright < 0.5, bright >= 0.5):
            if len(chosen := products[members]):
                error = chosen.std() * math.sqrt(2 / len(chosen))
                findings.append((chosen.mean() - 3 * error, np.mean(own[members] ** 2)))
    if gap <= _LEAST_GAP**2 * noise:
        return math.inf
    return float(max(shared / (min(left, gap) + 1e-9) for shared, left in findings))


def _cling_together(impulses: Array, present: Array) -> bool:
    """Whether supposed salt and pepper forms patches, and so is a third level."""
    if not impulses.any():
        return False
    box = (3,) * present.ndim
    alike, company = (np.sum(box_sum(each, box)[impulses] - 1) for each in (impulses, present))
    return bool(alike > company * (impulses[present].mean() + 0.2))
