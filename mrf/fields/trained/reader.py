"""Running the network over an image: slice by slice, and tile by tile."""

import itertools
import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from mrf.arrays import Tile, Window, sides, tiles, whole
from mrf.checks import Array
from mrf.fields.trained.inputs import Scaling
from mrf.fields.trained.layers import interior, new_map
from mrf.fields.trained.network import CELL, REACH, SHORTEST_SIDE, Context, trained_network
from mrf.grids import absolute, overlap, relative, widened
from mrf.imaging.prepare import PreparedImage
from mrf.runtime.threads import parallel_map

_TILE = 1 << 19  # pixels; a layer shares each tile among any threads that are free
# The polarity is judged on windows of this many pixels. These are round values, and were not tuned.
_WINDOW = 1 << 18
_DECISIVE_LOG_ODDS = 6.0
_MOST_WINDOWS = 48

Plane = tuple[int, ...]
"""A slice's index in a volume, and nothing in an image."""


@dataclass(frozen=True, eq=False)
class Reader:
    """An image as the network's inputs. Windows count from the corner of the image's bounds."""

    image: PreparedImage
    weights: str
    direction: Array
    """The channels' weights in the grey that the network reads."""
    scaling: Scaling

    @property
    def axes(self) -> list[int]:
        """Any axis that is cut into slices, and then the two of a slice."""
        if len(self.image.shape) == 2:
            return [0, 1]
        # An axis too short to be a side of a slice; or else that of the thickest or fewest slices.
        lengths, spacing = sides(self.image.bounds), self.image.spacing
        first = max(range(3), key=lambda k: (lengths[k] < SHORTEST_SIDE, spacing[k], -lengths[k]))
        return [first, *(axis for axis in range(3) if axis != first)]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(sides(self.image.bounds)[axis] for axis in self.axes)

    def inputs(self, plane: Plane, window: Window) -> Array:
        parts = dict(zip(self.axes, (*(slice(z, z + 1) for z in plane), *window), strict=True))
        crop = self.image.crop(
            absolute(tuple(parts[axis] for axis in sorted(parts)), self.image.bounds)
        )
        is_grey = len(crop.values) == 1
        grey = crop.values[0] if is_grey else np.einsum("c,c...", self.direction, crop.values)
        if crop.mask is not None:
            grey[~crop.mask] = np.nan
        return self.scaling.inputs(grey.reshape(sides(window)))

    def negated(self) -> "Reader":
        return replace(self, scaling=self.scaling.negated())

    def log_odds_against(self, opposite: "Reader") -> float:
        """That this polarity is right, summed over random windows until they are decisive."""
        total = 0.0
        cores = [tile.core for tile in tiles(self.shape[-2:], _WINDOW, 0)]
        windows = list(itertools.product(np.ndindex(self.shape[:-2]), cores))
        order = np.random.default_rng(0).permutation(len(windows))[:_MOST_WINDOWS]
        for count, index in enumerate(order, start=1):
            score = partial(Reader._polarity, plane=windows[index][0], window=windows[index][1])
            own, other = parallel_map(score, [self, opposite])
            total += own - other
            if count > 1 and abs(total) > _DECISIVE_LOG_ODDS:
                break
        return total

    def context(self, plane: Plane) -> Context:
        network, shape = trained_network(self.weights), self.shape[-2:]
        grid = sides(_in_cells(whole(shape)))
        cells = new_map(grid[0], grid[1], network.cell_channels)

        def fill(tile: Tile) -> None:
            inputs = self.inputs(plane, overlap(_in_pixels(tile.outer), whole(shape)))
            interior(cells)[tile.core] = interior(network.cells(inputs))[tile.inner]

        parallel_map(fill, tiles(grid, _TILE // CELL**2, 1))
        return network.context(cells)

    def potentials(self, contexts: dict[Plane, Context], window: Window) -> Array:
        """The field, and the couplings along a slice's two axes, on a window of the image."""
        bounds, network = self.image.bounds, trained_network(self.weights)
        shared = overlap(window, bounds)
        potentials = np.zeros((3, *sides(window)), np.float32)
        if not math.prod(sides(shared)):
            return potentials
        target = potentials[:, *relative(shared, window)].transpose(0, *np.add(self.axes, 1))
        *depth, rows, columns = (relative(shared, bounds)[axis] for axis in self.axes)

        def fill(work: tuple[Plane, Window]) -> None:
            plane, part = work
            core = absolute(part, (rows, columns))
            outer = _with_margin(core, self.shape[-2:])
            corner = outer[0].start, outer[1].start
            own = network.potentials(self.inputs(plane, outer), contexts[plane], *corner)
            place = [z - depth[0].start for z in plane]
            target[:, *place, *part] = own[:, *relative(core, outer)]

        planes = itertools.product(*(range(side.start, side.stop) for side in depth))
        parts = [tile.core for tile in tiles(sides((rows, columns)), _TILE, 0)]
        parallel_map(fill, itertools.product(planes, parts))
        return potentials

    def _polarity(self, plane: Plane, window: Window) -> float:
        network = trained_network(self.weights)
        return network.polarity(network.cells(self.inputs(plane, window)))


def _with_margin(window: Window, shape: tuple[int, ...]) -> Window:
    """What the network reads for a window, in whole cells except at the image's far edge."""
    return overlap(_in_pixels(_in_cells(widened(window, (REACH, REACH), shape))), whole(shape))


def _in_cells(window: Window) -> Window:
    return tuple(slice(side.start // CELL, math.ceil(side.stop / CELL)) for side in window)


def _in_pixels(window: Window) -> Window:
    return tuple(slice(side.start * CELL, side.stop * CELL) for side in window)
