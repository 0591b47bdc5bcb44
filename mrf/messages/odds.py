"""Messages between Potts sites as plain factors, with no exp or log in the sweep.

A site's belief is its odds times all that it receives. Its cavity c is that without one neighbour's
message, normalised, and to that neighbour it sends m(x) = 1 + (exp(J) − 1)·c(x). Products of these
can overflow, and a negative J cancels digits, so this serves the couplings that `LIMITS` admits.
"""

import numpy as np

from mrf.checks import Array
from mrf.engine.layout import TILE
from mrf.engine.loop import Tile, sweep_kernel
from mrf.messages.passing import (
    Limits,
    Messages,
    Wiring,
    best_scores,
    strength_at,
)
from mrf.models import Potts
from mrf.runtime.jit import at, inline, reducing_kernel
from mrf.runtime.vector_math import log64


class OddsMessages(Messages):
    LIMITS = (Limits(np.float32, -2.5, 60.0, 60.0, 2e-6), Limits(np.float64, -12.0, 300, 300, 0.0))

    def __init__(self, model: Potts, dtype: type, damping: float, tol: float) -> None:
        super().__init__(model, dtype, model.n_labels, damping, tol, neutral=1)
        self.kernel, self._offset = _kernel, best_scores(model)
        np.expm1(self.wiring.strengths, out=self.wiring.strengths)
        # No neighbours can lift a label from below this, and subnormal numbers would be slow.
        hopeless = float(np.log(np.finfo(dtype).eps)) - model.lattice.coupling_bound - 1
        for odds in self.sweeper.graph.field:
            np.copyto(odds, -np.inf, where=odds < hopeless)
            np.exp(odds, out=odds)

    def conclude(self) -> tuple[Array, Array, float]:
        sweeper, beliefs = self.sweeper, self.sweeper.graph.field.copy()
        arguments = beliefs, sweeper.state, self.wiring
        bethe = self._offset + self.over_runs(lambda *run: _site_terms(*arguments, *run))
        bethe += self.over_runs(lambda *run: _edge_terms(*arguments, *run))
        probabilities = beliefs.astype(np.float32, copy=False)
        return sweeper.labels(probabilities), sweeper.marginals(probabilities), bethe


@inline
def _multiply_messages(
    belief: Array, sent: Array, wiring: Wiring, n_labels: int, start: int, count: int
) -> None:
    """Multiply ``belief[label * TILE + i]`` by what a tile receives."""
    shifts, colour = wiring.shifts, start // wiring.plane
    for edge in range(shifts.shape[1]):
        ahead, behind = start + shifts[colour, edge, 0], start + shifts[colour, edge, 1]
        for label in range(n_labels):
            forth, back = at(2 * edge * n_labels + label), at((2 * edge + 1) * n_labels + label)
            for i in range(count):
                both = sent[back, at(ahead + i)] * sent[forth, at(behind + i)]
                belief[at(label * TILE + i)] *= both


@inline
def _update(tile: Tile, wiring: Wiring) -> bool:
    belief, sent, start, count = tile.workspace.local, tile.state, tile.start, tile.count
    cavity, scale = tile.workspace.spare, tile.workspace.scratch[0]
    n_labels, real = len(cavity) // TILE, sent.dtype.type
    # A probability moves by at most a quarter of its log-odds.
    one, step, tol, moved = real(1), real(wiring.step), real(4 * wiring.tol), False
    _multiply_messages(belief, sent, wiring, n_labels, start, count)
    for index in range(len(wiring.order)):
        row = wiring.order[index]
        other = start + wiring.shifts[start // wiring.plane, row >> 1, row & 1]
        strength = strength_at(wiring, row >> 1, other if row & 1 else start)
        for i in range(count):
            scale[i] = 0
        for label in range(n_labels):
            received = at((row ^ 1) * n_labels + label)
            for i in range(count):
                share = belief[at(label * TILE + i)] / sent[received, at(other + i)]
                cavity[at(label * TILE + i)] = share
                scale[i] += share
        for i in range(count):
            scale[i] = wiring.strengths[at(strength + i)] / scale[i]
        for label in range(n_labels):
            message = sent[at(row * n_labels + label), start : start + count]
            moved |= _move(message, cavity[label * TILE :], scale, one, step, tol)
    return moved


@inline
def _move(message: Array, cavity: Array, scale: Array, one: float, step: float, tol: float) -> bool:
    """Damp one label's messages toward their new values. Padding, which is NaN, keeps its own."""
    moved = np.int32(0)
    for i in range(len(message)):
        old = message[i]
        new = one + scale[i] * cavity[i]
        # A store under a condition would be a masked one, which takes AMD's processors 20 cycles.
        new = new if new == new else old
        moved = np.int32(moved + (abs(new - old) > tol * old))
        message[i] = (one - step) * old + step * new
    return bool(moved > 0)


_kernel = sweep_kernel(_update)


@reducing_kernel
def _site_terms(beliefs: Array, sent: Array, wiring: Wiring, low: int, high: int) -> float:
    """Turn odds into normalised beliefs, and return Σ ln Z[i]."""
    n_labels, total = len(beliefs), 0.0
    local, sums = np.empty(n_labels * TILE), np.empty(TILE)
    for start in range(low, high, TILE):
        count = min(TILE, high - start)
        for label in range(n_labels):
            for i in range(count):
                local[at(label * TILE + i)] = beliefs[label, at(start + i)]
        _multiply_messages(local, sent, wiring, n_labels, start, count)
        sums[:count] = 0
        for label in range(n_labels):
            for i in range(count):
                sums[i] += local[at(label * TILE + i)]
        for label in range(n_labels):
            for i in range(count):
                beliefs[label, at(start + i)] = local[at(label * TILE + i)] / sums[i]
        for i in range(count):
            total += log64(sums[i] if sums[i] == sums[i] else 1.0)
    return total


@reducing_kernel
def _edge_terms(beliefs: Array, sent: Array, wiring: Wiring, low: int, high: int) -> float:
    """Σ ln(Z[edge] / (Z[i]·Z[j])): the two cavities, summed against the edge."""
    n_labels, total = len(beliefs), 0.0
    here, there, alike = np.empty(TILE), np.empty(TILE), np.empty(TILE)
    for start in range(low, high, TILE):
        count = min(TILE, high - start)
        for edge in range(wiring.shifts.shape[1]):
            ahead = start + wiring.shifts[start // wiring.plane, edge, 0]
            strength = strength_at(wiring, edge, start)
            here[:count] = there[:count] = alike[:count] = 0
            for label in range(n_labels):
                forth, back = at(2 * edge * n_labels + label), at((2 * edge + 1) * n_labels + label)
                for i in range(count):
                    mine = np.float64(beliefs[label, at(start + i)]) / sent[back, at(ahead + i)]
                    yours = np.float64(beliefs[label, at(ahead + i)]) / sent[forth, at(start + i)]
                    here[i] += mine
                    there[i] += yours
                    alike[i] += mine * yours
            for i in range(count):
                weight = here[i] * there[i] + wiring.strengths[at(strength + i)] * alike[i]
                total += log64(weight if weight == weight else 1.0)
    return total
