"""Messages as logarithms, one for each label: slow, but sound for couplings of any strength.

A site's cavity c is its belief without one neighbour's message. To that neighbour it sends
m(x) = exp(J)·c(x) + Σ_{y≠x} c(y), scaled so that the largest is 1. Each loop runs along a tile's
sites, so that it vectorises.
"""

import math

import numpy as np

from mrf.checks import Array
from mrf.engine.layout import TILE
from mrf.engine.loop import Tile, sweep_kernel
from mrf.messages.passing import Messages, Wiring, best_scores, strength_at, summed_sizes
from mrf.models import Ising, Model
from mrf.runtime.jit import at, inline, kernel
from mrf.runtime.vector_math import exp64, log64

_EXCLUDED = -1e300  # for -inf, whose differences would be NaN


class LabelMessages(Messages):
    def __init__(self, model: Model, damping: float, tol: float) -> None:
        super().__init__(model, np.float64, model.n_labels, damping, tol)
        self.kernel, field = _kernel, self.sweeper.graph.field
        # The kernels count each site's best label, and each edge's better case, as 0.
        edges = [(each.coupling, _count(each.source)) for each in model.lattice.edges()]
        if isinstance(model, Ising):
            self.wiring.strengths[:] *= 2
            field = 2 * np.concatenate([-field, field]).clip(_EXCLUDED, 0)
            self._offset = summed_sizes(model.field) + sum(_total(np.abs(j), n) for j, n in edges)
        else:
            self._offset = best_scores(model)
            self._offset += sum(_total(np.maximum(j, 0), n) for j, n in edges)
        self.sweeper.graph = self.sweeper.graph._replace(field=field.clip(_EXCLUDED, out=field))

    def conclude(self) -> tuple[Array, Array, float]:
        sweeper, beliefs = self.sweeper, self.sweeper.graph.field.copy()
        arguments = beliefs, sweeper.state, self.wiring
        bethe = self._offset + self.over_runs(lambda *run: _site_terms(*arguments, *run))
        bethe += self.over_runs(lambda *run: _edge_terms(*arguments, *run))
        probabilities = np.exp(beliefs, out=beliefs).astype(np.float32)
        if isinstance(sweeper.model, Ising):
            probabilities = probabilities[1:]
        return sweeper.labels(probabilities, middle=0.5), sweeper.marginals(probabilities), bethe


def _count(box: tuple[slice, ...]) -> int:
    return math.prod(part.stop - part.start for part in box)


def _total(coupling: float | Array, count: int) -> float:
    return float(np.mean(coupling, dtype=np.float64)) * count


@inline
def _add_messages(
    belief: Array, sent: Array, wiring: Wiring, n_labels: int, start: int, count: int
) -> None:
    """Add what a tile receives to ``belief[label * TILE + i]``."""
    shifts = wiring.shifts
    for row in range(2 * shifts.shape[1]):
        other = start + shifts[start // wiring.plane, row >> 1, row & 1]
        for label in range(n_labels):
            received = at((row ^ 1) * n_labels + label)
            for i in range(count):
                belief[at(label * TILE + i)] += sent[received, at(other + i)]


@kernel
def _answer(cavity: Array, strengths: Array, strength: int, count: int, work: Array) -> None:
    """Turn ``cavity[label, i]`` into the message that it sends, without the factor exp(max(J, 0)).

    The sum over the other labels is taken relative to the best of them, so nothing underflows.
    """
    top, second, rest, ratio = work[0], work[1], work[2], work[3]
    for i in range(count):
        top[i], second[i], rest[i] = cavity[0, i], -np.inf, -1.0
    for label in range(1, len(cavity)):
        for i in range(count):
            value = cavity[label, i]
            second[i] = np.maximum(second[i], min(top[i], value))
            top[i] = np.maximum(top[i], value)
    for label in range(len(cavity)):
        for i in range(count):
            gap = cavity[label, i] - second[i]
            work[4 + label, i] = share = exp64(gap if gap < 0 else 0.0)
            rest[i] += share  # the best label counts as 1, which the start of -1 takes back
    for i in range(count):
        ratio[i] = exp64(second[i] - top[i])
    for label in range(len(cavity)):
        for i in range(count):
            value, coupling = cavity[label, i], strengths[at(strength + i)]
            is_top = value > second[i]
            others = rest[i] if is_top else 1 + (rest[i] - work[4 + label, i]) * ratio[i]
            same = value + (coupling if coupling < 0 else 0.0)
            unlike = (second[i] if is_top else top[i]) - (coupling if coupling > 0 else 0.0)
            small = exp64(-abs(same - unlike))
            total = 1 + others * small if same > unlike else small + others
            cavity[label, i] = (same if same > unlike else unlike) + log64(total)


@inline
def _maximum(values: Array, count: int, out: Array) -> None:
    for i in range(count):
        out[i] = values[0, i]
    for label in range(1, len(values)):
        for i in range(count):
            out[i] = np.maximum(out[i], values[label, i])


@inline
def _update(tile: Tile, wiring: Wiring) -> bool:
    belief, sent, start, count = tile.workspace.local, tile.state, tile.start, tile.count
    n_rows, top, moved = 2 * wiring.shifts.shape[1], tile.workspace.scratch[0], False
    n_labels = len(sent) // max(1, n_rows)
    message, work = np.empty((n_labels, count)), np.empty((4 + n_labels, count))
    _add_messages(belief, sent, wiring, n_labels, start, count)
    for row in range(n_rows):
        other = start + wiring.shifts[start // wiring.plane, row >> 1, row & 1]
        for label in range(n_labels):
            received = at((row ^ 1) * n_labels + label)
            for i in range(count):
                message[label, i] = belief[at(label * TILE + i)] - sent[received, at(other + i)]
        strength = strength_at(wiring, row >> 1, other if row & 1 else start)
        _answer(message, wiring.strengths, strength, count, work)
        _maximum(message, count, top)
        for label in range(n_labels):
            for i in range(count):
                old = sent[at(row * n_labels + label), at(start + i)]
                change = message[label, i] - top[i] - old if belief[i] == belief[i] else 0.0
                # A probability moves by at most a quarter of its log-odds.
                moved |= bool(abs(change) > 4 * wiring.tol + 1e-13 * abs(old))
                sent[at(row * n_labels + label), at(start + i)] = old + wiring.step * change
    return moved


_kernel = sweep_kernel(_update, makes_arrays=True)


@kernel
def _log_sums(values: Array, count: int, out: Array, total: Array) -> None:
    _maximum(values, count, out)
    for i in range(count):
        total[i] = 0
    for label in range(len(values)):
        for i in range(count):
            total[i] += exp64(values[label, i] - out[i])
    for i in range(count):
        out[i] += log64(total[i])


@kernel
def _site_terms(beliefs: Array, sent: Array, wiring: Wiring, low: int, high: int) -> float:
    """Turn fields into normalised log beliefs, and return Σ ln Z[i]."""
    n_labels, total = len(beliefs), 0.0
    local, log_z, scratch = np.empty((n_labels, TILE)), np.empty(TILE), np.empty(TILE)
    for start in range(low, high, TILE):
        count = min(TILE, high - start)
        for label in range(n_labels):
            for i in range(count):
                local[label, i] = beliefs[label, at(start + i)]
        _add_messages(local.reshape(-1), sent, wiring, n_labels, start, count)
        _log_sums(local, count, log_z, scratch)
        for label in range(n_labels):
            for i in range(count):
                beliefs[label, at(start + i)] = local[label, i] - log_z[i]
        for i in range(count):
            total += log_z[i] if log_z[i] == log_z[i] else 0.0
    return total


@kernel
def _edge_terms(beliefs: Array, sent: Array, wiring: Wiring, low: int, high: int) -> float:
    """Σ ln(Z[edge] / (Z[i]·Z[j])): the two cavities, summed against the edge."""
    n_labels, total = len(beliefs), 0.0
    local, work = np.empty((n_labels, TILE)), np.empty((4 + n_labels, TILE))
    log_z, scratch = np.empty(TILE), np.empty(TILE)
    for start in range(low, high, TILE):
        count = min(TILE, high - start)
        for edge in range(wiring.shifts.shape[1]):
            ahead = start + wiring.shifts[start // wiring.plane, edge, 0]
            for label in range(n_labels):
                out = at(2 * edge * n_labels + label)
                for i in range(count):
                    local[label, i] = beliefs[label, at(ahead + i)] - sent[out, at(start + i)]
            _answer(local, wiring.strengths, strength_at(wiring, edge, start), count, work)
            for label in range(n_labels):
                back = at((2 * edge + 1) * n_labels + label)
                for i in range(count):
                    local[label, i] += beliefs[label, at(start + i)] - sent[back, at(ahead + i)]
            _log_sums(local, count, log_z, scratch)
            for i in range(count):
                both = beliefs[0, at(start + i)] + beliefs[0, at(ahead + i)]
                total += log_z[i] if both == both else 0.0
    return total
