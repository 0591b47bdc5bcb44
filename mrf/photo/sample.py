"""A bounded sample of an image, so that learning costs the same however large the image is."""

import math
from dataclasses import dataclass

import numpy as np

from mrf.arrays import Shape, box_shape, box_sum
from mrf.checks import Array
from mrf.photo.binning import binned
from mrf.photo.kernels.cliques import corner_axes, flat_grid

_PIXELS = 1 << 18  # room for twice the patches that the mixture reads
_WINDOW = 1 << 12  # small, so that windows come from all over the image


def read_block(image: Array, mask: Array | None, where: tuple[slice, ...]) -> Array:
    """Part of an image in float64, channels first, with NaN where it is masked or not finite."""
    block = np.array(np.moveaxis(image[where], -1, 0), np.float64, order="C")
    if image.dtype.kind == "f":
        block[np.isinf(block)] = np.nan
    if mask is not None:
        block[:, mask[where] == 0] = np.nan
    return block


@dataclass(frozen=True, eq=False)
class Windows:
    """How a sample is laid out: ``count`` windows of one shape, stacked along the first axis."""

    shape: Shape
    count: int

    def corners(self, patch: Shape, missing: Array, most: int, rng: np.random.Generator) -> Array:
        """Up to ``most`` patches that lie within one window and are among the more complete."""
        axes = corner_axes(patch, self.shape, (1,) * len(patch))
        axes[0] = (np.arange(self.count)[:, None] * self.shape[0] + axes[0]).ravel()
        corners = flat_grid(axes, missing.shape)
        if missing.any():
            centre = flat_grid([np.array([side // 2]) for side in patch], missing.shape)
            gaps = box_sum(missing, patch).ravel()[corners + centre]
            seen = gaps[gaps < math.prod(patch)]
            corners = corners[gaps <= np.quantile(seen, 0.5)] if len(seen) else corners
        if len(corners) > most:
            corners = np.sort(rng.choice(corners, most, replace=False, shuffle=False))
        return corners

    def binned(self, sample: Array, box: Shape) -> tuple[Array, "Windows"]:
        """The sample averaged over bins, and its layout."""
        bins = binned(sample.reshape(len(sample), self.count, *self.shape), box)
        shape = bins.shape[2:]
        return bins.reshape(len(sample), -1, *shape[1:]), Windows(shape, self.count)


def draw_sample(
    image: Array, mask: Array | None, rng: np.random.Generator
) -> tuple[Array, Windows]:
    """The whole of a small image, or else random windows that hold data, as `read_block` gives."""
    shape = image.shape[:-1]
    if math.prod(shape) <= _PIXELS:
        return read_block(image, mask, (slice(None),) * len(shape)), Windows(shape, 1)
    window = box_shape(_WINDOW, shape)
    firsts = flat_grid(corner_axes(window, shape, window), shape)
    blocks: list[Array] = []
    for first in rng.permutation(firsts):
        corner = np.unravel_index(first, shape)
        where = tuple(
            slice(start, start + side) for start, side in zip(corner, window, strict=True)
        )
        block = read_block(image, mask, where)
        if not np.isnan(block).all():
            blocks.append(block)
        if len(blocks) * math.prod(window) >= _PIXELS:
            break
    blocks = blocks or [block]
    return np.concatenate(blocks, axis=1), Windows(window, len(blocks))
