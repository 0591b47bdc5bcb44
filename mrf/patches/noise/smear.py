"""Noise that JPEG compression or a camera has smeared over neighbouring pixels.

Such noise has lost its highest frequencies, where the level is measured. It is still white once the
image is halved, and halved again, whereas texture keeps gaining strength at each coarser scale.
"""

import math

import numpy as np

from mrf.arrays import interpolate
from mrf.checks import Array
from mrf.patches.kernels.cliques import patch_shape
from mrf.patches.noise.drawings import quiet_variance
from mrf.patches.noise.level import estimate_level
from mrf.patches.noise.spectra import Spectra
from mrf.patches.sample import Windows

_LEAST_SIDE = 64  # two patches wide at quarter size
_LOST = 0.75  # of the level at half size, at most, is seen at full size
_LEFT = 0.35  # of the level at half size, at least, is seen along the quietest lines
_PLATEAU = 1.3  # times the level at half size, at most, is seen at quarter size
_EVERYWHERE = 0.7  # of the level at half size, at least, is seen at every brightness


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
    half = estimate_level(plane, unclipped, windows, rng, 2)
    if sigma / span > _LOST * half.at(brightness[1]) or half.quietest < _EVERYWHERE:
        return False
    # Small print is as white as noise at half size, but leaves quiet lines, which noise does not.
    patch = patch_shape(64, windows.shape)
    spectra = Spectra(patch, plane.shape, windows.corners(patch, np.isnan(plane), 2048, rng))
    patches = spectra.pixels(interpolate(plane))[: len(spectra.corners), : spectra.area]
    if math.sqrt(quiet_variance(patches.reshape(-1, *patch))) < _LEFT * half.at(brightness[1]):
        return False
    ratios = estimate_level(plane, unclipped, windows, rng, 4).at(brightness) / half.at(brightness)
    return bool(np.all((ratios > 1 / _PLATEAU) & (ratios < _PLATEAU)))
