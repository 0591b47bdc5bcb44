"""Files whose colours only stand for a measurement."""

from dataclasses import dataclass, field, replace

import numpy as np

from mrf.checks import Array
from mrf.images.frames import Frame, as_integers, with_same_gaps
from mrf.images.missing import marked
from mrf.images.picture import Page
from mrf.images.pixels import white

_RAMP_STEP = 0.05  # of white: the most that a false-colour table changes from entry to entry
_RAMP_SHADES = 128  # the fewest that it passes through


@dataclass(frozen=True, eq=False, kw_only=True)
class _CodedFrame(Frame):
    """One number a pixel, shown through a table of colours."""

    codes: Array = field(repr=False)
    table: Array = field(repr=False)

    @property
    def pixels(self) -> Array:
        if self.pages[0].no_data is None:
            return self.codes
        return marked(self.codes, Frame(self.pages, self.is_volume).missing)

    @property
    def channel_axis(self) -> None:
        return None

    def restored(self, pixels: Array) -> list[Page]:
        pixels = as_integers(pixels, self.codes.dtype)
        return [
            replace(
                with_same_gaps(page, self.table[plane]),
                indices=plane,
            )
            for page, plane in zip(self.pages, self._planes(pixels), strict=True)
        ]


def decoded(frame: Frame) -> Frame:
    """A frame whose pixels are the measurement, if the file shows it in false colours."""
    found = _false_colours(frame)
    if found is None:
        return frame
    return _CodedFrame(frame.pages, frame.is_volume, codes=found[0], table=found[1])


def _false_colours(frame: Frame) -> tuple[Array, Array] | None:
    """A measurement under a smooth lookup table, as ImageJ saves it. Its ends may be marked."""
    table = frame.pages[0].palette
    if table is None or (indices := frame.indices) is None or frame.alpha is not None:
        return None
    # A grey table of 256 entries shows every value of the measurement as it is.
    if len(table) != 256**indices.itemsize or table.shape == (256,):
        return None
    steps = np.abs(np.diff(table[1:-1].astype(int), axis=0)).reshape(len(table) - 3, -1).max(axis=1)
    smooth = steps.max() <= _RAMP_STEP * white(table.dtype)
    is_ramp = smooth and np.count_nonzero(steps) >= _RAMP_SHADES - 1 and indices.max() > 1
    shared = all(np.array_equal(table, np.asarray(page.palette)) for page in frame.pages)
    return (indices, table) if is_ramp and shared else None
