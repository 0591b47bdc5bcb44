"""A flow network whose arcs are implied by a stencil, so that only capacities are stored."""

import math
from typing import NamedTuple

import numpy as np

from mrf.checks import Array
from mrf.lattice import Lattice, fits

MAX_SITES = 1 << 29  # with both margins, node numbers fit in int32


class Network(NamedTuple):
    """Nodes are the sites in C order, between two margins that keep every step in bounds.

    Arcs ``2d`` and ``2d + 1`` are opposite, and the first has a positive step. An arc that would
    leave the grid or the mask has no capacity, so kernels need no test for borders.
    """

    excess: Array
    """What a node can still draw from the source, or if negative, pass to the sink."""
    residual: Array
    """``residual[arc, node]`` is the capacity left from ``node`` to ``node + steps[arc]``."""
    steps: Array
    first: int
    last: int
    """The sites are nodes ``first:last``."""
    decisive: float
    """An excess that no neighbours can outweigh. Larger ones, pins too, are clipped to it."""

    def sites(self, values: Array, shape: tuple[int, ...]) -> Array:
        """A view of one value a node as an image."""
        return values[self.first : self.last].reshape(shape)


def lattice_network(lattice: Lattice, data_term: Array) -> Network:
    """The couplings as capacities, with no excess yet. The data term only sets the precision."""
    shape, size = lattice.shape, math.prod(lattice.shape)
    if size > MAX_SITES:
        raise ValueError(f"graph_cut takes up to {MAX_SITES:,} sites, not {size:,}; use icm")
    strides = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    jumps = [int(np.dot(offset, strides)) for offset in lattice.offsets if fits(offset, shape)]
    steps = np.array([sign * abs(jump) for jump in jumps for sign in (1, -1)], dtype=np.int64)
    margin = int(steps.max(initial=0))
    # An odd number of cache lines a row keeps the arcs of one node out of one cache set.
    length = 16 * ((size + 2 * margin + 16) // 16 | 1)

    strongest = max((float(np.max(edges.coupling)) for edges in lattice.edges()), default=0.0)
    dtype = _precision(strongest, data_term)
    decisive = 2 * len(steps) * strongest or 1.0
    residual = np.zeros((len(steps), length), dtype)
    network = Network(np.zeros(length, dtype), residual, steps, margin, margin + size, decisive)
    for direction, (edges, jump) in enumerate(zip(lattice.edges(), jumps, strict=True)):
        arc = 2 * direction + (jump < 0)
        network.sites(residual[arc], shape)[edges.source] = edges.coupling
        network.sites(residual[arc ^ 1], shape)[edges.target] = edges.coupling
    return network


def _precision(strongest: float, data_term: Array) -> type[np.floating]:
    """Single precision, unless rounding a flow as large as a coupling could hide the data."""
    sample = np.abs(data_term.ravel()[:: data_term.size // 1024 | 1])
    sample = sample[(sample > 0) & (sample < np.inf)]
    typical = float(np.median(sample)) if sample.size else 0.0
    return np.float32 if 1e-20 < strongest < min(1e20, 1e3 * typical) else np.float64
