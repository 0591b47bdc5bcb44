"""The minimum cut of a network."""

import numpy as np

from mrf.checks import Array
from mrf.maxflow.diffusion import diffuse
from mrf.maxflow.network import Network
from mrf.maxflow.trees import Forest, plant, search, wake


def source_side(network: Network, forest: Forest) -> Array:
    """Route the maximum flow, and return True for each node on the source's side of the cut."""
    span = network.first, network.last
    diffuse(network, *span, np.full(3, 0.5, network.excess.dtype))
    plant(network, forest, *span)
    cursor = np.array([0, wake(network, forest, *span), 0])
    while not search(network, forest, *span, cursor, 1 << 24):
        pass
    return forest.side > 0
