"""Connected regions of one value plus noise, by greedy fusion (Koepfler, Lopez and Morel 1994)."""

import numpy as np

from mrf.checks import Array
from mrf.lattice import axis_offsets, edge_ends
from mrf.runtime.jit import at, kernel

# Shares of the cost of an outline. It rises slowly, so that the likeliest fusions come first.
_SCHEDULE = (0.025, 0.075, 0.15, 0.25, 0.4, 0.6, 0.8, 1.0, 1.0, 1.0)


def flat_regions(planes: Array, inside: Array, noise: float, cost: float) -> Array:
    """A number from 0 up for each pixel's region, and -1 outside the mask.

    Two regions fuse if that loses less likelihood than the outline between them costs, at
    ``cost`` nats for a unit of length.
    """
    regions = np.where(inside, inside.cumsum().reshape(inside.shape) - 1, -1)
    ends = [edge_ends(offset, inside.shape) for offset in axis_offsets(inside.ndim)]
    pairs = np.hstack([[regions[here].ravel(), regions[there].ravel()] for here, there in ends])
    edges = np.ones((np.count_nonzero(kept := pairs.min(axis=0) >= 0), 3), np.int64)
    edges[:, :2] = pairs.T[kept]
    means = np.ascontiguousarray(planes[:, inside].T / noise, float)
    sizes, parents = np.ones(len(means)), np.arange(len(means))
    for share in _SCHEDULE:
        _fuse(edges, share * cost, means, sizes, parents)
        edges = edges[: _contract(edges, sizes, parents)]
    numbers = np.cumsum(parents == np.arange(len(parents))) - 1
    regions[inside] = numbers[parents]
    return regions


@kernel
def _fuse(edges: Array, cost: float, means: Array, sizes: Array, parents: Array) -> None:
    """One pass over edges (region, region, length). Afterwards every parent is a root."""
    channels = means.shape[1]
    for edge in range(len(edges)):
        a, b = edges[edge, 0], edges[edge, 1]
        while parents[at(a)] != a:
            a = parents[at(a)]
        while parents[at(b)] != b:
            b = parents[at(b)]
        if sizes[at(a)] < sizes[at(b)]:
            a, b = b, a
        apart, share = 0.0, sizes[at(b)] / (sizes[at(a)] + sizes[at(b)])
        for channel in range(channels):
            apart += (means[at(a), channel] - means[at(b), channel]) ** 2
        # Each further channel adds its own noise to the loss.
        if a != b and apart * share * sizes[at(a)] < cost * (2 * edges[edge, 2] + channels - 1):
            for channel in range(channels):
                means[at(a), channel] += share * (means[at(b), channel] - means[at(a), channel])
            sizes[at(a)] += sizes[at(b)]
            parents[at(b)] = a
    for node in range(len(parents)):
        while parents[at(parents[node])] != parents[node]:
            parents[node] = parents[at(parents[node])]


@kernel
def _contract(edges: Array, sizes: Array, parents: Array) -> int:
    """Move one edge for each pair of touching regions to the front, and count them."""
    latest, earlier, count = np.zeros(len(parents), np.int64), np.zeros(len(edges), np.int64), 0
    for edge in range(len(edges)):
        a, b, length = parents[at(edges[edge, 0])], parents[at(edges[edge, 1])], edges[edge, 2]
        if a == b:
            continue
        # The smaller region owns the edge, which keeps the lists short.
        owner, other = (a, b) if (sizes[at(a)], a) < (sizes[at(b)], b) else (b, a)
        known = latest[at(owner)]  # each owner's edges are a list, linked from 1
        while known and edges[at(known - 1), 1] != other:
            known = earlier[at(known - 1)]
        if known:
            edges[at(known - 1), 2] += length
        else:
            edges[count, 0], edges[count, 1], edges[count, 2] = owner, other, length
            earlier[count] = latest[at(owner)]
            latest[at(owner)] = count = count + 1
    return count
