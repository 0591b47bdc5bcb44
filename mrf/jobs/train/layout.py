"""The kind of array that a model was taught on: its axes, its channels and its pixel size."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mrf.arrays import UNSTATED, Shape, checked_channel_axis
from mrf.imaging.prepare import absolute_spacing

_LARGEST_ZOOM = 4
_KINDS = {1: "a signal", 2: "an image", 3: "a volume"}


class Layout(NamedTuple):
    ndim: int
    channels: int
    channel_axis: int | None
    spacing: tuple[float, ...] | None

    @classmethod
    def of(cls, shape: Shape, axis: int | None, spacing: ArrayLike | None) -> "Layout":
        ndim, channels = _counts(shape, axis)
        return cls(ndim, channels, axis, absolute_spacing(spacing, ndim))

    def axis_of(self, shape: Shape, channel_axis: int | None) -> int | None:
        """A new array's channel axis. Unless it is stated, it is where it was in training."""
        if channel_axis is UNSTATED:
            channel_axis = None
            if len(shape) == self.ndim + 1:
                channel_axis = -1 if self.channel_axis is None else self.channel_axis
        axis = checked_channel_axis(shape, channel_axis)
        self.check(shape, axis)
        return axis

    def check(self, shape: Shape, axis: int | None) -> None:
        if (counts := _counts(shape, axis)) != (self.ndim, self.channels):
            raise ValueError(
                f"the model is for {_described(self.ndim, self.channels)}, but this array of "
                f"shape {shape} is {_described(*counts)}"
            )

    def steps(self, spacing: tuple[float, ...] | None) -> tuple[float, ...]:
        """An image's pixel steps, in units of the shortest step in training."""
        own = np.array(spacing or self.spacing or (1.0,) * self.ndim)
        steps = own / (min(self.spacing) if self.spacing else own.min())
        if self.spacing and not 1 / _LARGEST_ZOOM <= steps.min() <= _LARGEST_ZOOM:
            raise ValueError(
                f"the spacing is {own.min():g} here and was {min(self.spacing):g} in training, "
                f"which is over {_LARGEST_ZOOM} times apart; give the spacing in the same unit"
            )
        return tuple(steps.tolist())


def _counts(shape: Shape, axis: int | None) -> tuple[int, int]:
    return (len(shape), 1) if axis is None else (len(shape) - 1, shape[axis])


def _described(ndim: int, channels: int) -> str:
    return f"{_KINDS[ndim]} with {channels} channel{'s' * (channels != 1)}"
