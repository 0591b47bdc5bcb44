"""The choice between two levels and a photograph, by the log odds of a rival with other greys.

The rival has greys of its own in one region, and agrees with the two-level field elsewhere. An
image is a photograph if the rival's log odds are not negative for some region.

Over the whole image, each pixel is held out and predicted from all the others by both models. A
small patch or a thin line is lost in that sum, so `regions` gives the log odds of small regions.
"""

import math

import numpy as np

from mrf.arrays import neighbourhood
from mrf.checks import Array, Seed
from mrf.fields.two_level.field import TwoLevelField
from mrf.fields.two_level.regions import Residual, residual_count
from mrf.imaging.sample import Piece
from mrf.inference.gibbs import gibbs
from mrf.learning.flip_term import FlipTerm
from mrf.models import Ising

_OPTIMISM = 0.5  # in nats: what the rival gains by fitting a group's variance (Akaike)
_LEAK = 1e-3  # what an uncertain pixel gains because a slow chain still remembers its value
_STRONGEST = 5.0  # a stronger field could not be divided out of single-precision marginals
_SITE_UPDATES = 4e6  # for the marginals; this and its limits are round values, not tuned
_LEAST_SWEEPS = 16
_MOST_SWEEPS = 60
_BLURS = 3, 5, 9, 17, 33, 129  # the sides of the rival's boxes, from outlines to shading
_GROUPS = 0.03, 0.5, 0.97  # of P(bright): flat areas and outlines, on either side
_SURE = 1e-4  # the least probability of a label
_MOST_GAIN = 12.0  # of one pixel, so that no outlier decides


def has_odd_region(
    field: TwoLevelField, sample: Piece, values: Array, bright: Array, image: Piece
) -> bool:
    """Whether the rival wins in some line or box of the image.

    ``values`` are the sample's, with NaN where a pixel is not used, and ``bright`` its marginals.
    """
    present = ~np.isnan(values)
    residuals = (
        Residual.fitted(index, field.palette, field.term.levels, sample.planes, present, bright)
        for index in range(residual_count(len(sample.planes)))
    )
    return any(each.log_odds(image) >= 0 for each in residuals)


def held_out_log_odds(
    field: TwoLevelField, values: Array, mask: Array | None, labels: Array, rng: Seed
) -> float:
    """The rival's, over the whole sample. ``labels`` are a draw from the field."""
    present = ~np.isnan(values)
    seen = values[present]
    bright = _held_out_probabilities(field, values, mask, labels, rng)[present]
    groups = np.digitize(bright, _GROUPS)
    term = field.term if isinstance(field.term, FlipTerm) else field.term.as_reported()
    means, variances = term.moments()
    expected = means[0] + (means[1] - means[0]) * bright
    # The rival goes halfway from the field's prediction to a blur's, so it has sharp outlines
    # and shading too. Each group has its best blur.
    blends = np.array([expected + _mean_of_others(values, present, side) for side in _BLURS]) / 2
    scatters = np.array([np.bincount(groups, (seen - each) ** 2) for each in blends])
    smooth = blends[scatters.argmin(axis=0)[groups], np.arange(len(seen))]

    # Its noise is the better of two, in each group. The first mixes the two levels' noise.
    logs = term.log_likelihoods(seen).T.copy()
    smooth_bright = (smooth - means[0]) / max(means[1] - means[0], 1e-9)
    gains = [_log_mixture(logs, bright) - _log_mixture(logs, smooth_bright)]
    if not isinstance(term, FlipTerm):
        # The second is Gaussian, with the group's own variance. Two Gaussians then stand for the
        # levels, since a density cannot be compared with the probability of a clipped value.
        variances = np.maximum(variances, variances.max() / 1000 + 1e-18)
        logs = _log_normal(seen - means[:, None], variances[:, None])
        own_variances = (scatters.min(axis=0) + variances.max()) / (np.bincount(groups) + 1)
        gains.append(_log_mixture(logs, bright) - _log_normal(seen - smooth, own_variances[groups]))
    gains = [np.bincount(groups, each.clip(-_MOST_GAIN, _MOST_GAIN)) for each in gains]
    optimism = _OPTIMISM * np.count_nonzero(np.bincount(groups) > 1) * (len(gains) - 1)
    uncertain = np.count_nonzero((groups > 0) & (groups < len(_GROUPS)))
    return float(_LEAK * uncertain - optimism - np.min(gains, axis=0).sum())


def _held_out_probabilities(
    field: TwoLevelField, values: Array, mask: Array | None, labels: Array, rng: Seed
) -> Array:
    """P(bright) given the other pixels: each marginal, with its own likelihood divided out."""
    unary = field.term.plain.field(values).clip(-_STRONGEST, _STRONGEST)
    model = Ising(unary, list(field.couplings), offsets=field.offsets, mask=mask)
    sweeps = int(np.clip(_SITE_UPDATES / values.size, _LEAST_SWEEPS, _MOST_SWEEPS))
    marginals = gibbs(model, sweeps=sweeps, burn_in=0, init=labels, rng=rng).marginals
    assert marginals is not None
    bright = marginals.clip(0, 1)
    return bright / (bright + (1 - bright) * np.exp(2 * unary))


def _mean_of_others(values: Array, present: Array, side: int) -> Array:
    from scipy.ndimage import uniform_filter

    box = neighbourhood(values.shape, side)
    sums, counts = (
        uniform_filter(each, box, mode="constant")[present] * math.prod(box) - each[present]
        for each in (np.where(present, values, np.float32(0)), present.astype(np.float32))
    )
    return sums / np.maximum(counts, 1)


def _log_mixture(logs: Array, bright: Array) -> Array:
    """From ``[label, pixel]`` log likelihoods and each pixel's probability of being bright."""
    bright = bright.astype(np.float64).clip(_SURE, 1 - _SURE)
    largest = logs.max(axis=0)  # written out, this takes a third of the time of `np.logaddexp`
    dark_share, bright_share = np.exp(logs - largest)
    return largest + np.log((1 - bright) * dark_share + bright * bright_share)


def _log_normal(errors: Array, variance: Array) -> Array:
    return -(errors**2 / variance + np.log(2 * math.pi * variance)) / 2
