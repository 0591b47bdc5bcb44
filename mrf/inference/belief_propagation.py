"""Loopy sum-product belief propagation (Pearl 1988; PRML 8.4.7)."""

from typing import Any, cast

from mrf.checks import finite_number, whole_number
from mrf.inference.common.convergence import iterate
from mrf.inference.common.dispatch import any_model
from mrf.inference.common.watching import Watcher
from mrf.lattice import fits
from mrf.messages.labels import LabelMessages
from mrf.messages.odds import OddsMessages
from mrf.messages.passing import Messages
from mrf.messages.spins import SpinMessages
from mrf.models import Ising, Model
from mrf.result import Callback, Result


@any_model
def belief_propagation(
    model: Model,
    *,
    sweeps: int = 1000,
    tol: float = 1e-5,
    damping: float = 0.2,
    trace: bool = False,
    callback: Callback | None = None,
) -> Result:
    r"""Pass messages between neighbours until they settle.

    For spins with field :math:`f`, the message from site :math:`i` to its neighbour :math:`j` is

    .. math:: \tanh u_{i \to j} = \tanh J \, \tanh\Big(f_i + \sum_{k \ne j} u_{k \to i}\Big),

    and the mean of a spin is :math:`\tanh(f_i + \sum_k u_{k \to i})`, over its neighbours.

    It is exact on a chain or a tree. On a grid it is closer than mean field, and still
    overconfident at strong coupling. With conflicting couplings the messages may never settle.

    Parameters
    ----------
    model : Ising or Potts
    sweeps : int
        The most sweeps to run.
    tol : float
        Stop when no message, as a probability, is further than this from its update. 0 runs every
        sweep.
    damping : float
        The share of its old value that a message keeps, from 0 to below 1. More calms oscillation.
    trace : bool
        Keep the Bethe estimate at the start and after each sweep.
    callback : function, optional
        Called with a `Sweep` after each sweep.

    Returns
    -------
    Result
        ``log_z`` is the Bethe estimate, which is no bound in general.

    References
    ----------
    Pearl (1988), *Probabilistic Reasoning in Intelligent Systems*.

    Bishop (2006), *Pattern Recognition and Machine Learning*, sections 8.4.4 and 8.4.7.

    Examples
    --------
    >>> import mrf
    >>> result = mrf.belief_propagation(mrf.Ising([0.5, -0.2], 1.0))
    >>> round(result.log_z, 4), result.marginals.round(3)
    (1.8881, array([0.668, 0.583], dtype=float32))
    """
    sweeps = whole_number(sweeps, "sweeps", 1)
    tol = finite_number(tol, "tol", 0)
    if (damping := finite_number(damping, "damping", 0, 1)) == 1:
        raise ValueError("damping must be below 1, or no message would move")
    is_chain = sum(fits(offset, model.shape) for offset in model.offsets) == 1
    messages = _messages(model, damping, tol, 1e-15 if is_chain else tol)
    if is_chain:
        messages.solve_chains()
    watcher = Watcher(
        sweeps,
        lambda: messages.conclude()[0],
        lambda: messages.conclude()[2],
        trace,
        callback,
        lambda: messages.conclude()[1],
    )
    converged = iterate(
        messages.sweeper, messages.kernel, messages.wiring, sweeps, tol > 0, watcher
    )
    labels, marginals, bethe = messages.conclude()
    return Result(
        labels=labels,
        marginals=marginals,
        log_z=bethe,
        sweeps=messages.sweeper.sweeps_done,
        converged=converged,
        trace=watcher.trace,
    )


def _messages(model: Model, damping: float, tol: float, accuracy: float) -> Messages:
    """The quickest form of message that is accurate for these couplings."""
    form: Any = SpinMessages if isinstance(model, Ising) else OddsMessages
    for limits in form.LIMITS:
        if limits.admit(model, accuracy):
            return cast(Messages, form(model, limits.dtype, damping, tol))
    return LabelMessages(model, damping, tol)
