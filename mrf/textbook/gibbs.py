"""Gibbs sampling, as in the book."""

import numpy as np
from numpy.typing import ArrayLike

from mrf.checks import Array, Seed, generator, whole_number
from mrf.inference.common.dispatch import any_model
from mrf.models import Model
from mrf.result import Callback, SamplerResult
from mrf.textbook.graph import Graph, watch


@any_model
def gibbs(
    model: Model,
    *,
    order: str = "raster",
    init: ArrayLike | None = None,
    sweeps: int = 200,
    burn_in: int = 50,
    rng: Seed = None,
    trace: bool = False,
    callback: Callback | None = None,
) -> SamplerResult:
    r"""Draw each site in turn from its distribution given the others, and average the draws.

    With :math:`p(x) \propto \exp(-E)` and PRML's energy (8.42), the normaliser cancels from

    .. math::
        p(x_i = +1 \mid \text{the rest}) = \frac{e^{a_i}}{e^{a_i} + e^{-a_i}}
        = \frac{1 + \tanh a_i}{2}, \qquad a_i = \eta y_i - h + \beta \sum_{j \sim i} x_j.

    In an `mrf.Ising` model, :math:`\eta y - h` is the field and :math:`\beta` the coupling.

    Parameters
    ----------
    model : Ising or Potts
    order : "raster", "random", "checkerboard" or "synchronous"
        See `Graph.visit`. Synchronous updates are not Gibbs sampling: they draw from another
        distribution, in which neighbours on a grid are independent.
    init : array, optional
        Labels or spins to start from. The default is each site's best label on its own.
    sweeps : int
        Sweeps that are averaged, after the burn-in.
    burn_in : int
        Sweeps that are run first and left out.
    rng : int or numpy.random.Generator, optional
        The seed or the source of the random numbers.
    trace, callback
        As for `mrf.gibbs`.

    Returns
    -------
    SamplerResult
        ``marginals`` are the shares of the draws, and ``sample`` is the last draw.

    References
    ----------
    Bishop (2006), *Pattern Recognition and Machine Learning*, section 11.3.

    Examples
    --------
    >>> import mrf
    >>> mrf.textbook.gibbs(mrf.Ising([1.0, -0.2, 1.0], 0.4), sweeps=2000, rng=0).marginals.round(1)
    array([0.9, 0.7, 0.9])
    """
    sweeps = whole_number(sweeps, "sweeps", 1)
    burn_in = whole_number(burn_in, "burn_in")
    rng = generator(rng)
    graph = Graph(model)
    x = graph.start(init)
    watcher = watch(graph, x, burn_in + sweeps, trace, callback)

    total = np.zeros_like(x)
    for sweep in range(burn_in + sweeps):
        for i in graph.visit(order, rng):
            x[i] = draw(graph.local_field(x, i), rng)
        if sweep >= burn_in:
            total += x
        watcher.after_sweep()
    return SamplerResult(
        labels=graph.labels(total),
        marginals=graph.marginals(total / sweeps),
        sample=graph.labels(x),
        sweeps=sweeps,
        trace=watcher.trace,
    )


def draw(a: Array, rng: np.random.Generator) -> Array:
    """Random spins, or Potts labels, given their local fields."""
    if a.ndim == 1:
        return np.where(rng.random(len(a)) < (1 + np.tanh(a)) / 2, 1.0, -1.0)
    # With Gumbel noise added, label k is the largest with probability exp(a[k]) / Σ exp(a).
    return np.eye(a.shape[1])[np.argmax(a + rng.gumbel(size=a.shape), axis=1)]
