"""Guesses at the classes from clustering pixels, smoothed as needed and under several lightings."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mrf.checks import Array
from mrf.grids import average, gaussian_taps
from mrf.jobs.segment.scene import Scene
from mrf.jobs.segment.unsupervised.noise import loudest_noise
from mrf.jobs.segment.unsupervised.probe import Probe
from mrf.jobs.segment.unsupervised.trend import LIGHT_COST, Basis, Trend, trend_of_values
from mrf.lattice import axis_offsets
from mrf.learning.clusters import far_centres, k_means, nearest

Clustering = Callable[[Array, int], Array]

_WIDTHS = (0.0, 0.7, 1.0, 1.5, 2.2, 3.3, 5.0)  # each leaves two thirds of the last one's noise
# Cutting pure noise in two leaves a gap of 1.6 deviations, however much it is smoothed.
_CLEAR_GAP = 3.5
_FAR_GAP = 5.0  # a far centre may sit on the noise's tail
_POLISHES = 4


class Guide(NamedTuple):
    """A smoothed copy of the image."""

    planes: Array
    width: float
    noise: float
    """The standard deviation of what noise is left."""
    kept: float
    """The share of white noise's variance that is left."""

    @classmethod
    def of(cls, probe: Probe, width: float) -> "Guide":
        scene, taps = probe.scene, gaussian_taps(width, probe.scene.spacing)
        axes = zip(taps, scene.shape, strict=True)
        kept = math.prod(float(each @ each) for each, size in axes if size > 2)
        planes = average(scene.values, scene.inside, taps) if width else scene.values
        return cls(planes, width, loudest_noise(scene.values, probe) * kept**0.5, kept)

    def tells_apart(self, centres: Array, gap: float = _CLEAR_GAP) -> bool:
        gaps = np.linalg.norm(centres[:, None] - centres, axis=-1)[np.triu_indices(len(centres), 1)]
        return bool(np.all(gaps > gap * self.noise))


class Guess(NamedTuple):
    guide: Guide
    trend: Trend
    length: float
    """Nats a pixel that it takes to describe the image this way."""
    scatter: float
    """The mean square of the residuals, summed over the channels."""

    @property
    def rank(self) -> tuple[bool, float]:
        """Lower is better. Classes that are only noise cut in two describe it cheaply, too."""
        return not self.guide.tells_apart(self.trend.levels), self.length

    def labels(self, scene: Scene) -> Array:
        return scene.masked(nearest(self.trend.evenly_lit(self.guide.planes), self.trend.levels))


def guesses(probe: Probe, basis: Basis, count: int, sloped: Trend) -> Iterator[tuple[Guess, Guess]]:
    """For each guide worth trying, the guess under even light and the best under any light."""
    for guide, clustering in _guides(basis, probe, count):
        even = Trend.even(basis, clustering(points(guide.planes, probe), count))
        # A weak light is best grown from none, since the other two follow the objects a little.
        found = [_polished(even, guide, probe, is_lit) for is_lit in (False, True)]
        for light in (trend_of_values(basis, guide.planes, probe), sloped):
            levels = clustering(points(light.evenly_lit(guide.planes), probe), count)
            found.append(_polished(replace(light, levels=levels), guide, probe, is_lit=True))
        yield found[0], min(found, key=lambda guess: guess.rank)


def points(planes: Array, probe: Probe) -> Array:
    """The values at the probe, and each channel's extremes, lest a tiny object be missed."""
    values = planes.reshape(len(planes), -1)
    if probe.scene.mask is not None:
        values = values.compress(probe.scene.mask.ravel(), axis=1)
    extremes = values[:, np.concatenate([values.argmin(axis=1), values.argmax(axis=1)])]
    return np.hstack([probe.read(planes), extremes])


def _guides(basis: Basis, probe: Probe, count: int) -> Iterator[tuple[Guide, Clustering]]:
    """The least smoothing that lifts the classes out of the noise, or shows a rare one."""
    scene = probe.scene
    variance = probe.read(scene.values).var(axis=1).sum()
    for width in _WIDTHS:
        guide = Guide.of(probe, width)
        planes, kept = guide.planes, guide.kept
        # Smoothing lumps spiky noise into blobs, but leaves no more variance than chance would.
        is_real = not width or probe.read(planes).var(axis=1).sum() > 2 * kept * variance
        # A slope in the lighting must not pass for classes.
        level = points(trend_of_values(basis, planes, probe).evenly_lit(planes), probe)
        if 12 * width > max(scene.shape) or (is_real and guide.tells_apart(k_means(level, count))):
            break
        if guide.tells_apart(far_centres(level, count), _FAR_GAP):
            yield guide, far_centres
    yield guide if is_real else Guide.of(probe, 0.0), k_means


def _polished(trend: Trend, guide: Guide, probe: Probe, is_lit: bool) -> Guess:
    """Alternate labelling the probe and refitting the trend, then judge the outcome."""
    design, raw = trend.basis.design, probe.read(probe.scene.values)

    def labels_at(sites: Probe) -> Array:
        return nearest(trend.flattened(sites.read(guide.planes), design), trend.levels)

    for _ in range(_POLISHES if is_lit else 1):
        trend = trend.refitted(probe.read(guide.planes), labels_at(probe), is_lit)
    labels, steps = labels_at(probe), axis_offsets(len(probe.scene.shape))
    changes = [labels != labels_at(probe.moved(step)) for step in steps]
    change, others = np.clip(np.mean(changes), 1e-9, 1 - 1e-9), max(len(trend.levels) - 1, 1)
    # The cost of a label given one neighbour; given all of them, outlines cost about half.
    length = -(change * np.log(change / others) + (1 - change) * np.log(1 - change)) / 2
    if is_lit:
        length += LIGHT_COST + (len(raw) + 1) * len(design) / len(labels)
    scatter = np.mean(trend.refitted(raw, labels).residuals(raw, labels) ** 2, axis=1)
    length += np.log(scatter + 1e-8).sum() / 2
    return Guess(guide, trend, float(length), float(scatter.sum()))
