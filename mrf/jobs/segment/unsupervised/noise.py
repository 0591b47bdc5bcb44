"""What the instrument added: noise, its growth with brightness, and hot pixels."""

from dataclasses import dataclass, replace

import numpy as np

from mrf.checks import Array
from mrf.jobs.segment.scene import Scene
from mrf.jobs.segment.unsupervised.probe import Probe
from mrf.lattice import axis_offsets, edge_ends

LEAST_NOISE = 1e-4  # of the image's range; keeps a noiseless image's log-likelihood finite
_BANDS = 12  # of brightness, in each of which the noise is measured
_QUIETEST = 0.003  # of a channel's range; keeps a noiseless channel from drowning the others


def floored(covariance: Array) -> Array:
    """A covariance that can be inverted, even with no noise or with channels that are copies."""
    return covariance + (LEAST_NOISE**2 + 1e-6 * np.trace(covariance)) * np.eye(len(covariance))


def roughness(
    planes: Array, probe: Probe, labels: Array | None = None
) -> tuple[Probe, Array, Array]:
    """Sites, and the mean and second difference of the three pixels in line at each.

    The differences are scaled to the variance of white noise. With labels, the three share one.
    """
    sites, trios = [], []
    for axis in range(len(probe.scene.shape)):
        line = probe.between(axis)
        kept: Array | slice = slice(None)
        if labels is not None:
            kept = np.ptp([each.read(labels) for each in line], axis=0) == 0
        sites.append(line[1].sites[kept])
        trios.append(np.array([each.read(planes)[:, kept] for each in line]))
    before, here, after = np.concatenate(trios, axis=-1)
    bends = (before + after - 2 * here) / np.float32(6**0.5)
    return Probe(probe.scene, np.concatenate(sites)), (before + here + after) / 3, bends


def noise_level(planes: Array, probe: Probe) -> Array:
    """Each channel's standard deviation of white noise, before any label is known."""
    _, _, bends = roughness(planes, probe)
    return np.sqrt([_calm_variance(bend) for bend in bends]).clip(LEAST_NOISE)


def loudest_noise(planes: Array, probe: Probe) -> float:
    """The standard deviation along the noisiest mix of channels, whose noise may be shared."""
    _, _, bends = roughness(planes, probe)
    _, directions = np.linalg.eigh(bends @ bends.T)
    return max(_calm_variance(directions[:, -1] @ bends) ** 0.5, LEAST_NOISE)


def _calm_variance(bends: Array) -> float:
    """The variance of Gaussian values, of which the largest may be edges instead."""
    squares = np.sort(bends**2)[: 1 + len(bends) * 9 // 10].astype(float)
    if not squares.any():
        return 0.0
    variance = float(squares.mean()) / 0.623  # a Gaussian's middle 90% has this share
    if squares[len(squares) // 4] < 1e-14:  # few grey levels: the large values are the noise
        return variance
    return min(variance, 1.2 * float(squares[len(bends) // 2]) / 0.455)  # the median of χ²


@dataclass(frozen=True)
class Scale:
    """The scale on which noise is as large in every channel and at every brightness.

    It evens out a variance ∝ 1 + growth·value (Anscombe 1948). Each array has a row for a channel.
    """

    bounds: Array
    growth: Array
    weights: Array

    @classmethod
    def fitted(cls, probe: Probe, most_growth: float) -> "Scale":
        scene, ones = probe.scene, np.ones(len(probe.scene.values), np.float32)
        scale = cls(
            np.array([_bounds(plane, scene.mask) for plane in scene.values]), 0 * ones, ones
        )
        _, levels, bends = roughness(scale.apply(scene).values, probe)
        growth = [_growth(*each, most_growth) for each in zip(levels, bends, strict=True)]
        scale = replace(scale, growth=np.array(growth, np.float32))
        if len(ones) == 1:
            return scale
        noise = noise_level(scale.apply(scene).values, probe).clip(_QUIETEST)
        return replace(scale, weights=(noise.min() / noise).astype(np.float32))

    def apply(self, scene: Scene) -> Scene:
        values = np.empty_like(scene.values)
        for channel, plane in enumerate(values):
            scene.values[channel].clip(*self.bounds[channel], out=plane)
            if growth := self.growth[channel]:
                plane /= 0.5 + np.sqrt(0.25 + growth / 4 * plane)
            plane *= self.weights[channel]
        return replace(scene, values=values)

    def undo(self, levels: Array) -> Array:
        """The inverse, for an array whose last axis is the channels."""
        levels = levels / self.weights
        return levels + self.growth / 4 * levels**2


def _bounds(plane: Array, mask: Array | None) -> Array:
    """Twice the range that pairs of neighbours reach.

    One saturated pixel would otherwise be a class of its own, and everything else the other.
    """
    low, high = 1.0, 0.0
    for offset in axis_offsets(plane.ndim):
        source, target = edge_ends(offset, plane.shape)
        both = True if mask is None else mask[source] & mask[target]
        low = np.maximum(plane[source], plane[target]).min(initial=low, where=both)
        high = np.minimum(plane[source], plane[target]).max(initial=high, where=both)
    reach = (high - low) / 2
    return np.array((low - reach, high + reach) if reach > 0 else (0, 1), np.float32)


def _growth(levels: Array, bends: Array, most: float) -> float:
    """From a line through the noise variance in each band of brightness, if it clearly rises."""
    if len(levels) < 40 * _BANDS:
        return 0
    bands = np.array_split(np.argsort(levels), _BANDS)
    x = np.array([levels[band].mean() for band in bands], float)
    y = np.array([_calm_variance(bends[band]) for band in bands])
    dim, bright = y[: _BANDS // 3].mean(), y[-(_BANDS // 3) :].mean()
    if np.ptp(x) <= LEAST_NOISE or bright <= (1.1 + 20 / len(levels) ** 0.5) * dim:
        return 0
    slope, floor = np.polyfit(x, y, 1, w=1 / (y + 0.1 * y.mean()))
    return 0 if slope <= 0 else most if slope >= most * floor else slope / floor
