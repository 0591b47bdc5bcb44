"""The first step of a job on a Dask array, which may not fit in memory."""

import itertools
import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from mrf.arrays import Window, dimensions, whole
from mrf.checks import Array, float_type, real_array
from mrf.imaging.sample import Piece, pieces_with_data, window_grids
from mrf.imaging.tiling import Lazy

_REGIONS = 64  # each may cost the reading of a chunk
_REGION = 1 << 16  # pixels
_STRIP_WIDTH = {2: 256, 3: 32}  # so that rare flips seldom leave a line across it constant
_LARGEST_STRIP = 1 << 24  # values, which bounds the memory of a search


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


def _is_read_whole(image: Piece) -> bool:
    return math.prod(image.shape) <= _REGIONS * _REGION


def first_regions(image: Piece) -> list[Piece]:
    """Lazily, all of a small Dask array, or regions from all over a large one."""
    if _is_read_whole(image):
        return [image]
    return [image.cut(each) for each in next(window_grids(image.shape, _REGIONS, _REGION))]


def read_regions(image: Piece) -> list[tuple[Window, Piece]]:
    """The same, read now, and going on to further regions where some hold no data."""
    import dask

    if _is_read_whole(image):
        return [(whole(image.shape), Piece(*dask.compute(*image)))]
    found = list(itertools.islice(pieces_with_data(image, _REGIONS, _REGION), _REGIONS))
    if not found:
        raise ValueError("no pixel is left: each is NaN or lies outside the mask")
    return found


def searched(planes: Lazy, *searches: Callable[[Array], Array | None]) -> list[Lazy | None]:
    """The mask that each search for constant borders gives, or None.

    A large image is searched only along a strip through its centre on each axis. A border that the
    strip shows then holds for those pixels beside the strip that have the same colour.
    """
    import dask

    shape = planes.shape[1:]
    images = [Piece(planes, None)] * len(searches)
    windows = [whole(shape)] if dimensions(shape) > 1 else []
    if windows and not _is_read_whole(images[0]):
        half = _STRIP_WIDTH[dimensions(shape)] // 2
        centre = tuple(slice(max(n // 2 - half, 0), n // 2 + half) for n in shape)
        windows = [(*centre[:a], slice(None), *centre[a + 1 :]) for a in range(len(shape))]
    strips = [planes[:, *window] for window in windows]
    for strip in dask.compute(*(each for each in strips if each.size <= _LARGEST_STRIP)):
        across = tuple(axis for axis, n in enumerate(shape) if strip.shape[1 + axis] < n)
        colours = strip[:, *(slice(1 if axis in across else None) for axis in range(len(shape)))]
        for index, search in enumerate(searches):
            if (found := search(strip)) is not None:
                inside = (planes != colours).any(axis=0) | found.any(across, keepdims=True)
                images[index] = images[index].within(inside)
    return [image.mask for image in images]
