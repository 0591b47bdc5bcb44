"""How much of the power in the flattest patches can be noise, where no patch is free of texture.

Correlated noise and texture can have the same spectrum, so the answer rests on what is known of
noise beforehand. It is a ceiling on the noise's spectrum, and the power above it is picture.
"""

import numpy as np

from mrf.arrays import Shape
from mrf.checks import Array
from mrf.photo.noise.spectra import PLAIN_RISE, bands, frequencies, rise_of

_UNSMOOTHED = 2.5  # the most of `rise_of` in a colour that has had no noise reduction
_VISIBLE = 0.03  # of the variance along the brightness: a fainter colour may be rounding
_MOST_PROCESSED = 28.0  # grey levels of deviation, times the distance from a sensor's noise
_UNEVEN = 2.0  # that distance, per unit of deviation in the log power of the lowest frequencies
_FEW_PATCHES = 100  # with more to choose from, the flattest are less likely to hold texture
_DECAY = 6  # the power of the excess over that, by which the noise's share of the variance falls


def noise_ceiling(
    powers: Array, patch: Shape, count: int, cumulant: float, grey_level: float
) -> float:
    """The most power that the noise has at any frequency; infinite if no texture shows.

    ``powers`` has the mean spectrum of ``count`` patches along each axis in colour space, with the
    brightness last. ``grey_level`` is in the units of its square root, and ``cumulant`` is the
    patches' `dependence`.
    """
    low, middle, high = bands(patch)
    colours = powers[:-1]
    brightness = powers[-1]
    ceiling = np.inf

    # A sensor's noise is Gaussian, and even after interpolation its spectrum is level at the lowest
    # frequencies. Noise reduction and compression undo both, but they also make it faint. So power
    # that is strong, and also far from a sensor's noise, is texture.
    radius = frequencies(patch)
    lowest = brightness[(radius > 0) & (radius <= 2 * radius[low].min() + 1e-9) | low]
    distance = max(cumulant, 0) + _UNEVEN * np.log(lowest + 1e-9).std()
    power = brightness[low].mean()
    most = _MOST_PROCESSED * grey_level * np.cbrt(max(count / _FEW_PATCHES, 1))
    if (excess := distance * np.sqrt(power) / most) > 1:
        ceiling = power / excess**_DECAY
        if len(colours):  # they have little texture at middle frequencies
            ceiling = max(ceiling, PLAIN_RISE * colours[:, middle].mean())

    # A colour that was not smoothed shows the noise's spectrum with little texture. The highest
    # frequencies show how much more noise the brightness has, if the channels share some.
    floor = np.median(brightness[high])
    visible = colours[:, middle].mean(axis=1) >= _VISIBLE * brightness[middle].mean()
    if (unsmoothed := visible & (rise_of(colours, patch) < _UNSMOOTHED)).any():
        shared = max(floor / (np.median(colours[unsmoothed][:, high]) + 1e-9), 1)
        ceiling = min(ceiling, shared * colours[unsmoothed, 1:].max())
    return float(max(ceiling, floor))
