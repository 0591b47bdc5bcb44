"""First labels for the unsupervised field. EM only polishes, so several guesses compete here."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mrf.checks import Array
from mrf.grids import smooth
from mrf.jobs.segment.scene import Scene
from mrf.jobs.segment.unsupervised.edges import Edges
from mrf.jobs.segment.unsupervised.guesses import Guess, Guide, guesses, points
from mrf.jobs.segment.unsupervised.local import object_radius
from mrf.jobs.segment.unsupervised.noise import noise_level
from mrf.jobs.segment.unsupervised.plateaus import plateaus, trend_of_regions
from mrf.jobs.segment.unsupervised.probe import Probe
from mrf.jobs.segment.unsupervised.trend import Basis, Trend
from mrf.learning.clusters import k_means, nearest

# Residuals that pass the white noise's variance by less than these are noise: beyond doubt, or
# within what regions found on noisy pixels leave.
_SURELY_NOISE = 1.02
_MAYBE_NOISE = 1.15
_SPECKLE = 3.0  # the radius, in pixels, up to which objects may be noise


class Start(NamedTuple):
    labels: Array
    """From 0 up, with no gaps; -1 outside the mask."""
    trend: Trend | None
    """The uneven lighting, if there is any."""
    is_local: bool = False
    """Whether the labels only stand out from their surroundings, with no one threshold."""


def first_labels(scene: Scene, count: int) -> list[Start]:
    """One start or a few rivals, for a scene whose channels have about the same noise."""
    probe = Probe.over(scene, 6000 + 200 * count)
    basis, white = Basis.on(probe), float(np.sum(noise_level(scene.values, probe) ** 2))
    sloped = trend_of_regions(scene, basis)
    even, best = min(guesses(probe, basis, count, sloped), key=lambda pair: pair[1].rank)
    if count == 2:
        return [_two_classes(even, best, white, probe)]
    starts = [_start(best.labels(scene), best.trend)]
    if best is not even or best.rank[0] or best.scatter > _SURELY_NOISE * white:
        for light in (even.trend, sloped)[: 1 + sloped.is_uneven]:
            if (flat := plateaus(probe, count, light, _MAYBE_NOISE * white)) is not None:
                starts.append(_start(*flat))
    return starts


def is_speckle(scene: Scene, labels: Array, smoothing: float = 0) -> bool:
    return object_radius(scene, labels) <= _SPECKLE + smoothing


def _start(labels: Array, trend: Trend) -> Start:
    present = np.bincount(labels[labels >= 0], minlength=len(trend.levels)) > 0
    renumbered = np.append(present.cumsum() - 1, -1).astype(np.int8)
    light = replace(trend, levels=trend.levels[present]) if trend.is_uneven else None
    return Start(renumbered[labels], light)


def _two_classes(even: Guess, best: Guess, white: float, probe: Probe) -> Start:
    """Objects on a ground, whose outlines should follow the image's edges."""
    scene, edges = probe.scene, Edges.of(probe.scene, best.guide.planes)
    start = _start(best.labels(scene), best.trend)
    share = edges.followed_by(start.labels)
    # Two classes get local means later, which a polynomial that half fits would only mislead.
    # It must remove three quarters of what is not noise, or clearly move outlines onto edges.
    if best is not even and best.scatter - white > (even.scatter - white) / 4:
        plain = _start(even.labels(scene), even.trend)
        if 1 - share >= 0.85 * (1 - (plain_share := edges.followed_by(plain.labels))):
            start, share = plain, plain_share
    found = _standing_out(best.guide, edges, share, probe)
    is_raw = not best.guide.width and is_speckle(scene, start.labels)
    if found is None and is_raw and best.scatter > _MAYBE_NOISE * white:
        # Light that no polynomial follows has passed for classes, so the noise was not smoothed.
        guide = Guide.of(probe, _SPECKLE / 2)
        edges, smoother = Edges.of(scene, guide.planes), best._replace(guide=guide).labels(scene)
        found = _standing_out(guide, edges, edges.followed_by(smoother), probe)
    return start if found is None else Start(found, None, is_local=True)


def _standing_out(guide: Guide, edges: Edges, share: float, probe: Probe) -> Array | None:
    """Two classes from a high-pass image, if they follow far more than a ``share`` of the edges.

    This finds cells on a glowing tissue, where a threshold finds the tissue.
    """
    # To win it must explain far more of the edges, or leave half as much unexplained.
    scene, best, most, width = probe.scene, None, min(1.4 * share, (1 + share) / 2), 5.0
    while width < max(scene.shape) / 8:
        detail = guide.planes - smooth(guide.planes, scene.inside, width, scene.spacing)
        if guide.tells_apart(centres := k_means(points(detail, probe), 2)):
            labels = scene.masked(nearest(detail, centres))
            if (
                not is_speckle(scene, labels, guide.width)
                and (score := edges.followed_by(labels)) > most
            ):
                best, most = labels, score
        width *= 2
    return best
