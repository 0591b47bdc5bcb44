"""Salt and pepper: which values strike at random, how often, and which pixels they struck."""

import math

import numpy as np

from mrf.arrays import box_sum
from mrf.checks import Array
from mrf.patches.kernels.cliques import corner_axes, flat_grid

_NEIGHBOURHOOD = {1: (15,), 2: (5, 5), 3: (3, 3, 3)}
_TRIALS = 1 << 14  # pixels that are tested, enough to see one impulse in a thousand
_FAR = 4.0  # standard deviations of a pixel's neighbours
_LEAST_JUMP = 0.15  # of the range of the other values
_NEARLY = 0.75  # of the way to an impulse value
_CHANCE_CLUSTER = 1e-5  # a cluster this unlikely is picture
_LINE = 11  # pixels along an axis, among which a thin line stands out
_FEW_COUNTS = 16  # a range of whole numbers below this has no room for a jump


def piled_values(ordered: Array) -> list[float]:
    """The values that are far more common than those next to them, the commonest first."""
    firsts = np.flatnonzero(np.append(True, ordered[1:] != ordered[:-1]))
    counts = np.diff(firsts, append=len(ordered))
    beside = np.maximum(np.append(counts[1:], 0), np.append(0, counts[:-1]))
    piles = np.flatnonzero(counts > 2 * beside + 1)
    return ordered[firsts[piles[np.argsort(-counts[piles], kind="stable")]]].tolist()


def impulse_rates(
    values: Array, ends: tuple[float, float], piles: list[float], rng: np.random.Generator
) -> dict[float, float]:
    """The share of pixels that an extreme or a piled value has struck at random, where one has.

    Clipping and drawing also repeat values. So the rate is counted only where the neighbours are
    far from the value and none that touches the pixel has it, and only if that finds more pixels
    than stray nearly as far on their own.
    """
    if ends[1] - ends[0] < _FEW_COUNTS and not np.any(np.floor(values) < values):
        return {}  # labels or a few photons, which reach their extremes in the usual way
    suspects = sorted(v for v in {*ends, *piles[:2]} if np.count_nonzero(values == v) > 2)
    box = _NEIGHBOURHOOD[values.ndim]
    box = tuple(min(side, n - 1 + n % 2) for side, n in zip(box, values.shape, strict=True))
    if not suspects or math.prod(box) < 9:
        return {}
    corners = flat_grid(corner_axes(box, values.shape, (1,) * len(box)), values.shape)
    corners = rng.choice(corners, min(len(corners), _TRIALS), replace=False, shuffle=False)
    around = values.ravel()[flat_grid(list(map(np.arange, box)), values.shape)[:, None] + corners]
    steps = np.abs(np.indices(box).reshape(len(box), -1).T - np.array(box) // 2).max(axis=1)
    centre, touching, others = around[steps == 0][0], around[steps == 1], around[steps > 0]

    def neighbours(plain: Array) -> tuple[Array, Array]:
        """Their mean, NaN where there are too few, and how far from it counts as far."""
        count = plain.sum(axis=0)
        count = np.where((count >= len(others) / 4) & ~np.isnan(centre), count, np.nan)
        mean = np.where(plain, others, 0).sum(axis=0) / count
        deviations = np.where(plain, others - mean, 0)
        spread = np.sqrt(np.einsum("ij,ij->j", deviations, deviations) / count)
        jump = _LEAST_JUMP * (np.fmax.reduce(mean) - np.fmin.reduce(mean))
        return mean, np.maximum(_FAR * spread, jump)

    inner = (others > ends[0]) & (others < ends[1])
    between_ends, rates = neighbours(inner), {}
    for value in suspects:
        mean, least = between_ends if value in ends else neighbours(inner & (others != value))
        far = (np.abs(value - mean) > least) & (touching != value).all(axis=0)
        reached = (centre[far] - mean[far]) / (value - mean[far])
        struck = np.count_nonzero(reached == 1)
        is_common = struck > np.count_nonzero((reached > _NEARLY) & (reached != 1)) + 2
        rate = float(struck / len(reached)) if is_common else 0.0
        if value in ends and ends[0] < ends[1]:  # pepper falls on blank paper too, salt on black
            ground = ends[int(value == ends[0])]
            on_ground, trials = _rate_on_ground(centre, others, value, ground)
            rate = on_ground if trials > len(reached) else rate
        if rate:
            rates[value] = rate
    return rates


def _rate_on_ground(centre: Array, others: Array, value: float, ground: float) -> tuple[float, int]:
    """How often a value falls at random where all around is ``ground``, and of how many pixels.

    Chance also puts impulses near one another, which the dots of a dotted line never are.
    """
    marks, hit = np.count_nonzero(others == value, axis=0), centre == value
    bare = (marks + np.count_nonzero(others == ground, axis=0) == len(others)) & ~np.isnan(centre)
    alone, paired = hit[bare & (marks == 0)], hit[bare & (marks == 1)]
    rate = float(alone.sum() / max(len(alone), 1))
    return rate if paired.sum() > max(2, rate * len(paired) / 3) else 0.0, len(alone)


def find_impulses(values: Array, rates: dict[float, float]) -> Array:
    """The pixels with a striking value, but for clusters and lines that chance would not form."""
    lines = [tuple(row) for row in 1 + (_LINE - 1) * np.eye(values.ndim, dtype=int)]
    found = np.zeros(values.shape, bool)
    for value, rate in rates.items():
        struck = same = values == value
        for box in {_NEIGHBOURHOOD[values.ndim], *lines}:
            struck = struck & (box_sum(same, box) <= 1 + _most_by_chance(math.prod(box) - 1, rate))
        found |= struck
    return found


def _most_by_chance(trials: int, rate: float) -> int:
    odds = [math.comb(trials, k) * rate**k * (1 - rate) ** (trials - k) for k in range(trials + 1)]
    return int(np.searchsorted(np.cumsum(odds), 1 - _CHANCE_CLUSTER))
