"""A second opinion on whether an image has two levels, for one that is small or faint.

Among few pixels, or under heavy noise, the structure in a photograph's residuals hides in chance.
Its soft outlines and its shading still show, as a blur foretelling the pixels better than two
levels can alone. This is a test of forecast encompassing.
"""

import numpy as np

from mrf.arrays import box_sum
from mrf.checks import Array, Seed
from mrf.inference.gibbs import gibbs
from mrf.jobs.denoise.two_levels import TwoLevelField
from mrf.learning.gaussian_term import GaussianTerm
from mrf.models import Ising

_TINY, _SMALL = 64 * 64, 256 * 256
_FAINT_GAP = 1.6  # in standard deviations of the noise; unit noise on ±1 is a gap of 2
_MOST_WEIGHT = 0.25  # two levels give about 0, and a photograph a half or more
_BLURS = 3, 5, 9
_DECISIVE = 5.0  # a stronger field could not be divided out of single-precision marginals
_SWEEPS = 60


def seems_shaded(
    values: Array, mask: Array | None, labels: Array, field: TwoLevelField, rng: Seed
) -> bool:
    """``values`` are NaN where missing or masked, and ``labels`` are a draw from the field."""
    term, present = field.term, ~np.isnan(values)
    assert isinstance(term, GaussianTerm)
    is_faint, count = term.levels[1] - term.levels[0] < _FAINT_GAP * term.sigma, present.sum()
    if values.ndim == 1 or not (is_faint or count <= _SMALL):
        return False
    if is_faint and count < _TINY:  # nothing could tell
        return True
    evidence = term.field(values).clip(-_DECISIVE, _DECISIVE)
    model = Ising(evidence, list(field.couplings), offsets=field.offsets, mask=mask)
    chances = gibbs(model, sweeps=_SWEEPS, burn_in=0, init=labels, rng=rng).marginals
    assert chances is not None
    counted = present & ~term.is_impulse(values)
    seen, bright = values[counted].astype(np.float64), chances[counted].astype(np.float64)
    by_field = _foretold_by_field(seen, bright, evidence[counted])
    blurs = (_mean_of_others(values, counted, side) for side in _BLURS)
    change = min(blurs, key=lambda blur: np.sum((seen - blur) ** 2)) - by_field
    # The blur's weight in the best blend of the two forecasts.
    return bool((seen - by_field) @ change > _MOST_WEIGHT * (change @ change))


def _foretold_by_field(seen: Array, bright: Array, evidence: Array) -> Array:
    """Each pixel's mean given all the others: its marginal, with its own evidence divided out."""
    low, high = (seen @ share / (share.sum() + 1e-9) for share in (1 - bright, bright))
    return low + (high - low) * bright / (bright + (1 - bright) * np.exp(2 * evidence))


def _mean_of_others(values: Array, counted: Array, side: int) -> Array:
    box = (side,) * values.ndim
    sums = box_sum(np.where(counted, values, 0), box)[counted] - values[counted]
    return sums / np.maximum(box_sum(counted, box)[counted] - 1, 1)
