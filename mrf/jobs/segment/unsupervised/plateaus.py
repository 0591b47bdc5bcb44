"""First labels for an image of flat regions plus noise: find the regions, then cluster those.

Clustering pixels would rather cut a large class's noise in two than keep a small class, or tell
two close ones apart. A region's mean has next to no noise.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mrf.checks import Array
from mrf.grids import block_factors, factors_leaving, repeated
from mrf.jobs.segment.scene import Scene
from mrf.jobs.segment.unsupervised.noise import loudest_noise
from mrf.jobs.segment.unsupervised.probe import Probe
from mrf.jobs.segment.unsupervised.trend import Basis, Trend
from mrf.lattice import axis_offsets, edge_ends
from mrf.learning.clusters import k_means, moments, nearest, ward_costs
from mrf.learning.regions import flat_regions

# Fusion is the slowest step for each pixel, so it sees only this much of an image.
_MOST_PIXELS = 100_000
_MOST_BLOCKS = 25_000
_MOST_SITES = 8000
_ROUNDS = 4
_OUTLINE_COST = 2.0  # nats for a unit of length, about what a learned coupling charges
_TERRACE_COST = 1.2  # for the light, a false outline does less harm than a missed one
_SURE = 25.0  # a squared difference, in variances, that noise does not reach


def trend_of_regions(scene: Scene, basis: Basis) -> Trend:
    """A guess at the light from the slopes within flat regions, which needs no classes.

    Light cuts a region into terraces. That hides only part of its slope, so rounds converge.
    """
    # Fusing single pixels under heavy noise leaks across outlines.
    factors = np.maximum(
        factors_leaving(_MOST_BLOCKS, scene.spacing, scene.shape),
        block_factors(2, scene.spacing, scene.shape),
    )
    small = scene.shrunk(steps := tuple(factors.tolist()))
    noise = loudest_noise(small.values, Probe.over(small, _MOST_SITES))
    trend = Trend.even(basis.thinned(steps), np.zeros((1, len(small.values))))
    for _ in range(_ROUNDS if len(basis.powers) else 0):
        while (regions := _Regions.found(small, trend, noise, _TERRACE_COST)) is None:
            noise *= 2  # texture, blur or a steep slope passes for outlines
        sites = regions.probe.thinned(_MOST_SITES)  # each region has a level of its own
        trend = replace(trend, basis=trend.basis.moved(sites), levels=regions.means().T)
        trend = trend.refitted(sites.read(small.values), sites.read(regions.numbers), is_lit=True)
    return replace(trend, basis=basis)


def plateaus(probe: Probe, count: int, light: Trend, most: float) -> tuple[Array, Trend] | None:
    """Labels and a refitted light, if the variance within the regions is under ``most``."""
    scene, noise = probe.scene, loudest_noise(probe.scene.values, probe)
    strides = factors_leaving(_MOST_PIXELS, (1,) * len(scene.shape), scene.shape)
    small, thinned = scene.sampled(strides), replace(light, basis=light.basis.thinned(strides))
    if (regions := _Regions.found(small, thinned, noise, _OUTLINE_COST)) is None:
        return None
    labels, sites = regions.classes(count), regions.probe.thinned(_MOST_SITES)
    levels = moments(regions.planes, labels, labels.max() + 1).means
    values, own = sites.read(small.values), sites.read(labels)
    trend = replace(light, basis=thinned.basis.moved(sites), levels=levels).refitted(values, own)
    if np.mean(trend.residuals(values, own) ** 2, axis=1).sum() > most:
        return None
    trend = replace(trend, basis=light.basis)
    return _at_full_size(labels, strides, scene, trend, noise), trend


class _Regions(NamedTuple):
    numbers: Array
    probe: Probe
    """Sites that touch no other region, since blur mixes the values along an outline."""
    planes: Array
    """The image, evenly lit."""
    noise: float

    @classmethod
    def found(cls, scene: Scene, trend: Trend, noise: float, cost: float) -> "_Regions | None":
        """None if most of the image is outlines."""
        planes = trend.evenly_lit(scene.values)
        numbers, core = flat_regions(planes, scene.inside, noise, cost), scene.inside.copy()
        for offset in axis_offsets(core.ndim):
            here, there = edge_ends(offset, core.shape)
            same = (numbers[here] == numbers[there]) | (numbers[here] < 0) | (numbers[there] < 0)
            core[here] &= same
            core[there] &= same
        if 3 * np.count_nonzero(core) <= np.count_nonzero(scene.inside):
            return None
        return cls(numbers, Probe(scene, np.flatnonzero(core)), planes, noise)

    def means(self) -> Array:
        """Channels by regions: the mean of the core, or of the whole where there is no core."""
        numbers, weights = self.numbers.ravel() + 1, np.full(self.numbers.size, 1e-9)
        weights[self.probe.sites] = 1
        sums = [np.bincount(numbers, plane.ravel() * weights)[1:] for plane in self.planes]
        return np.array(sums) / np.bincount(numbers, weights)[1:]

    def classes(self, count: int) -> Array:
        means, scene = self.means(), self.probe.scene
        points = means.take(self.probe.read(self.numbers), axis=1)
        levels = k_means(points, count)
        sizes = np.bincount(nearest(points, levels), minlength=len(levels)) + 1e-9
        alike = ward_costs(sizes, levels) < (_SURE + 2 * len(means)) * self.noise**2
        # Regions with no core are mostly outlines, and get only spare classes.
        if len(levels) < count or alike.any():
            levels = k_means(means.take(self.numbers[scene.inside], axis=1), count)
        return scene.masked(nearest(means, levels).take(self.numbers))


def _at_full_size(
    labels: Array, strides: tuple[int, ...], scene: Scene, trend: Trend, noise: float
) -> Array:
    """Each pixel takes its block's label, unless its own value rules that out."""
    whole = tuple(slice(0, size) for size in scene.shape)
    labels, planes = repeated(labels, strides, whole), trend.evenly_lit(scene.values)
    own, lead = nearest(planes, trend.levels), np.zeros(scene.shape, np.float32)
    for plane, levels in zip(planes, trend.levels.T.astype(np.float32), strict=True):
        lead += (plane - levels[labels]) ** 2 - (plane - levels[own]) ** 2
    return scene.masked(np.where((labels < 0) | (lead > _SURE / 2 * noise**2), own, labels))
