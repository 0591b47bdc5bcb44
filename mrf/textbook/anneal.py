"""Simulated annealing: Gibbs sampling at a falling temperature."""

import numpy as np
from numpy.typing import ArrayLike

from mrf.checks import Seed, finite_number, generator, whole_number
from mrf.inference.common.dispatch import any_model
from mrf.models import Model
from mrf.result import Callback, Result
from mrf.textbook.gibbs import draw
from mrf.textbook.graph import Graph, watch

_FROZEN = 1e-12  # stands for a temperature of 0, by which one cannot divide


@any_model
def anneal(
    model: Model,
    *,
    order: str = "raster",
    init: ArrayLike | None = None,
    sweeps: int = 200,
    temperature: float | None = None,
    rng: Seed = None,
    trace: bool = False,
    callback: Callback | None = None,
) -> Result:
    r"""Seek the most probable image by sampling from ever sharper versions of the model.

    At temperature :math:`T` it runs a Gibbs sweep on :math:`p_T(x) \propto \exp(-E / T)`:

    .. math::
        p_T(x_i = +1 \mid \text{the rest}) = \frac{1 + \tanh(a_i / T)}{2},
        \qquad a_i = \eta y_i - h + \beta \sum_{j \sim i} x_j.

    :math:`T = 1` is `gibbs`, and :math:`T = 0` is `icm`. Here :math:`T` falls in equal steps to 0.
    While it is warm the image can climb out of the local minima of the energy that stop ICM.

    Parameters
    ----------
    model : Ising or Potts
    order : "raster", "random", "checkerboard" or "synchronous"
        See `Graph.visit`.
    init : array, optional
        Labels or spins to start from. The default is each site's best label on its own.
    sweeps : int
        The number of temperatures. Slower cooling ends at a lower energy.
    temperature : float, optional
        Where the cooling starts. The default is the summed size of a site's couplings, 4β on a
        grid, or half that for a Potts model. At that temperature the prior has no order left.
    rng : int or numpy.random.Generator, optional
        The seed or the source of the random numbers.
    trace, callback
        As for `mrf.icm`.

    Returns
    -------
    Result
        ``labels`` is the last image.

    References
    ----------
    Geman and Geman (1984), Stochastic relaxation, Gibbs distributions, and the Bayesian
    restoration of images. *IEEE Transactions on Pattern Analysis and Machine Intelligence* 6.

    Examples
    --------
    No single flip helps the two middle sites, so ICM leaves them:

    >>> import mrf
    >>> model = mrf.Ising([3.0, -0.3, -0.3, 3.0], 1.0)
    >>> mrf.textbook.icm(model).labels, mrf.textbook.anneal(model, rng=0).labels
    (array([1, 0, 0, 1], dtype=int8), array([1, 1, 1, 1], dtype=int8))
    """
    sweeps = whole_number(sweeps, "sweeps", 1)
    rng = generator(rng)
    graph = Graph(model)
    if temperature is None:
        temperature = model.lattice.coupling_bound / (1 if graph.has_spins else 2)
    temperature = finite_number(temperature, "temperature", 0)
    x = graph.start(init)
    watcher = watch(graph, x, sweeps, trace, callback)

    for t in np.linspace(0, temperature, sweeps)[::-1]:
        for i in graph.visit(order, rng):
            x[i] = draw(graph.local_field(x, i) / max(t, _FROZEN), rng)
        watcher.after_sweep()
    return Result(labels=graph.labels(x), sweeps=sweeps, trace=watcher.trace)
