"""Features of brightness, edges and texture at six scales, each computed at its own resolution.

The two finest scales are computed for a window at a time. The others lie on a pyramid whose first
level has a quarter of an image's pixels, so together they cost less than one more fine scale.
Lengths are in units of the shortest pixel step of the image that the classes were taught on.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mrf.arrays import Shape, Tile, Window, dimensions, tiles
from mrf.checks import Array
from mrf.fields.taught.derivatives import derivatives
from mrf.fields.taught.exposure import Exposure
from mrf.grids import Factors, block_means, enlarge, widened
from mrf.imaging.filters import gaussian_filter, gaussian_radius, maximum_filter
from mrf.imaging.prepare import PreparedImage
from mrf.runtime.threads import parallel_map

LEVELS = 4
"""Of the pyramid. The cells of level l, counted from 1, are about 2^l long."""

# These were chosen on images of the benchmark's sets that it does not score.
_TILE = {1: 1 << 17, 2: 1 << 17, 3: 1 << 20}  # a volume's margins would outweigh a smaller tile
_FINE_SIGMAS = (0.7, 1.4)  # standard deviations of the Gaussians at full resolution
_FARTHEST = 20  # standard deviations, so that a hot pixel does not outweigh its surroundings
_BANDS = 3  # how many of the finest frequency bands have their energy measured
_CONTRAST_LEVELS = (2, 4)
_LEAST_CONTRAST = 0.3  # in standard deviations of the image, so that flat noise is not stretched
_LEAST_VARIANCE = 1e-4  # in the image's variances; its logarithm stays finite in a flat area


class Feature(NamedTuple):
    kind: str
    scale: int
    """0 and 1 at full resolution, and then 1 more than the level of the pyramid."""


Planes = dict[Feature, Array]


class Level(NamedTuple):
    factors: Factors
    """The pixels in a cell, along each axis."""
    planes: Planes


Surroundings = list[tuple[int, Factors, Array]]
"""At some scales, the middle of the nearby values and the reciprocal of their range."""


@dataclass(frozen=True, eq=False)
class Components:
    """An image whose channels are mixed into the few components that features are made of."""

    image: PreparedImage
    mixing: Array
    """Components by channels, for the image's normalised values."""
    offsets: Array
    steps: tuple[float, ...]

    @classmethod
    def of(
        cls, image: PreparedImage, exposure: Exposure, mixing: Array, steps: tuple[float, ...]
    ) -> "Components":
        """``mixing`` is for the values under the exposure. Its last column is added to them."""
        matrix = mixing[:, :-1]
        offsets = matrix @ exposure.offsets + mixing[:, -1]
        return cls(
            image, (matrix * exposure.gains).astype(np.float32), offsets.astype(np.float32), steps
        )

    def crop(self, window: Window) -> tuple[Array, Array | None]:
        """The components in a window, and the mask if it leaves any of the window out."""
        crop = self.image.crop(window)
        values = np.einsum("ij,j...->i...", self.mixing, crop.values)
        values += self.offsets.reshape(-1, *(1,) * len(window))
        values.clip(-_FARTHEST, _FARTHEST, out=values)
        return values, None if crop.mask is None or crop.mask.all() else crop.mask

    def factors(self, level: int) -> Factors:
        return cell_factors(level, self.steps)

    def first_level(self) -> tuple[Array, Array | None]:
        """For each cell: its components' means and their log variances, and whether it has data."""
        factors = self.factors(1)
        shape = tuple(-(-side // n) for side, n in zip(self.image.shape, factors, strict=True))
        moments = np.empty((len(self.mixing), 2, *shape), np.float32)
        inside = np.ones(shape, bool)

        def fill(cells: Window) -> None:
            pairs = zip(cells, factors, strict=True)
            values, present = self.crop(tuple(slice(n * s.start, n * s.stop) for s, n in pairs))
            means, has_data = block_means(values, present, factors)
            if has_data is not None:
                inside[cells] = has_data
            own = moments[:, :, *cells]
            own[:, 0] = means
            own[:, 1] = _log_variances(values, means, present, factors)

        parallel_map(fill, [tile.core for tile in tiles(shape, _TILE[2] // 2, 0)])
        return moments, None if inside.all() else inside

    def pyramid(self, moments: Array, inside: Array | None) -> Iterator[Level]:
        """One component's coarse features, from its part of `first_level`."""
        planes, extremes = moments, None
        for level in range(1, LEVELS + 1):
            factors = self.factors(level)
            steps = tuple(np.multiply(factors, self.steps) / 2**level)
            if extremes is not None:
                ratio = tuple(np.floor_divide(factors, self.factors(level - 1)).tolist())
                means, coarse_inside = block_means(planes, inside, ratio)
                if len(planes) <= _BANDS:
                    band = _log_variances(planes[:1], means[:1], inside, ratio)
                    means = np.concatenate([means, band])
                extremes = block_means(extremes, inside, ratio)[0]
                planes, inside = means, coarse_inside
                extremes = gaussian_filter(
                    maximum_filter(extremes, inside, steps), inside, 1, steps
                )
            planes = gaussian_filter(planes, inside, 1, steps)
            found = _of_smoothed(planes[0], steps, level + 1)
            for number, energy in enumerate(planes[1:]):
                found[Feature(f"texture {number}", level + 1)] = np.exp(energy / 2)
            if extremes is None:
                extremes = np.stack([planes[0], -planes[0]])
            else:
                found[Feature("maximum", level + 1)] = extremes[0]
                found[Feature("minimum", level + 1)] = -extremes[1]
            yield Level(factors, found)

    def fine(self, window: Window, around: list[Surroundings]) -> tuple[Window, Iterator[Planes]]:
        """Each component's features at full resolution, in a wider window that is also returned."""
        margins = [gaussian_radius(max(_FINE_SIGMAS), step) + 1 for step in self.steps]
        outer = widened(window, margins, self.image.shape)
        values, inside = self.crop(outer)

        def of_component(plane: Array, surroundings: Surroundings) -> Planes:
            found: Planes = {}
            for scale, sigma in enumerate(_FINE_SIGMAS):
                (smoothed,) = gaussian_filter(plane[None], inside, sigma, self.steps)
                found |= _of_smoothed(smoothed, self.steps, scale)
            for scale, factors, coarse in surroundings:
                contrast, gain = enlarge(coarse, factors, outer)
                np.subtract(found[Feature("value", 0)], contrast, out=contrast)
                found[Feature("contrast", scale)] = np.multiply(contrast, gain, out=contrast)
            return found

        return outer, map(of_component, values, around)


def fine_tiles(shape: Shape) -> list[Tile]:
    return tiles(shape, _TILE[dimensions(shape)], 0)


def cell_factors(level: int, steps: tuple[float, ...]) -> Factors:
    """Powers of two, so that the cells of one level nest in those of the next."""
    return tuple(2 ** max(round(level - np.log2(step)), 0) for step in steps)


def surroundings_at(level: Level) -> Surroundings:
    """What the features of local contrast need of a level, if anything."""
    scale = next(iter(level.planes)).scale
    if scale - 1 not in _CONTRAST_LEVELS:
        return []
    high, low = (level.planes[Feature(kind, scale)] for kind in ("maximum", "minimum"))
    gain = 1 / (np.abs(high - low) + np.float32(_LEAST_CONTRAST))
    return [(scale, level.factors, np.stack([(high + low) / 2, gain]))]


def _log_variances(planes: Array, means: Array, inside: Array | None, factors: Factors) -> Array:
    """Within each block: the detail that taking its mean loses.

    In a mean of logarithms an edge counts for little, so an object gets no halo of false texture.
    """
    variances = block_means(np.square(planes), inside, factors)[0]
    variances -= np.square(means)
    return np.log(np.abs(variances) + np.float32(_LEAST_VARIANCE))


def _of_smoothed(plane: Array, steps: tuple[float, ...], scale: int) -> Planes:
    gradient, *eigenvalues = derivatives(plane, steps)
    found = {Feature("value", scale): plane, Feature("gradient", scale): gradient}
    return found | {Feature(f"curvature {n}", scale): each for n, each in enumerate(eigenvalues)}
