"""Cosine spectra of patches. The cosine transform nearly diagonalises a stationary covariance."""

import functools

import numpy as np

from mrf.arrays import Shape
from mrf.checks import Array

PLAIN_RISE = 2.0
"""The `rise_of` white noise that has only been interpolated."""


@functools.lru_cache(16)
def cosine_basis(patch: Shape) -> Array:
    """Orthonormal columns, with the frequencies in the raster order of the patch."""
    factors = [np.cos(np.pi * np.outer(np.arange(n) + 0.5, np.arange(n)) / n) for n in patch]
    basis = functools.reduce(np.kron, factors)
    return basis / np.linalg.norm(basis, axis=0)


def frequencies(patch: Shape) -> Array:
    """The radial frequency of each column of the basis, where Nyquist's along an axis is 1."""
    return np.sqrt(functools.reduce(np.add.outer, ((np.arange(n) / n) ** 2 for n in patch))).ravel()


@functools.lru_cache(16)
def bands(patch: Shape) -> tuple[Array, Array, Array]:
    """Masks of the lowest frequencies, of those about three times as high, and of the top third."""
    radius = frequencies(patch)
    lowest = max(1 / 8, radius[1:].min())
    low = (radius > 0) & (radius < 1.5 * lowest)
    high = radius >= np.quantile(radius[1:], 2 / 3)
    middle = np.abs(radius - 3 * lowest) <= lowest / 2
    return low, middle if middle.any() else high, high


def resampled(spectrum: Array, patch: Shape, box: Shape | None = None) -> Array:
    """A spectrum at the frequencies of another patch, whose pixels may be bins of this one's."""
    if not np.ptp(spectrum):  # white noise stays exactly white
        return np.full(patch, spectrum.flat[0])
    for axis, side in enumerate(patch):
        known = np.arange(spectrum.shape[axis]) / spectrum.shape[axis]
        wanted = np.arange(side) / side / (box[axis] if box else 1)
        weights = np.array([np.interp(wanted, known, unit) for unit in np.eye(len(known))])
        spectrum = np.moveaxis(np.tensordot(spectrum, weights, (axis, 0)), -1, axis)
    return spectrum


def covariance(spectrum: Array, patch: Shape, power: float = 1.0) -> Array:
    """The covariance of a patch of noise with this spectrum, or a power of that matrix."""
    basis = cosine_basis(patch)
    return (basis * resampled(spectrum, patch).ravel() ** power) @ basis.T


def rise_of(spectra: Array, patch: Shape) -> Array:
    """Each row's power at low frequencies over that at middle ones."""
    low, middle, _ = bands(patch)
    return np.asarray(spectra[:, low].mean(axis=1) / (spectra[:, middle].mean(axis=1) + 1e-9))
