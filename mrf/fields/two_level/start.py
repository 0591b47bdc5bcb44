"""Labels for inference to start from, within the data and across wide holes in it."""

import math
from dataclasses import dataclass, replace

import numpy as np

from mrf.arrays import Shape, Window, dimensions, interpolate
from mrf.checks import Array
from mrf.fields.two_level.field import TwoLevelField
from mrf.imaging.sample import Piece
from mrf.runtime.jit import at, kernel

_THUMBNAIL = 1 << 16  # pixels; holes that matter are wider than a tile's margin


def first_guess(field: Array, far: Array | None = None) -> Array:
    """The signs of `local_fields`. Where a hole meets the border, ``far`` says what is beyond."""
    return (local_fields(field, far) > 0).view(np.int8)


@dataclass(frozen=True, eq=False)
class CoarseField:
    """The whole image at low resolution, for tiles that see only part of a hole."""

    means: Array
    step: int
    origin: Shape
    """Where the array that is being restored lies in the whole image."""

    @classmethod
    def of(
        cls, learned: TwoLevelField, shape: Shape, parts: list[tuple[Window, Piece]]
    ) -> "CoarseField | None":
        """From those parts of an image that have been read; None if it can have no holes."""
        if learned.dtype.kind != "f":
            return None
        step = math.ceil((math.prod(shape) / _THUMBNAIL) ** (1 / dimensions(shape)))
        field = np.zeros([math.ceil(length / step) for length in shape], np.float32)
        for window, piece in parts:
            cells = (
                slice(math.ceil(each.start / step), math.ceil(each.stop / step)) for each in window
            )
            picks = tuple(slice(-each.start % step, None, step) for each in window)
            field[*cells] = learned.likelihood_field(piece.cut(picks))
        if field.all():
            return None
        return cls(np.tanh(local_fields(field)), step, (0,) * len(shape))

    def moved_to(self, window: Window) -> "CoarseField":
        return replace(self, origin=tuple(span.start for span in window))

    def behind(self, window: Window) -> Array:
        spans = zip(window, self.origin, strict=True)
        cells = [(np.arange(span.start, span.stop) + first) // self.step for span, first in spans]
        return self.means[np.ix_(*cells)]


def local_fields(field: Array, far: Array | None = None) -> Array:
    """A few mean-field steps under a plain, round neighbourhood; positive for bright.

    Unlike a blur, this keeps thin lines where the noise is low enough to trust them.
    """
    field = np.ascontiguousarray(field, np.float32)
    local, spare = np.abs(field), np.empty_like(field)
    # The neighbours get more say the less a pixel's own value can be trusted.
    strength = float(local.mean())
    coupling = 2.8 if strength > 1.6 else float(np.clip(4.5 / max(strength, 1e-9), 3.6, 6))
    _smooth(field, np.float32(coupling), local, spare)
    if local.all():
        return local
    known = np.where(local == 0, np.float32("nan"), np.tanh(local))  # holes too wide for that
    if far is not None:
        rim = np.ones(field.shape, bool)
        rim[tuple(slice(1, -1) if length > 2 else slice(None) for length in field.shape)] = False
        np.copyto(known, far, where=rim & (local == 0))
    return interpolate(known)


def _smooth(field: Array, coupling: np.float32, local: Array, spare: Array) -> None:
    for latest in (field, local, local):
        np.tanh(latest, out=local)
        span = field.size
        for length in (length for length in field.shape if length > 1):
            _mean_of_three(local.ravel(), span, span // length, spare.ravel())
            _mean_of_three(spare.ravel(), span, span // length, local.ravel())
            span //= length
        local *= coupling
        local += field


@kernel
def _mean_of_three(values: Array, span: int, step: int, out: Array) -> None:
    """Along an axis whose pixels lie ``step`` apart within ``span``, with zeros beyond it."""
    third = np.float32(1 / 3)
    for first in range(0, len(values), span):
        for i in range(first, first + step):
            last = i + span - step
            out[at(i)] = third * (values[at(i)] + values[at(i + step)])
            out[at(last)] = third * (values[at(last)] + values[at(last - step)])
        for i in range(first + step, first + span - step):
            out[at(i)] = third * (values[at(i - step)] + values[at(i)] + values[at(i + step)])
