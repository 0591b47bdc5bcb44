"""The strength of a Potts field from a labelling, by maximum pseudo-likelihood (Besag 1975).

The pseudo-likelihood is Π p(x[i] | neighbours of i). It needs no Z and is concave in the couplings.
"""

import numpy as np

from mrf.checks import Array
from mrf.lattice import Lattice

_MOST_SITES = 1 << 14


def potts_scale(labels: Array, lattice: Lattice, n_labels: int, most: float) -> float:
    """The factor, from 0 to ``most``, on a lattice's edge weights that best explains the labels.

    Give it a draw from the posterior: the most probable labels are smoother than the field is.
    """
    taking_part = np.flatnonzero(labels >= 0)
    count = min(len(taking_part), _MOST_SITES)
    chosen = np.random.default_rng(0).choice(taking_part, count, replace=False)
    sites = np.array(np.unravel_index(np.sort(chosen), labels.shape))
    votes, rows = np.zeros((count, n_labels + 1)), np.arange(count)  # label -1 votes in the last
    for offset, weight in zip(lattice.offsets, lattice.couplings, strict=True):
        for sign in (1, -1):
            others = sites + sign * np.array(offset)[:, None]
            inside = ((others >= 0) & (others < np.array(labels.shape)[:, None])).all(axis=0)
            there, behind = tuple(others[:, inside]), (sites if sign > 0 else others)[:, inside]
            votes[rows[inside], labels[there]] += np.broadcast_to(weight, labels.shape)[*behind]
    gaps = (votes[:, :-1] - votes[rows, labels[*sites], None]).T.copy()
    low, high = 0.0, most
    for _ in range(14):  # bisection on the slope, which falls as the factor grows
        middle = (low + high) / 2
        odds = np.exp(middle * (gaps - gaps.max(axis=0)))
        rising = np.sum((odds * gaps).sum(axis=0) / odds.sum(axis=0)) < 0
        low, high = (middle, high) if rising else (low, middle)
    return (low + high) / 2
