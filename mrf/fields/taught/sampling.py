"""The features at chosen pixels, which is all that training needs of an image."""

import numpy as np

from mrf.arrays import Shape, Tile, sides
from mrf.checks import Array
from mrf.fields.taught.features import (
    LEVELS,
    Components,
    Feature,
    Surroundings,
    fine_tiles,
    surroundings_at,
)
from mrf.grids import Factors
from mrf.runtime.threads import parallel_map

Key = tuple[int, Feature]
"""A component, and one of its features."""


def features_at(image: Components, sites: Array) -> dict[Key, Array]:
    """Each feature's values at the sites, which are given as axes by pixels."""
    moments, inside = image.first_level()
    shape = image.image.shape
    nearest = [_nearest_cells(sites, image.factors(n + 1), shape) for n in range(LEVELS)]

    def coarse(component: int) -> tuple[dict[Key, Array], Surroundings]:
        found, surroundings = {}, []
        levels = image.pyramid(moments[component], inside)
        for level, (cells, weights) in zip(levels, nearest, strict=True):
            for feature, plane in level.planes.items():
                found[component, feature] = np.einsum("ij,ij->j", plane.take(cells), weights)
            surroundings += surroundings_at(level)
        return found, surroundings

    parts, around = zip(*parallel_map(coarse, range(len(moments))), strict=True)

    def fine(tile: Tile) -> tuple[Array, dict[Key, Array]]:
        starts, stops = np.array([(side.start, side.stop) for side in tile.core]).T[..., None]
        own = np.flatnonzero(((sites >= starts) & (sites < stops)).all(axis=0))
        if not len(own):
            return own, {}
        outer, components = image.fine(tile.core, list(around))
        places = np.ravel_multi_index(
            tuple(sites[:, own] - [[s.start] for s in outer]), sides(outer)
        )
        return own, {
            (component, feature): plane.take(places)
            for component, planes in enumerate(components)
            for feature, plane in planes.items()
        }

    rows = {key: row for part in parts for key, row in part.items()}
    for own, found in parallel_map(fine, fine_tiles(shape)):
        for key, values in found.items():
            if key not in rows:
                rows[key] = np.empty(sites.shape[1], np.float32)
            rows[key][own] = values
    return rows


def _nearest_cells(sites: Array, factors: Factors, shape: Shape) -> tuple[Array, Array]:
    """Flat indices and weights that interpolate linearly between cells, as `enlarge` does."""
    cells, weights = np.zeros((1, 1), int), np.ones((1, 1), np.float32)
    for own, factor, side in zip(sites, factors, shape, strict=True):
        count = -(-side // factor)
        place = ((own.astype(np.float32) + 0.5) / factor - 0.5).clip(0, count - 1)
        below = np.floor(place)
        cells = count * cells + below.astype(int)
        cells = np.vstack([cells, cells + (below < count - 1)])
        weights = np.vstack([weights * (1 - place + below), weights * (place - below)])
    return cells, weights
