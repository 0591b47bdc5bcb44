"""Applying a learned field to a whole image, in overlapping tiles that fit the cache."""

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from mrf.arrays import Tile, tiles
from mrf.checks import Array
from mrf.inference.methods import WITHOUT_MARGINALS, solve
from mrf.jobs.denoise.two_levels import TwoLevelField, first_guess
from mrf.result import Progress
from mrf.runtime.threads import parallel_map, thread_count

if TYPE_CHECKING:
    from mrf.patches.field import PatchField

MARGIN = 12
"""Pixels of overlap. A pixel this far off has no noticeable say in a label."""

_TILE = {1: 1 << 18, 2: 1 << 18, 3: 1 << 21}
_SITE_UPDATES = 3e7  # small images get more sweeps, which cost them little time


class Restored(NamedTuple):
    image: Array
    labels: Array | None = None
    marginals: Array | None = None


def restore(
    learned: "TwoLevelField | PatchField",
    pixels: Array,
    mask: Array | None,
    method: str,
    rng: np.random.Generator,
    progress: Progress | None = None,
) -> Restored:
    if not isinstance(learned, TwoLevelField):
        return Restored(learned.restore(pixels, mask=mask, progress=progress))
    shape = pixels.shape[:-1]
    size, colours = math.prod(shape), learned.colours
    marginals = np.empty(shape, np.float32) if method not in WITHOUT_MARGINALS else None
    image, labels = np.empty(pixels.shape, pixels.dtype), np.empty(shape, np.int8)
    effort: dict[str, float] = {}
    if method in ("gibbs", "swendsen_wang"):
        sweeps = int(np.clip(_SITE_UPDATES / size, 24, 256))
        effort = {"sweeps": sweeps, "burn_in": sweeps // 4}
    elif method not in WITHOUT_MARGINALS:
        effort = {"sweeps": 200, "tol": 1e-3}
    # A cut is exact only in one piece.
    in_one = method == "graph_cut" or size <= 2 * _TILE[len(shape)]
    pieces = tiles(shape, size if in_one else _TILE[len(shape)], MARGIN)

    def restore_tile(work: tuple[Tile, np.random.Generator]) -> None:
        (core, outer, inner), tile_rng = work
        model = learned.model(pixels[outer], None if mask is None else mask[outer])
        init = None if method == "graph_cut" else first_guess(model.field)
        if not model.field.any():
            init = np.full(model.shape, learned.commoner, np.int8)
        told = progress if in_one else None
        result = solve(model, method, told, init=init, rng=tile_rng, **effort)
        labels[core] = result.labels[inner]
        image[core] = colours.take(labels[core], axis=0)
        if mask is not None:
            np.copyto(image[core], pixels[core], where=~mask[core][..., None])
        if marginals is not None and result.marginals is not None:
            marginals[core] = result.marginals[inner]

    work = list(zip(pieces, rng.spawn(len(pieces)), strict=True))
    at_once = 8 * thread_count()
    for done in range(0, len(work), at_once):
        parallel_map(restore_tile, work[done : done + at_once])
        if progress is not None and not in_one:
            progress(method, min(done + at_once, len(work)), len(work))
    return Restored(image, labels, marginals)
