"""The Swendsen-Wang move, on a `Sweeper`'s state.

Each edge whose ends agree is bonded with probability 1 − exp(−J), for the Potts J. Given the bonds
the clusters are independent, and each has the summed field of its sites. Sites are numbered along
the layout's one long line, where an edge is a fixed distance and padding has no label.
"""

import math

import numpy as np

from mrf.checks import Array
from mrf.engine.layout import TILE
from mrf.engine.sweeper import Sweeper
from mrf.models import Ising
from mrf.runtime.jit import at, inline, kernel
from mrf.runtime.random import bits_buffer, fill_uniforms
from mrf.runtime.threads import parallel_map

Line = tuple[int, int, int]  # the layout's period, plane and margin
_SPAN = 128 * TILE  # places of each colour for one kernel call


class ClusterMove:
    def __init__(self, sweeper: Sweeper, key: np.uint64) -> None:
        self._sweeper = sweeper
        self._key = key
        self._turns = 0
        layout = sweeper.layout
        graph = sweeper.graph
        if layout.size >= 2**31:
            raise ValueError(f"swendsen_wang takes under 2^31 sites, not {layout.size:,}")
        scale = -2 if isinstance(sweeper.model, Ising) else -1
        # On the scale of the uniform draws, which run from -1 to 1.
        self._limits, self._edge_limits = (
            -1 - 2 * np.expm1(scale * each.clip(0))  # negative only where there is no edge
            for each in (graph.couplings, graph.edge_couplings)
        )
        colour, along = np.divmod(graph.shifts[0, :, 0] + layout.margin, layout.plane)
        self._distances = (along - layout.margin) * layout.period + colour
        self._bonds = np.zeros((len(self._distances), layout.size), np.int8)
        self._cluster = np.empty(layout.length * layout.period, np.int32)

    def draw(self, totals: Array, kept: bool) -> None:
        """Move the state. If ``kept``, add each site's probabilities given the bonds to totals."""
        sweeper = self._sweeper
        layout = self._sweeper.layout
        cluster = self._cluster
        line = layout.period, layout.plane, layout.margin
        limits = self._limits, self._edge_limits
        bonding = sweeper.state, sweeper.graph.shifts, *limits, self._key, self._turns, line
        spans = [(low, min(low + _SPAN, layout.length)) for low in range(0, layout.length, _SPAN)]
        parallel_map(lambda span: _bond(self._bonds, *bonding, *span), spans)
        count = 0
        for span in spans:
            _join(cluster, self._bonds, sweeper.graph.shifts, self._distances, line, *span)
        for span in spans:
            count = _number(cluster, sweeper.graph.field, line, count, *span)
        fields = np.zeros((len(sweeper.state), count + 1))
        for span in spans:
            _sum_fields(fields, cluster, sweeper.graph.field, line, *span)
        chosen = np.empty(fields.shape, np.int8)
        _choose(fields, chosen, self._key, self._turns + len(self._bonds))
        self._turns += len(self._bonds) + 1
        answers = sweeper.state, totals, cluster, chosen, fields, float(kept), line
        parallel_map(lambda span: _relabel(*answers, *span), spans)


@kernel
def _bond(
    bonds: Array,
    state: Array,
    shifts: Array,
    limits: Array,
    edge_limits: Array,
    key: np.uint64,
    turn: int,
    line: Line,
    low: int,
    high: int,
) -> None:
    """``bonds[edge, place]``: whether a site is bonded to the one ahead."""
    period, plane, margin = line
    uniform = np.empty(TILE, np.float32)
    bits = bits_buffer(TILE)
    for first in range(low, high, TILE):
        count = min(TILE, high - first)
        for colour in range(period):
            start = colour * plane + margin + first
            for edge in range(len(bonds)):
                fill_uniforms(uniform, key, bits, turn + edge, start, count)
                if edge < len(limits):
                    limit = limits[edge]
                    for i in range(count):
                        uniform[i] -= limit
                else:
                    for i in range(count):
                        uniform[i] -= edge_limits[at(edge - len(limits)), at(start + i)]
                ahead = start + shifts[colour, edge, 0]
                for channel in range(len(state)):
                    for i in range(count):
                        own = state[at(channel), at(start + i)]
                        alike = (own != 0) & (own == state[at(channel), at(ahead + i)])
                        before = (channel > 0) & (bonds[at(edge), at(start + i)] != 0)
                        bonds[at(edge), at(start + i)] = before | (alike & (uniform[i] < 0))


@inline
def _root_of(parents: Array, site: int) -> int:
    """Follow the parents to a site that is its own, halving the path on the way."""
    while parents[at(site)] != site:
        parents[at(site)] = parents[at(parents[at(site)])]
        site = int(parents[at(site)])
    return site


@kernel
def _join(
    parent: Array, bonds: Array, shifts: Array, distances: Array, line: Line, low: int, high: int
) -> None:
    """Union-find, in which every site points to an earlier one of its cluster, or to itself."""
    period, plane, margin = line
    for along in range(low, high):
        for colour in range(period):
            site = along * period + colour
            place = colour * plane + margin + along
            parent[at(site)] = root = site
            for edge in range(len(bonds)):
                source = place + shifts[colour, edge, 1] if distances[edge] > 0 else place
                if bonds[at(edge), at(source)]:
                    other = np.int64(parent[at(site - abs(distances[edge]))])
                    if other != root:
                        other = _root_of(parent, other)
                        parent[at(max(root, other))] = min(root, other)
                        root = min(root, other)
            parent[at(site)] = root


@kernel
def _number(parent: Array, field: Array, line: Line, count: int, low: int, high: int) -> int:
    """Replace parents by cluster numbers, from 1. All that takes no part is cluster 0."""
    period, plane, margin = line
    for along in range(low, high):
        for colour in range(period):
            site = along * period + colour
            own = field[0, at(colour * plane + margin + along)]
            if parent[at(site)] != site:
                parent[at(site)] = parent[at(parent[at(site)])]
            elif own == own:
                count += 1
                parent[at(site)] = count
            else:
                parent[at(site)] = 0
    return count


@kernel
def _sum_fields(sums: Array, cluster: Array, field: Array, line: Line, low: int, high: int) -> None:
    period, plane, margin = line
    for channel in range(len(field)):
        for colour in range(period):
            current = 0
            run = 0.0  # a run in one cluster is summed in a register
            for along in range(low, high):
                number = cluster[at(along * period + colour)]
                if number != current:
                    sums[at(channel), at(current)] += run
                    current = int(number)
                    run = 0.0
                run += float(field[at(channel), at(colour * plane + margin + along)])
            sums[at(channel), at(current)] += run


@kernel
def _choose(fields: Array, chosen: Array, key: np.uint64, turn: int) -> None:
    """Draw each cluster's state, and turn its fields into probabilities."""
    channels, count = fields.shape
    uniform = np.empty(count, np.float32)
    fill_uniforms(uniform, key, bits_buffer(count), turn, 0, count)
    for label in range(channels):
        fields[label, 0] = chosen[label, 0] = 0
    for number in range(1, count):
        target = 0.5 + 0.5 * uniform[number]
        if channels == 1:
            fields[0, number] = 1 / (1 + math.exp(-2 * fields[0, number]))
            chosen[0, number] = 1 if target < fields[0, number] else -1
            continue
        best = -np.inf
        total = 0.0
        below = 0.0
        for label in range(channels):
            best = max(best, fields[label, number])
        for label in range(channels):
            fields[label, number] = math.exp(fields[label, number] - best)
            total += fields[label, number]
        for label in range(channels):
            fields[label, number] /= total
            chosen[label, number] = below <= target < below + fields[label, number]
            below += fields[label, number]


@kernel
def _relabel(
    state: Array,
    totals: Array,
    cluster: Array,
    chosen: Array,
    probabilities: Array,
    weight: float,
    line: Line,
    low: int,
    high: int,
) -> None:
    period, plane, margin = line
    for channel in range(len(state)):
        for colour in range(period):
            for along in range(low, high):
                c = at(channel)
                place = at(colour * plane + margin + along)
                number = at(cluster[at(along * period + colour)])
                state[c, place] = chosen[c, number]
                totals[c, place] += weight * probabilities[c, number]
