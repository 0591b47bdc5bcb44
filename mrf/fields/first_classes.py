"""Where EM starts: a mixture with no field (PRML 9.2), fitted to a smoothed copy of the image."""

import itertools
from typing import NamedTuple

import numpy as np

from mrf.arrays import Window
from mrf.checks import Array
from mrf.fields.bias import BiasField, held_out_blocks, is_supported
from mrf.fields.classes import Classes, one_hot
from mrf.grids import smooth
from mrf.imaging.crop import Crop
from mrf.imaging.prepare import Sample
from mrf.learning.clusters import k_means, nearest, with_far_centres

_POINTS = 6000
_ROUNDS = 3
_TAIL = 0.01  # the share at each end that may be specks or a scale bar
_GAP = 10  # between classes, in standard deviations of the noise that smoothing leaves
_WIDEST = 4.0


class Start(NamedTuple):
    classes: Classes
    """Of the smoothed values."""
    bias: BiasField | None
    width: float
    """Of the smoothing."""


class _Mixture(NamedTuple):
    classes: Classes
    shares: Array

    def posterior(self, points: Array) -> tuple[Array, float]:
        """The responsibilities, and the log-likelihood of all the points."""
        joint = self.classes.log_likelihoods(points) + np.log(self.shares)[:, None]
        best = joint.max(axis=0)
        odds = np.exp(np.maximum(joint - best, -50))
        total = odds.sum(axis=0)
        return odds / total, float(np.sum(best + np.log(total)))

    def refitted(self, points: Array) -> "_Mixture":
        responsibilities, _ = self.posterior(points)
        return _Mixture(
            self.classes.refitted(points, responsibilities), responsibilities.mean(axis=1)
        )

    def merged(self, kept: int, gone: int) -> "_Mixture":
        """With one class in place of two, which keeps the mean of the larger."""
        if self.shares[kept] < self.shares[gone]:
            return self.merged(gone, kept)
        shares = self.shares.copy()
        shares[kept] += shares[gone]
        means = np.delete(self.classes.means, gone, axis=0)
        return _Mixture(Classes(means, self.classes.covariance), np.delete(shares, gone))


def first_classes(sample: Sample, bounds: Window, count: int, bias_field: bool | None) -> Start:
    """A strong bias field would ruin the clusters, so it is fitted first, without them."""
    crop = sample.crop
    width = _smoothing_width(crop, count)
    sites, positions = sample.scattered(_POINTS)
    points = _smoothed_within_regions(crop, sites, width)
    plain = _clustered(points, count)
    blocks = held_out_blocks(positions, bounds)
    if bias_field is False or not (fitting := blocks < 0).any():
        return Start(plain.classes, None, width)

    flat = BiasField.flat(bounds, len(points))
    design = flat.design(positions)
    bias = flat.fitted_to_steps(sample)
    own, rows = points[:, fitting], design[fitting]
    mixture = _clustered(bias.levels(points, design), count)
    for _ in range(_ROUNDS):
        responsibilities, _ = mixture.posterior(bias.levels(own, rows))
        bias = bias.refitted(rows, own, mixture.classes, responsibilities)
        mixture = mixture.refitted(bias.levels(own, rows))

    def predictions(mixture: _Mixture, bias: BiasField) -> Array:
        """ln p(a pixel's own value | the class of its smoothed value)."""
        members, _ = mixture.posterior(bias.levels(points, design))
        levels = bias.levels(crop.values[:, *sites], design)
        classes = mixture.classes.refitted(levels, members).refitted(levels, members)
        return (members * classes.log_likelihoods(levels)).sum(axis=0) + bias.log_jacobian(design)

    # The second clustering may be the better one by luck, so it is tried with no bias field too.
    unbiased = max(predictions(plain, flat), predictions(mixture, flat), key=np.sum)
    if is_supported(predictions(mixture, bias) - unbiased, blocks):
        return Start(mixture.classes, bias, width)
    return Start(plain.classes, None, width)


def _smoothed_within_regions(crop: Crop, sites: Array, width: float) -> Array:
    """For each site, the local mean on whichever side of it varies least (Kuwahara et al. 1976).

    Smoothing across an outline would give values between two classes, which form a third.
    """
    squares = np.square(crop.values).sum(axis=0, keepdims=True)
    smoothed = smooth(np.concatenate([crop.values, squares]), crop.inside, width, crop.spacing)
    reach = np.rint(1.2 * width / np.array(crop.spacing)).astype(int)
    corners = np.array(list(itertools.product(*({-step, step} for step in reach))))
    last = np.array(crop.shape)[:, None, None] - 1
    places = np.clip(sites[:, None] + corners.T[..., None], 0, last)
    places = np.where(crop.inside[*places], places, sites[:, None])
    means = smoothed[:-1, *places]
    variances = smoothed[-1][*places] - np.square(means).sum(axis=0)
    return means[:, variances.argmin(axis=0), np.arange(sites.shape[1])]


def _smoothing_width(crop: Crop, count: int) -> float:
    """Enough to part evenly spaced classes. A Gaussian divides white noise by (2√π·width)^(d/2)."""
    axis = int(np.argmax(crop.shape))
    inside = np.moveaxis(crop.inside, axis, 0)
    if not (pairs := inside[1:] & inside[:-1]).any():
        return 0.0
    steps = np.diff(np.moveaxis(crop.values, axis + 1, 1), axis=1)[:, pairs][:, ::5]
    noise = np.median(np.abs(steps), axis=1) / 0.954  # the median of |a − b| for unit normals
    ranges = np.ptp(np.quantile(crop.points[:, ::5], [_TAIL, 1 - _TAIL], axis=1), axis=0)
    gap = np.maximum(ranges - 3 * noise, noise / 2 + 1e-9) / (count - 1)
    reduction = float(np.min(_GAP * noise / gap))
    dimensions = max(sum(side > 4 for side in crop.shape), 1)
    return min(reduction ** (2 / dimensions) / (2 * np.sqrt(np.pi)), _WIDEST)


def _clustered(points: Array, count: int) -> _Mixture:
    """A mixture that starts with too many classes, and merges the pair that it misses least.

    A speck gets a class at first, and loses it to one that explains more of the image.
    """
    low, high = np.quantile(points, [_TAIL, 1 - _TAIL], axis=1).astype(np.float32)[..., None]
    reach = np.where(high > low, 3 * (high - low), np.inf)
    clipped = points.clip(low - reach, high + reach)
    labels = nearest(
        clipped, with_far_centres(clipped, k_means(clipped, count + 1), max(count // 3, 3))
    )
    labels = np.unique(labels, return_inverse=True)[1]
    members = one_hot(labels, labels.max() + 1).astype(np.float32)
    mixture = _Mixture(Classes.fitted(clipped, members, len(labels)), members.mean(axis=1))
    while True:
        for _ in range(_ROUNDS):
            mixture = mixture.refitted(points)
        if len(mixture.shares) <= count:
            return mixture
        gaps = mixture.classes.distances(mixture.classes.means.T.astype(np.float32))
        np.fill_diagonal(gaps, np.inf)
        costs = mixture.shares * np.log1p(gaps.min(axis=1))
        pairs = {tuple(sorted((k, gaps[k].argmin()))) for k in np.argsort(costs)[:4]}
        trials = [mixture.merged(*pair).refitted(points) for pair in sorted(pairs)]
        mixture = max(trials, key=lambda trial: trial.posterior(points)[1])
