"""Mean-field variational inference, as in the book."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import entr, softmax

from mrf.checks import Array, Seed, finite_number, generator, whole_number
from mrf.inference.common.dispatch import any_model
from mrf.inference.common.starts import starting_marginals
from mrf.inference.common.watching import Watcher
from mrf.models import Model
from mrf.result import Callback, Result
from mrf.textbook.graph import Graph


@any_model
def mean_field(
    model: Model,
    *,
    order: str = "raster",
    init: ArrayLike | None = None,
    sweeps: int = 500,
    tol: float = 1e-4,
    rng: Seed = None,
    trace: bool = False,
    callback: Callback | None = None,
) -> Result:
    r"""Replace each site in turn by its mean, given the means of its neighbours.

    It fits a product :math:`q(x) = \prod_i q_i(x_i)` to the posterior. The best factor, given the
    others, is :math:`\ln q_i(x_i) = \mathrm{E}_{j \ne i}[\ln p(x, y)] + \text{const}` (PRML 10.9).
    With the energy (8.42), its mean is

    .. math::
        m_i \leftarrow \tanh a_i, \qquad a_i = \eta y_i - h + \beta \sum_{j \sim i} m_j.

    In an `mrf.Ising` model, :math:`\eta y - h` is the field and :math:`\beta` the coupling.

    Parameters
    ----------
    model : Ising or Potts
    order : "raster", "random", "checkerboard" or "synchronous"
        See `Graph.visit`. Synchronous updates can lower the bound, and may oscillate for ever.
    init : array, optional
        Labels, spins or probabilities to start from. The default favours no label.
    sweeps : int
        The most sweeps to run.
    tol : float
        Stop when a sweep moves no probability by this much. 0 runs every sweep.
    rng : int or numpy.random.Generator, optional
        For the random order.
    trace, callback
        As for `mrf.mean_field`.

    Returns
    -------
    Result
        ``marginals`` are (1 + m) / 2, and ``log_z`` is the lower bound on log Z (PRML 10.3).

    References
    ----------
    Bishop (2006), *Pattern Recognition and Machine Learning*, section 10.1.1.

    Examples
    --------
    >>> import mrf
    >>> mrf.textbook.mean_field(mrf.Ising([1.0, -0.5, 1.0], 0.4)).marginals.round(2)
    array([0.89, 0.56, 0.89])
    """
    sweeps = whole_number(sweeps, "sweeps", 1)
    tol = finite_number(tol, "tol", 0)
    rng = generator(rng)
    graph = Graph(model)
    m = _start(graph, init)
    watcher = _watch(graph, m, sweeps, trace, callback)

    done = 0
    converged = False
    while not converged and done < sweeps:
        before = graph.marginals(m)
        for i in graph.visit(order, rng):
            a = graph.local_field(m, i)
            m[i] = np.tanh(a) if graph.has_spins else softmax(a, axis=1)
        converged = bool(np.abs(graph.marginals(m) - before).max() < tol)
        done += 1
        watcher.after_sweep()
    return Result(
        labels=graph.labels(m),
        marginals=graph.marginals(m),
        log_z=lower_bound(graph, m),
        sweeps=done,
        converged=converged,
        trace=watcher.trace,
    )


def lower_bound(graph: Graph, m: Array) -> float:
    """L(q) = Σ field·m + Σ_edges J·m[i]·m[j] + Σ H(q[i]), where H is the entropy."""
    if graph.has_spins:
        q = np.stack([1 - m, 1 + m], axis=1) / 2
        terms = np.stack([-graph.field, graph.field], axis=1)
    else:
        q = m
        terms = graph.field
    counted = (q > 0) & (terms < np.inf)  # a pinned site has no term of its own
    pairs = np.einsum("di,di...,i...->...", graph.couplings, m[graph.neighbours], m).sum() / 2
    return float(np.sum(q[counted] * terms[counted]) + pairs + entr(q).sum())


def _start(graph: Graph, init: ArrayLike | None) -> Array:
    q = np.full(graph.field.shape, 1 / graph.model.n_labels)
    if init is not None:
        q[:] = starting_marginals(graph.model, init)[graph.inside]
    return 2 * q - 1 if graph.has_spins else q


def _watch(graph: Graph, m: Array, total: int, trace: bool, callback: Callback | None) -> Watcher:
    watcher = Watcher(
        total,
        lambda: graph.labels(m),
        lambda: lower_bound(graph, m),
        trace,
        callback,
        lambda: graph.marginals(m),
    )
    watcher.start()
    return watcher
