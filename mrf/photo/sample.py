"""The sample that a photograph's model is learned from, and where its patches may lie."""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from mrf.arrays import Shape, box_shape, box_sum, whole
from mrf.checks import Array
from mrf.imaging.sample import Piece, pieces_with_data
from mrf.photo.binning import binned
from mrf.photo.kernels.cliques import corner_axes, flat_grid

_COUNT = 64  # windows: room for twice the patches that the mixture reads
_WINDOW = 1 << 12  # small, so that windows come from all over the image


def as_floats(piece: Piece) -> Array:
    """The planes in float64, with NaN where they are masked or not finite."""
    block = np.array(piece.planes, np.float64, order="C")
    if piece.planes.dtype.kind == "f":
        block[np.isinf(block)] = np.nan
    if piece.mask is not None:
        block[:, ~piece.mask] = np.nan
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


def draw_sample(image: Piece) -> tuple[Array, Windows]:
    """The whole of a small image, or else windows that hold data, as `as_floats` gives them."""
    if math.prod(image.shape) <= _COUNT * _WINDOW:
        return as_floats(image), Windows(image.shape, 1)
    found = itertools.islice(pieces_with_data(image, _COUNT, _WINDOW), _COUNT)
    blocks = [as_floats(piece) for _, piece in found]
    if not blocks:  # as for a channel that is missing everywhere
        blocks = [as_floats(image.cut(whole(box_shape(_WINDOW, image.shape))))]
    return np.concatenate(blocks, axis=1), Windows(blocks[0].shape[1:], len(blocks))
