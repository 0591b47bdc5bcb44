"""A bounded sample of an image, so that learning costs the same however large the image is.

Each axis is cut into even stretches. A grid has one block anywhere in each stretch, since a fixed
stride could follow a stripe. Later grids move their blocks on, until they have covered the image.
"""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mrf.arrays import Shape, Window, box_shape, sides, whole
from mrf.checks import Array, is_lazy

_GAP = 4  # pixels between stacked pieces, which is longer than any edge of a field


def grids(
    bounds: Window, pixels: int, block: int, through: Shape = ()
) -> Iterator[tuple[Array, ...]]:
    """Grids of about this many pixels in blocks of this side, as the indices along each axis.

    Each is spread over all of the bounds. The first covers the pixel ``through``, if one is given.
    """
    rng = np.random.default_rng(0)
    axes = itertools.zip_longest(bounds, box_shape(pixels, sides(bounds)), through)
    return itertools.product(*(_places(span, wanted, block, at, rng) for span, wanted, at in axes))


def window_grids(shape: Shape, count: int, pixels: int) -> Iterator[list[Window]]:
    """Grids of about ``count`` equal windows of up to this many pixels, each in a random order.

    They start at multiples of their side, so that few straddle the chunks of a Dask array.
    """
    rng = np.random.default_rng(0)
    window = np.array(box_shape(pixels, shape))
    cells = tuple(np.ceil(shape / window).astype(int).tolist())
    for places in grids(whole(cells), count, 1):
        corners = np.minimum(list(itertools.product(*places)) * window, shape - window)
        rng.shuffle(corners)
        yield [tuple(map(slice, at.tolist(), (at + window).tolist())) for at in corners]


def _places(
    span: slice, wanted: int, side: int, through: int | None, rng: np.random.Generator
) -> list[Array]:
    """Along one axis, about ``wanted`` indices in blocks of this side, turn by turn."""
    length = span.stop - span.start
    count = max(round(wanted / side), 1)
    if wanted == length or count * side >= length:
        return [np.arange(span.start, span.stop)]
    cuts = span.start + length * np.arange(count + 1) // count
    lows, highs = cuts[:-1], cuts[1:] - side
    first = rng.integers(lows, highs + 1)
    if through is not None:
        stretch = np.searchsorted(cuts, through, side="right") - 1
        first[stretch] = min(through, highs[stretch])
    before, after = (np.ceil(gap / side).astype(int) for gap in (first - lows, highs - first))
    turns = before + 1 + after
    starts = [
        (first + side * ((before + turn) % turns - before)).clip(lows, highs)[turn < turns]
        for turn in range(turns.max())
    ]
    return [(each[:, None] + np.arange(side)).ravel() for each in starts]


class Piece(NamedTuple):
    """Some pixels, channels first, and their mask, where None stands for all of them."""

    planes: Array
    mask: Array | None

    @property
    def shape(self) -> Shape:
        return self.planes.shape[1:]

    @property
    def present(self) -> Array:
        """Where a pixel is inside the mask and has no NaN."""
        inside = np.ones(self.shape, bool) if self.mask is None else self.mask.copy()
        if self._has_floats:
            for plane in self.planes:
                inside &= ~np.isnan(plane)
        return inside

    @property
    def has_data(self) -> bool:
        """Whether any channel has a value inside the mask."""
        inside = True if self.mask is None else self.mask
        if not self._has_floats:
            return bool(np.any(inside))
        return not np.isnan(np.fmax.reduce(self.planes, None, where=inside, initial=np.nan))

    @property
    def _has_floats(self) -> bool:
        return self.planes.dtype.kind == "f"

    def within(self, region: Array | None) -> "Piece":
        """With no pixel outside a region taking part."""
        if region is None:
            return self
        return Piece(self.planes, region if self.mask is None else self.mask & region)

    def without(self, region: Array) -> "Piece":
        return self.within(~region) if region.any() else self

    def cut(self, window: Window) -> "Piece":
        return Piece(self.planes[:, *window], None if self.mask is None else self.mask[window])


def pieces_with_data(image: Piece, count: int, pixels: int) -> Iterator[tuple[Window, Piece]]:
    """Those of the `window_grids` that hold data.

    A Dask array is read one grid at a time, and only as far as the caller goes.
    """
    for windows in window_grids(image.shape, count, pixels):
        pieces = [image.cut(window) for window in windows]
        if is_lazy(image.planes):
            import dask

            pieces = [Piece(*each) for each in dask.compute(*map(tuple, pieces))]
        yield from (pair for pair in zip(windows, pieces, strict=True) if pair[1].has_data)


def stacked(pieces: list[Piece]) -> Piece:
    """Pieces of one shape, one below the other, with a mask that also parts them."""
    if len(pieces) == 1:
        return pieces[0]
    first = pieces[0]
    height, *across = first.shape
    mask = np.zeros((len(pieces), height + _GAP, *across), bool)
    planes = np.zeros((len(first.planes), *mask.shape), first.planes.dtype)
    for index, piece in enumerate(pieces):
        planes[:, index, :height] = piece.planes
        mask[index, :height] = True if piece.mask is None else piece.mask
    return Piece(planes.reshape(len(planes), -1, *across), mask.reshape(-1, *across))
