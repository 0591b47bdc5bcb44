"""The typical stroke of a binarized page, measured from its ink."""

import math
from typing import NamedTuple

import numpy as np

from mrf.arrays import box_sum, tiles
from mrf.checks import Array
from mrf.imaging.prepare import PreparedImage

_TILE = 1 << 16
_TILES = 3
_SHORTEST_OUTLINE = 100


class Stroke(NamedTuple):
    stroke_width: float | None = None
    contrast: float | None = None
    blur: float | None = None


def typical_stroke(image: PreparedImage, labels: Array, black: float) -> Stroke:
    """From a few well-written tiles. ``black`` is on the normalised scale."""
    cores = [tile.core for tile in tiles(labels.shape, _TILE, 0)]
    amounts = [labels[core].size - np.count_nonzero(labels[core]) for core in cores]
    written = [cores[index] for index in np.argsort(amounts) if amounts[index]]
    area, inks, papers, steps = 0, [], [], []
    for core in written[len(written) * 3 // 4 :][:_TILES]:
        ink, (grey,) = labels[core] == 0, image.crop(core).values
        area += int(np.count_nonzero(ink))
        inks.append(grey[ink])
        papers.append(grey[box_sum(ink, (5, 5)) == 0])
        for rows, values in ((ink, grey), (ink.T, grey.T)):
            steps.append(np.abs(values[1:] - values[:-1])[rows[1:] != rows[:-1]])
    if sum(map(len, steps)) < _SHORTEST_OUTLINE or not sum(map(len, papers)):
        return Stroke()
    step, ink_values, paper = np.hstack(steps), np.hstack(inks), np.median(np.hstack(papers))
    depth = float(np.quantile(np.abs(ink_values - paper), 0.75))
    # A long stroke's area is its width times half its outline. Over all directions, an outline
    # crosses 4/π edges for each pixel of its length.
    width = 2 * area / (len(step) * math.pi / 4)
    # A step that a Gaussian of σ has blurred is at its steepest depth / (σ√(2π)).
    blur = depth / (math.sqrt(2 * math.pi) * float(np.quantile(step, 0.75)) + 1e-12)
    white = max(float(paper), float(np.quantile(ink_values, 0.75))) - black
    return Stroke(float(width), min(depth / (white + 1e-12), 1.0), blur)
