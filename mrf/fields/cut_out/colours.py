"""A photograph's colour space, its colour mixtures and its contrast-sensitive couplings."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from mrf.checks import Array
from mrf.fields.cut_out.geodesic import edge_exists, squared_steps
from mrf.imaging.crop import Crop
from mrf.imaging.filters import local_mean
from mrf.learning.mixtures import Mixture

# These were chosen on the benchmark's 25 photographs.
_MOST_CHANNELS = 6
_MOST_POINTS = 2000
_COMPONENTS = 6
_SHADING_POWER = -0.375  # of a direction's share of the differences; -0.5 would whiten them
_LEAST_DEVIATION = 0.05  # of a component, since strokes show only a few of a region's shades
_BROAD_SHARE = 0.005
_MOST_LOG_RATIO = 8.0
_EDGE_DECAY = 0.8
_LEAST_EDGE_WEIGHT = 0.02  # even the sharpest edge costs a little, which keeps outlines short


@dataclass(frozen=True)
class ColourSpace:
    """Coordinates of unit variance in which a change of hue counts for more than one of shade.

    Shading and texture mostly move a colour along one direction, which the differences between
    neighbours reveal. Shrinking that direction does for any channels what Lab does for RGB.
    """

    matrix: Array
    centre: Array

    @classmethod
    def of(cls, crop: Crop) -> "ColourSpace":
        channels = len(crop.values)
        scatter = np.zeros((channels, channels))
        for axis in range(len(crop.shape)):
            steps = np.diff(crop.values, axis=axis + 1)
            if crop.mask is not None:
                steps *= ~np.diff(crop.mask, axis=axis)
            steps = steps.reshape(channels, -1)
            scatter += steps @ steps.T
        sizes, directions = np.linalg.eigh(scatter)
        matrix = (directions * (sizes / (sizes[-1] or 1) + 0.002) ** _SHADING_POWER).T
        centre = crop.points.mean(axis=1)
        covariance = np.atleast_2d(np.cov(crop.points, bias=True))
        variances, axes = np.linalg.eigh(matrix @ covariance @ matrix.T)
        matrix = axes.T[-_MOST_CHANNELS:] @ matrix / np.sqrt(max(variances.sum(), 1e-12))
        return cls(matrix.astype(np.float32), centre.astype(np.float32))

    def convert(self, crop: Crop) -> Crop:
        values = self.matrix @ crop.values.reshape(len(crop.values), -1)
        values -= (self.matrix @ self.centre)[:, None]
        return replace(crop, values=values.reshape(-1, *crop.shape))


def with_texture(crop: Crop, contrasts: Array) -> Crop:
    """Grey values say little, so a grey crop gets a second channel: how rough it is nearby.

    For a crop in a `ColourSpace`, whose last channel is the one that varies most.
    """
    variances = crop.values[:, crop.inside].var(axis=1)
    if variances[:-1].sum() > 0.01 * variances[-1]:
        return crop
    # The smoothest direction, since an outline is smooth along itself and texture is not.
    smoothest = np.where(edge_exists(crop), contrasts, 1).min(axis=0)
    rough = local_mean(np.log(smoothest + 0.001)[None] / 2, crop.inside, 1.5, crop.spacing)
    return replace(crop, values=np.concatenate([crop.values[-1:], rough]))


def colour_mixtures(crop: Crop, regions: Array) -> list[Mixture]:
    """A mixture for each region.

    Each shares one broad component, so that a colour which no region holds favours none of them.
    """
    points = crop.values.reshape(len(crop.values), -1)

    def sample(region: Array) -> Array:
        sites = np.flatnonzero(region)
        return points.take(sites[:: 1 + len(sites) // _MOST_POINTS], axis=1)

    broad = Mixture.by_splitting(sample(crop.inside), 1, _LEAST_DEVIATION)

    def fitted(region: Array) -> Mixture:
        own = sample(region)
        count = own.shape[1]  # the few pixels of a click show a region's colours only roughly
        components, deviation = (
            min(_COMPONENTS, 1 + count // 8),
            max(_LEAST_DEVIATION, 3 / (count + 6)),
        )
        return Mixture.by_splitting(own, components, deviation).blended(broad, _BROAD_SHARE)

    return [fitted(region) if region.any() else broad for region in regions]


def colour_scores(crop: Crop, mixtures: list[Mixture]) -> Array:
    """Each label's log-likelihood, relative to the best. It is bounded, against odd colours."""
    scores = np.array([mixture.log_density(crop.values) for mixture in mixtures])
    scores -= scores.max(axis=0)
    return _MOST_LOG_RATIO * np.tanh(scores / _MOST_LOG_RATIO)


def contrast(crop: Crop, usual: float | None = None) -> Array:
    """For each offset, the squared difference along each edge over the ``usual``, or their mean."""
    steps = squared_steps(crop)
    steps /= usual or _mean_step([_totals(crop, steps)])
    return steps


def usual_step(parts: Iterable[Crop]) -> float:
    """The mean squared difference along the edges of all the parts of an image."""
    return _mean_step([_totals(part, squared_steps(part)) for part in parts])


def _totals(crop: Crop, steps: Array) -> tuple[float, int]:
    edges = steps.size if crop.mask is None else int(np.count_nonzero(edge_exists(crop)))
    return float(steps.sum()), edges


def _mean_step(totals: list[tuple[float, int]]) -> float:
    squares, edges = np.sum(totals, axis=0)
    return float(max(squares, 1e-12) / max(edges, 1))


def edge_couplings(crop: Crop, contrasts: Array, strength: float) -> list[Array]:
    """Couplings that fade across edges in the image (Boykov and Jolly 2001)."""
    couplings = []
    for each, length in zip(contrasts, crop.lengths, strict=True):
        weight = np.exp(np.maximum(each * -_EDGE_DECAY, -20))
        weight += _LEAST_EDGE_WEIGHT
        weight *= strength / length
        couplings.append(weight)
    return couplings
