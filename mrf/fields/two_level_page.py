"""A page that is black and white already: every pixel is pinned."""

from dataclasses import dataclass

import numpy as np

from mrf.arrays import Window
from mrf.checks import Array
from mrf.imaging.prepare import PreparedImage
from mrf.models import Ising

_LEAST_CONTRAST = 0.05  # two closer levels are flat paper, rounded either way


@dataclass(frozen=True, eq=False)
class TwoLevelPage:
    paper: Array
    coupling: float

    @property
    def shape(self) -> tuple[int, ...]:
        return self.paper.shape

    def model(self, window: Window) -> Ising:
        pin = np.float32(np.inf)
        return Ising(np.where(self.paper[window], pin, -pin), self.coupling)

    def start(self, window: Window) -> None:
        """The pins decide everything."""


def two_level_paper(image: PreparedImage) -> Array | None:
    """For a page of one or two values, True where it is paper; otherwise None."""
    (grey,) = image.planes
    if grey.dtype == bool:
        return grey
    if len(np.unique(image.sample(1 << 12).crop.points)) > 2:
        return None
    values = grey if image.mask is None else grey[image.mask]
    dark, bright = values.min(), values.max()
    if not ((values == dark) | (values == bright)).all():
        return None
    if dark == bright or float(dark) > max((1 - _LEAST_CONTRAST) * float(bright), 0):
        return np.ones(grey.shape, bool)
    return grey != dark
