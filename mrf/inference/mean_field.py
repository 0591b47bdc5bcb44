"""Mean-field variational Bayes (PRML 10.1)."""

import numpy as np
from numpy.typing import ArrayLike

from mrf.checks import Array, finite_number, whole_number
from mrf.engine.bound import mean_field_bound
from mrf.engine.label_rules import exponentiate
from mrf.engine.layout import TILE
from mrf.engine.loop import Tile, sweep_kernel
from mrf.engine.site_rules import mean_spin
from mrf.engine.sweeper import Sweeper
from mrf.inference.common.convergence import iterate
from mrf.inference.common.dispatch import any_model
from mrf.inference.common.starts import starting_marginals
from mrf.inference.common.watching import Watcher
from mrf.models import Ising, Model
from mrf.result import Callback, Result
from mrf.runtime.jit import at, inline
from mrf.runtime.loops import wide_loop


@any_model
def mean_field(
    model: Model,
    *,
    sweeps: int = 2000,
    tol: float = 1e-4,
    init: ArrayLike | None = None,
    log_z: bool = True,
    trace: bool = False,
    callback: Callback | None = None,
) -> Result:
    r"""Fit independent sites to the model, by coordinate ascent on a lower bound on log Z.

    Each update sets :math:`\ln q_i(x_i) = \mathrm{E}[\ln p(x)] + \text{const}`, averaging over the
    other sites. For spins with field :math:`f` and means :math:`m`, that is

    .. math:: m_i \leftarrow \tanh\Big(f_i + \sum_{j \sim i} J m_j\Big),

    summed over the neighbours of :math:`i`. It raises the bound

    .. math:: \ln Z \ge \sum_i f_i m_i + \sum_{ij} J m_i m_j + \sum_i H(q_i),

    where :math:`H` is the entropy. The marginals are overconfident where the coupling is strong.
    `mrf.textbook.mean_field` is the same method as a plain loop.

    Parameters
    ----------
    model : Ising or Potts
    sweeps : int
        The most sweeps to run.
    tol : float
        Stop when a whole sweep moves no probability by more than this. 0 runs every sweep.
        The probabilities are single precision, and may never settle within less than 1e-6.
    init : array, optional
        Labels, spins, or probabilities shaped like a result's marginals. The default start
        favours no label, so with no field at all it stays symmetric: start from equal labels to
        reach an ordered solution, whose bound is higher at strong coupling.
    log_z : bool
        Work out the final bound, which costs about as much as five sweeps. A trace always does.
    trace : bool
        Keep the bound at the start and after each sweep. It never falls beyond rounding. It starts
        at −inf if the start gives some probability to a forbidden label.
    callback : function, optional
        Called with a `Sweep` after each sweep, which holds the current ``means``.

    Returns
    -------
    Result
        ``log_z`` is the lower bound.

    References
    ----------
    Bishop (2006), *Pattern Recognition and Machine Learning*, section 10.1.1, equation 10.9.

    Examples
    --------
    >>> import mrf
    >>> mrf.mean_field(mrf.Ising([1.0, -0.5, 1.0], 0.4)).marginals.round(2)
    array([0.89, 0.56, 0.89], dtype=float32)
    """
    sweeps = whole_number(sweeps, "sweeps", 1)
    tol = finite_number(tol, "tol", 0)
    is_ising = isinstance(model, Ising)
    sweeper = Sweeper(model)
    start = None if init is None else starting_marginals(model, init)
    sweeper.start_from_marginals(start)

    def marginals() -> Array:
        return sweeper.marginals(sweeper.state, *((0.5, 0.5) if is_ising else ()))

    def bound() -> float:
        if sweeper.sweeps_done == 0:
            return _starting_bound(model, marginals(), is_uniform=start is None)
        return mean_field_bound(model, marginals())

    watcher = Watcher(sweeps, sweeper.labels, bound, trace, callback, marginals)
    rule = _spin_kernel if is_ising else _label_kernel
    converged = iterate(sweeper, rule, np.float32(tol), sweeps, tol > 0, watcher)
    final = marginals()
    return Result(
        labels=sweeper.labels(),
        marginals=final,
        log_z=mean_field_bound(model, final) if log_z or trace else None,
        sweeps=sweeper.sweeps_done,
        converged=converged,
        trace=watcher.trace,
    )


def _starting_bound(model: Model, marginals: Array, is_uniform: bool) -> float:
    """Unlike a later state, the start may break a pin, and stores uniform Potts labels as zeros."""
    if isinstance(model, Ising):
        pinned = np.isinf(model.field)
        if (marginals[pinned] != (model.field[pinned] > 0)).any():
            return -np.inf
    elif is_uniform:
        marginals[... if model.mask is None else model.mask] = 1 / model.n_labels
    return mean_field_bound(model, marginals)


@inline
def _update_spin(
    i: int, moved: int, local: Array, means: Array, start: int, tol: float
) -> np.int32:
    old = means[0, at(start + i)]
    means[0, at(start + i)] = new = mean_spin(local[at(i)])
    return np.int32(moved + (abs(new - old) > tol + tol))  # m = 2p − 1


@inline
def _update_spins(tile: Tile, tol: np.float32) -> bool:
    arguments = tile.workspace.local, tile.state, tile.start, tol
    return bool(wide_loop(_update_spin, tile.count, np.int32(0), arguments) > 0)


@inline
def _update_labels(tile: Tile, tol: np.float32) -> bool:
    local, probabilities, start, count = tile.workspace.local, tile.state, tile.start, tile.count
    total, scratch, _ = tile.workspace.scratch
    exponentiate(local, len(probabilities), count, total, scratch)
    for i in range(count):
        total[i] = np.float32(1) / max(total[i], np.float32(1))
    moved = np.int32(0)
    for label in range(len(probabilities)):
        for i in range(count):
            new = local[at(label * TILE + i)] * total[i]
            moved = np.int32(moved + (abs(new - probabilities[at(label), at(start + i)]) > tol))
            probabilities[at(label), at(start + i)] = new
    return bool(moved > 0)


_spin_kernel = sweep_kernel(_update_spins)
_label_kernel = sweep_kernel(_update_labels)
