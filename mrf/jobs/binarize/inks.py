"""One data term for all the inks of a window. Each is measured with the darker ones painted out."""

from dataclasses import replace

import numpy as np

from mrf.arrays import Window
from mrf.checks import Array
from mrf.jobs.binarize.marks import Marks
from mrf.jobs.binarize.morphology import highest
from mrf.jobs.binarize.pale import Cells, PalePatch
from mrf.jobs.binarize.pen import Pen
from mrf.jobs.binarize.relief import inner
from mrf.jobs.binarize.survey import CLEAR_OF_GRAIN, Survey
from mrf.jobs.binarize.terms import PageTerms

_MOST_INKS = 3  # a fourth would have less than a twentieth of the first one's depth, as a rule
_CLUTTER = 0.25  # the slope beside writing, over its edges'; stains and show-through have more


def all_inks(survey: Survey, window: Window, coupling: float, inks: int = _MOST_INKS) -> PageTerms:
    """The terms of the surveyed ink, with those of paler inks written into them."""
    terms = PageTerms.of(survey, window, coupling)
    if inks == 1 or survey.pale_ink is None:
        return terms
    darkness, strength = inner(terms.relief.darkness), inner(terms.relief.slope)
    cells = Cells.of(darkness, strength, survey.pen, survey.grain / survey.slope)
    solid = survey.paper.solids[survey.paper.blocks_at(window, cells.side)]
    for patch in survey.pale_ink.patches(cells, darkness, solid):
        paper = survey.paper.usual * terms.relief.light[patch.window]
        grey = _painted_out(survey.grey[window][patch.window], paper, patch.hidden)
        pen = Pen.of(grey)
        slope = replace(pen, smoothing=survey.pen.smoothing).slope  # as the grain was measured
        if not (pen.is_measured and slope > CLEAR_OF_GRAIN * survey.grain):
            continue
        whole = tuple(slice(0, size) for size in grey.shape)
        paler, labels = all_inks(Survey.of(grey, pen), whole, pen.coupling, inks - 1).learned()
        if (near := _near_writing(paler, labels, patch)) is None:
            continue
        terms.field[patch.window][near] = paler.field[near] * (survey.pen.coupling / pen.coupling)
        terms.couplings[:, *patch.window][:, near] = coupling * (paler.couplings[:, near] > 0)
        strength[patch.window][near] = 1  # so that learning does not judge these marks again
    return terms


def _near_writing(terms: PageTerms, labels: Array, patch: PalePatch) -> Array | None:
    """True on and around the patch's ink, if that is strokes which stand clear of their paper."""
    marks = Marks.of(labels == 0)
    chosen = marks.mean(patch.likely[marks.outline]) > 0.5
    # What hugs the darker ink is its own fringe.
    chosen &= marks.mean(highest(patch.hidden, 1)[marks.outline]) < 0.4
    if not marks.are_writing(chosen):
        return None
    ink, slope, fringe = marks.image(chosen), inner(terms.relief.slope), terms.survey.pen.fringe
    beside = slope[highest(ink, 2 * fringe) & ~highest(ink, fringe) & ~patch.hidden]
    edge = np.median(highest(slope, 1)[marks.outline][chosen[marks.outline_owners]])
    if np.sum(beside**2) >= (_CLUTTER * edge) ** 2 * len(beside):
        return None
    return highest(ink, 2) & ~patch.hidden


def _painted_out(grey: Array, paper: Array, hidden: Array) -> Array:
    """The patch with bare paper in place of the darker ink."""
    # Flat paint would make the paper seem free of noise, so borrow its own, from its bright side.
    grain = (grey - paper)[(grey >= paper) & ~hidden]
    if len(grain):
        rng = np.random.default_rng(0)
        paper[hidden] += rng.choice(np.append(grain, -grain), np.count_nonzero(hidden))
    return np.where(hidden, paper, grey)
