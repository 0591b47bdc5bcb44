"""Iterated conditional modes (Besag 1986; PRML 8.3.3)."""

import numpy as np
from numpy.typing import ArrayLike

from mrf.checks import whole_number
from mrf.engine import ranks
from mrf.engine.label_rules import max_over_labels
from mrf.engine.layout import TILE
from mrf.engine.loop import Tile, sweep_kernel
from mrf.engine.site_rules import best_spin
from mrf.engine.sweeper import Sweeper
from mrf.inference.common.dispatch import any_model
from mrf.inference.common.watching import Watcher
from mrf.models import Ising, Model
from mrf.result import Callback, Result
from mrf.runtime.jit import at, inline


@any_model
def icm(
    model: Model,
    *,
    sweeps: int = 10_000,
    init: ArrayLike | None = None,
    trace: bool = False,
    callback: Callback | None = None,
) -> Result:
    r"""Give each site its most probable label, given its neighbours, until none changes.

    This is iterated conditional modes. For spins with field :math:`f`, the update is

    .. math:: x_i \leftarrow \operatorname{sign}\Big(f_i + \sum_{j \sim i} J x_j\Big),

    summed over the neighbours of :math:`i`, and a tie keeps the old spin. The energy never rises.
    The end is a local optimum: no change to one site lowers the energy. `mrf.textbook.icm` is the
    same method as a plain loop.

    Parameters
    ----------
    model : Ising or Potts
    sweeps : int
        The most sweeps to run.
    init : array, optional
        Labels or spins to start from. The default is each site's best label on its own.
    trace : bool
        Keep the energy at the start and after each sweep.
    callback : function, optional
        Called with a `Sweep` after each sweep.

    Returns
    -------
    Result
        With no marginals and no log Z.

    References
    ----------
    Besag (1986), On the statistical analysis of dirty pictures. *Journal of the Royal Statistical
    Society B* 48.

    Bishop (2006), *Pattern Recognition and Machine Learning*, section 8.3.3.

    Examples
    --------
    >>> import mrf
    >>> mrf.icm(mrf.Ising([1.0, -0.5, 1.0], 0.4)).labels
    array([1, 1, 1], dtype=int8)
    """
    sweeps = whole_number(sweeps, "sweeps", 1)
    # ICM only compares numbers, so rounding the model could change its answer.
    sweeper = Sweeper(model, ranks.DTYPE if ranks.can_rank(model) else model.precision)
    sweeper.start_from_labels(None if init is None else model.checked_labels(init, "init"))
    rule = _spin_kernel if isinstance(model, Ising) else _label_kernel
    watcher = Watcher(
        sweeps, sweeper.labels, lambda: model.energy(sweeper.labels()), trace, callback
    )
    watcher.start()
    last_move = 0
    while last_move == sweeper.sweeps_done < sweeps:
        # Eight sweeps at a time share the cache, and those after convergence skip every tile.
        count = 1 if watcher.is_watching else min(8, sweeps - last_move)
        last_move = sweeper.sweep(rule, (), count, skip_settled=True)
        watcher.after_sweep()
    return Result(
        labels=sweeper.labels(),
        sweeps=min(last_move + 1, sweeps),
        converged=last_move < sweeps,
        trace=watcher.trace,
    )


@inline
def _update_spins(tile: Tile, settings: tuple[()]) -> bool:
    local, spins, start = tile.workspace.local, tile.state, tile.start
    changes = np.int8(0)
    for i in range(tile.count):
        old = spins[0, at(start + i)]
        new = best_spin(local[i], old)
        spins[0, at(start + i)] = new
        changes = np.int8(changes | (new ^ old))
    return bool(changes)


@inline
def _update_labels(tile: Tile, settings: tuple[()]) -> bool:
    local, chosen, start, count = tile.workspace.local, tile.state, tile.start, tile.count
    best, winner, _ = tile.workspace.scratch
    max_over_labels(local, len(chosen), count, best)
    for i in range(count):
        winner[i] = -1
    for label in range(len(chosen)):
        for i in range(count):
            is_free = (winner[i] < 0) | (chosen[at(label), at(start + i)] != 0)  # ties keep the old
            wins = is_free & (local[at(label * TILE + i)] == best[i])
            winner[i] = np.maximum(winner[i], np.float32(label if wins else -1))
    changes = np.int8(0)
    for label in range(len(chosen)):
        for i in range(count):
            new = np.int8(winner[i] == label)
            changes = np.int8(changes | (new ^ chosen[at(label), at(start + i)]))
            chosen[at(label), at(start + i)] = new
    return bool(changes)


_spin_kernel = sweep_kernel(_update_spins)
_label_kernel = sweep_kernel(_update_labels)
