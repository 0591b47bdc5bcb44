"""A bounded sample of an image, so that learning stays a small part of the work on a large one.

A Dask array is read only in the regions that an array in memory is searched in first. Both then
give the same sample, and so the same field.
"""

import math
from itertools import compress
from typing import NamedTuple

import numpy as np

from mrf.arrays import Shape, Window, box_sum, tiles
from mrf.checks import Array
from mrf.jobs.denoise.palette import is_present

REGIONS_AT_ONCE = 64  # each may cost the reading of a chunk

_WHOLE = 1 << 18  # an image of up to this many pixels is its own sample
_FEWEST_WINDOWS = 12  # together a little less than that
_MOST_WINDOWS = 96
_PIXELS_PER_WINDOW = 1 << 20  # restoring these takes a little longer than learning from a window
_WINDOW = 1 << 14
_GAP = 4  # wider than any stencil, so that windows do not touch

Piece = tuple[Array, Array | None]
"""Some pixels, and their mask."""


class Regions(NamedTuple):
    """Where to look for a sample, in order; and how many pixels are to be restored."""

    windows: list[Window]
    size: int

    @classmethod
    def of(cls, shape: Shape) -> "Regions":
        """Regions of two windows a side, shuffled; or all of a small image."""
        sides = max(2, sum(length > 1 for length in shape))
        regions = [tile.core for tile in tiles(shape, _WINDOW << sides, 0)]
        if len(regions) <= REGIONS_AT_ONCE:
            regions = [tuple(slice(0, length) for length in shape)]
        order = np.random.default_rng(0).permutation(len(regions))
        return cls([regions[index] for index in order], math.prod(shape))

    def squeezed(self, kept: Array) -> "Regions":
        regions = [tuple(compress(region, kept)) for region in self.windows]
        return self._replace(windows=regions)


def draw_sample(pixels: Array, mask: Array | None, regions: Regions) -> Piece:
    """The image and its mask; or, of a large one, the windows that show most, stacked."""
    if math.prod(pixels.shape[:-1]) <= _WHOLE:
        return pixels, mask
    windows: list[Piece] = []
    detail: dict[int, float] = {}
    for number, region in enumerate(regions.windows, 1):
        block, inside = cut(pixels, mask, region)
        for tile in tiles(block.shape[:-1], _WINDOW, 0):
            windows.append(cut(block, inside, tile.core))
            if (found := _detail(*windows[-1])) >= 0:
                detail[len(windows) - 1] = found
        # A page may be blank but for one corner, so look on until something stands out.
        if number % REGIONS_AT_ONCE == 0 and _has_contrast(list(detail.values())):
            break
    ranked = sorted(detail, key=detail.__getitem__, reverse=True) or [0]
    # Windows with outlines teach the couplings, and one plain window shows the noise.
    least, most = (detail.get(ranked[end], 0.0) for end in (-1, 0))
    outlined = sum(found > least + (most - least) / 4 for found in detail.values())
    count = min(max(regions.size // _PIXELS_PER_WINDOW, _FEWEST_WINDOWS), _MOST_WINDOWS) - 1
    picks = np.linspace(0, max(outlined, count) - 1, count).astype(int)
    chosen = {ranked[min(pick, len(ranked) - 1)] for pick in (*picks, len(ranked))}
    return stacked([windows[index] for index in sorted(chosen)])[0]


def cut(pixels: Array, mask: Array | None, window: Window) -> Piece:
    return pixels[window], None if mask is None else mask[window]


def stacked(pieces: list[Piece]) -> tuple[Piece, list[Window]]:
    """Pieces one below the other, with a mask that also parts them; and where each one lies."""
    blocks = [block for block, _ in pieces]
    height, *across = np.max([block.shape[:-1] for block in blocks], axis=0)
    shape = (len(blocks) * (height + _GAP), *across)
    stack, inside = np.zeros((*shape, blocks[0].shape[-1]), blocks[0].dtype), np.zeros(shape, bool)
    places = []
    for top, (block, mask) in zip(range(0, len(stack), height + _GAP), pieces, strict=True):
        places.append(place := (slice(top, top + len(block)), *map(slice, block.shape[1:-1])))
        stack[place], inside[place] = block, True if mask is None else mask
    return (stack, inside), places


def _detail(block: Array, mask: Array | None) -> float:
    """The variance of local means, in which noise counts for little; -1 for an empty window."""
    thinned = (slice(None, None, 2),) * (block.ndim - 1)
    present = is_present(block[thinned], None if mask is None else mask[thinned])
    if not present.any():
        return 0.0 if is_present(block, mask).any() else -1.0
    grey = block[thinned].sum(axis=-1, dtype=np.float64)
    centred = np.where(present, grey - grey[present].mean(), 0)
    if not (scale := np.abs(centred).max()):
        return 0.0
    return float(box_sum(centred / scale, (3,) * grey.ndim).std()) * scale


def _has_contrast(details: list[float]) -> bool:
    return bool(details) and max(details) > 1.5 * min(details)
