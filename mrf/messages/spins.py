"""Messages between spins, with no exp or log in the sweep.

A message is m(x) ∝ 1 + t·x. A site weighs +1 by P = exp(2·field)·Π(1 + t) and −1 by M = Π(1 − t)
over what it receives, and to a neighbour that sent it t it answers

    tanh(J) · (P·(1 − t) − M·(1 + t)) / (P·(1 − t) + M·(1 + t)).

As |J| grows, 1 − |t| loses digits, so this serves only the couplings that `LIMITS` admits.
"""

import numpy as np

from mrf.checks import Array
from mrf.engine.layout import TILE
from mrf.engine.loop import Tile, sweep_kernel
from mrf.messages.passing import (
    Limits,
    Messages,
    Wiring,
    strength_at,
    summed_sizes,
)
from mrf.models import Ising
from mrf.runtime.jit import at, inline, reducing_kernel
from mrf.runtime.loops import wide_loop
from mrf.runtime.threads import parallel_spans
from mrf.runtime.vector_math import log64


class SpinMessages(Messages):
    LIMITS = (Limits(np.float32, -2.5, 2.5, 16.0, 2e-6), Limits(np.float64, -8.0, 8.0, 100.0, 0.0))

    def __init__(self, model: Ising, dtype: type, damping: float, tol: float) -> None:
        super().__init__(model, dtype, 1, damping, tol)
        self.kernel, self._offset = _kernel, summed_sizes(model.field)
        strengths = self.wiring.strengths

        def to_tanh(start: int, stop: int) -> None:
            odds = np.exp(2 * strengths[start:stop])  # `np.tanh` takes twice as long
            np.divide(odds - 1, odds + 1, out=strengths[start:stop])

        parallel_spans(to_tanh, len(strengths), 64 * TILE)
        # Past this, a site is as sure as the type can say, whatever its neighbours tell it.
        decisive = model.lattice.coupling_bound - float(np.log(np.finfo(dtype).eps)) / 2 + 1
        field = self.sweeper.graph.field[0]

        def exponentiate(start: int, stop: int) -> None:
            np.exp(2 * field[start:stop].clip(-decisive, decisive), out=field[start:stop])

        parallel_spans(exponentiate, len(field), 64 * TILE)

    def conclude(self) -> tuple[Array, Array, float]:
        sweeper, means = self.sweeper, self.sweeper.layout.filled(0, np.float32)
        arguments = sweeper.graph.field, sweeper.state, self.wiring, means
        bethe = self._offset + self.over_runs(lambda *run: _beliefs(*arguments, *run))
        return sweeper.labels(means), sweeper.marginals(means, 0.5, 0.5), bethe


@inline
def _send(
    i: int,
    moved: int,
    weights: tuple[Array, Array],
    received: Array,
    strengths: Array,
    message: Array,
    step: float,
    tol: float,
) -> np.int32:
    """Move one message toward its new value, and count it if that is far."""
    site = at(i)
    plus = weights[0][site]
    minus = weights[1][site]
    up = plus - plus * received[site]
    down = minus + minus * received[site]
    change = strengths[site] * ((up - down) / (up + down)) - message[site]
    change = change if change == change else np.float32(0)  # padding, which is NaN, never moves
    message[site] += step * change
    return np.int32(moved + (abs(change) > tol))


@inline
def _update(tile: Tile, wiring: Wiring) -> bool:
    plus, minus = tile.workspace.local, tile.workspace.scratch[0]
    sent, start, count = tile.state, tile.start, tile.count
    shifts = wiring.shifts
    real = sent.dtype.type
    colour = start // wiring.plane
    for i in range(count):
        minus[i] = 1
    for edge in range(shifts.shape[1]):
        ahead = start + shifts[colour, edge, 0]
        behind = start + shifts[colour, edge, 1]
        for i in range(count):
            t = sent[at(2 * edge + 1), at(ahead + i)]
            u = sent[at(2 * edge), at(behind + i)]
            up = plus[i] + plus[i] * t
            down = minus[i] - minus[i] * t
            plus[i] = up + up * u
            minus[i] = down - down * u
    moved = np.int32(0)
    for row in range(2 * shifts.shape[1]):
        edge, side = divmod(row, 2)
        other = start + shifts[colour, edge, side]
        strengths = wiring.strengths[strength_at(wiring, edge, other if side else start) :]
        arrays = (plus, minus), sent[row ^ 1, other:], strengths, sent[row, start:]
        settings = real(wiring.step), real(2 * wiring.tol)  # t spans 2
        moved = wide_loop(_send, count, moved, arrays + settings)
    return bool(moved > 0)


_kernel = sweep_kernel(_update)


@reducing_kernel
def _beliefs(odds: Array, sent: Array, wiring: Wiring, means: Array, low: int, high: int) -> float:
    """Store the mean spins, and return these sites' share of the Bethe estimate, less Σ|field|.

    It is Σ_sites ln Z[i] + Σ_edges [ln cosh J − ln(1 + t·u / tanh J)], for an edge's two messages.
    """
    plus, minus, edges = np.empty(TILE), np.empty(TILE), np.empty(TILE)
    shifts, strengths, colour, total = wiring.shifts, wiring.strengths, low // wiring.plane, 0.0
    for start in range(low, high, TILE):
        count = min(TILE, high - start)
        for i in range(count):
            plus[i], minus[i] = odds[0, at(start + i)], 1.0
            edges[i] = max(plus[i], 1.0)
        for edge in range(shifts.shape[1]):
            ahead, behind = start + shifts[colour, edge, 0], start + shifts[colour, edge, 1]
            strength = strength_at(wiring, edge, start)
            for i in range(count):
                t = np.float64(sent[at(2 * edge + 1), at(ahead + i)])
                u = np.float64(sent[at(2 * edge), at(behind + i)])
                plus[i] *= (1 + t) * (1 + u)
                minus[i] *= (1 - t) * (1 - u)
            for i in range(count):
                there, theta = odds[0, at(ahead + i)], np.float64(strengths[at(strength + i)])
                t = np.float64(sent[at(2 * edge + 1), at(ahead + i)])
                term = (1 + t * sent[at(2 * edge), at(start + i)] / theta) * np.sqrt(1 - theta**2)
                edges[i] *= term if (there == there) & (theta != 0) else 1.0
        for i in range(count):
            weight = plus[i] + minus[i]
            means[0, at(start + i)] = (plus[i] - minus[i]) / weight
            total += log64(weight / edges[i] if weight == weight else 1.0)
    return total
