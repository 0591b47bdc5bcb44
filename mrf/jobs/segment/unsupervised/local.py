"""Two classes whose brightness varies from place to place: a ground, and objects on it."""

import numpy as np

from mrf.checks import Array
from mrf.grids import block_factors, block_sums, convolve, enlarge, gaussian_taps, smooth
from mrf.jobs.segment.scene import Scene
from mrf.jobs.segment.unsupervised.noise import roughness
from mrf.jobs.segment.unsupervised.probe import Probe
from mrf.learning.clusters import moments, nearest

_LEAST_COVER = 0.1  # a class that fills this share of a window gets half the say there
_CLEAR = 6.0  # deviations between two levels; noise then reaches halfway at a pixel in 700
_ROUNDS = 5


def object_radius(scene: Scene, labels: Array) -> float:
    """The radius of balls with the smaller class's ratio of volume to surface; at least 3."""
    surface = sum(
        np.count_nonzero(np.abs(np.diff(labels + 2 * (labels >= 0), axis=axis)) == 1) / step
        for axis, step in enumerate(scene.spacing)
    )
    volume = min(np.count_nonzero(labels == 0), np.count_nonzero(labels == 1))
    staircase = (1, 4 / np.pi, 1.5)[labels.ndim - 1]  # how far faces of pixels overstate a surface
    return max(3.0, labels.ndim * volume * staircase / max(surface, 1))


def pooled(scene: Scene, levels: Array, noise: Array, radius: float) -> Array:
    """The image, smoothed until two levels stand clear of the noise or the objects would fade."""
    pixels = _CLEAR**2 / (np.sum(((levels[1] - levels[0]) / noise) ** 2) + 1e-30)
    width = pixels ** (1 / len(scene.shape)) / (2 * np.pi**0.5)  # of a Gaussian that pools as many
    return smooth(scene.values, scene.inside, min(width, radius / 2), scene.spacing)


def own_light(
    scene: Scene, levels: Array, ground: int, noise: Array, radius: float
) -> tuple[Array, Array]:
    """What the light adds to two known levels, and the labels. What is level is ground."""
    guide = pooled(scene, levels, noise, radius)
    labels = np.full(scene.shape, ground, np.int8)
    for _ in range(_ROUNDS):
        rest = scene.values - levels.T.astype(np.float32).take(labels, axis=1)
        light = smooth(rest, scene.inside, 2 * radius, scene.spacing)
        labels = nearest(guide - light, levels)
    return light, scene.masked(labels)


def local_variation(
    residuals: Array, labels: Array, contrast: Array, radius: float, probe: Probe
) -> tuple[int, Array, Array] | None:
    """The larger class, the haze that lies on it, and how far each object's contrast departs.

    The haze is smooth across an object and the contrast is not, so each outline settles halfway
    between its own object and its own surroundings. None if the residuals are only noise.
    """
    sizes, _, scatters = moments(residuals, labels, 2)
    sites, _, bends = roughness(residuals, probe, labels)
    white = np.trace(moments(bends, sites.read(labels), 2).covariances, axis1=1, axis2=2)
    varying = np.trace(scatters, axis1=1, axis2=2) - 1.05 * white
    if varying.max() <= 0 or not sizes.all() or not contrast.any():
        return None
    scene, ground, doubt = probe.scene, int(sizes.argmax()), white / np.maximum(varying, 1e-20)
    haze = _local_mean(scene, residuals, labels == ground, 2 * radius, doubt[ground])
    lift = (1 - 2 * ground) * contrast / (contrast @ contrast)
    along = np.tensordot(lift.astype(np.float32), residuals - haze, 1)[None]
    (extra,) = _local_mean(scene, along, labels == 1 - ground, radius / 2, doubt[1 - ground])
    return ground, haze, extra


def _local_mean(
    scene: Scene, residuals: Array, members: Array, width: float, doubt: float
) -> Array:
    """A smooth field through the residuals of one class, which fades to 0 far from its members.

    Each of three scales refines the wider one as far as it has members nearby. ``doubt`` is the
    ratio of noise to real variation: how many pixels it takes to be believed.
    """
    factors = block_factors(max(width / 1.5, 2), scene.spacing, scene.shape)
    blocks = block_sums(np.concatenate([residuals * members, members[None]]), factors)
    spacing, field = np.multiply(factors, scene.spacing).tolist(), np.zeros_like(blocks[:-1])
    for scale in (4 * width, 2 * width, width):
        taps = gaussian_taps(scale, spacing)
        sums = convolve(blocks, taps)
        prior = np.float32(_LEAST_COVER * np.prod(factors) + doubt * np.prod([t @ t for t in taps]))
        field = (sums[:-1] + prior * field) / (sums[-1] + prior)
    return enlarge(field, factors, scene.shape)
