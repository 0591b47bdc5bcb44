"""What the network reads: the distance from the median, on a coarse and on a fine scale."""

from typing import NamedTuple

import numpy as np

from mrf.checks import Array
from mrf.fields.trained.layers import new_map
from mrf.runtime.jit import at, kernel
from mrf.runtime.vector_math import asinh32

_STROKE_WINDOW = 13  # in samples of a page; anything wider is a margin, a stain or a shadow
_LEAST_CONTRAST = 0.1  # in log brightness, so that the noise of blank paper is not stretched


class Scaling(NamedTuple):
    """The inputs are asinh((value − centre) / coarse) and ½ asinh((value − centre) / fine).

    asinh is linear near 0 and logarithmic far out, so a saturated speck does not drown the rest.
    In a scene the value is the grey. On a page it is asinh((grey − black) / knee), a logarithm
    that is finite at black, because shadows and stains multiply the brightness.
    """

    centre: float
    coarse: float
    fine: float
    black: float = 0
    knee: float = 0
    """0 in a scene, and negative for light writing."""

    @classmethod
    def of_scene(cls, values: Array) -> "Scaling":
        """The range of the values, and the usual deviation, which is that of the ground."""
        low, centre, high = np.quantile(values, [0.01, 0.5, 0.99]).tolist()
        coarse = max((high - low) / 4, float(values.std()) / 20) or 0.05
        return cls(centre, coarse, max(float(np.median(np.abs(values - centre))), coarse / 100))

    @classmethod
    def of_page(cls, grid: Array, black: float, *, is_light: bool = False) -> "Scaling":
        """The contrast of the darkest strokes, and a fixed one. Missing pixels are NaN."""
        present = ~np.isnan(grid)
        low, median, high, top = np.quantile(grid[present], [0.005, 0.5, 0.995, 0.9999]).tolist()
        knee = (max((top if is_light else high) - black, 0) or 1.0) / 6
        if is_light:  # the page is turned into its negative, within its own range of greys
            black = top + low - black
            knee = -knee
        values = np.arcsinh((np.where(present, grid, median) - black) / knee)
        centre = float(np.arcsinh((median - black) / knee))
        return cls(centre, -max(_stroke_contrast(values), _LEAST_CONTRAST), -0.1, black, knee)

    def negated(self) -> "Scaling":
        return self._replace(coarse=-self.coarse, fine=-self.fine)

    def inputs(self, grey: Array) -> Array:
        """A feature map that has each 2×2 block of both inputs as 8 channels. NaN gives 0."""
        features = new_map((len(grey) + 1) // 2, (grey.shape[1] + 1) // 2, 8)
        gains = [1 / each if each else 0 for each in (self.coarse, self.fine, self.knee)]
        numbers = np.array([self.centre, self.black, *gains], np.float32)
        _fold(np.ascontiguousarray(grey, np.float32), *numbers, features)
        return features


def _stroke_contrast(values: Array) -> float:
    """Σd⁴ / Σd³ of the black top-hat d, a mean that follows the darkest strokes however few.

    SciPy's `grey_closing` is slower here, as the benchmarks show, and takes 0.1 s to import.
    """
    closed = np.pad(values, _STROKE_WINDOW - 1, mode="edge")
    for extreme in (np.max, np.min):
        for _ in range(2):
            shifted = np.lib.stride_tricks.sliding_window_view(closed, _STROKE_WINDOW, axis=0)
            closed = extreme(shifted, axis=2).T.copy()
    depths = closed - values
    cubes = depths * depths * depths
    return float((cubes * depths).sum() / (cubes.sum() or 1))


@kernel
def _fold(
    grey: Array,
    centre: np.float32,
    black: np.float32,
    coarse_gain: np.float32,
    fine_gain: np.float32,
    log_gain: np.float32,
    features: Array,
) -> None:
    height, width = grey.shape
    rows = np.zeros((4, width + 1), np.float32)
    logs = np.empty(width, np.float32)
    for top in range(0, height, 2):
        for lower in range(2):
            source = grey[min(top + lower, height - 1)]
            first, second = rows[lower], rows[2 + lower]
            exists = top + lower < height
            if log_gain:
                for x in range(width):
                    logs[x] = asinh32((source[x] - black) * log_gain)
            values = logs if log_gain else source
            for x in range(width):
                is_present = exists & (source[x] == source[x])
                value = values[x] - centre if is_present else np.float32(0)
                first[x] = asinh32(value * coarse_gain)
                second[x] = np.float32(0.5) * asinh32(value * fine_gain)
        target = features[top // 2 + 1, 1:]
        for x in range((width + 1) // 2):
            for row in range(4):
                target[x, 2 * row] = rows[row, at(2 * x)]
                target[x, 2 * row + 1] = rows[row, at(2 * x + 1)]
