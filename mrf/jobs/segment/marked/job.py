"""Segmentation from strokes or a box: learn on a small copy, then cut the outline at full size."""

import math
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from mrf.arrays import Window
from mrf.checks import Array
from mrf.grids import Factors, block_sums, enlarge, factors_leaving, smooth
from mrf.jobs.segment.marked.colours import (
    ColourSpace,
    colour_mixtures,
    colour_scores,
    contrast,
    edge_couplings,
    shrunk,
)
from mrf.jobs.segment.marked.marks import Marks
from mrf.jobs.segment.marked.strokes import StrokeTerms, best_rival, one_hot, pinned
from mrf.jobs.segment.scene import Scene, Units
from mrf.jobs.segment.segmentation import Segmentation
from mrf.jobs.segment.solving import solved
from mrf.learning.clusters import moments
from mrf.learning.loop import learn
from mrf.result import Progress

# Colours are far from independent between neighbours, so no likelihood can estimate this.
COUPLING = 12.0
_DRAFT_COUPLING_SHARE = 0.375
_DRAFT_PIXELS = 42_000  # at most
_LEAST_SUPPORT = 1e-3


class _Draft(NamedTuple):
    """What was learned on a shrunken window of the scene."""

    window: Window
    factors: Factors
    space: ColourSpace
    terms: StrokeTerms

    def support(self, width: float) -> Array:
        """The share of each label's region among the blocks nearby."""
        scene = self.terms.paths.scene
        return smooth(self.terms.regions, scene.inside, width, scene.spacing)

    def at_full_size(self, scores: Array, shape: tuple[int, ...]) -> Array:
        """Scores on the whole scene. Beyond the window the ground has the best of them."""
        sides = tuple(side.stop - side.start for side in self.window)
        inner = enlarge(scores, self.factors, sides)
        if sides == shape:
            return inner
        whole = np.full((len(scores), *shape), scores.min(), np.float32)
        whole[self.terms.ground] = scores.max()
        whole[:, *self.window] = inner
        return whole


def segment_marked(
    scene: Scene,
    units: Units,
    marks: Marks,
    method: str,
    coupling: float | None,
    rng: np.random.Generator,
    progress: Progress | None,
) -> Segmentation:
    coupling = COUPLING if coupling is None else coupling
    draft = _best_draft(scene, marks, coupling * _DRAFT_COUPLING_SHARE, progress)
    coloured, terms = draft.space.convert(scene), draft.terms
    colour = colour_scores(coloured, colour_mixtures(terms.paths.scene, terms.regions))
    prior = np.log(draft.support(1.5) + _LEAST_SUPPORT) + terms.pull * terms.nearness
    scores = pinned(draft.at_full_size(prior, scene.shape), marks.pins)
    start = _best(scores)
    scores += colour
    model = scene.model(scores, edge_couplings(coloured, contrast(coloured), coupling))
    labels, chances = solved(model, method, start, rng, progress)

    sizes, means, _ = moments(scene.values, labels, len(marks.classes))
    values = np.append(marks.classes, -1)
    return Segmentation(
        labels=values.astype(np.min_scalar_type(-values.max() - 1)).take(labels),
        marginals=_marginals(draft, colour, labels, chances, marks.pins),
        classes=marks.classes,
        means=np.where(sizes[:, None] > 0, units.restore(means), np.nan),
        coupling=coupling,
        method=method,
        model=model,
    )


def _best(scores: Array) -> Array:
    """``argmax`` over the first axis, at which NumPy's own is slow."""
    labels, top = np.zeros(scores.shape[1:], np.int8), scores.max(axis=0)
    for label in range(1, len(scores)):
        np.copyto(labels, label, where=scores[label] == top)
    return labels


def _best_draft(scene: Scene, marks: Marks, coupling: float, progress: Progress | None) -> _Draft:
    """A draft of the box or the image, or a closer one if that shows the objects to be small."""
    whole = tuple(slice(0, size) for size in scene.shape)
    window = whole if marks.box is None else _widened(marks.box, 0.25, scene.shape)
    draft = _drafted(scene, window, marks.pins, marks.outside, coupling, progress)
    terms, ground = draft.terms, draft.terms.ground
    objects = np.delete(terms.regions | terms.pins, ground, axis=0).any(axis=0)
    if max(draft.factors) < 4 or not objects.any():
        return draft
    (blocks,) = ndimage.find_objects(objects.view(np.int8))
    found = tuple(
        slice(side.start + (block.start - 2) * step, side.start + (block.stop + 2) * step)
        for side, block, step in zip(window, blocks, draft.factors, strict=True)
    )
    closer = _widened(found, 0.75, scene.shape)
    if 2 * max(_factors(scene, closer)) > max(draft.factors):
        return draft
    frame = scene.inside.copy()
    frame[_widened(found, 0.5, scene.shape)] = False
    pins = marks.pins.copy()
    pins[ground] |= frame
    return _drafted(scene, closer, pins, ground, coupling, progress)


def _drafted(
    scene: Scene,
    window: Window,
    pins: Array,
    outside: int | None,
    coupling: float,
    progress: Progress | None,
) -> _Draft:
    factors = _factors(scene, window)
    small = shrunk(scene.cropped(window), factors)
    space = ColourSpace.of(small)
    marked = block_sums(pins[:, *window], factors) > 0
    terms = StrokeTerms.start(space.convert(small), marked, coupling, outside)
    terms, _ = learn(terms, rounds=3, by="graph_cut", progress=progress)
    return _Draft(window, factors, space, terms)


def _factors(scene: Scene, window: Window) -> Factors:
    sides = [side.stop - side.start for side in window]
    return factors_leaving(_DRAFT_PIXELS, scene.spacing, sides)


def _widened(window: Window, share: float, shape: tuple[int, ...]) -> Window:
    margins = [math.ceil(share * (side.stop - side.start)) for side in window]
    return tuple(
        slice(max(side.start - margin, 0), min(side.stop + margin, size))
        for side, margin, size in zip(window, margins, shape, strict=True)
    )


def _marginals(
    draft: _Draft, colour: Array, labels: Array, chances: Array | None, pins: Array
) -> Array:
    """Probabilities that allow for the field itself being wrong.

    So strong a coupling makes the field's own marginals 0 or 1, even on a limb that it has given
    to the wrong side. These weigh its verdict with the colour, the strokes and the surroundings,
    by a logistic regression on the public cut-outs.
    """
    own = one_hot(labels, len(colour))
    around = 1.5 * draft.terms.nearness + 0.85 * draft.support(4.0)
    scores = draft.at_full_size(around, labels.shape) + 0.35 * colour
    scores += np.float32(1.4) * (own if chances is None else np.moveaxis(chances, -1, 0))
    scores = pinned(scores, pins)
    # A label that the rest argues against is a toss-up, and never less.
    np.maximum(scores, best_rival(scores) + np.float32(0.01), out=scores, where=own)
    odds = np.exp(scores - scores.max(axis=0))
    odds *= (labels >= 0) / odds.sum(axis=0)
    return np.stack(list(odds), axis=-1)
