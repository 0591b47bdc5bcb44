"""A model in storage order, and the sum over neighbours that every site rule starts from.

An Ising model has one channel, whose state is a spin or its mean. A Potts model has a channel for
each label, whose state is that label's indicator or probability. Either way a site's local field
is ``field + Σ J · state[neighbour]``. Padding and masked-out sites have a field of NaN and a state
of 0, so they add nothing to their neighbours and no loop needs a test for borders. In one byte the
field and couplings are `ranks`.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from mrf.checks import Array
from mrf.engine import ranks
from mrf.engine.layout import TILE, Layout
from mrf.lattice import fits
from mrf.models import Ising, Model
from mrf.runtime.jit import at, inline, kernel
from mrf.runtime.loops import wide_loop
from mrf.runtime.threads import parallel_spans


class Graph(NamedTuple):
    field: Array
    """``[channel, place]``."""
    shifts: Array
    """``[colour, edge, ahead or behind]``; edges with one coupling first, then the others."""
    couplings: Array
    """Of the first kind of edge. Their number is even, because they are summed in pairs."""
    edge_couplings: Array
    """``[edge, place]``, of the second kind, stored at the site behind."""


def packed_graph(model: Model, layout: Layout, dtype: DTypeLike) -> Graph:
    edges = [
        (offset, coupling)
        for offset, coupling in zip(model.offsets, model.coupling, strict=True)
        if fits(offset, model.shape)
    ]
    uniform = [edge for edge in edges if not isinstance(edge[1], np.ndarray)]
    varying = [edge for edge in edges if isinstance(edge[1], np.ndarray)]
    if len(uniform) % 2:
        uniform.append((uniform[-1][0], 0.0))
    edge_couplings = layout.filled(0, dtype, len(varying))
    for out, (_, coupling) in zip(edge_couplings, varying, strict=True):
        layout.pack(np.asarray(coupling), out)
    couplings = np.array([coupling for _, coupling in uniform])
    return Graph(
        _packed_field(model, layout, dtype),
        layout.shifts([offset for offset, _ in uniform + varying]),
        (ranks.STEP * np.sign(couplings) if dtype == ranks.DTYPE else couplings).astype(dtype),
        edge_couplings,
    )


def _packed_field(model: Model, layout: Layout, dtype: DTypeLike) -> Array:
    absent = ranks.ABSENT if dtype == ranks.DTYPE else np.nan
    if isinstance(model, Ising):
        channels = (ranks.of_field(model) if dtype == ranks.DTYPE else model.field)[None]
    else:
        by_site = model.log_likelihood.reshape(-1, model.n_labels)
        channels = np.empty(by_site.shape[::-1], dtype)
        parallel_spans(lambda *span: _centre(by_site, channels, *span), len(by_site))
    field = layout.filled(absent, dtype, len(channels))
    for out, channel in zip(field, channels, strict=True):
        layout.pack(channel, out)
    if model.mask is not None:
        left_out = layout.pack(model.mask.view(np.int8), layout.filled(0, np.int8)[0], -1, 1)
        np.copyto(field, absent, where=left_out.view(bool))
    return field


@kernel
def _centre(by_site: Array, by_label: Array, low: int, high: int) -> None:
    """Subtract each site's best log-likelihood, before single precision rounds differences off."""
    for site in range(low, high):
        best = by_site[at(site), 0]
        for label in range(1, len(by_label)):
            best = max(best, by_site[at(site), at(label)])
        for label in range(len(by_label)):
            by_label[at(label), at(site)] = by_site[at(site), at(label)] - best


@kernel
def preferred_spins(field: Array, spins: Array, absent: float, low: int, high: int) -> None:
    """The spin that each site's own field prefers, and 0 where the field is ``absent``."""
    for place in range(at(low), at(high)):
        own = field[0, place]
        spins[0, place] = (own > 0) - ((own <= 0) & (own != absent))


@inline
def local_fields(
    graph: Graph, state: Array, colour: int, start: int, count: int, local: Array
) -> None:
    """Fill ``local[channel * TILE + i]`` for ``count`` sites of one colour from ``start``."""
    field, shifts, couplings, edge_couplings = graph
    for channel in range(len(field)):
        c = at(channel)
        row = channel * TILE
        if len(couplings) == 0:
            for i in range(count):
                local[at(row + i)] = field[c, at(start + i)]
        for edge in range(0, len(couplings), 2):
            places = (
                start + shifts[colour, edge, 0],
                start + shifts[colour, edge, 1],
                start + shifts[colour, edge + 1, 0],
                start + shifts[colour, edge + 1, 1],
            )
            weights = couplings[edge], couplings[edge + 1]
            if edge == 0 and weights[0] == weights[1]:
                arguments = field[c, start:], local[row:], state, c, places, weights[0]
                wide_loop(_add_four_alike, count, np.int32(0), arguments)
            elif edge == 0:
                for i in range(count):
                    own = field[c, at(start + i)]
                    local[at(row + i)] = _add_four(own, state, c, places, i, weights)
            else:
                for i in range(count):
                    local[at(row + i)] = _add_four(local[at(row + i)], state, c, places, i, weights)
        for edge in range(len(edge_couplings)):
            ahead = start + shifts[colour, len(couplings) + edge, 0]
            behind = start + shifts[colour, len(couplings) + edge, 1]
            for i in range(count):
                local[at(row + i)] += (
                    edge_couplings[at(edge), at(start + i)] * state[c, at(ahead + i)]
                    + edge_couplings[at(edge), at(behind + i)] * state[c, at(behind + i)]
                )


@inline
def _add_four_alike(
    i: int,
    unused: int,
    own: Array,
    local: Array,
    state: Array,
    c: int,
    places: tuple[int, ...],
    weight: float,
) -> int:
    """With one coupling, the four spins are widened once. That is a tenth of a Gibbs sweep."""
    one, other = _pair_sums(state, c, places, i)
    local[at(i)] = own[at(i)] + weight * state.dtype.type(one + other)
    return unused


@inline
def _add_four(
    total: float,
    state: Array,
    c: int,
    places: tuple[int, ...],
    i: int,
    weights: tuple[float, float],
) -> float:
    one, other = _pair_sums(state, c, places, i)
    return total + weights[0] * one + weights[1] * other


@inline
def _pair_sums(state: Array, c: int, places: tuple[int, ...], i: int) -> tuple[float, float]:
    """The states of the two neighbours along each of two edges, added."""
    narrow = state.dtype.type  # adding int8 spins before widening them halves the work
    one = narrow(state[c, at(places[0] + i)] + state[c, at(places[1] + i)])
    other = narrow(state[c, at(places[2] + i)] + state[c, at(places[3] + i)])
    return one, other
