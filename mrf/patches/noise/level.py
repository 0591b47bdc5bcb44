"""How strong the noise is, and how that changes with brightness.

White noise puts equal, independent energy into every frequency of a patch. So the patches with the
least energy at low frequencies are flat, and their high frequencies measure the noise without bias.
"""

import math
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from mrf.arrays import interpolate
from mrf.checks import Array
from mrf.patches.kernels.cliques import patch_shape
from mrf.patches.noise.drawings import noise_ceiling, quantum_of, repeats
from mrf.patches.noise.spectra import HIGH, LOW, MEAN, MIDDLE, Spectra, energy
from mrf.patches.sample import Windows

_PATCHES = 1 << 14  # enough to measure σ to a percent at each brightness
_FLAT_SHARE = 0.2  # of the patches of like brightness
_BINS = 8  # of brightness
_TEXTURE_LEAK = 0.5  # how much of a mid-frequency excess may have reached the high frequencies
_EVIDENCE = 10.0  # the fall in misfit that lets the level depend on brightness
_GOOD_FIT = 3.0  # in standard errors per bin
_WHITE = 2.5  # low over high frequencies' power, at most, in patches of noise alone


@dataclass(frozen=True, eq=False)
class NoiseLevel:
    """The noise's standard deviation at some brightnesses; it is constant beyond them.

    ``quietest`` is the least share of it that was measured, the darkest and brightest aside.
    """

    brightness: Array
    deviation: Array
    quietest: float = 1.0

    @classmethod
    def constant(cls, sigma: float) -> "NoiseLevel":
        return cls(np.zeros(1), np.array([sigma]))

    @property
    def varies(self) -> bool:
        return len(self.brightness) > 1

    def at(self, brightness: Array | float) -> Array:
        return np.asarray(np.interp(brightness, self.brightness, self.deviation))


def estimate_level(
    plane: Array, clipped: list[Array], windows: Windows, rng: np.random.Generator, binning: int
) -> NoiseLevel:
    """The noise level of one channel, whose brightness spans about 0 to 1.

    ``plane`` has NaN at missing pixels, and ``clipped`` marks those at its lower and upper bound.
    Of a binned plane, it is the level of the white noise that would look the same there.
    """
    if binning > 1:
        clipped = [windows.binned(marks, binning)[0] for marks in clipped]
        plane, windows = windows.binned(plane, binning)
    patch = patch_shape(64, windows.shape)
    if math.prod(patch) == 1:
        return NoiseLevel.constant(0.0)
    corners = windows.corners(patch, np.isnan(plane), _PATCHES // binning, rng)
    bins = _measure(plane, clipped, Spectra(patch, plane.shape, corners), rng)
    level = _fit_level(bins) if bins else NoiseLevel.constant(0.0)
    return replace(level, deviation=level.deviation * binning ** (plane.ndim / 2))


def _measure(
    plane: Array, clipped: list[Array], spectra: Spectra, rng: np.random.Generator
) -> "list[_Bin]":
    """The noise at each brightness that shows any."""
    pixels = spectra.pixels(interpolate(plane))
    bands = spectra.split(pixels)
    means, roughness = bands[MEAN][:, 0], energy(bands[LOW])
    pixels = pixels[: len(means), : spectra.area]
    live = np.flatnonzero(repeats(pixels) < 0.5)  # the rest are drawn, padded or saturated
    if len(live) <= len(means) // 100:
        return []
    probes = []
    if np.isnan(plane).any():  # interpolation removes noise: see how much of a known noise
        noise = rng.standard_normal(plane.shape, np.float32)
        probes = [spectra.bands(noise), spectra.bands(interpolate(noise + 0 * plane))]
    # Along a band's own principal axes, a regular pattern fills a few and leaves the rest to noise.
    axes = {band: np.linalg.eigh(bands[band].T @ bands[band])[1] for band in (MIDDLE, HIGH)}

    def power(band: int, patches: Array) -> float:
        seen, *known = (_power(each[band][patches] @ axes[band]) for each in (bands, *probes))
        return seen * known[0] / (known[1] or math.inf) if known else seen

    shares = [
        spectra.bands(marks)[MEAN] if marks.any() else np.zeros(len(means)) for marks in clipped
    ]

    independent = min(1.0, 2 * plane.size / spectra.area / len(means))
    quantum, bins, drawn = quantum_of(plane), [], []
    for members in _by_brightness(means, live):
        count = max(round(_FLAT_SHARE * len(members)), min(len(members), 16))
        flat = members[np.argsort(roughness[members])[:count]]
        high, middle = power(HIGH, flat), power(MIDDLE, flat)
        if not high > 0:
            continue
        below, above = (float(share[flat].mean()) for share in shares)
        is_white = roughness[flat].mean() < _WHITE * high
        patches = pixels[flat].reshape(-1, *spectra.patch)
        if ceiling := noise_ceiling(patches, high, quantum, below + above, is_white):
            chance = math.sqrt(2 / (count * independent * len(axes[HIGH])))
            error = math.hypot(chance, 0.03, 0.5 * (below + above))
            variance, texture = _less_texture(high, middle, ceiling, chance, error)
            bins.append(_Bin(means[flat].mean(), variance, below, above, error, texture))
        else:
            drawn.append((len(members), high))
    if 2 * sum(size for size, _ in drawn) > len(live):  # in a drawing, rougher is crowded lines
        bins = [each for each in bins if each.variance < min(high for _, high in drawn)]
    return bins


class _Bin(NamedTuple):
    """The flattest patches of one brightness: the shares clipped, and errors of a log variance."""

    brightness: float
    variance: float
    below: float
    above: float
    error: float
    texture: float


def _less_texture(
    high: float, middle: float, ceiling: float, chance: float, error: float
) -> tuple[float, float]:
    """The noise's variance from two bands' power, and how much of its log may still be picture."""
    excess = middle / high - 1
    # A spectrum that is still falling has not yet reached the noise.
    variance = high / (1 + (_TEXTURE_LEAK * max(excess - 3 * chance, 0)) ** 2)
    texture = math.hypot(error, _TEXTURE_LEAK * max(excess, variance / (middle or variance) - 1))
    return (ceiling, max(texture, 1.0)) if variance > ceiling else (variance, texture)


def _power(terms: Array) -> float:
    """The mean square in a band, from its median column."""
    if not terms.size:
        return 0.0
    powers = np.sort(energy(terms.T))
    median = float(powers[len(powers) // 2] + powers[(len(powers) - 1) // 2]) / 2
    return median / (1 - 2 / (9 * len(terms))) ** 3  # the median of a mean of squared normals


def _by_brightness(means: Array, patches: Array) -> list[Array]:
    """Bins that are narrow both in the share of patches and in brightness."""
    ordered = patches[np.argsort(means[patches])]
    even = np.searchsorted(means[ordered], np.arange(1, _BINS) / _BINS)
    cuts = np.sort(np.append(even, np.arange(1, _BINS) * len(ordered) // _BINS))
    kept, least = [0], 64
    for cut in cuts:
        if kept[-1] + least <= cut <= len(ordered) - least:
            kept.append(cut)
    return np.split(ordered, kept[1:])


def _clipped_variance(share: float) -> float:
    """The variance of a standard normal when this share of it is clipped at one end."""
    if share < 1e-4:
        return 1.0
    share = min(share, 0.9)
    z = NormalDist().inv_cdf(share)
    density = NormalDist().pdf(z)
    return z * z * share + 1 - share + z * density - (z * share + density) ** 2


def _fit_level(bins: list[_Bin]) -> NoiseLevel:
    """A constant level, unless a linear variance (photons) or deviation (speckle) fits far better.

    Texture can only add to a bin's log variance, so a curve may pass below it by ``texture`` but
    above it only by ``error``. A level that varies takes the fall towards black as its own, and
    not as the work of clipping.
    """
    brightness, variance, below, above, error, texture = np.array(bins, np.float64).T
    variance /= [_clipped_variance(share) for share in above]
    left_by_clip = np.array([_clipped_variance(share) for share in below])

    def best_height(logs: Array) -> tuple[Array, Array]:
        gaps = logs[..., None, :] - logs[..., :, None]  # absolute errors are least at some bin
        misfits = np.maximum(gaps / texture, -gaps / error).sum(axis=-1)
        chosen = misfits.argmin(axis=-1)[..., None]
        return np.take_along_axis(logs, chosen, -1)[..., 0], misfits.min(axis=-1)

    log_variance, constant_misfit = best_height(np.log(variance / left_by_clip))
    darkest, brightest = brightness.min(), max(brightness.max(), 1.0)
    level = NoiseLevel.constant(math.exp(log_variance / 2))
    if len(variance) > 2:
        ratios = np.geomspace(1 / 16, 4096, 65)[:, None]  # the variance at the top over the bottom
        powers = np.array([1.0, 2.0])[:, None, None]

        def log_curves(points: Array) -> Array:
            lines = 1 + (ratios ** (1 / powers) - 1) * (points - darkest) / (brightest - darkest)
            return (powers * np.log(lines)).reshape(-1, len(points))

        heights, misfits = best_height(np.log(variance) - log_curves(brightness))
        best = np.argmin(misfits)
        if misfits[best] < min((constant_misfit - _EVIDENCE) / 2, _GOOD_FIT * len(variance)):
            points = darkest + (brightest - darkest) * np.linspace(0, 1, 64) ** 2
            level = NoiseLevel(points, np.exp((heights[best] + log_curves(points)[best]) / 2))
    shares = np.sqrt(variance) / level.at(brightness)
    return NoiseLevel(level.brightness, level.deviation, shares[1:-1].min(initial=1.0))
