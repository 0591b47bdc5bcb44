"""The strength of a Potts field from a labelling, by maximum pseudo-likelihood (Besag 1975).

The pseudo-likelihood is Π p(x[i] | neighbours of i). It needs no Z and is concave in the couplings.
"""

import numpy as np

from mrf.checks import Array
from mrf.lattice import Offset


def potts_scale(
    labels: Array, sites: tuple[Array, ...], edges: dict[Offset, float], most: float, count: int
) -> float:
    """The factor, from 0 to ``most``, on these edge weights that best explains labels at ``sites``.

    Give it a draw from the posterior: the most probable labels are smoother than the field is.
    Edges reach one step along each axis, and a label of -1 takes no part.
    """
    padded = np.pad(labels, 1, constant_values=-1)
    places = np.ravel_multi_index([each + 1 for each in sites], padded.shape)
    votes, rows = np.zeros((len(places), count + 1)), np.arange(len(places))  # -1 is the last
    for offset, weight in edges.items():
        jump = np.dot(offset, padded.strides) // padded.itemsize
        for others in (places + jump, places - jump):
            votes[rows, padded.take(others)] += weight
    gaps = votes[:, :-1] - votes[rows, padded.take(places), None]
    # Most sites look alike, so each kind is counted once. Square roots keep the kinds apart.
    keys = gaps @ np.sqrt(np.arange(count) + np.pi)
    _, first, repeats = np.unique(keys, return_index=True, return_counts=True)
    gaps, low, high = gaps[first].T.copy(), 0.0, most
    for _ in range(14):  # bisection on the slope, which falls as the factor grows
        middle = (low + high) / 2
        odds = np.exp(middle * (gaps - gaps.max(axis=0)))
        rising = repeats @ ((odds * gaps).sum(axis=0) / odds.sum(axis=0)) < 0
        low, high = (middle, high) if rising else (low, middle)
    return (low + high) / 2
