"""A bounded sample of an image, so that learning stays a small part of the work on a large one."""

import math
from typing import Any

import numpy as np

from mrf.arrays import Window, box_sum, tiles
from mrf.checks import Array
from mrf.jobs.denoise.palette import is_present

_WHOLE = 1 << 18  # an image of up to this many pixels is its own sample
_FEWEST_WINDOWS = 12  # together a little less than that
_MOST_WINDOWS = 96
_PIXELS_PER_WINDOW = 1 << 20  # restoring these takes a little longer than learning from a window
_WINDOW = 1 << 14
_MOST_CANDIDATES = 256  # windows to look at, once some show outlines
_GAP = 4  # wider than any stencil, so that windows do not touch


def draw_sample(pixels: Array, mask: Array | None, whole_size: int) -> tuple[Array, Array | None]:
    """The image and its mask; or, of a large one, the windows that show most, stacked.

    ``whole_size`` is how many pixels will be restored. These may be only a part of them.
    """
    shape = pixels.shape[:-1]
    if math.prod(shape) <= _WHOLE:
        return pixels, mask

    def cut(window: Window) -> tuple[Array, Array | None]:
        return pixels[window], None if mask is None else mask[window]

    windows = [tile.core for tile in tiles(shape, _WINDOW, 0)]
    order = np.random.default_rng(0).permutation(len(windows))
    detail: dict[int, float] = {}
    for index in order:
        if (found := _detail(*cut(windows[index]))) >= 0:
            detail[index] = found
        # A page may be blank but for one corner, so look on until something stands out.
        if len(detail) % _MOST_CANDIDATES == 0 and _has_contrast(list(detail.values())):
            break
    ranked = sorted(detail, key=detail.__getitem__, reverse=True) or [0]
    # Windows with outlines teach the couplings, and one plain window shows the noise.
    least, most = (detail.get(ranked[end], 0.0) for end in (-1, 0))
    outlined = sum(found > least + (most - least) / 4 for found in detail.values())
    count = min(max(whole_size // _PIXELS_PER_WINDOW, _FEWEST_WINDOWS), _MOST_WINDOWS) - 1
    picks = np.linspace(0, max(outlined, count) - 1, count).astype(int)
    chosen = {ranked[min(pick, len(ranked) - 1)] for pick in (*picks, len(ranked))}
    return stacked([cut(windows[index]) for index in sorted(chosen)])


def stacked(pieces: list[tuple[Array, Array | None]]) -> tuple[Array, Array]:
    """Windows, each with its mask, one below the other, and a mask that also parts them."""
    blocks = [block for block, _ in pieces]
    height, *across = np.max([block.shape[:-1] for block in blocks], axis=0)
    stack = np.zeros((len(blocks), height + _GAP, *across, blocks[0].shape[-1]), blocks[0].dtype)
    inside = np.zeros(stack.shape[:-1], bool)
    for index, (block, mask) in enumerate(pieces):
        place: tuple[Any, ...] = (index, *map(slice, block.shape[:-1]))
        stack[place], inside[place] = block, True if mask is None else mask
    return stack.reshape(-1, *stack.shape[2:]), inside.reshape(-1, *across)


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
