"""Label maps with known answers, for the segmentation tests."""

import numpy as np
from scipy import ndimage

ROWS, COLUMNS = np.mgrid[:128, :128]
DOWN, ACROSS = ROWS / 127, COLUMNS / 127


def disc(row, column, radius):
    return ((ROWS - row) ** 2 + (COLUMNS - column) ** 2 < radius**2).astype(int)


SHAPES = {
    "large": disc(60, 66, 45),
    "spots": ((ROWS % 32 - 16) ** 2 + (COLUMNS % 32 - 16) ** 2 < 60).astype(int),
    "tiny": disc(40, 90, 4),
    "half": (COLUMNS > 63).astype(int),
}


def cells(count, shape=(128, 128), seed=0):
    """Voronoi cells, three for each of ``count`` labels."""
    seeds = np.full(shape, -1)
    places = np.random.default_rng(seed).choice(seeds.size, 3 * count, replace=False)
    seeds.flat[places] = np.arange(3 * count) % count
    _, closest = ndimage.distance_transform_edt(seeds < 0, return_indices=True)
    return seeds[*closest]


def noisy(values, sigma, seed=0):
    return values + np.random.default_rng(seed).normal(0, sigma, np.shape(values))


def error(result, truth):
    return np.mean(result.labels != truth)


def iou(found, truth):
    return np.count_nonzero(found & truth) / np.count_nonzero(found | truth)
