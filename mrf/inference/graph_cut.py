"""The most probable image, from minimum cuts."""

import numpy as np

from mrf.inference.dispatch import binary_only
from mrf.maxflow.cut import source_side
from mrf.maxflow.network import lattice_network
from mrf.maxflow.trees import Forest
from mrf.models import Ising
from mrf.result import Result


@binary_only
def graph_cut(model: Ising) -> Result:
    """The most probable image of a model whose couplings are all at least 0."""
    if not model.lattice.is_attractive:
        raise ValueError("graph_cut needs couplings of at least 0; use icm, mean_field or gibbs")
    network = lattice_network(model.lattice, model.field)
    excess = network.sites(network.excess, model.shape)
    np.clip(model.field, -np.float64(network.decisive), network.decisive, out=excess)
    labels = network.sites(source_side(network, Forest.for_network(network)), model.shape)
    labels = labels.view(np.int8)
    if model.mask is not None:
        labels[~model.mask] = -1
    return Result(labels=labels, sweeps=1, converged=True)
