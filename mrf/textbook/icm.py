"""Iterated conditional modes, as in the book."""

import numpy as np
from numpy.typing import ArrayLike

from mrf.checks import Seed, generator, whole_number
from mrf.inference.common.dispatch import any_model
from mrf.models import Model
from mrf.result import Callback, Result
from mrf.textbook.graph import Graph, watch


@any_model
def icm(
    model: Model,
    *,
    order: str = "raster",
    init: ArrayLike | None = None,
    sweeps: int = 100,
    rng: Seed = None,
    trace: bool = False,
    callback: Callback | None = None,
) -> Result:
    r"""Give each site in turn the label of lower energy, until none changes.

    PRML's energy (8.42) is :math:`E = h \sum_i x_i - \beta \sum_{ij} x_i x_j - \eta \sum_i x_i
    y_i`. The terms that hold :math:`x_i` add up to :math:`-a_i x_i`, so the update is

    .. math::
        x_i \leftarrow \operatorname{sign} a_i,
        \qquad a_i = \eta y_i - h + \beta \sum_{j \sim i} x_j.

    In an `mrf.Ising` model, :math:`\eta y - h` is the field and :math:`\beta` the coupling.

    Parameters
    ----------
    model : Ising or Potts
    order : "raster", "random", "checkerboard" or "synchronous"
        See `Graph.visit`. Synchronous updates can raise the energy, and may oscillate for ever.
    init : array, optional
        Labels or spins to start from. The default is each site's best label on its own.
    sweeps : int
        The most sweeps to run.
    rng : int or numpy.random.Generator, optional
        For the random order.
    trace, callback
        As for `mrf.icm`.

    Returns
    -------
    Result
        ``labels``, and in ``converged`` whether the last sweep changed nothing.

    References
    ----------
    Bishop (2006), *Pattern Recognition and Machine Learning*, section 8.3.3.

    Examples
    --------
    >>> import mrf
    >>> result = mrf.textbook.icm(mrf.Ising([1.0, -0.5, 1.0], 0.5), trace=True)
    >>> result.labels, result.trace
    (array([1, 1, 1], dtype=int8), array([-1.5, -2.5, -2.5]))
    """
    sweeps = whole_number(sweeps, "sweeps", 1)
    rng = generator(rng)
    graph = Graph(model)
    x = graph.start(init)
    watcher = watch(graph, x, sweeps, trace, callback)

    done = 0
    changed = True
    while changed and done < sweeps:
        before = x.copy()
        for i in graph.visit(order, rng):
            a = graph.local_field(x, i)
            if graph.has_spins:
                x[i] = np.where(a == 0, x[i], np.sign(a))  # a tie keeps the old spin
            else:
                is_best = a == a.max(axis=1, keepdims=True)
                x[i] = np.eye(model.n_labels)[np.argmax(is_best * (1 + x[i]), axis=1)]
        changed = bool((x != before).any())
        done += 1
        watcher.after_sweep()
    return Result(labels=graph.labels(x), sweeps=done, converged=not changed, trace=watcher.trace)
