"""One path of annealed importance sampling, from independent sites to the model.

At β the exponent is Σ (field + shift)·x + β·(Σ_edges J·x·x − Σ shift·x). At β = 0 the sites are
independent, and at β = 1 the shift cancels and leaves the model. There are three choices of shift:

- Plain: no shift, so each site starts from its own field.
- Hot: the shift cancels the field. When the data are strong, every plain run can stay in one mode,
  although another dominates at the final coupling. Starting with no field avoids that.
- Cold: the shift is the mean field of the neighbours. The start is then already ordered, and the
  path does not cross the phase transition, at which domain walls freeze in. The last hundredth of
  the shift is removed afterwards, with cluster moves.

A run's log weight is Σ (β[t + 1] − β[t])·U[t], where U is the bracket. Summed by parts that is
Σ (1 − β[t])·(U[t] − U[t − 1]), and a Gibbs update knows its change of U from its local field.
"""

import functools
import itertools
from typing import Any, NamedTuple

import numpy as np

from mrf.checks import Array, generator
from mrf.engine.layout import TILE
from mrf.engine.loop import Tile, sweep_kernel
from mrf.engine.sweeper import Sweeper
from mrf.inference.gibbs import Draws, draw_labels, draw_spins
from mrf.inference.swendsen_wang import NEVER, ClusterChain
from mrf.models import Ising, Model, Potts
from mrf.runtime.jit import at, inline, reducing_kernel
from mrf.runtime.random import new_key

_HELD = 0.01  # the share of the shift that remains until the cluster moves


class Path:
    def __init__(self, model: Model, shift: Array, is_cold: bool = False) -> None:
        own = _site_terms(model)
        self._model = model
        self.is_cold = is_cold
        if isinstance(model, Ising):
            shift = np.where(np.isfinite(own), shift, 0)  # a pinned site has no term to shift
        kind = Ising if isinstance(model, Ising) else Potts
        build = functools.partial(kind, offsets=model.offsets, mask=model.mask)
        base = build(np.add(own, shift, dtype=np.float64), 0.0)
        self._base_field = Sweeper(base).graph.field
        self._base_log_z = _independent_log_z(base)
        self._bracket = build((_HELD * is_cold - 1) * shift, model.coupling)

    @classmethod
    def plain(cls, model: Model) -> "Path":
        return cls(model, np.zeros(_site_terms(model).shape, np.float32))

    @classmethod
    def hot(cls, model: Model) -> "Path":
        """Cancel the field up to the size of the couplings. Any more decides its site anyway."""
        own = _site_terms(model)
        reach = model.lattice.coupling_bound
        if isinstance(model, Potts):
            own = own - own.max(axis=-1, keepdims=True)
        return cls(model, -own.clip(-reach, reach).astype(np.float32))

    @classmethod
    def cold(cls, model: Model, marginals: Array) -> "Path":
        """It needs mean field's marginals, and couplings of at least 0."""
        return cls(model, _neighbours_field(model, marginals), is_cold=True)

    def run(self, steps: int, seed: int) -> tuple[float, Array]:
        """The logarithm of one unbiased estimate of Z, and the labels at the end."""
        sweeper = Sweeper(self._bracket)
        rng = generator(seed)
        sweeper.state = sweeper.layout.filled(0, np.int8, len(self._base_field))  # so U starts at 0
        work = np.zeros(sweeper.layout.size // TILE)
        totals = sweeper.new_totals()
        run = _Run(Draws(new_key(rng), totals, steps), self._base_field, self._betas(steps), work)
        is_ising = isinstance(self._model, Ising)
        sweeper.sweep(_spin_kernel if is_ising else _label_kernel, run, steps)
        rest = self._release(sweeper, min(max(steps // 16, 8), 128), rng) if self.is_cold else 0
        return float(self._base_log_z + work.sum() + rest), sweeper.labels()

    def _betas(self, steps: int) -> Array:
        """Close together where most changes: late on the cold path, early at strong coupling."""
        time = np.arange(steps) / steps
        if self.is_cold:
            return (1 - (1 - time) ** 2).astype(np.float32)
        rate = np.log1p(1e-3 + self._model.lattice.coupling_bound)
        return (np.expm1(rate * time) / np.expm1(rate)).astype(np.float32)

    def _release(self, sweeper: Sweeper, steps: int, rng: np.random.Generator) -> float:
        """Take the last of the shift away, and return the log weight that this adds.

        Without the shift, large domains can change label, which only cluster moves achieve.
        """
        field = sweeper.graph.field
        chain = ClusterChain(sweeper, rng)
        totals = sweeper.new_totals()
        own = self._base_field + field / (1 - _HELD)
        against = np.nan_to_num(field) / (1 - _HELD)
        negligible = 0.1 / max(float(np.abs(against).sum(dtype=np.float64)), 10 / _HELD)
        shares = np.append(np.geomspace(_HELD, negligible, steps), 0)
        weight = 0.0
        for share, following in itertools.pairwise(shares.tolist()):
            np.subtract(own, share * against, out=field)
            chain.advance(1, totals, NEVER)
            weight += (share - following) * np.sum(against * sweeper.state, dtype=np.float64)
        return weight


def _site_terms(model: Model) -> Array:
    return model.field if isinstance(model, Ising) else model.log_likelihood


def _neighbours_field(model: Model, marginals: Array) -> Array:
    """Σ J·E[neighbour] at each site."""
    means = (2 * marginals - 1)[..., None] if isinstance(model, Ising) else marginals
    shift = np.zeros(means.shape, np.float32)
    for edges in model.lattice.edges():
        coupling = np.asarray(edges.coupling, np.float32)[..., None]
        shift[edges.source] += coupling * means[edges.target]
        shift[edges.target] += coupling * means[edges.source]
    # The engine takes a Potts field relative to its highest label, and −shift must be so already.
    return shift[..., 0] if isinstance(model, Ising) else shift - shift.min(axis=-1, keepdims=True)


def _independent_log_z(model: Model) -> float:
    values = _site_terms(model)
    if isinstance(model, Potts):
        best = values.max(axis=-1)
        terms = best + np.log(np.exp(values - best[..., None]).sum(axis=-1))
    else:
        sizes = np.abs(values)
        terms = np.where(sizes < np.inf, sizes + np.log1p(np.exp(-sizes) ** 2), 0)
    return float(terms.sum(where=True if model.mask is None else model.mask))


class _Run(NamedTuple):
    draws: Any
    base_field: Array
    betas: Array
    work: Array
    """Each tile's share of the log weight."""


@reducing_kernel
def _overlap(local: Array, state: Array, start: int, count: int) -> float:
    total: Any = 0.0
    for channel in range(len(state)):
        for i in range(count):
            value = local[at(channel * TILE + i)]
            total += state[at(channel), at(start + i)] * (value if value == value else 0.0)
    return float(total)


@inline
def _tempered_update(tile: Tile, run: _Run, gibbs_rule: Any) -> bool:
    local, bracket = tile.workspace.local, tile.workspace.spare
    start = tile.start
    count = tile.count
    beta = run.betas[tile.sweep]
    for channel in range(len(tile.state)):
        for i in range(count):
            place = at(channel * TILE + i)
            bracket[place] = local[place]
            local[place] = run.base_field[at(channel), at(start + i)] + beta * local[place]
    before = _overlap(bracket, tile.state, start, count)
    gibbs_rule(tile, run.draws)
    change = _overlap(bracket, tile.state, start, count) - before
    run.work[start // TILE] += (1 - np.float64(beta)) * change
    return True


@inline
def _draw_spins_from_zero(tile: Tile, draws: Draws) -> bool:
    """A run starts with every spin at 0, which `draw_spins` would take for an empty place."""
    local = tile.workspace.local
    for i in range(tile.count if tile.sweep == 0 else 0):
        tile.state[0, at(tile.start + i)] = local[i] == local[i]
    return draw_spins(tile, draws)


@inline
def _temper_spins(tile: Tile, run: _Run) -> bool:
    return _tempered_update(tile, run, _draw_spins_from_zero)


@inline
def _temper_labels(tile: Tile, run: _Run) -> bool:
    return _tempered_update(tile, run, draw_labels)


_spin_kernel = sweep_kernel(_temper_spins)
_label_kernel = sweep_kernel(_temper_labels)
