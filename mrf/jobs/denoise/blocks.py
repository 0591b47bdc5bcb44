"""Dask arrays: fetch a sample to learn from, then restore overlapping blocks lazily."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from mrf.arrays import tiles
from mrf.checks import Array, real_array
from mrf.inference.methods import WITHOUT_MARGINALS
from mrf.jobs.denoise.options import Options
from mrf.jobs.denoise.palette import is_present
from mrf.jobs.denoise.restoring import MARGIN, Restored, restore
from mrf.jobs.denoise.sample import stacked
from mrf.jobs.denoise.two_levels import TwoLevelField

if TYPE_CHECKING:
    from mrf.patches.field import PatchField

Lazy = Any
"""A Dask array. Dask is optional, so its type is not named."""

_WINDOWS = 64
_WINDOW = 1 << 16


def is_lazy(image: object) -> bool:
    return type(image).__module__.startswith("dask.array")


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


def fetch_sample(pixels: Lazy, mask: Lazy | None) -> tuple[Array, Array | None]:
    """Windows from all over the image, computed and stacked; or all of a small one."""
    import dask

    windows = [tile.core for tile in tiles(pixels.shape[:-1], _WINDOW, 0)]
    if len(windows) <= _WINDOWS:
        return dask.compute(pixels, mask)
    order = np.random.default_rng(0).permutation(len(windows))
    found: list[tuple[Array, Array | None]] = []
    for start in range(0, len(order), _WINDOWS):  # more than once only if most is masked or missing
        chosen = [windows[index] for index in order[start : start + _WINDOWS]]
        fetched = dask.compute(*((pixels[w], None if mask is None else mask[w]) for w in chosen))
        found += [pair for pair in fetched if is_present(*pair).any()]
        if len(found) >= _WINDOWS // 2:
            break
    return stacked(found or [fetched[0]])


def restore_lazily(
    learned: "TwoLevelField | PatchField",
    pixels: Lazy,
    mask: Lazy | None,
    options: Options,
    two_valued: bool,
    rng: np.random.Generator,
) -> Restored:
    """Dask arrays for the restored image, labels and marginals, which share one task a block.

    ``two_valued`` says that the sample showed at most two colours.
    """
    import dask.array as da

    is_binary = isinstance(learned, TwoLevelField)
    fields: list[tuple[str, Any]] = [("image", pixels.dtype)]
    fields += [("labels", np.int8)] * is_binary
    fields += [("marginals", np.float32)] * (is_binary and options.method not in WITHOUT_MARGINALS)
    reach = MARGIN if isinstance(learned, TwoLevelField) else learned.reach
    depth = [
        min(reach, size) * (len(c) > 1) for size, c in zip(pixels.shape, pixels.chunks, strict=True)
    ]
    inputs = (
        [pixels]
        if mask is None
        else [pixels, da.broadcast_to(mask[..., None], pixels.shape, pixels.chunks)]
    )
    records = da.map_overlap(
        _restore_block,
        *inputs,
        depth=tuple(depth),
        boundary="none",
        meta=np.empty((0,) * pixels.ndim, fields),
        job=(
            learned,
            options,
            is_binary and two_valued,
            int(rng.integers(2**63)),
            np.dtype(fields),
        ),
    )
    labels, marginals = (
        records[name][..., 0] if name in dict(fields) else None for name in ("labels", "marginals")
    )
    return Restored(records["image"], labels, marginals)


def _restore_block(
    pixels: Array,
    mask: Array | None = None,
    *,
    job: "tuple[TwoLevelField | PatchField, Options, bool, int, np.dtype]",
    block_id: tuple[int, ...] = (),
) -> Array:
    learned, options, keeps_other_colours, seed, dtype = job
    inside = None if mask is None else mask[..., 0]
    rng = np.random.default_rng([seed, *block_id])
    restored = restore(learned, pixels, inside, options.method, rng)
    if keeps_other_colours:
        assert isinstance(learned, TwoLevelField)
        # They are picture that the sample missed.
        dark, bright = ((pixels != colour).any(axis=-1) for colour in learned.colours)
        np.copyto(
            restored.image, pixels, where=(dark & bright & is_present(pixels, None))[..., None]
        )
    records = np.empty(pixels.shape, dtype)
    for name in dtype.names or ():
        records[name] = getattr(restored, name).reshape(*pixels.shape[:-1], -1)
    return records
