"""The first step of a job on a Dask array, which may not fit in memory."""

import itertools
import math

import numpy as np
from numpy.typing import ArrayLike

from mrf.arrays import Window, box_shape, whole
from mrf.checks import float_type, real_array
from mrf.imaging.sample import Piece, grids, pieces_with_data
from mrf.imaging.tiling import Lazy

_REGIONS = 64  # each may cost the reading of a chunk
_REGION = 1 << 16  # pixels


def prepare_lazily(image: Lazy, channel_axis: int | None, mask: ArrayLike | None) -> Piece:
    """Dask arrays of the planes, with NaN for masked values, and of the mask if there is one."""
    import dask.array as da

    if not math.prod(image.shape) > 0:
        raise ValueError(f"image must have a known shape and not be empty, but has {image.shape}")
    real_array(np.zeros(1, image.dtype), "image")
    if np.ma.isMaskedArray(da.utils.meta_from_array(image)):
        image = da.ma.filled(image.astype(float_type(image)), np.nan)
    planes = image[None] if channel_axis is None else da.moveaxis(image, channel_axis, 0)
    if mask is None:
        return Piece(planes, None)
    inside = da.asarray(mask)
    if inside.shape != planes.shape[1:]:
        raise ValueError(f"mask has shape {inside.shape}, but the image has {planes.shape[1:]}")
    return Piece(planes, inside.astype(bool).rechunk(planes.chunks[1:]))


def is_read_whole(image: Piece) -> bool:
    return math.prod(image.shape) <= _REGIONS * _REGION


def first_regions(image: Piece) -> list[Piece]:
    """Lazily, all of a small Dask array, or regions from all over a large one."""
    if is_read_whole(image):
        return [image]
    grid = next(grids(whole(image.shape), _REGIONS * _REGION, box_shape(_REGION, image.shape)))
    return [image.cut(window) for window in grid.windows]


def read_regions(image: Piece) -> list[tuple[Window, Piece]]:
    """The same, read now, and going on to further regions where some hold no data."""
    import dask

    if not is_read_whole(image):
        return list(itertools.islice(pieces_with_data(image, _REGIONS, _REGION), _REGIONS))
    everything = Piece(*dask.compute(*image))
    return [(whole(image.shape), everything)] if everything.has_data else []
