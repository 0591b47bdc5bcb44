"""Exact answers from a transfer matrix, whose cost is exponential only in the lattice's width."""

from mrf.checks import Seed, generator, whole_number
from mrf.inference.common.dispatch import any_model
from mrf.models import Model
from mrf.summation.answers import ExactResult
from mrf.summation.graph import FreeGraph, free_sites
from mrf.summation.ordering import best_order, refuse_if_huge
from mrf.summation.passes import sum_site_by_site

MAX_SAMPLED_LABELS = 1 << 28


@any_model
def exact(model: Model, *, samples: int = 0, rng: Seed = None) -> ExactResult:
    """Log Z, all marginals, the most probable image and independent samples of a narrow model.

    This is the transfer-matrix method, or variable elimination: the sites are summed out one at a
    time, which leaves a table over the labels of one row.

    Fields and couplings may have any sign and strength. With two labels and nearest neighbours the
    shorter side may have up to 23 sites, and the work stays within 1 GB of memory.

    Parameters
    ----------
    model : Ising or Potts
    samples : int
        How many images to draw.
    rng : int or numpy.random.Generator, optional
        The source of randomness for the samples.

    Returns
    -------
    ExactResult
        ``log_z``, ``marginals``, ``labels``, ``most_probable`` and, if asked for, ``samples``.

    Raises
    ------
    IntractableError
        At once, if a table would have over 2^23 entries or a pass over 2^37 terms.

    References
    ----------
    Bishop (2006), *Pattern Recognition and Machine Learning*, section 8.4.1, gives the recursion
    for a chain. Here the state is a whole row of the lattice.

    Examples
    --------
    >>> import numpy as np
    >>> import mrf
    >>> result = mrf.exact(mrf.Ising(np.zeros((8, 30)), 0.4), samples=5, rng=0)
    >>> round(result.log_z, 4), result.samples.shape
    (206.5898, (5, 8, 30))
    """
    samples = whole_number(samples, "samples")
    free = free_sites(model)
    refuse_if_huge(free, model.lattice, model.n_labels)
    if samples > (most := MAX_SAMPLED_LABELS // max(free.size, 32)):
        raise ValueError(f"samples must be at most {most:,} for this lattice, not {samples:,}")
    graph = FreeGraph.of(model, free)
    order = best_order(free, graph.links, model.n_labels)
    return graph.result(sum_site_by_site(graph, order, samples, generator(rng)))
