"""Noise that JPEG compression or a camera has smeared over neighbouring pixels.

Such noise has lost its highest frequencies, where the level is measured. It is still white once the
image is halved, and halved again, whereas texture keeps gaining strength at each coarser scale.
"""

import math

import numpy as np

from mrf.arrays import interpolate
from mrf.checks import Array
from mrf.patches.cliques import patch_shape
from mrf.patches.lettering import quiet_variance
from mrf.patches.level import Level, Spectra, estimate_level
from mrf.patches.sample import Windows

_PATCHES = 1 << 14
_LEAST_SIDE = 64
_LOST = 0.75  # of the level at half size, at most, is seen at full size
_LEFT = 0.35  # of the level at half size, at least, is seen along the quietest lines
_PLATEAU = 1.3  # times the level at half size, at most, is seen at quarter size
_EVERYWHERE = 0.7  # of the level at half size, at least, is seen at every brightness


def level_at(
    binning: int, plane: Array, clipped: list[Array], windows: Windows, rng: np.random.Generator
) -> Level:
    """`estimate_level` on a binned sample, as the white noise that would look the same there."""
    if binning > 1:
        clipped = [windows.binned(marks, binning)[0] for marks in clipped]
        plane, windows = windows.binned(plane, binning)
    patch = patch_shape(64, windows.shape)
    if math.prod(patch) == 1:
        return Level.constant(0.0)
    corners = windows.corners(patch, np.isnan(plane), _PATCHES // binning, rng)
    level = estimate_level(plane, clipped, Spectra(patch, plane.shape, corners), rng)
    return Level(level.brightness, level.deviation * binning ** (plane.ndim / 2), level.quietest)


def is_smeared(sample: Array, sigma: float, windows: Windows, rng: np.random.Generator) -> bool:
    """Whether a picture's noise is stronger than the ``sigma`` seen at its highest frequencies.

    In doubt it is not: taking texture for noise destroys more than leaving some noise.
    """
    if not sigma or len(windows.shape) != 2 or min(windows.shape) < _LEAST_SIDE:
        return False
    grey = sample.mean(axis=0)
    seen = grey[::3, ::3][~np.isnan(grey[::3, ::3])]
    if not len(seen):
        return False
    dark, *usual, bright = np.quantile(seen, [0.001, 0.1, 0.5, 0.9, 0.999])
    span = max(bright - dark, sigma)
    plane = np.clip((grey - dark) / span, -1e3, 1e3).astype(np.float32)
    brightness, unclipped = (np.array(usual) - dark) / span, [np.zeros(plane.shape, bool)] * 2
    half = level_at(2, plane, unclipped, windows, rng)
    if sigma / span > _LOST * half.at(brightness[1]) or half.quietest < _EVERYWHERE:
        return False
    # Small print is as white as noise at half size, but leaves quiet lines, which noise does not.
    patch = patch_shape(64, windows.shape)
    spectra = Spectra(patch, plane.shape, windows.corners(patch, np.isnan(plane), 2048, rng))
    patches = spectra.pixels(interpolate(plane))[: len(spectra.corners), : spectra.area]
    if math.sqrt(quiet_variance(patches.reshape(-1, *patch))) < _LEFT * half.at(brightness[1]):
        return False
    ratios = level_at(4, plane, unclipped, windows, rng).at(brightness) / half.at(brightness)
    return bool(np.all((ratios > 1 / _PLATEAU) & (ratios < _PLATEAU)))
