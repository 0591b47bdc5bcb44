"""A window's field, after Howe (2013): a Laplacian data term, and no coupling across an edge.

Summed over a region, the Laplacian is the slope along its outline. A region is therefore worth
inking where it is darker than what surrounds it, and can be cut out cheaply only along edges.
"""

from dataclasses import dataclass, replace

import numpy as np

from mrf.arrays import Window
from mrf.checks import Array
from mrf.jobs.binarize.evidence import evidence
from mrf.jobs.binarize.marks import Marks
from mrf.jobs.binarize.relief import BARE, INKED, Relief, inner
from mrf.jobs.binarize.survey import Survey
from mrf.learning.loop import learn
from mrf.models import Ising
from mrf.result import Result
from mrf.runtime.jit import at, inline, kernel

f32 = np.float32

_OUTLINE = 0.4  # the field that a region gains from each pixel of typical edge around it
_PULL = 0.36  # that of brightness alone, summed across a stroke, so at every resolution the same
_MIDDLE = 0.55  # the share of the ink's darkness at which brightness pulls neither way


@dataclass(frozen=True, eq=False)
class PageTerms:
    """The `mrf.learning.loop.Terms` of a window on a page."""

    survey: Survey
    window: Window
    relief: Relief
    """Its slope is scaled so that the typical edge's is 1."""
    field: Array
    couplings: Array
    """Down the page, and across it."""
    marks: Marks | None = None
    evidence: Array | None = None
    """Once they are learned: the marks of the first cut, and the evidence that each is ink."""

    @classmethod
    def of(cls, survey: Survey, window: Window, coupling: float) -> "PageTerms":
        pen, slope = survey.pen, survey.slope
        relief = Relief.of(survey.grey, survey.paper, pen, window)
        kinds = relief.edges(pen, survey.grain)
        np.divide(relief.slope, slope, out=relief.slope)
        pull, middle = _PULL / pen.width, _MIDDLE * pen.contrast * slope / pen.slope
        weights = f32(_OUTLINE / slope), f32(pull), f32(1 / middle), f32(coupling)
        planes = np.empty((3, *relief.light.shape), f32)
        _terms(relief.darkness, kinds, *weights, planes)
        if (outside := survey.margins.within(window)) is not None:
            planes[0][outside], inner(relief.slope)[outside] = pull, 0
        return cls(survey, window, relief, planes[0], planes[1:])

    def model(self) -> Ising:
        return Ising(self.field, self.couplings)

    def learned(self) -> tuple["PageTerms", Array]:
        """These terms with their pins, and their most probable labels."""
        terms, cut = learn(self, rounds=1, by="graph_cut")
        # Pinning whole marks moves no other pixel of a minimum cut, so this is the new model's cut.
        return terms, cut.labels | (terms.field == np.inf)

    def refit(self, result: Result) -> "PageTerms":
        """Learn how strong the marks of ink are, and pin the other marks to paper."""
        marks, survey, relief = Marks.of(result.labels == 0), self.survey, self.relief
        covered = np.bincount(marks.owners, survey.paper.solids_at(self.window, marks.sites))
        solid, grain = 2 * covered > marks.areas, survey.grain / survey.slope
        ratios = evidence(marks, solid, relief.slope, relief.light, survey.pen, grain)
        field = self.field.copy()
        field.reshape(-1)[marks.sites[(ratios <= 1)[marks.owners]]] = np.inf
        if not (ratios > 1).any():
            field[:] = np.inf
        return replace(self, field=field, marks=marks, evidence=ratios)


@inline
def _parted(darkness: f32, kind: int, other_darkness: f32, other_kind: int) -> bool:
    """Whether a stroke ends between two neighbours."""
    ends_here = (kind == INKED) | (other_kind == BARE)
    ends_there = (other_kind == INKED) | (kind == BARE)
    return ends_here if darkness > other_darkness else ends_there


@kernel
def _terms(
    darkness: Array,
    kinds: Array,
    per_slope: f32,
    pull: f32,
    per_middle: f32,
    coupling: f32,
    planes: Array,
) -> None:
    """Fill the planes with the field, and the couplings down and across."""
    for y in range(planes.shape[1]):
        above, row, below = darkness[y], darkness[y + 1], darkness[y + 2]
        own, lower = kinds[y + 1], kinds[y + 2]
        field, down, across = planes[0, y], planes[1, y], planes[2, y]
        for i in range(len(field)):
            left, x, right = at(i), at(i + 1), at(i + 2)
            laplacian = above[x] + below[x] + row[left] + row[right] - f32(4) * row[x]
            lightness = min(max(f32(1) - row[x] * per_middle, f32(-1)), f32(1))
            field[i] = per_slope * laplacian + pull * lightness
        for i in range(len(field)):
            x, right = at(i + 1), at(i + 2)
            down[i] = f32(0) if _parted(row[x], own[x], below[x], lower[x]) else coupling
            across[i] = f32(0) if _parted(row[x], own[x], row[right], own[right]) else coupling
