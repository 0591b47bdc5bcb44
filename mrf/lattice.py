"""The graph under a field: a grid with free borders, a stencil of edges and their couplings."""

import functools
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mrf.checks import Array, boolean_mask, float_type, real_array

Offset = tuple[int, ...]
Coupling = float | Sequence[ArrayLike] | Array

# Sums of couplings must stay finite in the kernels' single precision.
MAX_COUPLING = 1e30


class Edges(NamedTuple):
    """All edges of one direction: ``array[source]`` and ``array[target]`` are their two ends."""

    offset: Offset
    source: tuple[slice, ...]
    target: tuple[slice, ...]
    coupling: float | Array
    """A number, or one value an edge. It is zero on edges that touch a masked-out site."""


@dataclass(frozen=True, eq=False)
class Lattice:
    """Sites and edges. Build one from a caller's arguments with `Lattice.checked`."""

    shape: tuple[int, ...]
    offsets: tuple[Offset, ...]
    couplings: tuple[float | Array, ...]
    """One entry an offset: a number, or an array whose element i weighs the edge i, i + offset."""
    mask: Array | None = None

    @classmethod
    def checked(
        cls,
        shape: tuple[int, ...],
        coupling: Coupling,
        offsets: ArrayLike | None,
        mask: ArrayLike | None,
    ) -> "Lattice":
        if not 1 <= len(shape) <= 3:
            raise ValueError(f"the lattice must have 1, 2 or 3 dimensions, not shape {shape}")
        steps = axis_offsets(len(shape)) if offsets is None else _offsets(offsets, len(shape))
        if (inside := boolean_mask(mask, shape)) is not None:
            inside.flags.writeable = False
        return cls(shape, steps, _couplings(coupling, len(steps), shape), inside)

    @property
    def n_sites(self) -> int:
        """How many sites take part."""
        return int(np.prod(self.shape) if self.mask is None else np.count_nonzero(self.mask))

    @property
    def is_attractive(self) -> bool:
        """Whether no edge has a negative coupling."""
        return all(low >= 0 for low, _ in self.coupling_ranges) or all(
            np.min(edges.coupling) >= 0 for edges in self.edges()
        )

    @functools.cached_property
    def coupling_ranges(self) -> list[tuple[float, float]]:
        """The least and the greatest coupling along each offset."""
        return [(float(np.min(each)), float(np.max(each))) for each in self.couplings]

    @property
    def coupling_bound(self) -> float:
        """A bound on the sum of the sizes of any one site's couplings."""
        return 2 * sum(max(high, -low) for low, high in self.coupling_ranges)

    def edges(self) -> Iterator[Edges]:
        """The edges of each direction that has any on this grid."""
        for offset, coupling in zip(self.offsets, self.couplings, strict=True):
            if not fits(offset, self.shape):
                continue
            source, target = edge_ends(offset, self.shape)
            weight = coupling[source] if isinstance(coupling, np.ndarray) else coupling
            if self.mask is not None:
                weight = weight * (self.mask[source] & self.mask[target])
            yield Edges(offset, source, target, weight)

    def scaled(self, factor: float) -> "Lattice":
        """The same graph with every coupling multiplied by a number."""
        return replace(self, couplings=tuple(each * factor for each in self.couplings))


def fits(offset: Offset, shape: tuple[int, ...]) -> bool:
    """Whether a grid is large enough to hold an edge along this offset."""
    return all(abs(step) < size for step, size in zip(offset, shape, strict=True))


def edge_ends(
    offset: Offset, shape: tuple[int, ...]
) -> tuple[tuple[slice, ...], tuple[slice, ...]]:
    """Slices that pair each site with the one at ``offset`` from it."""

    def starts(sign: int) -> tuple[slice, ...]:
        return tuple(
            slice(max(0, -sign * step), max(0, size - max(0, sign * step)))
            for step, size in zip(offset, shape, strict=True)
        )

    return starts(1), starts(-1)


def axis_offsets(ndim: int) -> tuple[Offset, ...]:
    """One step along each axis: 4 neighbours in 2-D, 6 in 3-D."""
    return tuple(tuple(int(axis == moved) for axis in range(ndim)) for moved in range(ndim))


def box_offsets(ndim: int, radius: int) -> tuple[Offset, ...]:
    """Each direction within a cube, nearest first: 8 neighbours in 2-D at radius 1, 24 at 2."""
    cube = itertools.product(range(radius, -radius - 1, -1), repeat=ndim)
    forward = [offset for offset in cube if offset > (0,) * ndim]
    return tuple(sorted(forward, key=lambda offset: sum(step * step for step in offset)))


def _offsets(offsets: ArrayLike, ndim: int) -> tuple[Offset, ...]:
    expected = f"offsets must list vectors of {ndim} whole numbers, such as {axis_offsets(ndim)}"
    try:
        array = np.asarray(offsets)
    except ValueError:
        raise ValueError(expected) from None
    if array.shape == (0,):
        return ()
    if array.ndim != 2 or array.shape[1] != ndim or array.dtype.kind not in "iu":
        raise ValueError(f"{expected}; got {offsets!r}")
    steps = tuple(tuple(row) for row in array.tolist())
    for index, offset in enumerate(steps):
        if not any(offset):
            raise ValueError(f"offsets holds {offset}, which joins a site to itself")
        if offset in steps[:index] or tuple(-step for step in offset) in steps[:index]:
            raise ValueError(f"offsets lists the direction {offset} twice; each edge counts once")
    return steps


def _couplings(coupling: Coupling, count: int, shape: tuple[int, ...]) -> tuple[float | Array, ...]:
    if not isinstance(coupling, list | tuple) and np.asarray(coupling).ndim == 0:
        return (_coupling(coupling, shape),) * count
    if isinstance(coupling, np.ndarray) and coupling.ndim not in (1, len(shape) + 1):
        raise ValueError("a coupling for each edge goes in a list, with one array for each offset")
    entries = list(coupling)  # type: ignore[arg-type]
    if len(entries) != count:
        raise ValueError(f"coupling has {len(entries)} entries, but there are {count} offsets")
    return tuple(_coupling(entry, shape) for entry in entries)


def _coupling(entry: ArrayLike | Coupling, shape: tuple[int, ...]) -> float | Array:
    given = real_array(entry, "coupling")  # type: ignore[arg-type]
    array = np.array(given, float_type(given), order="C")
    if array.shape not in ((), shape):
        raise ValueError(f"a coupling has shape {array.shape}, but the lattice has shape {shape}")
    if not -MAX_COUPLING <= array.min() <= array.max() <= MAX_COUPLING:
        raise ValueError(f"coupling must be finite, not NaN, and at most {MAX_COUPLING:g} in size")
    array.flags.writeable = False
    return array if array.ndim else float(array)
