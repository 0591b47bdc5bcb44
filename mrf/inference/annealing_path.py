"""One path of annealed importance sampling, from independent sites to the model.

At β the exponent is Σ (field + pull)·x + β·(Σ_edges J·x·x − Σ pull·x). There are three starts:

- Plain, with no pull: each site follows its own field.
- Hot, with a pull that cancels the field. Strong fields then cannot hold the sites in an image that
  the couplings, once they are stronger still, would neither choose nor leave.
- Cold, with the mean-field pull of the neighbours. It is already in order, and so need not cross
  the transition at which domain walls freeze in. The last hundredth of that pull is taken away
  afterwards, with cluster moves.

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
from mrf.runtime.philox import new_key

_HELD = 0.01  # the share of the pull that is left for cluster moves to take away


class Path:
    def __init__(self, model: Model, pull: Array, is_cold: bool = False) -> None:
        own, self._model, self.is_cold = _site_terms(model), model, is_cold
        if isinstance(model, Ising):
            pull = np.where(np.isfinite(own), pull, 0)  # a pin has no term that could hold it
        kind = Ising if isinstance(model, Ising) else Potts
        build = functools.partial(kind, offsets=model.offsets, mask=model.mask)
        base = build(np.add(own, pull, dtype=np.float64), 0.0)
        self._base_field, self._base_log_z = Sweeper(base).graph.field, _independent_log_z(base)
        self._bracket = build((_HELD * is_cold - 1) * pull, model.coupling)

    @classmethod
    def plain(cls, model: Model) -> "Path":
        return cls(model, np.zeros(_site_terms(model).shape, np.float32))

    @classmethod
    def hot(cls, model: Model) -> "Path":
        """What a field has beyond the reach of the couplings stays, since it decides its site."""
        own, reach = _site_terms(model), model.lattice.strongest_pull
        if isinstance(model, Potts):
            own = own - own.max(axis=-1, keepdims=True)
        return cls(model, -own.clip(-reach, reach).astype(np.float32))

    @classmethod
    def cold(cls, model: Model, marginals: Array) -> "Path":
        """It needs mean field's marginals, and couplings of at least 0."""
        return cls(model, _pull(model, marginals), is_cold=True)

    def run(self, steps: int, seed: int) -> tuple[float, Array]:
        """The logarithm of one unbiased estimate of Z, and the labels at the end."""
        sweeper, rng = Sweeper(self._bracket), generator(seed)
        sweeper.state = sweeper.layout.filled(0, np.int8, len(self._base_field))  # so U starts at 0
        work, totals = np.zeros(sweeper.layout.size // TILE), sweeper.new_totals()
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
        rate = np.log1p(1e-3 + self._model.lattice.strongest_pull)
        return (np.expm1(rate * time) / np.expm1(rate)).astype(np.float32)

    def _release(self, sweeper: Sweeper, steps: int, rng: np.random.Generator) -> float:
        """Take the last of the pull away, and return the log weight that this adds.

        Only now can large domains, or the whole image, change sides, and that takes cluster moves.
        """
        field, chain, totals = sweeper.graph.field, ClusterChain(sweeper, rng), sweeper.new_totals()
        own, against = self._base_field + field / (1 - _HELD), np.nan_to_num(field) / (1 - _HELD)
        unfelt = 0.1 / max(float(np.abs(against).sum(dtype=np.float64)), 10 / _HELD)
        shares, weight = np.append(np.geomspace(_HELD, unfelt, steps), 0), 0.0
        for share, following in itertools.pairwise(shares.tolist()):
            np.subtract(own, share * against, out=field)
            chain.advance(1, totals, NEVER)
            weight += (share - following) * np.sum(against * sweeper.state, dtype=np.float64)
        return weight


def _site_terms(model: Model) -> Array:
    return model.field if isinstance(model, Ising) else model.log_likelihood


def _pull(model: Model, marginals: Array) -> Array:
    """Σ J·E[neighbour] at each site."""
    means = (2 * marginals - 1)[..., None] if isinstance(model, Ising) else marginals
    pull = np.zeros(means.shape, np.float32)
    for edges in model.lattice.edges():
        coupling = np.asarray(edges.coupling, np.float32)[..., None]
        pull[edges.source] += coupling * means[edges.target]
        pull[edges.target] += coupling * means[edges.source]
    # The engine takes a Potts field relative to its highest label, and −pull must be so already.
    return pull[..., 0] if isinstance(model, Ising) else pull - pull.min(axis=-1, keepdims=True)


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
    local, bracket = tile.room.local, tile.room.spare
    start, count, beta = tile.start, tile.count, run.betas[tile.sweep]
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
def _temper_spins(tile: Tile, run: _Run) -> bool:
    return _tempered_update(tile, run, draw_spins)


@inline
def _temper_labels(tile: Tile, run: _Run) -> bool:
    return _tempered_update(tile, run, draw_labels)


_spin_kernel = sweep_kernel(_temper_spins)
_label_kernel = sweep_kernel(_temper_labels)
