"""Whether a mark is ink, or show-through, grain, a speck or the rim of a stain."""

import numpy as np

from mrf.checks import Array
from mrf.jobs.binarize.marks import Marks
from mrf.jobs.binarize.pen import ROUGHEST, SURELY_INK, Pen
from mrf.runtime.jit import at, kernel

# A mark's strength is the root mean square slope along its outline, over the typical edge's.
ABOVE_GRAIN = 4.0  # its least, over the grain's
_LONE_MARK = 0.7  # and on a page with no writing to compare it with, over the default pen's
_CLEAR = 0.5  # that of the marks which are taken to be ink when measuring the ink
_SPREADS = 3.5  # standard deviations below their mean, where hardly any ink is left
_LOWEST_BAR, _HIGHEST_BAR = 0.3, 0.43  # of that mean; show-through often reaches a third
_RIM = 0.9  # of a mark's depth: where the paper steps by as much, the step is the mark


def evidence(
    marks: Marks, solid: Array, strength: Array, light: Array, pen: Pen, grain: float
) -> Array:
    """For each mark, the ratio by which it passes the hardest of the tests. Ink has more than 1.

    ``solid`` says which marks lie on a broad shape of ink, of which a tile may see only a corner or
    the inside. The plane of ``strength`` has a border of one pixel.
    """
    sums = np.zeros((len(marks.areas), 3))
    shift = max(1, round(min(1.5 * pen.width, 8 * max(pen.blur, 1))))  # past the outline's blur
    _add_outlines(*marks.outline, marks.outline_owners, strength, light, shift, sums)
    squares, scanned_squares, steps = sums.T / np.maximum(marks.lengths, 1)
    strengths = np.sqrt(squares)
    ratios = np.minimum(
        np.sqrt(scanned_squares) / max(ABOVE_GRAIN * grain, 1e-9),
        _RIM * pen.contrast * strengths / np.maximum(steps, 1e-9),
    )
    least = _LONE_MARK
    if pen.is_measured:
        least = _least_strength(strengths[ratios > 1], marks.lengths[ratios > 1])
    # A small mark is strong by chance more often than a large one.
    bars = least * (1 + 0.25 / np.sqrt(marks.areas / pen.width**2 + 0.3))
    ratios = np.minimum(ratios, strengths / bars)
    if (kept := ratios > 1).any() and not marks.are_writing(kept):
        # Away from any stroke, specks must be darker than fibres, and one or two darker than dirt.
        strokes, company = marks.company(kept, 4 * pen.width + 8)
        darkness = strengths * pen.contrast / np.where(company < 3, SURELY_INK, ROUGHEST)
        np.minimum(ratios, darkness, out=ratios, where=kept & (strokes == 0) & ~solid)
    ratios[solid & (marks.lengths == 0)] = np.inf
    return ratios


def _least_strength(strengths: Array, lengths: Array) -> float:
    """The weakest mark that is still ink.

    Beside even print, a mark of a third of its strength comes from the other side. A pen that runs
    dry makes such marks itself, and the spread of the clear marks shows it.
    """
    clear = strengths > _CLEAR
    if not clear.any():
        return _CLEAR
    mean = np.average(strengths[clear], weights=lengths[clear])
    spread = np.sqrt(np.average((strengths[clear] - mean) ** 2, weights=lengths[clear]))
    return float(np.clip(mean - _SPREADS * spread, _LOWEST_BAR * mean, _HIGHEST_BAR * mean))


@kernel
def _add_outlines(
    rows: Array, columns: Array, owners: Array, slope: Array, light: Array, shift: int, sums: Array
) -> None:
    """For each mark: the squared slope, that as it was scanned, and the step in the paper."""
    bottom, right = light.shape[0] - 1, light.shape[1] - 1
    for i in range(len(rows)):
        y, x, total = rows[i], columns[i], sums[at(owners[i])]
        own, lit = slope[at(y + 1), at(x + 1)], light[at(y), at(x)]
        beside = max(slope[at(y + 2), at(x + 1)], slope[at(y + 1), at(x + 2)])
        own = beside if 2 * own < beside else own  # the middle of a hairline is level
        down = light[at(min(y + shift, bottom)), at(x)] - light[at(max(y - shift, 0)), at(x)]
        across = light[at(y), at(min(x + shift, right))] - light[at(y), at(max(x - shift, 0))]
        total[0] += own**2
        total[1] += (own * lit) ** 2
        total[2] += np.sqrt(down**2 + across**2) / lit
