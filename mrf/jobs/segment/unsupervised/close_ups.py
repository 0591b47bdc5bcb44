"""A second look at a tiled image of two classes, through a few windows at full size.

A sample turns small objects into specks, and then takes light or noise for the classes. A close-up
that shows such objects gives the classes instead, under even light or under each tile's own.
"""

from dataclasses import replace

import numpy as np

from mrf.arrays import Window, tiles
from mrf.jobs.segment.solving import Plan
from mrf.jobs.segment.unsupervised.classes import ClassTerms
from mrf.jobs.segment.unsupervised.draft import PROBE_SITES, Draft, light_reach
from mrf.jobs.segment.unsupervised.edges import Edges
from mrf.jobs.segment.unsupervised.fitting import fitted_field, sampled
from mrf.jobs.segment.unsupervised.probe import Probe
from mrf.jobs.segment.unsupervised.start import first_labels, is_speckle

_CLOSE_UP = 1 << 16  # pixels, across which a polynomial can follow the light
_CLOSE_UPS = 6
_SMALL = 8  # a radius in blocks, past which the sample shows an object well
_LEAD = 1.05  # rivals that find the same objects differ by less
_MOST_WIDENING = 3  # of a tile by the light's reach, which bounds the memory


def or_close_up(draft: Draft, coupling: float | None, plan: Plan) -> Draft:
    """Two classes from a close-up instead, if they follow the edges better all over the image."""
    size = min(_CLOSE_UP, plan.most_pixels)
    cores = (tile.core for tile in tiles(draft.scene.shape, size, 0))
    ranked = sorted((core for core in cores if draft.scene.inside[core].any()), key=draft.outlines)
    windows = ranked[:: -1 - len(ranked) // _CLOSE_UPS]
    fits = [_close_up(draft, window, coupling, plan) for window in windows]
    if not any(fits):
        return draft
    _, close = max(filter(None, fits), key=lambda fit: fit[0])
    terms = replace(close.terms, background=None, gain=None)
    overall, here = (each.probe.read(each.scene.values).mean(1) for each in (draft.terms, terms))
    relit = close._replace(terms=replace(terms, levels=terms.levels + overall - here), light="own")

    def explained(rival: Draft, window: Window, has_objects: bool) -> float:
        terms, start = rival.within(window)
        labels = sampled(terms, start, plan.rng).labels
        if has_objects and is_speckle(terms.scene, labels):
            return 0  # noise cut in two follows its own edges
        return Edges.of(terms.scene, terms.scene.values).explained_by(labels)

    # A tile's own light hollows out broad regions, so it too must earn its lead.
    best, most = draft, 0.0
    for rival in (draft, close._replace(terms=terms), relit):
        score = sum(map(explained, [rival] * len(fits), windows, map(bool, fits)))
        if score > _LEAD * most:
            best, most = rival, score
    return best


def _close_up(
    draft: Draft, window: Window, coupling: float | None, plan: Plan
) -> tuple[float, Draft] | None:
    """The share of a window's edges that its own two classes follow, if they are small objects."""
    part = draft.scale.apply(draft.scene.cropped(window))
    (start,), probe = first_labels(part, 2), Probe.over(part, PROBE_SITES)
    own, labels = fitted_field(
        ClassTerms.start(probe, 2, start, coupling), start.labels, plan.rng, None
    )
    if own.radius is None or own.radius > _SMALL * max(draft.factors) or is_speckle(part, labels):
        return None
    sides = np.array([side.stop - side.start for side in plan.tiles(draft.scene)[0].outer])
    wide = np.minimum(sides + 2 * np.array(light_reach(part, own.radius)), draft.scene.shape)
    if np.prod(wide / sides) > _MOST_WIDENING:
        return None
    share = Edges.of(part, part.values).followed_by(labels)
    return share, draft._replace(terms=own, labels=labels, light="even")
