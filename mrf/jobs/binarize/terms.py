"""The page's field, after Howe (2013): a Laplacian data term, and no coupling across an edge.

Summed over a region, the Laplacian is the slope along its outline. A region is therefore worth
inking where it is darker than what surrounds it, and can be cut out cheaply only along edges.
"""

from dataclasses import dataclass, replace

import numpy as np

from mrf.arrays import Window
from mrf.checks import Array
from mrf.jobs.binarize.edges import BARE, BORDER, INKED, Relief, in_bands, inner
from mrf.jobs.binarize.margins import margins
from mrf.jobs.binarize.marks import Marks, least_strength
from mrf.jobs.binarize.paper import Paper
from mrf.jobs.binarize.pen import SURELY_INK, Pen
from mrf.learning.loop import learn
from mrf.models import Ising
from mrf.result import Result
from mrf.runtime.jit import at, inline, kernel

f32 = np.float32

DOWN, RIGHT = 1, 2

_OUTLINE = 0.4  # the field that a region gains from each pixel of typical edge around it
_PULL = 0.36  # that of brightness alone, summed across a stroke, so at every resolution the same
_MIDDLE = 0.55  # the share of the ink's darkness at which brightness pulls neither way
_ABOVE_GRAIN = 4.0  # a mark's least strength, over the grain's
_LONE_MARK = 0.7  # and on a page with no writing to compare it with, over the default pen's


@dataclass(frozen=True, eq=False)
class PageTerms:
    """The `mrf.learning.loop.Terms` of a page, or of a window on it."""

    field: Array
    bonds: Array
    """Bits that say whether a pixel is coupled `DOWN` and to the `RIGHT`."""
    coupling: float
    strength: Array
    """The slope of the darkness, where the typical edge's is 1."""
    grain: float
    """The strength of the noise on well-lit paper."""
    pen: Pen
    paper: Paper
    origin: tuple[int, int] = (0, 0)

    @classmethod
    def of(
        cls, grey: Array, pen: Pen, paper: Paper, relief: Relief, coupling: float | None
    ) -> "PageTerms":
        """The relief's slope is used up: it becomes the ``strength``."""
        kinds = relief.edges(paper, pen)
        slope = relief.typical_slope(kinds, pen)
        outside = margins(grey, inner(relief.darkness), slope, paper, pen.width)

        pull, middle = _PULL / pen.width, _MIDDLE * pen.contrast * slope / pen.slope
        given = relief.darkness, kinds, f32(_OUTLINE / slope), f32(pull), f32(1 / middle)
        field, bonds = np.empty(grey.shape, f32), np.empty(grey.shape, np.uint8)
        in_bands(lambda start, stop: _terms(*given, start, stop, field, bonds), grey.shape)
        strength = inner(np.divide(relief.slope, slope, out=relief.slope))
        field[outside], strength[outside] = pull, 0
        coupling = pen.coupling if coupling is None else coupling
        return cls(field, bonds, coupling, strength, relief.grain / slope, pen, paper)

    def within(self, window: Window) -> "PageTerms":
        return replace(
            self,
            field=self.field[window],
            bonds=self.bonds[window],
            strength=self.strength[window],
            origin=(window[0].start, window[1].start),
        )

    def model(self) -> Ising:
        return page_model(self.field, self.bonds, self.coupling)

    def learned(self) -> tuple["PageTerms", Array]:
        """These terms with their pins, and their most probable labels."""
        terms, cut = learn(self, rounds=1, by="graph_cut")
        # Pinning whole marks moves no other pixel of a minimum cut, so this is the new model's cut.
        return terms, cut.labels | (terms.field == np.inf)

    def refit(self, result: Result) -> "PageTerms":
        """Learn how strong the marks of ink are, and pin the other marks to paper."""
        marks, pen = Marks.of(result.labels == 0), self.pen
        rows, columns = marks.outline[0] + self.origin[0], marks.outline[1] + self.origin[1]
        squares = marks.steepest(self.strength) ** 2
        strengths = np.sqrt(marks.mean(squares))
        as_scanned = np.sqrt(marks.mean(squares * self.paper.gain(rows, columns) ** 2))
        # The rim of a stain or a shadow has different paper on its two sides.
        steps = marks.mean(
            self.paper.step(rows, columns, min(1.5 * pen.width, 8 * max(pen.blur, 1)))
        )
        is_rim = steps > 0.9 * pen.contrast * strengths
        kept = (as_scanned > _ABOVE_GRAIN * self.grain) & ~is_rim

        least = _LONE_MARK
        if pen.is_measured:
            least = least_strength(strengths[kept], marks.lengths[kept])
        # A small mark is strong by chance more often than a large one.
        kept &= strengths > least * (1 + 0.25 / np.sqrt(marks.areas / pen.width**2 + 0.3))
        if kept.any() and not marks.are_writing(kept):
            is_pale = strengths * pen.contrast < SURELY_INK
            kept &= ~(is_pale & marks.lone_specks(kept, 4 * pen.width + 8))
        if not kept.any():
            return replace(self, field=np.full(self.field.shape, np.inf, f32))
        field = self.field.copy()
        field.put(marks.sites[~kept[marks.owners]], np.inf)
        return replace(self, field=field)


def page_model(field: Array, bonds: Array, coupling: float) -> Ising:
    return Ising(field, [(bonds & bit) * f32(coupling / bit) for bit in (DOWN, RIGHT)])


@inline
def _bonded(darkness: f32, kind: int, other_darkness: f32, other_kind: int) -> bool:
    """Whether two neighbours are coupled: they are unless a stroke ends between them."""
    ends_here = (kind == INKED) | (other_kind == BARE)
    ends_there = (other_kind == INKED) | (kind == BARE)
    return not (ends_here if darkness > other_darkness else ends_there)


@kernel
def _terms(
    darkness: Array,
    kinds: Array,
    per_slope: f32,
    pull: f32,
    per_middle: f32,
    start: int,
    stop: int,
    field: Array,
    bonds: Array,
) -> None:
    for y in range(start, stop):
        above, row, below = darkness[y + BORDER - 1], darkness[y + BORDER], darkness[y + BORDER + 1]
        own, lower, fields, bits = kinds[y + BORDER], kinds[y + BORDER + 1], field[y], bonds[y]
        for i in range(len(fields)):
            left, x, right = at(i + BORDER - 1), at(i + BORDER), at(i + BORDER + 1)
            laplacian = above[x] + below[x] + row[left] + row[right] - f32(4) * row[x]
            lightness = min(max(f32(1) - row[x] * per_middle, f32(-1)), f32(1))
            fields[i] = per_slope * laplacian + pull * lightness
            down = _bonded(row[x], own[x], below[x], lower[x])
            bits[i] = DOWN * down + RIGHT * _bonded(row[x], own[x], row[right], own[right])
