"""Gibbs sampling (Geman and Geman 1984; PRML 11.3)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mrf.checks import Array, Seed, whole_number
from mrf.engine.label_rules import to_odds
from mrf.engine.layout import TILE
from mrf.engine.site_rules import drawn_spin
from mrf.engine.sweeper import Batch, Sweeper, Tile, sweep_tiles
from mrf.inference.dispatch import any_model
from mrf.inference.watching import Watcher
from mrf.models import Ising, Model
from mrf.result import Callback, SamplerResult
from mrf.runtime.jit import at, inline, kernel
from mrf.runtime.philox import fill_uniforms, new_key

_SWEEPS_PER_TOTAL = 256  # single-precision totals move to double precision this often


@any_model
def gibbs(
    model: Model,
    *,
    sweeps: int = 500,
    burn_in: int = 100,
    rng: Seed = None,
    init: ArrayLike | None = None,
    trace: bool = False,
    callback: Callback | None = None,
) -> SamplerResult:
    """Draw each site from its distribution given its neighbours, over and over.

    The marginals average those conditional probabilities, which is less noisy than averaging the
    draws. A seed gives the same result on any number of threads.

    Parameters
    ----------
    model : Ising or Potts
    sweeps : int
        Sweeps that are kept, after the burn-in.
    burn_in : int
        Sweeps that are run first and left out.
    rng : int or numpy.random.Generator, optional
    init : array, optional
        Labels to start from. The default is each site's best label on its own.
    trace : bool
        Keep the energy after each kept sweep.
    callback : function, optional
        Called with a `Sweep` after each sweep, burn-in included.

    Returns
    -------
    SamplerResult
        ``converged`` is None: one chain cannot know.

    Examples
    --------
    >>> gibbs(Ising([1.0, -0.5, 1.0], 0.4), rng=0).marginals.round(1)
    array([0.9, 0.6, 0.9], dtype=float32)
    """
    sweeps, burn_in = whole_number(sweeps, "sweeps", 1), whole_number(burn_in, "burn_in")
    sweeper = Sweeper(model)
    sweeper.start_from_labels(None if init is None else model.checked_labels(init, "init"))
    rule = _spin_kernel if isinstance(model, Ising) else _label_kernel
    draws = _Draws(new_key(rng), sweeper.new_totals(), burn_in)
    watcher = Watcher(
        burn_in + sweeps, sweeper.labels, lambda: model.energy(sweeper.labels()), trace, callback
    )

    def run(count: int) -> None:
        for _ in range(count if watcher.is_watching else 1):
            sweeper.sweep(rule, draws, 1 if watcher.is_watching else count)
            watcher.after_sweep(traced=sweeper.sweeps_done > burn_in)

    run(burn_in + min(sweeps, _SWEEPS_PER_TOTAL))
    totals = sweeper.fetch(draws.totals)
    if sweeps > _SWEEPS_PER_TOTAL:
        totals = totals.astype(np.float64)
        for done in range(_SWEEPS_PER_TOTAL, sweeps, _SWEEPS_PER_TOTAL):
            draws = draws._replace(totals=sweeper.new_totals())
            run(min(sweeps - done, _SWEEPS_PER_TOTAL))
            totals += sweeper.fetch(draws.totals)
    return SamplerResult(
        labels=sweeper.labels(totals, middle=sweeps / 2),
        marginals=sweeper.marginals(totals, 1 / sweeps),
        sweeps=sweeps,
        trace=watcher.trace,
        sample=sweeper.labels(),
    )


class _Draws(NamedTuple):
    key: np.uint64
    totals: Array
    """Sums of the conditional probabilities over the kept sweeps."""
    burn_in: int


@inline
def _update_spins(tile: Tile, draws: _Draws) -> bool:
    local, spins, start, count = tile.local, tile.state, tile.start, tile.count
    uniform, totals, kept = tile.scratch[0], draws.totals, tile.sweep >= draws.burn_in
    fill_uniforms(uniform, draws.key, tile.sweep, start, count)
    for i in range(count):
        spins[0, at(start + i)], chance = drawn_spin(local[i], uniform[i])
        if kept:
            totals[0, at(start + i)] += chance
    return True


@inline
def _update_labels(tile: Tile, draws: _Draws) -> bool:
    local, chosen, start, count = tile.local, tile.state, tile.start, tile.count
    totals, kept = draws.totals, tile.sweep >= draws.burn_in
    total, below, target = tile.scratch
    to_odds(local, len(chosen), count, total, below)
    fill_uniforms(target, draws.key, tile.sweep, start, count)
    for i in range(count):
        # The running sum below repeats the total's additions, so it always reaches the target.
        target[i] = (np.float32(0.5) + np.float32(0.5) * target[i]) * total[i]
        total[i] = np.float32(kept) / max(total[i], np.float32(1))
        below[i] = 0
    for label in range(len(chosen)):
        for i in range(count):
            odds = local[at(label * TILE + i)]
            above = below[i] + odds
            chosen[at(label), at(start + i)] = (below[i] < target[i]) & (target[i] <= above)
            totals[at(label), at(start + i)] += odds * total[i]
            below[i] = above
    return True


@kernel
def _spin_kernel(batch: Batch, draws: _Draws) -> None:
    sweep_tiles(_update_spins, batch, draws)


@kernel
def _label_kernel(batch: Batch, draws: _Draws) -> None:
    sweep_tiles(_update_labels, batch, draws)
