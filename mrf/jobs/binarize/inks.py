"""One data term for all the inks of a page. Each is measured with the darker ones painted out."""

from functools import partial
from typing import NamedTuple

import numpy as np

from mrf.arrays import Window
from mrf.checks import Array
from mrf.jobs.binarize.edges import Relief, inner
from mrf.jobs.binarize.marks import Marks
from mrf.jobs.binarize.morphology import highest
from mrf.jobs.binarize.pale import PalePatch, pale_patches
from mrf.jobs.binarize.paper import Paper
from mrf.jobs.binarize.pen import Pen
from mrf.jobs.binarize.terms import PageTerms
from mrf.runtime.threads import limit_threads, parallel_map, thread_count

_MOST_INKS = 3
_PATCHES_AT_ONCE = 2  # bounds the memory
_CLUTTER = 0.3  # the slope beside writing, over its edges'; stains and show-through have more


class _Writing(NamedTuple):
    """The terms of a paler ink, at the pixels of the window that are ``near`` its marks."""

    window: Window
    near: Array
    field: Array
    """Over the ink's own coupling."""
    bonds: Array


def page_terms(grey: Array, pen: Pen, coupling: float | None, inks: int = _MOST_INKS) -> PageTerms:
    """The terms of this pen's ink, with those of paler inks written into them."""
    paper = Paper.of(grey, pen)
    relief = Relief.of(grey, paper, pen)
    terms = PageTerms.of(grey, pen, paper, relief, coupling)
    patches = list(pale_patches(terms, inner(relief.darkness))) if inks > 1 else []
    del relief
    with limit_threads(min(thread_count(), _PATCHES_AT_ONCE)):
        found = parallel_map(partial(_writing, grey, paper, inks - 1), patches)
    for window, near, field, bonds in filter(None, found):
        part = terms.within(window)
        part.field[near], part.bonds[near] = field * pen.coupling, bonds
        part.strength[near] = 1  # so that learning does not judge these marks again
    return terms


def _writing(grey: Array, paper: Paper, inks: int, patch: PalePatch) -> _Writing | None:
    """What the patch holds, if that is strokes which stand clear of their paper."""
    part = _painted_out(grey, paper, patch)
    if not (pen := Pen.of(part)).is_measured:
        return None
    terms, labels = page_terms(part, pen, None, inks).learned()
    marks = Marks.of(labels == 0)
    chosen = marks.mean(patch.likely[marks.outline]) > 0.5
    # What hugs the darker ink is its own fringe.
    chosen &= marks.mean(highest(patch.hidden, 1)[marks.outline]) < 0.4
    if not marks.are_writing(chosen):
        return None
    ink = marks.image(chosen)
    beside = terms.strength[
        highest(ink, 2 * pen.fringe) & ~highest(ink, pen.fringe) & ~patch.hidden
    ]
    edge = np.median(marks.steepest(terms.strength)[ink[marks.outline]])
    if np.sum(beside**2) >= (_CLUTTER * edge) ** 2 * len(beside):
        return None
    near = highest(ink, 2) & ~patch.hidden
    return _Writing(patch.window, near, terms.field[near] / pen.coupling, terms.bonds[near])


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
