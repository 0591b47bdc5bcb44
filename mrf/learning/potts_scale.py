"""The strength of a Potts field from a labelling, by maximum pseudo-likelihood (Besag 1975).

The pseudo-likelihood is Π p(x[i] | neighbours of i). It needs no Z and is concave in the couplings.
Given probabilities in place of labels, it is the mean-field version of Celeux et al. (2003).
"""

import numpy as np

from mrf.checks import Array
from mrf.lattice import Offset


def potts_scale(members: Array, sites: Array, edges: dict[Offset, float], most: float) -> float:
    """The factor, from 0 to ``most``, on these edge weights that best explains some sites' labels.

    ``members`` holds each label's indicator or probability, labels first, and is 0 where a site
    takes no part. ``sites`` is axes by sites. Edges reach one step along each axis.
    """
    padded = np.pad(members, [(0, 0)] + [(1, 1)] * len(sites))
    flat, places = (
        padded.reshape(len(padded), -1),
        np.ravel_multi_index(sites + 1, padded.shape[1:]),
    )
    strides = np.cumprod((1, *padded.shape[:1:-1]))[::-1]
    votes = np.zeros((len(flat), len(places)), np.float32)
    for offset, weight in edges.items():
        jump = np.dot(offset, strides)
        votes += weight * (flat.take(places + jump, axis=1) + flat.take(places - jump, axis=1))
    votes -= votes.max(axis=0)
    observed = np.vdot(flat.take(places, axis=1), votes)
    low, high = 0.0, most
    for _ in range(10):  # bisection on the slope, which is the observed votes less the expected
        middle = (low + high) / 2
        odds = np.exp(middle * votes)
        rising = observed > ((odds * votes).sum(axis=0) / odds.sum(axis=0)).sum()
        low, high = (middle, high) if rising else (low, middle)
    return (low + high) / 2
