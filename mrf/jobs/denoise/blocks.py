"""Dask arrays: fetch a sample to learn from, then restore overlapping blocks lazily."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from operator import getitem
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from mrf.arrays import Shape, dimensions, whole
from mrf.checks import Array, real_array
from mrf.imaging.solve import MARGIN
from mrf.inference.methods import WITHOUT_MARGINALS
from mrf.jobs.denoise.channels import both
from mrf.jobs.denoise.options import Options
from mrf.jobs.denoise.palette import differs, is_present
from mrf.jobs.denoise.restoring import Restored, restore, sampler_sweeps
from mrf.jobs.denoise.sample import REGIONS_AT_ONCE, Piece, Regions, cut, stacked
from mrf.jobs.denoise.start import CoarseField, thumbnail_step
from mrf.jobs.denoise.two_levels import TwoLevelField

if TYPE_CHECKING:
    from mrf.jobs.denoise.restoring import Learned

Lazy = Any
"""A Dask array. Dask is optional, so its type is not named."""


_STRIP_WIDTH = {2: 256, 3: 32}  # so that rare flips seldom leave a line across it constant
_LARGEST_STRIP = 1 << 24


def unmasked(image: Lazy) -> Lazy:
    """With NaN for the masked pixels, if its blocks are masked arrays."""
    import dask.array as da

    if not np.ma.isMaskedArray(da.utils.meta_from_array(image)):
        return image
    return da.ma.filled(image.astype(np.promote_types(image.dtype, np.float32)), np.nan)


def aligned(pixels: Lazy, mask: ArrayLike | None) -> tuple[Lazy, Lazy | None]:
    """The image with each pixel's channels in one block, and the mask in the same blocks."""
    import dask.array as da

    if not np.prod(pixels.shape) > 0:
        raise ValueError(f"image must have a known shape and not be empty, but has {pixels.shape}")
    real_array(np.zeros(1, pixels.dtype), "image")
    pixels = pixels.rechunk({pixels.ndim - 1: -1})
    if mask is None:
        return pixels, None
    inside = da.asarray(mask)
    if inside.shape != pixels.shape[:-1]:
        raise ValueError(f"mask has shape {inside.shape}, but the image has {pixels.shape[:-1]}")
    return pixels, inside.astype(bool).rechunk(pixels.chunks[:-1])


def searched(pixels: Lazy, *searches: Callable[[Array], Array | None]) -> list[Lazy | None]:
    """The mask that each search for constant borders gives, or None.

    A large image is searched only along a strip through its centre on each axis. A border that the
    strip shows then holds for those pixels beside the strip that have the same colour.
    """
    import dask.array as da

    shape = pixels.shape[:-1]
    masks: list[Lazy | None] = [None] * len(searches)
    if dimensions(shape) < 2:
        return masks
    windows = [whole(shape)]
    if len(Regions.of(shape).windows) > 1:
        half = _STRIP_WIDTH[dimensions(shape)] // 2
        centre = tuple(slice(max(n // 2 - half, 0), n // 2 + half) for n in shape)
        windows = [(*centre[:a], slice(None), *centre[a + 1 :]) for a in range(len(shape))]
    for strip in da.compute(*(pixels[w] for w in windows if pixels[w].size <= _LARGEST_STRIP)):
        across = tuple(axis for axis, n in enumerate(shape) if strip.shape[axis] < n)
        colours = strip[*(slice(1 if axis in across else None) for axis in range(len(shape)))]
        for index, search in enumerate(searches):
            if (found := search(strip)) is not None:
                inside = differs(pixels, colours) | found.any(across, keepdims=True)
                masks[index] = both(masks[index], inside)
    return masks


def fetch_sample(pixels: Lazy, mask: Lazy | None) -> tuple[Piece, Regions, Array]:
    """Regions from all over the image, stacked, or all of a small one; their places; a thumbnail.

    The thumbnail has NaN wherever nothing was read.
    """
    import dask

    regions = Regions.of(pixels.shape[:-1])
    step = thumbnail_step(pixels.shape[:-1])
    thumbnail = np.full([-(-n // step) for n in pixels.shape[:-1]] + [pixels.shape[-1]], np.nan)
    found: list[Piece] = []
    for start in range(0, len(regions.windows), REGIONS_AT_ONCE):
        chosen = regions.windows[start : start + REGIONS_AT_ONCE]
        fetched = dask.compute(*(cut(pixels, mask, window) for window in chosen))
        for window, (block, inside) in zip(chosen, fetched, strict=True):
            cells = tuple(slice(-(-span.start // step), -(-span.stop // step)) for span in window)
            picks = tuple(slice(-span.start % step, None, step) for span in window)
            where = True if inside is None else inside[picks][..., None]
            np.copyto(thumbnail[cells], block[picks], where=where)
        found += [pair for pair in fetched if is_present(*pair).any()]
        if len(found) >= REGIONS_AT_ONCE // 2:  # at once, unless most is masked or missing
            break
    if len(regions.windows) == 1:
        return fetched[0], regions, thumbnail
    sample, places = stacked(found or [fetched[0]])
    return sample, regions._replace(windows=places), thumbnail


def restore_lazily(
    learned: "Learned",
    pixels: Lazy,
    mask: Lazy | None,
    options: Options,
    coarse: CoarseField | None,
    two_valued: bool,
    rng: np.random.Generator,
) -> Restored:
    """Dask arrays for the restored image, labels and marginals, which share one task a block.

    ``two_valued`` says that the sample showed at most two colours.
    """
    import dask.array as da

    reach = MARGIN if isinstance(learned, TwoLevelField) else learned.reach
    sizes = zip(pixels.shape, pixels.numblocks, strict=True)
    depth = tuple(min(reach, size) * (blocks > 1) for size, blocks in sizes)
    # A block must be at least as wide as what its neighbours need of it.
    pixels = pixels.rechunk(tuple(map(da.overlap.ensure_minimum_chunksize, depth, pixels.chunks)))
    inputs = [pixels] if mask is None else [pixels, mask.rechunk(pixels.chunks[:-1])[..., None]]
    sweeps = None
    if isinstance(learned, TwoLevelField):  # the same for every block, as for the whole in memory
        sweeps = sampler_sweeps(learned, options, math.prod(pixels.shape[:-1]))
        options = replace(options, sweeps=sweeps or options.sweeps)
    seed = int(rng.integers(2**63))
    job = _Job(learned, options, coarse, two_valued, seed, pixels.chunks[:-1], depth[:-1])
    answers = da.map_blocks(
        job.restore_block,
        *(da.overlap.overlap(each, depth, "none") for each in inputs),
        chunks=pixels.chunks,
        meta=np.empty((0,) * pixels.ndim, object),
    )

    def part(index: int, dtype: Any) -> Lazy:
        return answers.map_blocks(getitem, index, meta=np.empty((0,) * pixels.ndim, dtype))

    if not isinstance(learned, TwoLevelField):
        std = part(1, learned.std_dtype(pixels.dtype))
        return Restored(part(0, learned.image_dtype(pixels.dtype)), std=std)
    marginals = None if options.method in WITHOUT_MARGINALS else part(2, np.float32)[..., 0]
    return Restored(part(0, pixels.dtype), part(1, np.int8)[..., 0], marginals, sweeps=sweeps)


@dataclass(frozen=True, eq=False)
class _Job:
    learned: "Learned"
    options: Options
    coarse: CoarseField | None
    two_valued: bool
    seed: int
    chunks: tuple[Shape, ...]
    depth: Shape

    def restore_block(
        self, pixels: Array, mask: Array | None = None, block_id: Shape = ()
    ) -> list[Array]:
        """The arrays of a `Restored`, less the overlap, each in the shape of the image's block."""
        core, origin = [], []
        for index, sizes, depth in zip(block_id[:-1], self.chunks, self.depth, strict=True):
            before = depth if index else 0
            core.append(slice(before, before + sizes[index]))
            origin.append(sum(sizes[:index]) - before)
        learned, inside = self.learned, None if mask is None else mask[..., 0]
        coarse = self.coarse and self.coarse.moved(tuple(origin))
        rng = np.random.default_rng([self.seed, *block_id])
        image, *maps, std, _, _ = restore(learned, pixels, inside, self.options, coarse, rng)
        if self.two_valued and isinstance(learned, TwoLevelField) and pixels.dtype != bool:
            # Other colours are picture that the sample missed.
            dark, bright = (differs(pixels, colour) for colour in learned.colours)
            np.copyto(image, pixels, where=(dark & bright & is_present(pixels, None))[..., None])
        wide = [np.broadcast_to(m[..., None], image.shape) for m in maps if m is not None]
        return [each[tuple(core)] for each in (image, *wide, std) if each is not None]
