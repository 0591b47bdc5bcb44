"""Outliers: values, such as salt and pepper, that replace a pixel whatever it was.

Their rate does not depend on the neighbours. Clipping, photon counts and drawing also repeat a
value, but only in some surroundings. So the rate is the value's least frequency over surroundings.
"""

import math

import numpy as np

from mrf.arrays import box_sum
from mrf.checks import Array
from mrf.photo.kernels.cliques import corner_axes, flat_grid

_NEIGHBOURHOOD = {1: (15,), 2: (5, 5), 3: (3, 3, 3)}
_TRIALS = 1 << 14  # pixels that are tested, enough to see one outlier in a thousand
_FAR = 4.0  # standard deviations of a pixel's neighbours
_NEARLY = 0.75  # of the way from the neighbours to the value
_CHANCE_CLUSTER = 1e-5  # a cluster this unlikely is picture
_LINE = 11  # pixels along an axis, among which a thin line stands out


def outlier_rates(
    values: Array, suspects: list[float], least_jump: float, rng: np.random.Generator
) -> dict[float, float]:
    """The share of pixels that each suspect value has replaced, if it has replaced any.

    Only pixels whose neighbours are at least ``least_jump`` from the value are counted.
    """
    box = _NEIGHBOURHOOD[values.ndim]
    box = tuple(min(side, n - 1 + n % 2) for side, n in zip(box, values.shape, strict=True))
    suspects = [value for value in suspects if np.count_nonzero(values == value) > 2]
    if not suspects or math.prod(box) < 9:
        return {}
    corners = flat_grid(corner_axes(box, values.shape, (1,) * len(box)), values.shape)
    corners = rng.choice(corners, min(len(corners), _TRIALS), replace=False, shuffle=False)
    around = values.ravel()[flat_grid(list(map(np.arange, box)), values.shape)[:, None] + corners]
    distance = np.abs(np.indices(box).reshape(len(box), -1).T - np.array(box) // 2).max(axis=1)
    centre = around[distance == 0][0]
    others = around[distance > 0]
    touches = distance[distance > 0] == 1
    ordinary = ~np.isnan(others) & ~np.isin(others, suspects)
    few = ordinary.sum(axis=0) < len(others) / 4
    rates = {}
    for value in suspects:
        same = others == value
        # Where the ground is itself a suspect, as blank paper is, it counts as a neighbour.
        counted = np.where(few, ~np.isnan(others) & ~same, ordinary)
        count = np.maximum(counted.sum(axis=0), 1)
        mean = np.where(counted, others, 0).sum(axis=0) / count
        deviations = np.where(counted, others - mean, 0)
        deviation = np.sqrt(np.einsum("ij,ij->j", deviations, deviations) / count)
        far = np.abs(value - mean) > np.maximum(_FAR * deviation, least_jump)
        far &= (count >= len(others) / 4) & ~np.isnan(centre) & ~same[touches].any(axis=0)
        reached = (centre[far] - mean[far]) / (value - mean[far])
        if rate := _least_rate(reached, same.any(axis=0)[far]):
            rates[value] = rate
    return rates


def find_outliers(values: Array, rates: dict[float, float]) -> Array:
    """The pixels with an outlier's value, but for clusters and lines that chance would not form."""
    lines = [tuple(row) for row in 1 + (_LINE - 1) * np.eye(values.ndim, dtype=int)]
    found = np.zeros(values.shape, bool)
    for value, rate in rates.items():
        struck = same = values == value
        for box in {_NEIGHBOURHOOD[values.ndim], *lines}:
            struck = struck & (box_sum(same, box) <= 1 + _most_by_chance(math.prod(box) - 1, rate))
        found |= struck
    return found


def _least_rate(reached: Array, has_company: Array) -> float:
    """The rate of hits, or 0 if they are the tail of the noise or keep apart like a dotted line."""
    hits = reached == 1
    if hits.sum() <= 2 * np.count_nonzero((reached > _NEARLY) & ~hits) + 3:
        return 0.0
    rate = float(hits.mean())
    for context in (has_company, ~has_company):
        expected = rate * context.sum()
        if hits[context].sum() < expected / 2 - 2 * math.sqrt(expected):
            return 0.0
    return rate


def _most_by_chance(trials: int, rate: float) -> int:
    odds = [math.comb(trials, k) * rate**k * (1 - rate) ** (trials - k) for k in range(trials + 1)]
    return int(np.searchsorted(np.cumsum(odds), 1 - _CHANCE_CLUSTER))
