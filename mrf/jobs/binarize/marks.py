"""The connected patches of ink in a window."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from mrf.checks import Array
from mrf.jobs.binarize.morphology import highest
from mrf.runtime.jit import at, kernel
from mrf.runtime.union_find import root_of

SLENDER = 22  # a stroke's squared outline over its area; twice that of a round speck


@dataclass(frozen=True, eq=False)
class Marks:
    shape: tuple[int, ...]
    sites: Array
    """The flat indices of the ink."""
    owners: Array
    """For each site, its mark, counted from 0."""
    outline: tuple[Array, Array]
    """The rows and columns of the sites that touch paper."""
    outline_owners: Array
    areas: Array
    lengths: Array
    """For each mark, the sites of its outline."""

    @classmethod
    def of(cls, ink: Array) -> "Marks":
        sites = np.flatnonzero(ink)
        owners, rim = np.empty(len(sites), np.intp), np.empty((3, len(sites)), np.intp)
        count = _connect(sites, ink.shape[1], owners)
        rows, columns, rim_owners = rim[:, : _trace(np.ascontiguousarray(ink), sites, owners, rim)]
        areas, lengths = (np.bincount(each, minlength=count) for each in (owners, rim_owners))
        return cls(ink.shape, sites, owners, (rows, columns), rim_owners, areas, lengths)

    @property
    def are_strokes(self) -> Array:
        return self.lengths**2 > SLENDER * self.areas

    def image(self, values: Array) -> Array:
        """Each mark painted in its value, on zeros."""
        image = np.zeros(self.shape, values.dtype)
        image.reshape(-1)[self.sites] = values[self.owners]
        return image

    def mean(self, values: Array) -> Array:
        """For each mark, the mean of values along its `outline`."""
        sums = np.bincount(self.outline_owners, values, len(self.areas))
        return sums / np.maximum(self.lengths, 1)

    def company(self, chosen: Array, gap: float) -> tuple[Array, Array]:
        """For each of these marks, the strokes and all marks in its chain of near neighbours."""
        groups, _ = ndimage.label(highest(self.image(chosen), round(gap / 2)))
        group = np.zeros(len(self.areas), np.intp)
        group[self.owners] = groups.take(self.sites)
        strokes, marks = (np.bincount(group, each) for each in (chosen & self.are_strokes, chosen))
        return strokes[group], marks[group]

    def are_writing(self, chosen: Array) -> bool:
        """Whether these marks are mostly strokes, and not specks."""
        return bool(
            self.lengths[chosen & self.are_strokes].sum() > 0.75 * self.lengths[chosen].sum()
        )


@kernel
def _connect(sites: Array, width: int, owners: Array) -> int:
    """Number the 8-connected marks by union-find, and count them.

    Unlike `scipy.ndimage.label`, it visits only the ink, a run along a row at a time.
    """
    start = above = 0
    while start < len(sites):
        first, stop = sites[start], start
        row = first - first % width
        while stop < len(sites) and sites[stop] == first + stop - start < row + width:
            owners[stop], stop = start, stop + 1
        while sites[above] < max(first - 1, row) - width:
            above += 1
        last, other = min(first + stop - start, row + width - 1) - width, above
        while sites[other] <= last:
            ours, theirs = root_of(owners, start), root_of(owners, other)
            owners[max(ours, theirs)], other = min(ours, theirs), other + 1
        start = stop
    count = 0
    for site in range(len(sites)):  # a parent comes before its children, so has its number by then
        is_root = owners[site] == site
        owners[site] = count if is_root else owners[at(owners[site])]
        count += is_root
    return count


@kernel
def _trace(ink: Array, sites: Array, owners: Array, rim: Array) -> int:
    """List the row, column and owner of each site that touches paper, and count them."""
    (height, width), count, y = ink.shape, 0, 0
    for site in range(len(sites)):
        while sites[site] >= (y + 1) * width:
            y += 1
        x = sites[site] - y * width
        enclosed = ink[at(max(y - 1, 0)), at(x)] & ink[at(min(y + 1, height - 1)), at(x)]
        enclosed &= ink[at(y), at(max(x - 1, 0))] & ink[at(y), at(min(x + 1, width - 1))]
        rim[0, at(count)], rim[1, at(count)], rim[2, at(count)] = y, x, owners[site]
        count += not enclosed
    return count
