"""What the network reads: the distance from the median, on a coarse and on a fine scale."""

from typing import NamedTuple

import numpy as np

from mrf.checks import Array
from mrf.fields.layers import new_map
from mrf.runtime.jit import at, kernel
from mrf.runtime.vector_math import asinh32


class Scaling(NamedTuple):
    """The inputs are asinh((grey − centre) / coarse) and ½ asinh((grey − centre) / fine).

    asinh is linear near 0 and logarithmic far out, so a saturated speck does not drown the rest.
    """

    centre: float
    coarse: float
    fine: float

    @classmethod
    def of_scene(cls, values: Array) -> "Scaling":
        """The range of the values, and the usual deviation, which is that of the ground."""
        low, centre, high = np.quantile(values, [0.01, 0.5, 0.99]).tolist()
        coarse = max((high - low) / 4, float(values.std()) / 20) or 0.05
        return cls(centre, coarse, max(float(np.median(np.abs(values - centre))), coarse / 100))

    @classmethod
    def of_page(cls, values: Array, black: float) -> "Scaling":
        """The depth of the darkest ink, and the paper's brightness, so blank paper stays flat."""
        low, centre, high = np.quantile(values, [0.005, 0.5, 0.995]).tolist()
        white = high - black if high > black else 1.0
        return cls(centre, max(centre - low, high - centre, white / 10) / 2, white / 12)

    def negated(self) -> "Scaling":
        return Scaling(self.centre, -self.coarse, -self.fine)

    def inputs(self, grey: Array) -> Array:
        """A feature map that has each 2×2 block of both inputs as 8 channels. NaN gives 0."""
        features = new_map((len(grey) + 1) // 2, (grey.shape[1] + 1) // 2, 8)
        numbers = np.array([self.centre, 1 / self.coarse, 1 / self.fine], np.float32)
        _fold(np.ascontiguousarray(grey, np.float32), *numbers, features)
        return features


@kernel
def _fold(
    grey: Array, centre: np.float32, coarse: np.float32, fine: np.float32, features: Array
) -> None:
    height, width = grey.shape
    rows = np.zeros((4, width + 1), np.float32)
    for top in range(0, height, 2):
        for lower in range(2):
            source, first, second = grey[min(top + lower, height - 1)], rows[lower], rows[2 + lower]
            exists = top + lower < height
            for x in range(width):
                value = source[x] - centre
                value = value if exists & (value == value) else np.float32(0)
                first[x] = asinh32(value * coarse)
                second[x] = np.float32(0.5) * asinh32(value * fine)
        target = features[top // 2 + 1, 1:]
        for x in range((width + 1) // 2):
            for row in range(4):
                target[x, 2 * row] = rows[row, at(2 * x)]
                target[x, 2 * row + 1] = rows[row, at(2 * x + 1)]
