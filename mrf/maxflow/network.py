"""A flow network whose arcs are implied by a stencil, so that only capacities are stored."""

import math
from typing import NamedTuple

import numpy as np

from mrf.checks import Array
from mrf.lattice import Lattice, fits

MAX_SITES = 1 << 29  # with both margins, node numbers fit in int32


class Network(NamedTuple):
    """Nodes are the sites in C order, between two margins that keep every step in bounds.

    An edge that would leave the grid or the mask has no capacity, so kernels ignore borders.
    """

    excess: Array
    """How much a node prefers label 1: the flow that it has to give or, if negative, can take."""
    residual: Array
    """``[d, 0, node]`` is the capacity left toward ``node + steps[d]``; ``[d, 1, node]``, back."""
    steps: Array
    """How many nodes apart, always positive, the two ends of each direction's edges lie."""
    first: int
    last: int
    """The sites are nodes ``first:last``."""
    largest_excess: float
    """An excess that no neighbours can outweigh. Larger ones, pins too, are clipped to it."""

    def sites(self, values: Array, shape: tuple[int, ...]) -> Array:
        """A view of one value a node as an image."""
        return values[self.first : self.last].reshape(shape)


def lattice_network(lattice: Lattice, preferences: Array) -> Network:
    """The couplings as capacities, with no excess yet. Typical excesses set the precision."""
    shape = lattice.shape
    size = math.prod(lattice.shape)
    if size > MAX_SITES:
        raise ValueError(f"graph_cut takes up to {MAX_SITES:,} sites, not {size:,}; use icm")
    strides = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    jumps = [int(np.dot(offset, strides)) for offset in lattice.offsets if fits(offset, shape)]
    margin = max(map(abs, jumps), default=0)
    # An odd number of cache lines keeps the capacities of one node out of one cache set.
    length = 16 * ((size + 2 * margin + 16) // 16 | 1)

    strongest = max([0.0, *(high for _, high in lattice.coupling_ranges)])
    dtype = _precision(strongest, preferences)
    network = Network(
        excess=np.zeros(length, dtype),
        residual=np.zeros((len(jumps), 2, length), dtype),
        steps=np.abs(np.array(jumps, dtype=np.int64)),
        first=margin,
        last=margin + size,
        largest_excess=4 * len(jumps) * strongest or 1.0,
    )
    for both_ways, edges, jump in zip(network.residual, lattice.edges(), jumps, strict=True):
        earlier_ends = edges.source if jump > 0 else edges.target
        for capacity in both_ways:
            network.sites(capacity, shape)[earlier_ends] = edges.coupling
    return network


def sample(values: Array) -> Array:
    """About a thousand entries from all along the first axis."""
    return values[:: len(values) // 1024 | 1]


def _precision(strongest: float, preferences: Array) -> type[np.floating]:
    """Single precision, unless rounding a flow as large as a coupling could blur the data."""
    sizes = np.abs(preferences)
    sizes = np.sort(sizes[(sizes > 0) & (sizes < np.inf)])
    typical = float(sizes[len(sizes) // 2]) if len(sizes) else np.inf
    return np.float32 if 1e-20 < strongest < min(1e20, 1e3 * typical) else np.float64
