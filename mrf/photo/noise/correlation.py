"""The noise's covariance over space and channels: axes in colour space, each with a spectrum."""

from dataclasses import dataclass

import numpy as np

from mrf.arrays import Shape
from mrf.checks import Array
from mrf.photo.noise.spectra import PLAIN_RISE, cosine_basis, resampled, rise_of

_FLATTEN = 0.15  # of the way to its peak, to which a measured spectrum is raised
_MOST_RISE = 30.0
_OWN_RISE = 0.5  # the power of an axis's further rise by which its variance is scaled
_STEEPEST_RISE = 0.25  # the same for the steepest axis's, which shows a camera's noise reduction


@dataclass(frozen=True, eq=False)
class Correlation:
    """The noise of channels that have been divided by their standard deviations.

    Attributes
    ----------
    colours : array (channels, channels)
        Turns the channels into ones with independent noise, the most detailed first.
    spectra : array (channels, *patch)
        The variance of each of those at each frequency of a patch's cosine transform.
    """

    colours: Array
    spectra: Array

    @property
    def is_white(self) -> bool:
        return not np.ptp(self.spectra.reshape(len(self.spectra), -1), axis=1).any()

    def between_channels(self, axis: int | None = None) -> Array:
        """The covariance of the channels at one pixel, or at two that are next along an axis."""
        weights = np.ones(self.spectra.shape[1:])
        if axis is not None:
            side = self.spectra.shape[1 + axis]
            basis = cosine_basis((side,))
            np.moveaxis(weights, axis, -1)[...] = side * np.mean(basis[1:] * basis[:-1], axis=0)
        per_colour = (self.spectra * weights).reshape(len(self.spectra), -1).mean(axis=1)
        back = np.linalg.inv(self.colours)
        return np.asarray((back * per_colour) @ back.T)

    def binned(self, box: Shape) -> "Correlation":
        """The correlation of bins, which see the lower frequencies."""
        patch = self.spectra.shape[1:]
        return Correlation(self.colours, np.array([resampled(s, patch, box) for s in self.spectra]))

    def assumed(self, strength: float) -> "Correlation":
        """What the filters take the noise to be. White noise has variance 1 along every axis.

        Cameras and compression smooth flat regions most, so around detail the spectrum is flatter
        than measured. And one that is still steep at the lowest frequencies has more beyond them.
        """
        spectra = self.spectra.reshape(len(self.spectra), -1)
        if self.is_white:
            spectra = np.ones_like(spectra)
        else:
            rise = rise_of(spectra, self.spectra.shape[1:])
            spectra = spectra + _FLATTEN * (spectra.max(axis=1, keepdims=True) - spectra)
            rise = np.clip(rise / PLAIN_RISE, 1, _MOST_RISE)[:, None]
            spectra *= rise**_OWN_RISE * rise.max() ** _STEEPEST_RISE
        return Correlation(self.colours / strength, spectra.reshape(self.spectra.shape))
