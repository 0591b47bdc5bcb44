"""Connected patches of ink, and how strong one must be to be more than show-through."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from mrf.checks import Array
from mrf.jobs.binarize.morphology import highest

_CLEAR = 0.5  # the strength of marks that are taken to be ink when measuring the ink
SLENDER = 22  # a stroke's squared outline over its area; twice that of a round speck
_SPREADS = 3.5
_LOWEST_BAR, _HIGHEST_BAR = 0.3, 0.43  # of the ink's mean strength


@dataclass(frozen=True, eq=False)
class Marks:
    sites: Array
    """The flat indices of the ink."""
    owners: Array
    """For each site, its mark, counted from 0."""
    on_outline: Array
    count: int
    shape: tuple[int, ...]

    @classmethod
    def of(cls, ink: Array) -> "Marks":
        numbers, count = ndimage.label(ink, np.ones((3, 3)))
        around = np.pad(ink, 1, "edge")
        enclosed = around[2:, 1:-1] & around[:-2, 1:-1] & around[1:-1, 2:] & around[1:-1, :-2]
        sites = np.flatnonzero(ink)
        return cls(sites, numbers.take(sites) - 1, ~enclosed.take(sites), count, ink.shape)

    @cached_property
    def outline(self) -> tuple[Array, Array]:
        """Rows and columns."""
        return np.divmod(self.sites[self.on_outline].astype(np.int32), self.shape[1])

    @cached_property
    def lengths(self) -> Array:
        return np.bincount(self._outline_owners, minlength=self.count)

    @cached_property
    def areas(self) -> Array:
        return np.bincount(self.owners, minlength=self.count)

    @property
    def are_strokes(self) -> Array:
        return self.lengths**2 > SLENDER * self.areas

    def image(self, chosen: Array) -> Array:
        """True on these marks."""
        ink = np.zeros(self.shape, bool)
        ink.put(self.sites[chosen[self.owners]], True)
        return ink

    def lone_specks(self, chosen: Array, gap: float) -> Array:
        """Those of these marks that have no stroke within the gap, and one other speck at most."""
        groups, _ = ndimage.label(highest(self.image(chosen), round(gap / 2)))
        group = np.zeros(self.count, np.intp)
        group[self.owners] = groups.take(self.sites)
        return chosen & (np.bincount(group, chosen * (1 + 2 * self.are_strokes))[group] < 3)

    def are_writing(self, chosen: Array) -> bool:
        """Whether these marks are mostly strokes, and not specks."""
        return bool(
            self.lengths[chosen & self.are_strokes].sum() > 0.75 * self.lengths[chosen].sum()
        )

    def steepest(self, slope: Array) -> Array:
        """The slope along the `outline`, or just past it: the middle of a hairline is level."""
        y, x = self.outline
        below, right = np.minimum(y + 1, len(slope) - 1), np.minimum(x + 1, self.shape[1] - 1)
        own, beside = slope[y, x], np.maximum(slope[below, x], slope[y, right])
        return np.where(2 * own < beside, beside, own)

    def mean(self, values: Array) -> Array:
        """For each mark, the mean of values along its `outline`."""
        return np.bincount(self._outline_owners, values, self.count) / np.maximum(self.lengths, 1)

    @cached_property
    def _outline_owners(self) -> Array:
        return self.owners[self.on_outline].astype(np.intp)


def least_strength(strengths: Array, lengths: Array) -> float:
    """The weakest mark that is still ink, where the page's typical edge has strength 1.

    Beside even print, a mark of a third of its strength comes from the other side. A pen that runs
    dry makes such marks itself, and the spread of the clear marks shows it.
    """
    clear = strengths > _CLEAR
    if not clear.any():
        return _CLEAR
    mean = np.average(strengths[clear], weights=lengths[clear])
    spread = np.sqrt(np.average((strengths[clear] - mean) ** 2, weights=lengths[clear]))
    return float(np.clip(mean - _SPREADS * spread, _LOWEST_BAR * mean, _HIGHEST_BAR * mean))
