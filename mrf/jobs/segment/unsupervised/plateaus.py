"""First labels for an image of flat regions plus noise: find the regions, then cluster those.

Clustering pixels would rather cut a large class's noise in two than keep a small class, or tell
two close ones apart. A region's mean has next to no noise.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mrf.checks import Array
from mrf.grids import factors_leaving
from mrf.jobs.segment.scene import Scene
from mrf.jobs.segment.unsupervised.probe import Probe
from mrf.jobs.segment.unsupervised.trend import DEGREE, Basis, Trend
from mrf.lattice import axis_offsets, edge_ends
from mrf.learning.clusters import k_means, nearest, ward_costs
from mrf.learning.regions import flat_regions

_MOST_PIXELS = 100_000
_MOST_SITES = 8000
_MOST_REGIONS = 100  # the largest ones, on which the lighting is first fitted
_SURE = 25.0  # a squared difference, in variances, that noise does not reach


class Plateaus(NamedTuple):
    labels: Array
    trend: Trend
    scatter: float
    """The mean square of the residuals away from outlines, summed over the channels."""
    distinct: int
    """How many of the classes differ beyond doubt."""


def plateaus(
    scene: Scene, basis: Basis, count: int, noise: float, guess: Trend, most: float
) -> Plateaus | None:
    """Classes of regions, if they leave less scatter than ``most``.

    ``guess`` is a lighting to try besides even light and the slopes within the regions.
    """
    strides = factors_leaving(_MOST_PIXELS, (1,) * len(scene.shape), scene.shape)
    window = tuple(slice(None, None, stride) for stride in strides)
    small = scene.cropped(window)
    thinned = replace(basis, axes=[a[side] for a, side in zip(basis.axes, window, strict=True)])
    even = Trend.even(thinned, guess.levels)
    regions = _Regions.found(small, even, noise)
    if regions is None:
        return None
    best = regions.classes(count, degree=0)
    # Close to the limit, a slope of light may be hiding in the scatter.
    if len(basis.powers) and best.scatter > 0.92 * most:
        for trend in [regions.lighting()] + [replace(guess, basis=thinned)] * guess.is_uneven:
            lit = _under(trend, small, count, noise)
            if lit is not None and lit.scatter < 0.98 * best.scatter:
                best = lit
    if best.scatter > most:
        return None
    trend = replace(best.trend, basis=basis)
    labels = _at_full_size(best.labels, strides, scene, trend, noise)
    return best._replace(labels=labels, trend=trend)


def _under(trend: Trend, scene: Scene, count: int, noise: float) -> Plateaus | None:
    """Alternate finding the regions under a lighting, and refitting it."""
    found = None
    for _ in range(3):
        if (regions := _Regions.found(scene, trend, noise)) is None:
            break
        found, trend = regions.classes(count, degree=DEGREE), regions.lighting()
    return found


class _Regions(NamedTuple):
    numbers: Array
    probe: Probe
    """Sites that touch no other region, since blur mixes the values along an outline."""
    planes: Array
    """The image, evenly lit."""
    trend: Trend
    noise: float

    @classmethod
    def found(cls, scene: Scene, trend: Trend, noise: float) -> "_Regions | None":
        """None if most of the image is outlines."""
        planes = trend.evenly_lit(scene.values)
        numbers, core = flat_regions(planes, scene.inside, noise), scene.inside.copy()
        for offset in axis_offsets(core.ndim):
            here, there = edge_ends(offset, core.shape)
            same = (numbers[here] == numbers[there]) | (numbers[here] < 0) | (numbers[there] < 0)
            core[here] &= same
            core[there] &= same
        if 3 * np.count_nonzero(core) <= np.count_nonzero(scene.inside):
            return None
        return cls(numbers, Probe(scene, np.flatnonzero(core)), planes, trend, noise)

    def means(self) -> Array:
        """Channels by regions: the mean of the core, or of the whole where there is no core."""
        numbers, weights = self.numbers.ravel() + 1, np.full(self.numbers.size, 1e-9)
        weights[self.probe.sites] = 1
        sums = [np.bincount(numbers, plane.ravel() * weights)[1:] for plane in self.planes]
        return np.array(sums) / np.bincount(numbers, weights)[1:]

    def lighting(self) -> Trend:
        """Fitted with a level for each region, so that it needs no classes."""
        numbers = self.probe.read(self.numbers)
        largest = np.sort(np.bincount(numbers).argsort()[-_MOST_REGIONS:])
        kept = np.isin(numbers, largest)
        probe = Probe(self.probe.scene, self.probe.sites[kept]).thinned(_MOST_SITES)
        labels = np.searchsorted(largest, probe.read(self.numbers))
        return self._refitted(self.means().T[largest], probe, labels, DEGREE)

    def classes(self, count: int, degree: int) -> Plateaus:
        means, scene = self.means(), self.probe.scene
        points = means.take(self.probe.read(self.numbers), axis=1)
        levels = k_means(points, count)
        sizes = np.bincount(nearest(points, levels), minlength=len(levels)) + 1e-9
        alike = ward_costs(sizes, levels) < (_SURE + 2 * len(means)) * self.noise**2
        distinct = np.count_nonzero(~np.tril(alike).any(axis=1))
        if distinct < count:  # regions with no core are mostly outlines, and get only spare classes
            levels = k_means(means.take(self.numbers[scene.inside], axis=1), count)
        labels = scene.masked(nearest(means, levels).take(self.numbers))
        probe = self.probe.thinned(_MOST_SITES)
        trend = self._refitted(levels, probe, probe.read(labels), degree)
        residuals = trend.residuals(probe.read(scene.values), probe.read(labels))
        return Plateaus(labels, trend, float(np.mean(residuals**2, axis=1).sum()), int(distinct))

    def _refitted(self, levels: Array, probe: Probe, labels: Array, degree: int) -> Trend:
        trend = replace(self.trend, basis=self.trend.basis.moved(probe), levels=levels)
        for _ in range(3 if degree else 0):
            trend = trend.refitted(probe.read(probe.scene.values), labels, degree)
        return trend


def _at_full_size(
    labels: Array, strides: tuple[int, ...], scene: Scene, trend: Trend, noise: float
) -> Array:
    """Each pixel takes its block's label, unless its own value rules that out."""
    rows = (np.arange(size) // stride for size, stride in zip(scene.shape, strides, strict=True))
    labels, planes = labels[np.ix_(*rows)], trend.evenly_lit(scene.values)
    own, lead = nearest(planes, trend.levels), np.zeros(scene.shape, np.float32)
    for plane, levels in zip(planes, trend.levels.T.astype(np.float32), strict=True):
        lead += (plane - levels[labels]) ** 2 - (plane - levels[own]) ** 2
    return scene.masked(np.where((labels < 0) | (lead > _SURE / 2 * noise**2), own, labels))
