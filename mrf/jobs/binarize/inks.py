"""One data term for all the inks of a page. Each is measured with the darker ones painted out."""

import numpy as np

from mrf.checks import Array
from mrf.jobs.binarize.edges import Relief, inner
from mrf.jobs.binarize.marks import Marks
from mrf.jobs.binarize.morphology import highest
from mrf.jobs.binarize.pale import PalePatch, pale_patches
from mrf.jobs.binarize.paper import Paper
from mrf.jobs.binarize.pen import Pen
from mrf.jobs.binarize.terms import PageTerms

_MOST_INKS = 3
_CLUTTER = 0.3  # the slope beside writing, over its edges'; stains and show-through have more


def page_terms(grey: Array, pen: Pen, coupling: float | None, inks: int = _MOST_INKS) -> PageTerms:
    """The terms of this pen's ink, with those of paler inks written into them."""
    paper = Paper.of(grey, pen)
    relief = Relief.of(grey, paper, pen)
    terms = PageTerms.of(grey, pen, paper, relief, coupling)
    if inks > 1:
        for patch in list(pale_patches(terms, inner(relief.darkness))):
            _add_ink(terms, _painted_out(grey, paper, patch), patch, inks - 1)
    return terms


def _painted_out(grey: Array, paper: Paper, patch: PalePatch) -> Array:
    """The patch with bare paper in place of the darker ink."""
    (rows, columns), part = patch.window, grey[patch.window].copy()
    levels = paper.rows(slice(rows.start, rows.start + len(part)), grey.shape[1])[:, columns]
    # Flat paint would make the paper seem free of noise, so borrow its own, from its bright side.
    grain = (part - levels)[(part >= levels) & ~patch.hidden]
    if len(grain):
        rng, count = np.random.default_rng(0), np.count_nonzero(patch.hidden)
        levels[patch.hidden] += rng.choice(np.append(grain, -grain), count)
    np.copyto(part, levels, where=patch.hidden)
    return part


def _add_ink(terms: PageTerms, part: Array, patch: PalePatch, inks: int) -> None:
    """If the patch holds writing, give its marks the terms that they have on their own."""
    pen = Pen.of(part)
    if not pen.is_measured:
        return
    own, labels = page_terms(part, pen, None, inks).learned()
    marks = Marks.of(labels == 0)
    chosen = marks.mean(patch.likely[marks.outline]) > 0.5
    # What hugs the darker ink is its own fringe.
    chosen &= marks.mean(highest(patch.hidden, 1)[marks.outline]) < 0.4
    if not marks.are_writing(chosen):
        return
    ink = marks.image(chosen)
    beside = highest(ink, 2 * pen.fringe) & ~highest(ink, pen.fringe) & ~patch.hidden
    edge = np.median(marks.steepest(own.strength)[ink[marks.outline]])
    if np.sum(own.strength[beside] ** 2) >= (_CLUTTER * edge) ** 2 * np.count_nonzero(beside):
        return
    near, page = highest(ink, 2) & ~patch.hidden, terms.within(patch.window)
    # In proportion to the coupling, which is the page's, so that the same marks are cut out.
    page.field[near] = own.field[near] * (terms.pen.coupling / pen.coupling)
    page.bonds[near] = own.bonds[near]
    page.strength[near] = 1
