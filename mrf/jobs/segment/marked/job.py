"""Segmentation from strokes or a box: learn on a small copy, then cut the outline at full size."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from mrf.arrays import Window
from mrf.checks import Array
from mrf.grids import Factors, block_sums, enlarge, factors_leaving, relative, smooth, widened
from mrf.jobs.segment.marked.colours import (
    ColourSpace,
    colour_mixtures,
    colour_scores,
    contrast,
    edge_couplings,
    usual_step,
)
from mrf.jobs.segment.marked.doubt import COLOUR_WEIGHT, marginals, surroundings
from mrf.jobs.segment.marked.marks import Marks
from mrf.jobs.segment.marked.strokes import StrokeTerms, hidden_labels, pinned
from mrf.jobs.segment.scene import Scene, Units
from mrf.jobs.segment.segmentation import Segmentation
from mrf.jobs.segment.solving import Plan, Solution, solved
from mrf.learning.clusters import moments
from mrf.learning.loop import learn
from mrf.result import Progress

# Colours are far from independent between neighbours, so no likelihood can estimate this.
COUPLING = 12.0
_DRAFT_COUPLING_SHARE = 0.375  # a block stands for several pixels, and its edges for fewer
_DRAFT_PIXELS = 42_000  # at most; more gave no better cut-outs
# The last cut moves the draft's outline freely by a few blocks, and farther only at a price.
_SUPPORT_WIDTH = 1.5
_LEAST_SUPPORT = 1e-3


class _Draft(NamedTuple):
    """What was learned on a shrunken window of the scene."""

    window: Window
    factors: Factors
    space: ColourSpace
    terms: StrokeTerms

    def at_full_size(self, scores: Array, window: Window) -> Array:
        """Scores on a window of the scene. Beyond the draft the ground has the best of them."""
        shared = tuple(
            slice(max(own.start, side.start), max(min(own.stop, side.stop), own.start, side.start))
            for own, side in zip(self.window, window, strict=True)
        )
        inner = enlarge(scores, self.factors, relative(shared, self.window))
        if shared == window:
            return inner
        whole = np.full((len(scores), *_sides(window)), scores.min(), np.float32)
        whole[self.terms.ground] = scores.max()
        whole[:, *relative(shared, window)] = inner
        return whole


def segment_marked(
    scene: Scene, units: Units, marks: Marks, coupling: float | None, plan: Plan
) -> Segmentation:
    strength = COUPLING if coupling is None else coupling
    draft = _best_draft(scene, marks, strength * _DRAFT_COUPLING_SHARE, plan.progress)
    terms, count = draft.terms, len(marks.classes)
    small = terms.paths.scene
    mixtures = colour_mixtures(small, terms.regions)
    support = smooth(terms.regions, small.inside, _SUPPORT_WIDTH, small.spacing)
    prior = np.log(support + _LEAST_SUPPORT) + terms.pull * terms.nearness
    around, trust = surroundings(terms)
    cores, hidden = [tile.core for tile in plan.tiles(scene)], hidden_labels(marks.pins)
    parts = (draft.space.convert(scene.cropped(core)) for core in cores)
    usual = usual_step(parts) if len(cores) > 1 else None

    def solution(window: Window, rng: np.random.Generator, progress: Progress | None) -> Solution:
        part, pins = draft.space.convert(scene.cropped(window)), marks.pins[:, *window]
        colour = colour_scores(part, mixtures)
        scores = pinned(draft.at_full_size(prior, window), pins, hidden)
        start = _best(scores)
        scores += colour
        model = part.model(scores, edge_couplings(part, contrast(part, usual), strength))
        labels, _ = solved(model, plan.method, start, rng, progress)
        others = pinned(draft.at_full_size(around, window) + COLOUR_WEIGHT * colour, pins, hidden)
        return Solution(model, labels, marginals(others, draft.at_full_size(trust, window), labels))

    model, labels, chances, _ = plan.run(scene, solution)
    sizes, means, _ = moments(scene.values, labels, count)
    values = np.append(marks.classes, -1)
    return Segmentation(
        labels=values.astype(np.min_scalar_type(-values.max() - 1))[labels],
        marginals=chances,
        classes=marks.classes,
        means=np.where(sizes[:, None] > 0, units.restore(means), np.nan),
        coupling=strength,
        method=plan.method,
        model=model,
    )


def _sides(window: Window) -> list[int]:
    return [side.stop - side.start for side in window]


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
    small = scene.cropped(window).shrunk(factors)
    space = ColourSpace.of(small)
    marked = block_sums(pins[:, *window], factors) > 0
    terms = StrokeTerms.start(space.convert(small), marked, coupling, outside)
    terms, _ = learn(terms, rounds=3, by="graph_cut", progress=progress)
    return _Draft(window, factors, space, terms)


def _factors(scene: Scene, window: Window) -> Factors:
    return factors_leaving(_DRAFT_PIXELS, scene.spacing, _sides(window))


def _widened(window: Window, share: float, shape: tuple[int, ...]) -> Window:
    return widened(window, [share * side for side in _sides(window)], shape)
