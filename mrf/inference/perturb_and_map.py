"""Perturb-and-MAP (Papandreou and Yuille 2011), with errors that are correlated in space."""

import numpy as np

from mrf.checks import Array, Seed, children, finite_number, generator, whole_number
from mrf.grids import enlarge
from mrf.inference.common.dispatch import any_model
from mrf.inference.graph_cut import graph_cut
from mrf.models import Ising, Model
from mrf.result import Result
from mrf.runtime.threads import parallel_map

CELLS = 12
"""Correlation lengths along the longest side, by default."""


@any_model
def perturb_and_map(
    model: Model,
    *,
    sweeps: int = 7,
    deviation: float = 12.7,
    length: float | None = None,
    rng: Seed = None,
) -> Result:
    """How often each label is the most probable, when the log-likelihoods are themselves in error.

    Each label's log-likelihood gets a smooth Gaussian random field added to it, and a graph cut
    solves the result. Under a strong coupling a model's own marginals are all near 0 or 1. These
    show which whole parts would change sides if the model were somewhat wrong.

    Parameters
    ----------
    model : Ising or Potts
        With couplings of at least 0.
    sweeps : int
        How many cuts to make. They come in pairs with opposite errors; an odd one has none.
    deviation : float
        The standard deviation of the error in a difference of two log-likelihoods.
    length : float, optional
        The distance over which the error changes, in sites; by default 1/12 of the longest side.
    rng : int or numpy.random.Generator, optional

    Returns
    -------
    Result
        ``marginals`` are the shares of the cuts that give each label.

    References
    ----------
    Papandreou and Yuille (2011), Perturb-and-MAP random fields: using discrete optimization to
    learn and sample from energy models. *International Conference on Computer Vision*.

    Examples
    --------
    >>> import mrf
    >>> model = mrf.Ising([9.0, 0.0, -9.0], 1.0)
    >>> mrf.perturb_and_map(model, sweeps=20, deviation=1, rng=0).marginals
    array([1. , 0.5, 0. ], dtype=float32)
    """
    sweeps = whole_number(sweeps, "sweeps", 1)
    deviation = finite_number(deviation, "deviation", 0)
    length = max(model.shape) / CELLS if length is None else finite_number(length, "length", 0)
    factors = (max(round(length), 1),) * len(model.shape)
    is_ising = isinstance(model, Ising)
    count = model.n_labels
    # An Ising field is half a difference of log-likelihoods, and a Potts model has both terms.
    scale = deviation / 2 if is_ising else deviation / np.sqrt(2)
    knots = (1 if is_ising else count, *(-(-side // factors[0]) for side in model.shape))
    draws = [scale * own.standard_normal(knots) for own in children(generator(rng), sweeps // 2)]
    errors = [*draws, *(-each for each in draws), *[np.zeros(knots)] * (sweeps % 2)]

    def cut(error: Array) -> Array:
        planes = enlarge(error, factors, model.shape)
        return graph_cut(
            model.shifted(planes[0] if is_ising else np.moveaxis(planes, 0, -1))
        ).labels

    votes = np.zeros((count, *model.shape), np.float32)
    for first in range(0, sweeps, 16):
        for labels in parallel_map(cut, errors[first : first + 16]):
            for label in range(is_ising, count):
                votes[label] += labels == label
    votes /= sweeps
    labels = (votes[1] > 0.5 if is_ising else votes.argmax(axis=0)).astype(np.int8)
    if model.mask is not None:
        labels[~model.mask] = -1
    marginals = votes[1] if is_ising else np.moveaxis(votes, 0, -1)
    return Result(labels=labels, marginals=marginals, sweeps=sweeps)
