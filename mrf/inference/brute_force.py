"""Exact answers from a sum over every image."""

import math

import numpy as np

from mrf.inference.common.dispatch import any_model
from mrf.models import Model
from mrf.summation.answers import APPROXIMATIONS, ExactResult, IntractableError, roughly
from mrf.summation.enumeration import sum_all_images
from mrf.summation.graph import FreeGraph, free_sites

MAX_BITS = 34


@any_model
def brute_force(model: Model) -> ExactResult:
    """Log Z, the marginals and the most probable image, by visiting all K^N images.

    It adds up Z = Σₓ exp(−E(x)) term by term. K is the number of labels, and N counts the sites
    that have a choice, so not those that are pinned or masked out.

    Parameters
    ----------
    model : Ising or Potts

    Returns
    -------
    ExactResult
        ``log_z``, ``marginals``, ``labels`` and ``most_probable``.

    Raises
    ------
    IntractableError
        At once, if there are more than 2^34 images.

    References
    ----------
    Bishop (2006), *Pattern Recognition and Machine Learning*, section 8.3.2, equation 8.40.

    Examples
    --------
    >>> import mrf
    >>> result = mrf.brute_force(mrf.Ising([0.5, -0.2], 1.0))
    >>> round(result.log_z, 4), result.marginals.round(3), result.most_probable
    (1.8881, array([0.668, 0.583]), array([1, 1], dtype=int8))
    """
    free = free_sites(model)
    sites = int(np.count_nonzero(free))
    labels = model.n_labels
    if sites * math.log2(labels) > MAX_BITS:
        raise IntractableError(
            f"brute_force would add up {labels}^{sites} = {roughly(sites * math.log10(labels))} "
            f"terms, and its limit is 2^{MAX_BITS}. Use exact if the lattice is narrow, "
            f"or else {APPROXIMATIONS}"
        )
    graph = FreeGraph.of(model, free)
    return graph.result(sum_all_images(graph))
