"""What the instrument added: noise, its growth with brightness, hot pixels and blur."""

from dataclasses import dataclass

import numpy as np

from mrf.checks import Array
from mrf.grids import average
from mrf.jobs.segment.scene import Scene
from mrf.jobs.segment.unsupervised.probe import Probe
from mrf.lattice import axis_offsets, edge_ends

LEAST_NOISE = 1e-4  # of the image's range; keeps a noiseless image's log-likelihood finite
_BANDS = 12
_MOST_GROWTH = 1e4


def without_hot_pixels(scene: Scene) -> Array:
    """Values clipped to twice the range that pairs of neighbours reach.

    One saturated pixel would otherwise be a class of its own, and everything else the other.
    """
    values = scene.values.copy()
    for plane in values:
        low, high = 1.0, 0.0
        for offset in axis_offsets(plane.ndim):
            source, target = edge_ends(offset, plane.shape)
            both = True if scene.mask is None else scene.mask[source] & scene.mask[target]
            low = np.maximum(plane[source], plane[target]).min(initial=low, where=both)
            high = np.minimum(plane[source], plane[target]).max(initial=high, where=both)
        if high > low:
            plane.clip(low - (high - low) / 2, high + (high - low) / 2, out=plane)
    return values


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
class Stabiliser:
    """The change of scale that evens out a variance ∝ 1 + growth·value (Anscombe 1948)."""

    growth: Array
    """One for each channel, at least 0."""

    @classmethod
    def fitted(cls, values: Array, probe: Probe) -> "Stabiliser":
        """A line through the noise variance in each band of brightness, where it clearly rises."""
        _, levels, bends = roughness(values, probe)
        growth = np.zeros(len(values))
        if levels.shape[1] < 40 * _BANDS:
            return cls(growth)
        for channel, (level, bend) in enumerate(zip(levels, bends, strict=True)):
            bands = np.array_split(np.argsort(level), _BANDS)
            x = np.array([level[band].mean() for band in bands], float)
            y = np.array([_calm_variance(bend[band]) for band in bands])
            dim, bright = y[: _BANDS // 3].mean(), y[-(_BANDS // 3) :].mean()
            if np.ptp(x) > LEAST_NOISE and bright > (1.1 + 20 / len(level) ** 0.5) * dim:
                slope, floor = np.polyfit(x, y, 1, w=1 / (y + 0.1 * y.mean()))
                growth[channel] = slope / max(floor, slope / _MOST_GROWTH) if slope > 0 else 0
        return cls(growth)

    def apply(self, values: Array) -> Array:
        growth = self.growth.astype(np.float32).reshape(-1, *(1,) * (values.ndim - 1))
        return 2 * values / (1 + np.sqrt(1 + growth * values)) if growth.any() else values

    def undo(self, levels: Array) -> Array:
        """The inverse, for an array whose last axis is the channels."""
        return levels + self.growth / 4 * levels**2


def matched_filter(scene: Scene, taps: list[Array], noise: Array) -> Array:
    """If y = H·means + noise, the labels meet the data only through Hᵀy.

    No pixel moves by more than the ``noise`` in its channel, so that thin structures survive.
    """
    change = average(scene.values, scene.inside, taps) - scene.values
    return scene.values + change / np.sqrt(1 + (change.T / noise.astype(np.float32)).T ** 2)


def blur_taps(values: Array, means: Array, probe: Probe) -> list[Array] | None:
    """For each axis, the taps (h, 1 - 2h, h) by which the image is a blurred map of class means.

    None where the outlines are sharp, or where noise hides the blur.
    """
    taps = []
    for axis in range(len(probe.scene.shape)):
        before, here, after = probe.between(axis)
        bends = before.read(means) + after.read(means) - 2 * here.read(means)
        misses = here.read(values) - here.read(means)
        overlap = float(np.vdot(bends, misses))
        leak = min(overlap / max(float(np.vdot(bends, bends)), 1e-30), 0.25)
        explains = leak * overlap / max(float(np.vdot(misses, misses)), 1e-30)
        is_real = leak > 0.02 and explains > 0.02 + 9 / max(misses.size, 1)
        taps.append(np.array([leak, 1 - 2 * leak, leak] if is_real else [1.0]))
    return taps if max(map(len, taps)) > 1 else None
