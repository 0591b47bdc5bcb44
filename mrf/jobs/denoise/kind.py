"""Whether an image is two levels plus noise. In doubt it is not, since that destroys less."""

import math

import numpy as np

from mrf.arrays import Tile, box_shape, box_sum, tiles
from mrf.checks import Array
from mrf.jobs.denoise.two_levels import TwoLevelField
from mrf.learning.flip_term import FlipTerm
from mrf.learning.gaussian_term import GaussianTerm
from mrf.runtime.threads import parallel_map

_LEAST_GAP = 0.4  # in standard deviations of the noise
_FEWEST = 30  # pixels of each level; fewer cannot show that they hold no picture


def residual_structure(
    pixels: Array, present: Array, impulses: Array, chances: Array, may_ripple: bool = False
) -> float:
    """How much picture two levels leave unexplained, as a share of what they leave in all.

    Independent noise leaves nearby residuals uncorrelated, so their covariance is picture. It is
    taken less three standard errors, in the worst channel and the worse level. Under noise
    stronger than the gap between the levels, it is a share of the gap instead.
    """
    counted, box = present & ~impulses, (3,) * present.ndim
    bright = chances[counted].astype(np.float32)
    weights = np.stack([1 - bright, bright])
    if weights.sum(axis=1).min() < _FEWEST or _cling_together(impulses, present):
        return math.inf
    company = np.maximum(box_sum(counted, box)[counted] - 1, 1)
    is_flat = np.abs(box_sum(counted & (chances > 0.5), box)[counted] / (company + 1) - 0.5) > 0.499
    seen = [pixels[..., channel][counted].astype(np.float64) for channel in range(pixels.shape[-1])]
    span = max(np.ptp(channel) for channel in seen)
    findings, gap, noise, residuals = [], 0.0, 0.0, np.zeros(counted.shape, np.float32)
    for channel in seen:
        values = ((channel - channel.min()) / (span or 1)).astype(np.float32)
        levels = [np.sum(weight * values) / weight.sum() for weight in weights]
        residuals[counted] = own = values - levels[0] - (levels[1] - levels[0]) * bright
        if not may_ripple and _ripples(residuals, len(own)):
            return math.inf
        products = own * (box_sum(residuals, box)[counted] - own) / company
        gap, noise = gap + (levels[1] - levels[0]) ** 2, max(noise, np.mean(own**2))
        for members in (bright < 0.5, bright >= 0.5):
            squares, in_flat = own[members] ** 2, is_flat[members]
            if (
                np.count_nonzero(in_flat) >= _FEWEST
                and squares[in_flat].mean() < 0.4 * squares.mean() - 1e-9
            ):
                return math.inf  # noise is everywhere, so what lies along edges alone is shading
            if len(chosen := products[members]):
                error = chosen.std() * math.sqrt(2 / len(chosen))
                findings.append((chosen.mean() - 3 * error, squares.mean()))
    if gap <= _LEAST_GAP**2 * noise:
        return math.inf
    return float(max(shared / (min(left, gap) + 1e-9) for shared, left in findings))


def are_smudged_flips(pixels: Array, values: Array) -> bool:
    """Whether these are two levels with flips, slightly disturbed afterwards, as by JPEG."""
    present = ~np.isnan(values)
    if np.count_nonzero(np.abs(values - 0.5) < 0.25) > 1e-3 * np.count_nonzero(present):
        return False
    structure = residual_structure(
        pixels, present, np.zeros_like(present), values > 0.5, may_ripple=True
    )
    return structure < 0.05 and min(FlipTerm.estimated(values).noise.rates) > 0.002


def has_third_level(pixels: Array, mask: Array | None, field: TwoLevelField) -> bool:
    """Whether the image has a patch that is far from both levels, be it outside the sample."""
    term, box = field.term, box_shape(9, pixels.shape[:-1])
    assert isinstance(term, GaussianTerm)
    middle, half = sum(term.levels) / 2, (term.levels[1] - term.levels[0]) / 2

    def search(tile: Tile) -> bool:
        values = field.palette.values(pixels[tile.outer])
        far = (np.abs(np.abs(values - middle) - half) > 3.5 * term.sigma) & term.is_plain(values)
        far = far if mask is None else far & mask[tile.outer]
        return bool(np.count_nonzero(far) >= 6 and box_sum(far, box).max() >= 6)

    return any(parallel_map(search, tiles(pixels.shape[:-1], 1 << 17, 1)))


def _ripples(residuals: Array, count: int) -> bool:
    """Whether residuals correlate at some short lag. In fine fringes the lags cancel in a mean."""
    limit = (0.04 + 3 / math.sqrt(count)) * np.sum(residuals**2) + 1e-9 * count
    lines = (np.moveaxis(residuals, axis, 0) for axis in range(residuals.ndim))
    return any(abs(np.sum(line[lag:] * line[:-lag])) > limit for line in lines for lag in (1, 2))


def _cling_together(impulses: Array, present: Array) -> bool:
    """Whether supposed salt and pepper forms patches, and so is a third level."""
    if not impulses.any():
        return False
    box = (3,) * present.ndim
    alike, company = (np.sum(box_sum(each, box)[impulses] - 1) for each in (impulses, present))
    return bool(alike > company * (impulses[present].mean() + 0.2))
