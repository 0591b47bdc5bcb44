"""What all forms of message share: where they are stored, and in what order they are sent.

The messages are the sweeper's state. Each is stored at its sender, in the row ``2·edge`` if it goes
to the site ahead and ``2·edge + 1`` if to the site behind. Padding sends the neutral message.
"""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from mrf.checks import Array
from mrf.engine.graph import Graph
from mrf.engine.layout import TILE
from mrf.engine.loop import Batch, Workspace
from mrf.engine.sweeper import Sweeper
from mrf.models import Model, Potts
from mrf.runtime.jit import Jitted, at, inline, reducing_kernel
from mrf.runtime.threads import parallel_map, parallel_spans

_RUN = 32 * TILE  # places for one kernel call outside the sweeps


class Wiring(NamedTuple):
    shifts: Array
    """``[colour, edge, ahead or behind]``."""
    strengths: Array
    """Flat. An edge with one coupling has a tile of copies, and another has one for each place."""
    rows: Array
    """``[edge]``: where its strengths begin, and 1 if they vary."""
    order: Array
    """The rows of messages. Counting through them instead makes LLVM test the whole array for
    overlap, and fall back on scalar code."""
    plane: int
    step: float
    """How far a message moves toward its new value: 1 less the damping."""
    tol: float


class Limits(NamedTuple):
    """The models for which a form of message is accurate in one type."""

    dtype: type
    lowest: float
    highest: float
    """Of any one coupling."""
    summed: float
    """The most that the sizes of a site's couplings may add up to."""
    finest: float
    """The least tolerance."""

    def admit(self, model: Model, tol: float) -> bool:
        ranges = model.lattice.coupling_ranges
        return (
            all(self.lowest <= low and high <= self.highest for low, high in ranges)
            and model.lattice.coupling_bound <= self.summed
            and not 0 < tol < self.finest
        )


@inline
def strength_at(wiring: Wiring, edge: int, place: int) -> int:
    """Where to read the strengths of the edges that run ahead from a tile at ``place``."""
    return int(wiring.rows[edge, 0] + wiring.rows[edge, 1] * place)


class Messages(ABC):
    """All messages of a model. Pass `kernel` and `wiring` to the sweeper to update them."""

    kernel: Jitted

    def __init__(
        self,
        model: Model,
        dtype: DTypeLike,
        width: int,
        damping: float,
        tol: float,
        neutral: int = 0,
    ) -> None:
        """Each message is ``width`` numbers, and starts as ``neutral``."""
        self.sweeper = sweeper = Sweeper(model, dtype)
        field, shifts, couplings, varying = sweeper.graph
        shifts = np.delete(shifts, np.flatnonzero(couplings == 0), axis=1).copy()
        uniform = np.repeat(couplings[couplings != 0], TILE)
        rows = [(start, 0) for start in range(0, uniform.size, TILE)]
        rows += [(uniform.size + edge * varying.shape[1], 1) for edge in range(len(varying))]
        strengths = np.append(uniform, varying) if uniform.size else varying.ravel()
        table = np.array(rows, np.int64).reshape(-1, 2)
        order, plane = np.arange(2 * len(rows)), sweeper.layout.plane
        self.wiring = Wiring(shifts, strengths, table, order, plane, 1 - damping, tol)
        # With no couplings in its graph, the engine hands a rule the bare field.
        sweeper.graph = Graph(field, shifts, couplings[:0], varying[:0])
        sweeper.state = sweeper.layout.filled(neutral, dtype, max(1, 2 * len(rows)) * width)

    @abstractmethod
    def conclude(self) -> tuple[Array, Array, float]:
        """The labels, the marginals and the Bethe estimate of log Z, from the present messages."""

    def solve_chains(self) -> None:
        """Where edges run one way only, a pass along the line and one back give exact messages."""
        sweeper, layout = self.sweeper, self.sweeper.layout
        n_sites, unused = layout.length * layout.period, np.zeros(layout.size // TILE, np.int64)
        firsts = range(0, n_sites, _RUN)
        for way in (1, -1):
            for first in firsts[::way]:
                sites = np.arange(first, min(first + _RUN, n_sites))[::way]
                along, colour = np.divmod(sites, layout.period)
                start = colour * layout.plane + layout.margin + along
                tiles = np.array([0 * start, colour, start, np.ones_like(start)])
                batch = Batch(sweeper.graph, sweeper.state, tiles, unused, False, 0, 1)
                self.kernel(batch, Workspace.of(sweeper.graph), self.wiring._replace(step=1.0))

    def over_runs(self, function: Callable[[int, int], float]) -> float:
        """The sum of ``function(start, stop)`` over all places, in runs of one colour."""
        layout = self.sweeper.layout
        runs = [
            (plane + first, plane + min(first + _RUN, layout.length))
            for plane in range(layout.margin, layout.size, layout.plane)
            for first in range(0, layout.length, _RUN)
        ]
        return float(sum(parallel_map(lambda run: function(*run), runs)))


def best_scores(model: Potts) -> float:
    """The sum of each site's highest log-likelihood, which the engine leaves out of its field."""
    by_label = np.moveaxis(model.log_likelihood, -1, 0)
    # NumPy is slow to reduce along a short last axis.
    return float(functools.reduce(np.maximum, by_label).sum(dtype=np.float64))


def summed_sizes(field: Array) -> float:
    """Σ|field| of an Ising model, without its pins."""
    flat = field.reshape(-1)
    return float(sum(parallel_spans(lambda *span: _finite_sizes(flat, *span), flat.size)))


@reducing_kernel
def _finite_sizes(values: Array, start: int, stop: int) -> float:
    total = 0.0
    for index in range(at(start), at(stop)):
        size = abs(np.float64(values[index]))
        total += float(size) if size < np.inf else 0.0
    return total
