"""Applying a learned field to a whole image, in overlapping tiles that fit the cache."""

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from mrf.arrays import Tile, tiles
from mrf.checks import Array, children
from mrf.inference.methods import WITHOUT_MARGINALS, solve
from mrf.jobs.denoise.sample import cut
from mrf.jobs.denoise.start import Backdrop, first_guess
from mrf.jobs.denoise.two_levels import TwoLevelField
from mrf.result import Progress
from mrf.runtime.threads import parallel_map, thread_count

if TYPE_CHECKING:
    from mrf.patches.field import PatchField

    Learned = TwoLevelField | PatchField

MARGIN = 12
"""Pixels of overlap. A pixel this far off has no noticeable say in a label."""

_TILE = {1: 1 << 18, 2: 1 << 18, 3: 1 << 21}  # a volume's margins would outweigh a smaller tile
_SITE_UPDATES = 3e7  # small images get more sweeps, which cost them little time
_LEAST_SWEEPS, _MOST_SWEEPS = 24, 256  # beyond the most, they gain under a percent


class Restored(NamedTuple):
    image: Array
    labels: Array | None = None
    marginals: Array | None = None
    std: Array | None = None


def restore(
    learned: "Learned",
    pixels: Array,
    mask: Array | None,
    method: str,
    backdrop: Backdrop | None,
    rng: np.random.Generator,
    progress: Progress | None = None,
) -> Restored:
    if not isinstance(learned, TwoLevelField):
        std = np.empty(pixels.shape, learned.std_dtype(pixels.dtype))
        return Restored(learned.restore(pixels, mask=mask, progress=progress, std=std), std=std)
    shape = pixels.shape[:-1]
    size, colours = math.prod(shape), learned.colours
    marginals = np.empty(shape, np.float32) if method not in WITHOUT_MARGINALS else None
    image, labels = np.empty(pixels.shape, pixels.dtype), np.empty(shape, np.int8)
    more = 1 if learned.patterns is None else 2  # their sweeps visit fewer sites, and mix slowly
    sweeps = max(_LEAST_SWEEPS, more * min(int(_SITE_UPDATES / size), _MOST_SWEEPS))
    volume = _TILE[max(1, sum(length > 1 for length in shape))]
    # A cut is exact only in one piece.
    in_one = method == "graph_cut" or size <= 2 * volume
    pieces = tiles(shape, size if in_one else volume, MARGIN)

    def restore_tile(work: tuple[Tile, np.random.Generator]) -> None:
        (core, outer, inner), tile_rng = work
        tile = cut(pixels, mask, outer)
        far = None if backdrop is None else backdrop.behind(outer)
        if learned.patterns is None:
            told = progress if in_one else None
            found, chances = _by_method(learned, *tile, far, method, sweeps, tile_rng, told)
        else:
            found, chances = _by_patterns(learned, *tile, far, sweeps, tile_rng)
        labels[core] = found[inner]
        colours.take(labels[core], axis=0, out=image[core], mode="clip")
        if mask is not None:
            np.copyto(image[core], pixels[core], where=~mask[core][..., None])
        if marginals is not None and chances is not None:
            marginals[core] = chances[inner]

    work = list(zip(pieces, children(rng, len(pieces)), strict=True))
    at_once = 8 * thread_count()
    for done in range(0, len(work), at_once):
        parallel_map(restore_tile, work[done : done + at_once])
        if progress is not None and (learned.patterns or not in_one):
            progress(method, min(done + at_once, len(work)), len(work))
    return Restored(image, labels, marginals)


def _by_method(
    learned: TwoLevelField,
    pixels: Array,
    mask: Array | None,
    far: Array | None,
    method: str,
    sweeps: int,
    rng: np.random.Generator,
    progress: Progress | None,
) -> tuple[Array, Array | None]:
    effort: dict[str, float] = {}
    if method in ("gibbs", "swendsen_wang"):
        effort = {"sweeps": sweeps, "burn_in": sweeps // 4}
    elif method not in WITHOUT_MARGINALS:
        effort = {"sweeps": 200, "tol": 1e-3}
    model = learned.model(pixels, mask)
    init = None if method == "graph_cut" else first_guess(model.field, far)
    result = solve(model, method, progress, init=init, rng=rng, **effort)
    return result.labels, result.marginals


def _by_patterns(
    learned: TwoLevelField,
    pixels: Array,
    mask: Array | None,
    far: Array | None,
    sweeps: int,
    rng: np.random.Generator,
) -> tuple[Array, Array]:
    assert learned.patterns is not None
    field = learned.evidence(pixels)
    if mask is not None:
        field[~mask] = 0
    plane = np.compress(np.any(learned.offsets, axis=0), field.shape)  # less any axis of one pixel
    chances = learned.patterns.marginals(
        field.reshape(plane),
        first_guess(field, far).reshape(plane),
        None if mask is None else mask.reshape(plane),
        sweeps,
        rng,
    ).reshape(field.shape)
    labels = (chances > 0.5).view(np.int8)
    if mask is not None:
        labels[~mask], chances[~mask] = -1, 0
    return labels, chances
