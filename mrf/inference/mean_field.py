"""Mean-field variational Bayes (PRML 10.1)."""

import numpy as np
from numpy.typing import ArrayLike

from mrf.checks import Array, finite_number, real_array, whole_number
from mrf.engine.bound import mean_field_bound
from mrf.engine.label_rules import to_odds
from mrf.engine.layout import TILE
from mrf.engine.loop import Tile, sweep_kernel
from mrf.engine.site_rules import mean_spin
from mrf.engine.sweeper import Sweeper
from mrf.inference.common.dispatch import any_model
from mrf.inference.common.settling import settle
from mrf.inference.common.watching import Watcher
from mrf.models import Ising, Model
from mrf.result import Callback, Result
from mrf.runtime.jit import at, inline


@any_model
def mean_field(
    model: Model,
    *,
    sweeps: int = 2000,
    tol: float = 1e-4,
    init: ArrayLike | None = None,
    trace: bool = False,
    callback: Callback | None = None,
) -> Result:
    """Fit independent sites to the model, by coordinate ascent on a lower bound on log Z.

    For spins the update is m = tanh(field + Σ J·m[neighbour]). The marginals are overconfident
    where the coupling is strong.

    Parameters
    ----------
    model : Ising or Potts
    sweeps : int
        The most sweeps to run.
    tol : float
        Stop when a whole sweep moves no probability by more than this. 0 runs every sweep.
        The probabilities are single precision, and may never settle within less than 1e-6.
    init : array, optional
        Labels, or probabilities shaped like a result's marginals, to start from. The default
        favours no label, so with no field at all it stays symmetric: start from equal labels to
        reach an ordered solution, whose bound is higher at strong coupling.
    trace : bool
        Keep the bound after each sweep. It never falls beyond rounding.
    callback : function, optional
        Called with a `Sweep` after each sweep.

    Returns
    -------
    Result
        ``log_z`` is the lower bound.

    Examples
    --------
    >>> import mrf
    >>> mrf.mean_field(mrf.Ising([1.0, -0.5, 1.0], 0.4)).marginals.round(2)
    array([0.89, 0.56, 0.89], dtype=float32)
    """
    sweeps, tol = whole_number(sweeps, "sweeps", 1), finite_number(tol, "tol", 0)
    is_ising = isinstance(model, Ising)
    sweeper = Sweeper(model)
    sweeper.start_from_marginals(None if init is None else _starting_marginals(model, init))

    def marginals() -> Array:
        return sweeper.marginals(sweeper.state, *((0.5, 0.5) if is_ising else ()))

    watcher = Watcher(
        sweeps, sweeper.labels, lambda: mean_field_bound(model, marginals()), trace, callback
    )
    rule = _spin_kernel if is_ising else _label_kernel
    converged = settle(sweeper, rule, np.float32(tol), sweeps, tol > 0, watcher)
    final = marginals()
    return Result(
        labels=sweeper.labels(),
        marginals=final,
        log_z=mean_field_bound(model, final),
        sweeps=sweeper.sweeps_done,
        converged=converged,
        trace=watcher.trace,
    )


def _starting_marginals(model: Model, init: ArrayLike) -> Array:
    values = real_array(init, "init")
    is_ising = isinstance(model, Ising)
    if values.shape == (*model.shape, model.n_labels):
        values = values[..., 1] if is_ising else values
    elif not (is_ising and values.dtype.kind == "f" and values.shape == model.shape):
        labels = model.checked_labels(values, "init")
        return labels if is_ising else labels[..., None] == np.arange(model.n_labels)
    inside = values if model.mask is None else values[model.mask]
    if inside.size and not 0 <= inside.min() <= inside.max() <= 1:
        raise ValueError("init must hold labels, or probabilities from 0 to 1")
    return values.astype(np.float32, copy=False)


@inline
def _update_spins(tile: Tile, tol: np.float32) -> bool:
    local, means, start = tile.room.local, tile.state, tile.start
    moved = False
    for i in range(tile.count):
        new = mean_spin(local[i])
        moved |= abs(new - means[0, at(start + i)]) > tol + tol  # a spin spans 2
        means[0, at(start + i)] = new
    return moved


@inline
def _update_labels(tile: Tile, tol: np.float32) -> bool:
    local, chances, start, count = tile.room.local, tile.state, tile.start, tile.count
    total, scratch, _ = tile.room.scratch
    to_odds(local, len(chances), count, total, scratch)
    moved = False
    for label in range(len(chances)):
        for i in range(count):
            new = local[at(label * TILE + i)] / max(total[i], np.float32(1))
            moved |= bool(abs(new - chances[at(label), at(start + i)]) > tol)
            chances[at(label), at(start + i)] = new
    return moved


_spin_kernel = sweep_kernel(_update_spins)
_label_kernel = sweep_kernel(_update_labels)
