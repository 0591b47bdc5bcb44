"""First labels for the unsupervised field. EM only polishes, so several guesses compete here."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mrf.checks import Array
from mrf.grids import average, gaussian_taps, smooth
from mrf.jobs.segment.scene import Scene
from mrf.jobs.segment.unsupervised.edges import Edges
from mrf.jobs.segment.unsupervised.local import object_radius
from mrf.jobs.segment.unsupervised.noise import loudest_noise, noise_level
from mrf.jobs.segment.unsupervised.plateaus import plateaus
from mrf.jobs.segment.unsupervised.probe import Probe
from mrf.jobs.segment.unsupervised.trend import (
    DEGREE,
    Basis,
    Trend,
    trend_of_slopes,
    trend_of_values,
)
from mrf.learning.clusters import far_centres, k_means, nearest

Clustering = Callable[[Array, int], Array]

_WIDTHS = (0.0, 0.7, 1.0, 1.5, 2.2, 3.3, 5.0)
# Cutting pure noise in two leaves a gap of 1.6 deviations, however much it is smoothed.
_CLEAR_GAP = 3.5


class Start(NamedTuple):
    labels: Array
    """From 0 up, with no gaps; -1 outside the mask."""
    trend: Trend | None
    """The uneven lighting, if there is any."""
    is_local: bool
    """Whether the labels only stand out from their surroundings, with no one threshold."""


class _Guide(NamedTuple):
    """A smoothed copy of the image."""

    planes: Array
    width: float
    noise: float
    """The standard deviation of what noise is left."""

    def tells_apart(self, centres: Array, gap: float = _CLEAR_GAP) -> bool:
        gaps = np.linalg.norm(centres[:, None] - centres, axis=-1)[np.triu_indices(len(centres), 1)]
        return bool(np.all(gaps > gap * self.noise))


class _Guess(NamedTuple):
    guide: _Guide
    trend: Trend
    is_clear: bool
    length: float
    """Nats a pixel that it takes to describe the image this way."""
    scatter: float
    """The mean square of the residuals, summed over the channels."""

    def labels(self, scene: Scene) -> Array:
        return scene.masked(nearest(self.trend.evenly_lit(self.guide.planes), self.trend.levels))

    def leaves_only_noise(self, white: float) -> bool:
        return self.is_clear and self.scatter < 1.02 * white


def first_labels(scene: Scene, count: int) -> Start:
    """For a scene whose channels have about the same noise."""
    probe = Probe.over(scene, 6000 + 200 * count)
    basis, white = Basis.on(probe), float(np.sum(noise_level(scene.values, probe) ** 2))
    rivals = [
        _lightings(guide, clustering, basis, probe, count, white)
        for guide, clustering in _guides(basis, probe, count)
    ]
    guess, is_local = min((guesses[0] for guesses in rivals), key=_rank), False
    trend, labels = guess.trend, guess.labels(scene)
    if count == 2:
        edges = Edges.of(scene, guess.guide.planes)
        share = edges.followed_by(labels)
        for other in next(guesses for guesses in rivals if guesses[0] is guess)[1:]:
            if 1 - (score := edges.followed_by(lit := other.labels(scene))) < 0.85 * (1 - share):
                trend, labels, share = other.trend, lit, score
        if (local := _small_objects(guess.guide, edges, share, probe)) is not None:
            labels, is_local = local, True
    elif trend.is_uneven or not guess.leaves_only_noise(white):
        most = min(1.15 * white, guess.scatter if guess.is_clear else np.inf)
        flat = plateaus(scene, basis, count, loudest_noise(scene.values, probe), trend, most)
        # Where most classes are not told apart, the noise has hidden the regions' outlines.
        if flat is not None and flat.distinct >= 2 + count // 3:
            labels, trend = flat.labels, flat.trend
    present = np.bincount(labels[labels >= 0], minlength=len(trend.levels)) > 0
    renumbered = np.append(present.cumsum() - 1, -1).astype(np.int8)
    lighting = replace(trend, levels=trend.levels[present])
    return Start(
        renumbered[labels], lighting if trend.is_uneven and not is_local else None, is_local
    )


def _rank(guess: _Guess) -> tuple[bool, float]:
    return not guess.is_clear, guess.length


def _points(planes: Array, probe: Probe, trend: Trend | None = None) -> Array:
    """Evenly lit values at the probe, and each channel's extremes, lest a tiny object be missed."""
    if trend is not None:
        planes = trend.evenly_lit(planes)
    points = planes.reshape(len(planes), -1)
    if probe.scene.mask is not None:
        points = points.compress(probe.scene.mask.ravel(), axis=1)
    extremes = points[:, np.concatenate([points.argmin(axis=1), points.argmax(axis=1)])]
    return np.hstack([probe.read(planes), extremes])


def _guides(basis: Basis, probe: Probe, count: int) -> Iterator[tuple[_Guide, Clustering]]:
    """The least smoothing that lifts the classes out of the noise, or shows a rare one."""
    scene, noise = probe.scene, loudest_noise(probe.scene.values, probe)
    for width in _WIDTHS:
        taps = gaussian_taps(width, scene.spacing)
        kept = np.prod([each @ each for each, n in zip(taps, scene.shape, strict=True) if n > 2])
        planes = average(scene.values, scene.inside, taps) if width else scene.values
        guide = _Guide(planes, width, noise * float(kept) ** 0.5)
        # Smoothing lumps spiky noise into blobs, but leaves no more variance than chance would.
        is_real = not width or _variance(planes, probe) > 2 * kept * _variance(scene.values, probe)
        is_last = 12 * width > max(scene.shape)
        if is_last or (is_real and _shows_classes(guide, k_means, basis, probe, count)):
            break
        if _shows_classes(guide, far_centres, basis, probe, count):
            yield guide, far_centres
    yield guide if is_real else _Guide(scene.values, 0.0, noise), k_means


def _variance(planes: Array, probe: Probe) -> float:
    return float(probe.read(planes).var(axis=1).sum())


def _shows_classes(
    guide: _Guide, clustering: Clustering, basis: Basis, probe: Probe, count: int
) -> bool:
    gap = _CLEAR_GAP if clustering is k_means else 5  # a far centre may sit on the noise's tail
    points = _points(guide.planes, probe)
    centres = clustering(points, count)
    # A slope in the lighting must not pass for classes. Cut up, it leaves gaps of √12 deviations.
    spread = float(np.mean((points - centres[nearest(points, centres)].T) ** 2)) ** 0.5
    is_tight = spread < 1.2 * guide.noise or guide.tells_apart(centres, 5 * spread / guide.noise)
    if is_tight and guide.tells_apart(centres, gap):
        return True
    points = _points(guide.planes, probe, trend_of_values(basis, guide.planes, probe))
    return guide.tells_apart(clustering(points, count), gap)


def _lightings(
    guide: _Guide, clustering: Clustering, basis: Basis, probe: Probe, count: int, white: float
) -> list[_Guess]:
    """The best guess, and a lit one that is too weak to win unless the edges bear it out.

    ``white`` is the variance of the noise, summed over the channels.
    """
    even = Trend.even(basis, clustering(_points(guide.planes, probe), count))
    flat = _polished(even, (0,), guide, probe)
    if flat.leaves_only_noise(white) or len(even.levels) < 2 or not len(basis.powers):
        return [flat]
    guesses = [_polished(even, (1, 2, 2, 2, DEGREE, DEGREE), guide, probe)]
    for trend in (
        trend_of_values(basis, guide.planes, probe),
        trend_of_slopes(basis, guide.planes, probe, 6 + int(3 * guide.width)),
    ):
        trend = replace(trend, levels=clustering(_points(guide.planes, probe, trend), count))
        guesses.append(_polished(trend, (DEGREE,) * 4, guide, probe))
    best = min(flat, *guesses, key=_rank)
    # Two classes get local means later, which a polynomial that half fits would only mislead.
    is_weak = count == 2 and best.scatter - white > (flat.scatter - white) / 4
    return [flat, best] if is_weak and best is not flat else [best]


def _polished(trend: Trend, degrees: tuple[int, ...], guide: _Guide, probe: Probe) -> _Guess:
    """Alternate labelling the probe and refitting the trend, then judge the outcome."""
    design, raw = trend.basis.design, probe.read(probe.scene.values)

    def labels_at(sites: Probe) -> Array:
        return nearest(trend.flattened(sites.read(guide.planes), design), trend.levels)

    for degree in degrees:
        trend = trend.refitted(probe.read(guide.planes), labels_at(probe), degree)
    labels = labels_at(probe)
    changes = [labels != labels_at(probe.moved(axis, 1)) for axis in range(len(probe.scene.shape))]
    change = float(np.clip(np.mean(changes), 1e-9, 1 - 1e-9))
    others = max(len(trend.levels) - 1, 1)
    # The cost of a label given one neighbour; given all of them, outlines cost about half.
    length = -(change * np.log(change / others) + (1 - change) * np.log(1 - change)) / 2
    if degree:
        length += 0.005 + (len(raw) + 1) * len(design) / len(labels)
    scatter = np.mean(trend.refitted(raw, labels, degree).residuals(raw, labels) ** 2, axis=1)
    length += np.log(scatter + 1e-8).sum() / 2
    return _Guess(guide, trend, guide.tells_apart(trend.levels), length, float(scatter.sum()))


def _small_objects(guide: _Guide, edges: Edges, share: float, probe: Probe) -> Array | None:
    """Two classes from a high-pass image, if their outline follows the image's edges far better.

    This finds cells on a glowing tissue, where a threshold finds the tissue.
    """
    scene = probe.scene
    # To win it must explain far more of the edges, or leave half as much unexplained.
    best, most = None, min(1.4 * share, (1 + share) / 2)
    width = 5.0
    while width < max(scene.shape) / 8:
        detail = guide.planes - smooth(guide.planes, scene.inside, width, scene.spacing)
        centres = k_means(_points(detail, probe), 2)
        if guide.tells_apart(centres):
            candidate = scene.masked(nearest(detail, centres))
            is_speckle = object_radius(scene, candidate) <= 3 + guide.width
            if not is_speckle and (score := edges.followed_by(candidate)) > most:
                best, most = candidate, score
        width *= 2
    return best
