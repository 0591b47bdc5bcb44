"""Where each site is stored, so that any lattice and stencil becomes a one-dimensional problem.

Rows and slices are padded and read as one long line. The padding is chosen so that no edge is a
multiple of some small ``period`` long, and site ``f`` of the line goes to plane ``f % period``.
Sites of one plane, or colour, then never touch, and their neighbours along one offset are a
contiguous run of another plane. Four neighbours give the checkerboard.
"""

import functools
import itertools

import numpy as np
from numpy.typing import DTypeLike

from mrf.arrays import aligned
from mrf.checks import Array
from mrf.lattice import Offset, fits
from mrf.runtime.jit import at, inline, kernel
from mrf.runtime.threads import parallel_spans

TILE = 1024
"""Sites updated in one go. Their local fields stay in the first-level cache."""


class Layout:
    """The storage order for one shape and stencil."""

    def __init__(self, shape: tuple[int, ...], offsets: tuple[Offset, ...]) -> None:
        # Axes of length 1 are dropped, since finding the start of a row costs two divisions.
        self._axes = [axis for axis, length in enumerate(shape) if length > 1]
        steps = tuple(self._in_3d(offset, 0) for offset in offsets if fits(offset, shape))
        depth, height, width = self._in_3d(shape, 1)
        _, row_gap, column_gap = np.abs(np.array([(0, 0, 0), *steps])).max(axis=0).tolist()
        self.period, slice_residue, row_residue = _colouring(steps)
        row_pitch = _round_up(width + column_gap, self.period, row_residue)
        slice_pitch = _round_up((height + row_gap) * row_pitch, self.period, slice_residue)
        self._pitches = np.array([slice_pitch, row_pitch, 1])
        last_site = int(self._pitches @ (depth - 1, height - 1, width - 1))
        longest_edge = max((abs(int(self._pitches @ step)) for step in steps), default=0)

        self.length = last_site // self.period + 1
        """Places in a plane that can hold a site."""
        self.margin = _round_up(longest_edge // self.period + 1, TILE)
        """Empty places at both ends of a plane: at least as far as any edge reaches."""
        self.plane = _round_up(self.length, TILE) + 2 * self.margin
        self.size = self.period * self.plane
        self._rows = (height, width, slice_pitch, row_pitch, self.period, self.plane, self.margin)

    def shifts(self, offsets: list[Offset]) -> Array:
        """``[colour, edge]``: how far off in storage the site ahead is, and the site behind."""
        ahead = np.array(
            [self._pitches @ self._in_3d(offset, 0) for offset in offsets], dtype=np.int64
        )
        colours = np.arange(self.period)[:, None, None]
        along, colour = np.divmod(colours + ahead[:, None] * (1, -1), self.period)
        return (colour - colours) * self.plane + along

    def pack(self, image: Array, out: Array, scale: float = 1.0, shift: float = 0.0) -> Array:
        """Store ``image * scale + shift`` in ``out``, whose padding is left as it is."""
        self._copy(image.ravel(), out, scale, shift, packs=True)
        return out

    def unpack(self, packed: Array, out: Array, scale: float = 1.0, shift: float = 0.0) -> Array:
        """Write ``packed * scale + shift`` into the C-ordered image ``out``."""
        self._copy(packed.ravel(), out.reshape(-1), scale, shift, packs=False)
        return out

    def filled(self, value: float, dtype: DTypeLike, count: int = 1) -> Array:
        """``count`` packed arrays, as rows that start on a cache line."""
        flat = aligned(count * self.size, dtype)
        parallel_spans(lambda start, stop: flat[start:stop].fill(value), flat.size, 1 << 21)
        return flat.reshape(count, self.size)

    def _in_3d(self, vector: tuple[int, ...], filler: int) -> tuple[int, ...]:
        return (filler,) * (3 - len(self._axes)) + tuple(vector[axis] for axis in self._axes)

    def _copy(self, source: Array, out: Array, scale: float, shift: float, packs: bool) -> None:
        source.flags.writeable = False  # one array type for Numba, so one compilation
        width = self._rows[1]
        number = np.int8 if out.dtype == np.int8 else float
        copy = _copy_checkerboard if self.period == 2 else _copy_rows
        parallel_spans(
            lambda *span: copy(source, out, number(scale), number(shift), packs, self._rows, *span),
            (source if packs else out).size // width,
            max(1, (1 << 19) // width),
        )


def _round_up(least: int, modulus: int, residue: int = 0) -> int:
    return least + (residue - least) % modulus


@functools.lru_cache(maxsize=64)
def _colouring(steps: tuple[Offset, ...]) -> tuple[int, int, int]:
    """The least period, and residues of the two pitches, that give every edge two colours."""
    dz, dy, dx = np.array(steps, dtype=np.int64).reshape(-1, 3).T
    for period in itertools.count(1):
        for slice_residue in range(period if dz.any() else 1):
            lengths = slice_residue * dz + np.arange(period)[:, None] * dy + dx
            parted = (lengths % period != 0).all(axis=1)
            if parted.any():
                return period, slice_residue, int(parted.argmax())
    raise AssertionError("unreachable: a long enough period separates the ends of every edge")


@inline
def _place(rows: tuple[int, ...], row: int, column: int) -> int:
    height, _, slice_pitch, row_pitch, period, plane, margin = rows
    # Unsigned division is several times quicker, which shows when the rows are short.
    slices = np.int64(at(row) // at(height))
    site = slices * slice_pitch + (row - slices * height) * row_pitch + column
    along = np.int64(at(site) // at(period))
    return int((site - along * period) * plane + margin + along)


@kernel
def _copy_rows(
    source: Array,
    out: Array,
    scale: float,
    shift: float,
    packs: bool,
    rows: tuple[int, ...],
    low: int,
    high: int,
) -> None:
    """From an image's rows to storage if ``packs``, and otherwise back."""
    width = rows[1]
    period = rows[4]
    for row in range(low, high):
        for column in range(width if width < period else period):
            place = _place(rows, row, column)
            site = row * width + column
            end = (row + 1) * width
            while site < end:
                value = source[at(site if packs else place)] * scale + shift
                out[at(place if packs else site)] = value
                place += 1
                site += period


@kernel
def _copy_checkerboard(
    source: Array,
    out: Array,
    scale: float,
    shift: float,
    packs: bool,
    rows: tuple[int, ...],
    low: int,
    high: int,
) -> None:
    """`_copy_rows` for the usual period of 2. With a fixed stride the copy vectorises."""
    width = rows[1]
    for row in range(low, high):
        first = row * width
        even = _place(rows, row, 0)
        odd = _place(rows, row, 1)
        for i in range(width >> 1 if packs else 0):
            out[at(even + i)] = source[at(first + 2 * i)] * scale + shift
            out[at(odd + i)] = source[at(first + 2 * i + 1)] * scale + shift
        for i in range(0 if packs else width >> 1):
            out[at(first + 2 * i)] = source[at(even + i)] * scale + shift
            out[at(first + 2 * i + 1)] = source[at(odd + i)] * scale + shift
        if width & 1:
            place = even + (width >> 1)
            site = first + width - 1
            out[at(place if packs else site)] = source[at(site if packs else place)] * scale + shift
