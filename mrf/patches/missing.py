"""Missing pixels: finding the salt and pepper among them, and a first guess at what they hide."""

import math

import numpy as np

from mrf.checks import Array
from mrf.patches.cliques import Shape, flat_grid

_NEIGHBOURHOOD = {1: (15,), 2: (5, 5), 3: (3, 3, 3)}
_TRIALS = 1 << 14
_FAR, _NEARLY_FAR = 4.0, 3.5  # standard deviations of a pixel's neighbours
_CHANCE_CLUSTER = 1e-5


def box_sum(values: Array, box: Shape) -> Array:
    """The sum over a box centred on each pixel, in float32, with zeros beyond the border."""
    total = values.astype(np.float32)
    for axis, side in enumerate(box):
        source = np.moveaxis(total.copy(), axis, 0)
        target = np.moveaxis(total, axis, 0)
        for shift in range(1, side // 2 + 1):
            target[shift:] += source[:-shift]
        for shift in range(1, (side - 1) // 2 + 1):
            target[:-shift] += source[shift:]
    return total


def interpolate(values: Array) -> Array:
    """Replace each NaN by the mean of its neighbours, or by a coarser image where it has none."""
    missing = np.isnan(values)
    if not missing.any() or missing.all():
        return np.nan_to_num(values)
    box = (3,) * values.ndim
    known = np.where(missing, np.float32(0), values)
    sums, counts = box_sum(known, box), box_sum(~missing, box)
    with np.errstate(invalid="ignore"):
        near = sums / counts
    if not counts.all():
        coarse = interpolate(near[(slice(None, None, 2),) * values.ndim])
        blocks = coarse[np.ix_(*(np.arange(length) // 2 for length in values.shape))]
        far = box_sum(blocks, box) / box_sum(np.ones_like(missing), box)
        near = np.where(counts > 0, near, far)
    return np.where(missing, near, values)


def piled_values(ordered: Array) -> list[float]:
    """Values far more common than those next to them: the two ends first, if they are such."""
    firsts = np.flatnonzero(np.append(True, ordered[1:] != ordered[:-1]))
    counts = np.diff(firsts, append=len(ordered))
    beside = np.maximum(np.append(counts[1:], 0), np.append(0, counts[:-1]))
    piles = np.flatnonzero(counts > 2 * beside + 1)
    at_end = (piles == 0) | (piles == len(counts) - 1)
    return ordered[firsts[piles[np.lexsort((-counts[piles], ~at_end))[:4]]]].tolist()


def impulse_rates(
    values: Array, piles: list[float], rng: np.random.Generator
) -> dict[float, float]:
    """The share of pixels that each piled value has struck at random, where there are such.

    Clipping and drawing also pile values up. So the rate is counted only where the neighbours are
    far from the value and none that touches the pixel has it, and only if that finds more pixels
    than stray nearly as far on their own.
    """
    box = _NEIGHBOURHOOD[values.ndim]
    box = tuple(min(side, n - 1 + n % 2) for side, n in zip(box, values.shape, strict=True))
    if not piles or math.prod(box) < 9:
        return {}
    room = [length - side + 1 for length, side in zip(values.shape, box, strict=True)]
    corners = flat_grid(list(map(np.arange, room)), values.shape)
    corners = rng.choice(corners, min(len(corners), _TRIALS), replace=False, shuffle=False)
    around = values.ravel()[flat_grid(list(map(np.arange, box)), values.shape)[:, None] + corners]
    steps = np.abs(np.indices(box).reshape(len(box), -1).T - np.array(box) // 2).max(axis=1)
    centre, touching, others = around[steps == 0][0], around[steps == 1], around[steps > 0]

    plain = ~np.isnan(others)
    for pile in piles:
        plain &= others != pile
    count = np.maximum(plain.sum(axis=0), 1)
    mean = np.where(plain, others, 0).sum(axis=0) / count
    spread = np.sqrt(np.square(np.where(plain, others - mean, 0)).sum(axis=0) / count)
    usable = (count >= len(others) / 4) & ~np.isnan(centre)
    rates = {}
    for pile in piles:
        far = usable & (np.abs(pile - mean) > _FAR * spread) & (touching != pile).all(axis=0)
        stray = (centre - mean) * np.sign(pile - mean) > _NEARLY_FAR * spread
        struck, strays = np.sum(far & (centre == pile)), np.sum(far & stray & (centre != pile))
        if struck > strays + 2:
            rates[pile] = float(struck / far.sum())
    return rates


def find_impulses(values: Array, rates: dict[float, float]) -> Array:
    """The pixels with a striking value, except where it is too common nearby to be chance."""
    box = _NEIGHBOURHOOD[values.ndim]
    others = math.prod(box) - 1
    found = np.zeros(values.shape, bool)
    for value, rate in rates.items():
        odds = [
            math.comb(others, k) * rate**k * (1 - rate) ** (others - k) for k in range(others + 1)
        ]
        most = np.searchsorted(np.cumsum(odds), 1 - _CHANCE_CLUSTER)
        same = values == value
        found |= same & (box_sum(same, box) <= most + 1)
    return found
