"""First labels for the unsupervised field. EM only polishes, so several guesses compete here."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mrf.checks import Array
from mrf.grids import average, gaussian_taps, smooth
from mrf.jobs.segment.local import object_radius
from mrf.jobs.segment.noise import loudest_noise, noise_level
from mrf.jobs.segment.probe import Probe
from mrf.jobs.segment.scene import Scene
from mrf.jobs.segment.trend import DEGREE, Basis, Trend, trend_of_slopes, trend_of_values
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


def first_labels(scene: Scene, count: int) -> Start:
    """For a scene whose channels have about the same noise."""
    probe = Probe.over(scene, 6000 + 200 * count)
    basis, white = Basis.on(probe), float(np.sum(noise_level(scene.values, probe) ** 2))
    guesses = [
        _best_lighting(guide, clustering, basis, probe, count, white)
        for guide, clustering in _guides(basis, probe, count)
    ]
    guide, trend, *_ = min(guesses, key=_rank)
    planes, is_uneven = guide.planes, bool(trend.background.any() or trend.gain.any())
    if is_uneven:
        planes = trend.evenly_lit(planes)
    labels = scene.masked(nearest(planes, trend.levels))
    local = _small_objects(guide, labels, probe) if count == 2 else None
    if local is not None:
        labels, is_uneven = local, False
    present = np.bincount(labels[labels >= 0], minlength=len(trend.levels)) > 0
    renumbered = np.append(present.cumsum() - 1, -1).astype(np.int8)
    lighting = replace(trend, levels=trend.levels[present]) if is_uneven else None
    return Start(renumbered[labels], lighting, local is not None)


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


def _best_lighting(
    guide: _Guide, clustering: Clustering, basis: Basis, probe: Probe, count: int, white: float
) -> _Guess:
    """``white`` is the variance of the noise, summed over the channels."""
    even = Trend.even(basis, clustering(_points(guide.planes, probe), count))
    flat = _polished(even, (0,), guide, probe)
    leaves_only_noise = flat.is_clear and flat.scatter < 1.02 * white
    if leaves_only_noise or len(even.levels) < 2 or not len(basis.powers):
        return flat
    guesses = [_polished(even, (1, 2, 2, 2, DEGREE, DEGREE), guide, probe)]
    for trend in (
        trend_of_values(basis, guide.planes, probe),
        trend_of_slopes(basis, guide.planes, probe, 6 + int(3 * guide.width)),
    ):
        trend = replace(trend, levels=clustering(_points(guide.planes, probe, trend), count))
        guesses.append(_polished(trend, (DEGREE,) * 4, guide, probe))
    best = min(guesses, key=_rank)
    # Two classes get local means later, which a polynomial that half fits would only mislead.
    if count == 2 and best.scatter - white > (flat.scatter - white) / 4:
        return flat
    return min(flat, best, key=_rank)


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


def _small_objects(guide: _Guide, labels: Array, probe: Probe) -> Array | None:
    """Two classes from a high-pass image, if their outline follows the image's edges far better.

    This finds cells on a glowing tissue, where a threshold finds the tissue.
    """
    scene = probe.scene
    taps = gaussian_taps(1.5, scene.spacing)

    def slopes(planes: Array) -> Array:
        smoothed = average(planes, scene.inside, taps)
        steps = [
            np.diff(smoothed, axis=axis + 1)
            * (~np.diff(scene.inside, axis=axis) / np.float32(step))
            for axis, step in enumerate(scene.spacing)
        ]
        return np.hstack([each.reshape(len(planes), -1) for each in steps])

    edges = slopes(guide.planes)

    def explained(candidate: Array) -> float:
        (outline,) = slopes(candidate[None] > 0)
        return float(np.sum((edges @ outline) ** 2) / max(outline @ outline, 1e-30))

    total, share = float(np.vdot(edges, edges)), explained(labels)
    # To win it must explain far more of the edges, or leave half as much unexplained.
    best, most = None, min(1.4 * share, (total + share) / 2)
    width = 5.0
    while width < max(scene.shape) / 8:
        detail = guide.planes - smooth(guide.planes, scene.inside, width, scene.spacing)
        centres = k_means(_points(detail, probe), 2)
        if guide.tells_apart(centres):
            candidate = scene.masked(nearest(detail, centres))
            is_speckle = object_radius(scene, candidate) <= 3 + guide.width
            if not is_speckle and (score := explained(candidate)) > most:
                best, most = candidate, score
        width *= 2
    return best
