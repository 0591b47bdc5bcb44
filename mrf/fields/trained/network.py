"""The U-Net (Ronneberger et al. 2015) that gives a trained field its potentials.

Each level has half the resolution of the one before. The first four have weights of their own. All
deeper ones share theirs and go on down to a single pixel, so that objects of any size are in view.

The two finest levels see 18 pixels each way, and run tile by tile. The others are small enough to
run on the whole image, so the tiles change only the rounding.
"""

import functools
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mrf.checks import Array
from mrf.fields.trained.convolution import Convolution
from mrf.fields.trained.layers import add_enlarged, interior, pooled
from mrf.runtime.jit import at, kernel
from mrf.runtime.vector_math import tanh32

WEIGHTS = Path(__file__).parent.parent / "weights"

MAX_COUPLING = 0.25
"""Up to this J, with four neighbours, mean field and belief propagation have one fixed point."""
RMS_FLOOR = 1e-4
STEP = 0.3
"""The weight of a residual branch."""
AVERAGED = 16
"""Channels that the coarse levels pool by their mean, which averages noise away."""
CELL = 8
"""The side of a pixel of the third level. A tile must start at a multiple of it."""
REACH = 18
"""How many pixels each way the two finest levels see."""
SHORTEST_SIDE = 16
"""Of the images that the weights were trained on."""


class Context(NamedTuple):
    """What the coarse levels make of a whole image."""

    features: Array
    """As 16-bit multiples of ``step``, since they are kept for as long as the result."""
    step: np.float32
    presence: float
    """The log odds that it holds any object."""


class Network:
    def __init__(self, path: Path) -> None:
        with np.load(path) as file:
            self._layers = {
                name: Convolution.of(file[f"{name}.kernel"], file[f"{name}.bias"])
                for name in {key.partition(".")[0] for key in file}
            }

    @property
    def cell_channels(self) -> int:
        return int(self._layers["down2"].bias.shape[1])

    def cells(self, inputs: Array) -> Array:
        """What the third level reads, for a tile."""
        return pooled(self._fine_levels(inputs)[1])

    def polarity(self, cells: Array) -> float:
        """A score. Less that of the negative, it is the log odds that the objects are bright."""
        return self._verdicts(self._coarse_levels(cells)[-1])[0]

    def context(self, cells: Array) -> Context:
        levels = self._coarse_levels(cells)
        features = levels.pop()
        top, presence = interior(features).copy(), self._verdicts(features)[1]
        while len(levels) > 2:
            features = self._residual("fall", add_enlarged(levels.pop(), features, slope=1))
        interior(features)[...] += top
        for name in ("up4", "up3"):
            features = self._layers[name].linear(add_enlarged(levels.pop(), features))
        step = max(features.max(), -features.min(), np.float32(1)) / np.float32(32_000)
        features /= step
        return Context(np.rint(features, out=features).astype(np.int16), step, presence)

    def potentials(self, inputs: Array, context: Context, top: int, left: int) -> Array:
        """The field and the couplings down and across, for a tile that starts at this pixel."""
        layers = self._layers
        half, quarter = self._fine_levels(inputs)
        height, width = (side // 2 + 2 for side in quarter.shape[:2])
        coarse = context.features[top // CELL :, left // CELL :][:height, :width]
        add_enlarged(quarter, coarse * context.step)
        add_enlarged(half, layers["up2"].linear(layers["across2"](quarter)))
        outputs = layers["head"].linear(layers["up1"](half))
        planes = np.empty((3, *(2 * side for side in interior(outputs).shape[:2])), np.float32)
        _unfold(outputs, planes)
        # A pixel is no likelier to lie on an object than the image is to hold one.
        np.minimum(planes[0], context.presence / 2, out=planes[0])
        return planes

    def _verdicts(self, top: Array) -> list[float]:
        """The polarity and the presence."""
        return interior(self._layers["verdicts"].linear(top))[0, 0, :2].tolist()

    def _fine_levels(self, inputs: Array) -> tuple[Array, Array]:
        half = self._layers["down1"](inputs)
        return half, self._layers["down2"](pooled(half))

    def _coarse_levels(self, cells: Array) -> list[Array]:
        levels = [self._layers["across3"](self._layers["down3"](cells))]
        levels.append(self._layers["across4"](self._layers["down4"](pooled(levels[0], AVERAGED))))
        while len(levels) == 2 or max(interior(levels[-1]).shape[:2]) > 1:
            levels.append(self._residual("rise", pooled(levels[-1], AVERAGED)))
        return levels

    def _residual(self, name: str, features: Array) -> Array:
        _normalise(features)
        features += STEP * self._layers[f"{name}_b"].linear(self._layers[f"{name}_a"](features))
        _normalise(features)
        return features


@functools.cache
def trained_network(name: str) -> Network:
    return Network(WEIGHTS / f"{name}.npz")


def _normalise(features: Array) -> None:
    """Give each pixel's features a root mean square of 1, so that no depth makes them grow."""
    squares = np.einsum("yxc,yxc->yx", features, features)[..., None]
    features /= np.sqrt(squares / features.shape[2] + np.float32(RMS_FLOOR))


@kernel
def _unfold(outputs: Array, planes: Array) -> None:
    """Deal each pixel's twelve outputs to the 2×2 pixels that it covers, in three planes."""
    half = np.float32(0.5)
    for y in range(planes.shape[1]):
        source = outputs[y // 2 + 1, 1:]
        for index in range(3):
            row, first = planes[index, y], 4 * index + 2 * (y % 2)
            for x in range(len(row) // 2):
                row[at(2 * x)] = source[x, at(first)]
                row[at(2 * x + 1)] = source[x, at(first + 1)]
            if index:  # a logistic sigmoid
                for x in range(len(row)):
                    row[x] = np.float32(MAX_COUPLING) * (half + half * tanh32(half * row[x]))
