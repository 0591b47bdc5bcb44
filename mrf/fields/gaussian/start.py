"""Where EM starts: a mixture with no field (PRML 9.2), fitted to a smoothed copy of the image."""

import itertools
from typing import NamedTuple

import numpy as np

from mrf.arrays import Window
from mrf.checks import Array
from mrf.fields.gaussian.bias import BiasField, held_out_blocks, is_supported
from mrf.fields.gaussian.classes import Classes
from mrf.imaging.crop import Crop
from mrf.imaging.filters import local_mean
from mrf.imaging.noise_level import noise_level
from mrf.imaging.prepare import Sample
from mrf.learning.clusters import k_means, nearest, one_hot

# These were chosen on drawn images, with the benchmark's sets of several classes in view.
_POINTS = 6000
_ROUNDS = 3
_TAIL = 0.01  # the share at each end that may be specks or a scale bar
_GAP = 10  # between classes, in standard deviations of the noise that smoothing leaves
# Shading widens the range of the values, so the classes are closer than they seem. With too little
# smoothing, the bias field drifts until a noisy region lies between two classes.
_SMOOTHING_UNDER_SHADING = 1.3
_LARGEST_SIGMA = 4.0
_KUWAHARA_SHIFT = 1.2  # in standard deviations of the smoothing
_MERGES_TRIED = 4


class Start(NamedTuple):
    classes: Classes
    """Of the smoothed values."""
    bias: BiasField | None
    sigma: float
    """Of the smoothing."""


def first_classes(sample: Sample, bounds: Window, count: int, bias_field: bool | None) -> Start:
    """``bias_field`` is False to rule one out."""
    sigma = _smoothing_sigma(sample, count)
    start = _fitted(sample, bounds, count, bias_field, sigma)
    if start.bias is None:
        return start
    smoother = _fitted(sample, bounds, count, bias_field, _SMOOTHING_UNDER_SHADING * sigma)
    return start if smoother.bias is None else smoother


def _fitted(
    sample: Sample, bounds: Window, count: int, bias_field: bool | None, sigma: float
) -> Start:
    """A strong bias field would ruin the clusters, so it is fitted first, without them."""
    sites, positions = sample.scattered(_POINTS)
    points = _smoothed_within_regions(sample.crop, sites, sigma)
    plain = _clustered(points, count)
    blocks = held_out_blocks(positions, bounds)
    if bias_field is False or not (fitting := blocks < 0).any():
        return Start(plain, None, sigma)

    flat = BiasField.flat(bounds, len(points))
    design = flat.design(positions)
    bias = flat.fitted_to_gradients(sample)
    classes = _clustered(bias.levels(points, design), count)
    own, rows = points[:, fitting], design[fitting]
    for _ in range(_ROUNDS):
        bias = bias.refitted(rows, own, classes, classes.posterior(bias.levels(own, rows))[0])
        classes = classes.after_em_step(bias.levels(own, rows))

    def predictions(classes: Classes, bias: BiasField) -> Array:
        """ln p(a smoothed value | its class). The noise of single pixels would hide the gain."""
        members, _ = classes.posterior(bias.levels(points, design))
        return (members * bias.log_likelihoods(points, design, classes)).sum(axis=0)

    # The second clustering may be the better one by luck, so it is tried with no bias field too.
    unbiased = max(predictions(plain, flat), predictions(classes, flat), key=np.sum)
    if is_supported(predictions(classes, bias) - unbiased, blocks):
        return Start(classes, bias, sigma)
    return Start(plain, None, sigma)


def _smoothed_within_regions(crop: Crop, sites: Array, sigma: float) -> Array:
    """For each site, the local mean on whichever side of it varies least (Kuwahara et al. 1976).

    Smoothing across an outline would give values between two classes, which form a third.
    """
    squares = np.square(crop.values).sum(axis=0, keepdims=True)
    smoothed = local_mean(np.concatenate([crop.values, squares]), crop.inside, sigma, crop.spacing)
    shifts = np.rint(_KUWAHARA_SHIFT * sigma / np.array(crop.spacing)).astype(int)
    corners = np.array(list(itertools.product(*({-shift, shift} for shift in shifts))))
    last = np.array(crop.shape)[:, None, None] - 1
    places = np.clip(sites[:, None] + corners.T[..., None], 0, last)
    places = np.where(crop.inside[*places], places, sites[:, None])
    means = smoothed[:-1, *places]
    variances = smoothed[-1][*places] - np.square(means).sum(axis=0)
    return means[:, variances.argmin(axis=0), np.arange(sites.shape[1])]


def _smoothing_sigma(sample: Sample, count: int) -> float:
    """Enough to part evenly spaced classes. A Gaussian divides white noise by (2√π·σ)^(d/2)."""
    crop = sample.crop
    noise = noise_level(sample, share=0.5)  # which is 0 for sparse counts, whose values are classes
    ranges = np.ptp(np.quantile(crop.points[:, ::5], [_TAIL, 1 - _TAIL], axis=1), axis=0)
    gap = np.maximum(ranges - 3 * noise, noise / 2 + 1e-9) / (count - 1)
    reduction = float(np.min(_GAP * noise / gap))
    dimensions = max(sum(side > 4 for side in crop.shape), 1)
    return min(reduction ** (2 / dimensions) / (2 * np.sqrt(np.pi)), _LARGEST_SIGMA)


def _clustered(points: Array, count: int) -> Classes:
    """Start with too many classes, and merge the pair whose loss lowers the likelihood least.

    A speck gets a class at first, and loses it to one that explains more of the image.
    """
    low, high = np.quantile(points, [_TAIL, 1 - _TAIL], axis=1).astype(np.float32)[..., None]
    reach = np.where(high > low, 3 * (high - low), np.inf)
    clipped = points.clip(low - reach, high + reach)
    centres = _with_far_centres(clipped, k_means(clipped, count + 1), max(count // 3, 3))
    labels = np.unique(nearest(clipped, centres), return_inverse=True)[1]
    classes = Classes.fitted(clipped, one_hot(labels, labels.max() + 1))
    while True:
        for _ in range(_ROUNDS):
            classes = classes.after_em_step(points)
        if len(classes.weights) <= count:
            return classes
        gaps = classes.distances(classes.means.T)
        np.fill_diagonal(gaps, np.inf)
        cheapest = np.argsort(classes.weights * np.log1p(gaps.min(axis=1)))[:_MERGES_TRIED]
        pairs = {tuple(sorted((k, gaps[k].argmin()))) for k in cheapest}
        trials = [classes.merged(*pair).after_em_step(points) for pair in sorted(pairs)]
        classes = max(trials, key=lambda trial: trial.posterior(points)[1].sum())


def _with_far_centres(points: Array, centres: Array, count: int) -> Array:
    """More centres, each as far from the others as can be: rare values, which k-means drops."""
    for _ in range(count):
        distances = np.square(points - centres[nearest(points, centres)].T).sum(axis=0)
        centres = np.vstack([centres, points[:, distances.argmax()]])
    return centres
