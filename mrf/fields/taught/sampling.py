"""The features at chosen pixels, which is all that training needs of an image."""

import itertools

import numpy as np

from mrf.arrays import Tile, tiles
from mrf.checks import Array
from mrf.fields.taught.features import (
    TILE,
    Components,
    Feature,
    Level,
    Surroundings,
    surroundings_at,
)
from mrf.runtime.threads import parallel_map

Key = tuple[int, Feature]
"""A component, and one of its features."""


def features_at(image: Components, sites: Array) -> dict[Key, Array]:
    """Each feature's values at the sites, which are given as axes by pixels."""
    moments, inside = image.first_level()

    def coarse(component: int) -> tuple[dict[Key, Array], Surroundings]:
        found, surroundings = {}, []
        for level in image.pyramid(moments[component], inside):
            found |= {(component, key): row for key, row in _interpolated(level, sites).items()}
            surroundings += surroundings_at(level)
        return found, surroundings

    parts, around = zip(*parallel_map(coarse, range(len(moments))), strict=True)

    def fine(tile: Tile) -> tuple[Array, dict[Key, Array]]:
        starts, stops = np.array([(side.start, side.stop) for side in tile.core]).T[..., None]
        own = np.flatnonzero(((sites >= starts) & (sites < stops)).all(axis=0))
        if not len(own):
            return own, {}
        outer, components = image.fine(tile.core, list(around))
        places = tuple(sites[:, own] - [[side.start] for side in outer])
        return own, {
            (component, feature): plane[places]
            for component, planes in enumerate(components)
            for feature, plane in planes.items()
        }

    rows = {key: row for part in parts for key, row in part.items()}
    for own, found in parallel_map(fine, tiles(image.image.shape, TILE, 0)):
        for key, values in found.items():
            rows.setdefault(key, np.empty(sites.shape[1], np.float32))[own] = values
    return rows


def _interpolated(level: Level, sites: Array) -> dict[Feature, Array]:
    """Linearly between the centres of cells, as `mrf.grids.enlarge` does."""
    shape = next(iter(level.planes.values())).shape
    last = np.array(shape)[:, None] - 1
    places = ((sites + 0.5) / np.array(level.factors)[:, None] - 0.5).clip(0, last)
    below = places.astype(int)
    corners = np.array(list(itertools.product((0, 1), repeat=len(shape)))).T[..., None]
    cells = np.ravel_multi_index(tuple(below[:, None] + corners), shape, mode="clip")
    weights = (1 - np.abs((places - below)[:, None] - corners)).prod(axis=0, dtype=np.float32)
    return {key: (plane.take(cells) * weights).sum(axis=0) for key, plane in level.planes.items()}
