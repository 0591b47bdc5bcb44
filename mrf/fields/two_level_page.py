"""A page that is black and white already: every pixel is pinned."""

from dataclasses import dataclass

import numpy as np

from mrf.arrays import Window
from mrf.checks import Array
from mrf.models import Ising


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
