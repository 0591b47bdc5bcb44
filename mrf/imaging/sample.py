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


class Grid(NamedTuple):
    """Blocks of one shape, at every combination of their starts along each axis."""

    starts: tuple[Array, ...]
    block: Shape

    @property
    def places(self) -> tuple[Array, ...]:
        """For each axis, the indices that the blocks cover."""
        axes = zip(self.starts, self.block, strict=True)
        return tuple(np.unique(starts[:, None] + np.arange(side)) for starts, side in axes)

    @property
    def windows(self) -> list[Window]:
        axes = zip(self.starts, self.block, strict=True)
        spans = ([slice(at, at + side) for at in starts.tolist()] for starts, side in axes)
        return list(itertools.product(*spans))


def grids(bounds: Window, pixels: int, block: int | Shape, through: Shape = ()) -> Iterator[Grid]:
    """Grids of about this many pixels, each of which is spread over all of the bounds.

    The first covers the pixel ``through``, if one is given.
    """
    shape = sides(bounds)
    block = tuple(np.minimum(block, shape).tolist())
    rng = np.random.default_rng(0)
    axes = itertools.zip_longest(bounds, box_shape(pixels, shape), block, through)
    for starts in itertools.product(*(_starts(*axis, rng) for axis in axes)):
        yield Grid(starts, block)


def _starts(
    span: slice, wanted: int, side: int, through: int | None, rng: np.random.Generator
) -> list[Array]:
    """Along one axis, the starts of blocks that cover about ``wanted`` pixels, turn by turn."""
    length = span.stop - span.start
    count = max(round(wanted / side), 1)
    if wanted == length or count * side >= length:
        return [np.append(np.arange(span.start, span.stop - side, side), span.stop - side)]
    cuts = span.start + length * np.arange(count + 1) // count
    lows, highs = cuts[:-1], cuts[1:] - side
    first = rng.integers(lows, highs + 1)
    if through is not None:
        stretch = np.searchsorted(cuts, through, side="right") - 1
        first[stretch] = min(through, highs[stretch])
    before, after = (np.ceil(room / side).astype(int) for room in (first - lows, highs - first))
    turns = before + 1 + after
    return [
        (first + side * ((before + turn) % turns - before)).clip(lows, highs)[turn < turns]
        for turn in range(turns.max())
    ]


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
        return inside & ~np.isnan(self.planes).any(axis=0) if self._has_floats else inside

    @property
    def has_data(self) -> bool:
        """Whether any channel has a value inside the mask."""
        seen = ~np.isnan(self.planes) if self._has_floats else True
        return bool(np.any(seen if self.mask is None else seen & self.mask))

    @property
    def _has_floats(self) -> bool:
        return self.planes.dtype.kind == "f"

    def cut(self, window: Window) -> "Piece":
        return Piece(self.planes[:, *window], None if self.mask is None else self.mask[window])


def pieces_with_data(image: Piece, count: int, pixels: int) -> Iterator[tuple[Window, Piece]]:
    """Windows of up to this many pixels, of which each ``count`` are spread over the whole image.

    A Dask array is read one grid at a time, and only as far as the caller goes.
    """
    rng = np.random.default_rng(0)
    for grid in grids(whole(image.shape), count * pixels, box_shape(pixels, image.shape)):
        windows = grid.windows
        windows = [windows[index] for index in rng.permutation(len(windows))]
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
