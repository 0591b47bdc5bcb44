"""Learning the correlation from the cross-spectrum of flat patches.

The level of the highest frequencies is noise. What lies above it at lower ones is either correlated
noise or faint texture.
"""

import math
from typing import NamedTuple

import numpy as np

from mrf.arrays import Shape
from mrf.checks import Array
from mrf.photo.noise.correlation import Correlation
from mrf.photo.noise.spectra import bands, frequencies
from mrf.photo.noise.survey import Survey, most_dependence
from mrf.photo.noise.texture import noise_ceiling

_FLATTEST = 0.25  # of the flat patches give the spectrum
_STRAY = 4.0  # times the median energy at low frequencies: such a patch holds an edge
_LEAST_PATCHES = 30  # fewer cannot show a spectrum's shape
_MOSTLY_TEXTURE = 3.0  # times the noise's power
# The least variance of a direction in colour space, over the greatest. Noise that looks white may
# have had its colour smoothed, as in a JPEG, which moves it to frequencies that were not measured.
_RIDGE_IF_WHITE = 0.5
_RIDGE = 0.1
_POWER_LAW = 0.7  # of the fall; a power law rises about as much, and real noise half as much
_KNEE = 6.0  # times the fall across the middle frequencies; a power law falls equally beyond them
_AROUND_DETAIL = 1.15  # times the variance that compression leaves in flat areas


class Fit(NamedTuple):
    """A correlation, and how to mend each channel's curve: a ceiling, and then a factor."""

    correlation: Correlation
    levels: Array
    ceilings: Array


def white_correlation(noise: Array, detail: Array, patch: Shape) -> Correlation:
    """Noise with this covariance between channels, and none between pixels."""
    colours = _colour_axes(noise, detail, _RIDGE_IF_WHITE)
    variances = np.einsum("ka,ab,kb->k", colours, noise, colours)
    return Correlation(colours, np.multiply.outer(variances, np.ones(patch)))


def fit_correlation(
    surveys: list[Survey], deviations: Array, detail: Array, grey_level: float
) -> Fit | None:
    """Given each channel's expected deviation in each patch. None if even flat ones are picture."""
    patch = surveys[0].patch
    low, middle, high = bands(patch)
    leader = max(surveys, key=lambda each: each.usable.sum())
    energy = np.mean([each.energy for each in surveys] / deviations**2, axis=0)
    coarse = np.mean([each.power(low) for each in surveys] / deviations**2, axis=0)
    flat = _flattest(leader, energy, coarse + 1e-6 * energy)
    faintness = grey_level / math.sqrt(np.mean([each.energy[flat] for each in surveys]))
    cumulant = leader.cumulant(flat, deviations[surveys.index(leader), flat])
    if cumulant > most_dependence(faintness):
        return None
    terms = np.array([each.terms[flat] for each in surveys]) / deviations[:, flat, None]
    cross = _cross_spectrum(terms)

    surroundings = leader.surroundings(energy)[leader.usable]
    # Texture lies mostly along the brightness, so the other axes may show the noise without it.
    axes = np.linalg.eigh(detail)[1]
    powers = np.einsum("ak,fab,bk->kf", axes, cross, axes)
    is_correlated = any(
        _is_correlated(p, patch, len(flat), faintness, surroundings) for p in powers
    )
    # Where even flat patches are mostly texture, so is any rise of the curve above them.
    typical = np.median(deviations[:, flat], axis=1)
    no_ceilings = np.full(len(surveys), np.inf)
    if not is_correlated:
        noise = _white_level(terms[..., high], leader.terms[:, high])
        levels = np.sqrt(np.diag(noise))
        units = np.outer(levels, levels)
        is_texture = powers[-1, middle].mean() > _MOSTLY_TEXTURE * np.median(powers[-1, high])
        ceilings = typical if is_texture else no_ceilings
        return Fit(white_correlation(noise / units, detail / units, patch), levels, ceilings)

    unit = deviations[:, flat].mean()
    most = noise_ceiling(powers, patch, len(flat), cumulant, grey_level / unit)
    ceilings = typical if powers[-1, low].mean() > _MOSTLY_TEXTURE * most else no_ceilings
    variances, directions = np.linalg.eigh(cross)
    cross = np.einsum("fak,fk,fbk->fab", directions, np.minimum(variances, most), directions)
    colours = _colour_axes(cross[low | middle].mean(axis=0), detail, _RIDGE)
    powers = np.maximum(np.einsum("ka,fab,kb->kf", colours, cross, colours), 1e-3)
    spectra = np.array([_noise_spectrum(power, patch, len(flat)) for power in powers])
    peaks = spectra.reshape(len(spectra), -1).max(axis=1)
    colours /= np.sqrt(peaks)[:, None]
    spectra /= peaks.reshape(-1, *(1,) * len(patch))
    levels = np.sqrt(np.diag(Correlation(colours, spectra).between_channels()))
    return Fit(Correlation(colours * levels, spectra), levels, ceilings)


def _white_level(flat: Array, every: Array) -> Array:
    """The covariance between channels, from the highest frequencies of the flat patches.

    Along the principal axes of ``every`` patch, a pattern fills a few and leaves the rest to noise.
    """
    some = every[:: 1 + len(every) // 2048].astype(np.float64)
    axes = np.linalg.eigh(np.einsum("pi,pj->ij", some, some))[1]
    noise = np.median(_cross_spectrum(np.einsum("cpi,ij->cpj", flat, axes)), axis=0)
    noise /= (1 - 2 / (9 * flat.shape[1])) ** 3  # the median of a mean of squared normals
    return np.asarray(noise + 1e-6 * np.eye(len(noise)))


def _cross_spectrum(terms: Array) -> Array:
    """The covariance between channels at each frequency, from (channels, patches, frequencies)."""
    return np.asarray(np.einsum("apf,bpf->fab", terms, terms) / terms.shape[1])


def _flattest(patches: Survey, energy: Array, coarse: Array) -> Array:
    """Patches whose surroundings are flat at fine and coarse scales."""
    flat = np.concatenate(patches.flattest(energy))
    ring = patches.surroundings(energy / np.median(energy[flat]) + coarse / np.median(coarse[flat]))
    flat = flat[np.argsort(ring[flat])[: max(round(_FLATTEST * len(flat)), 100)]]
    return flat[coarse[flat] <= _STRAY * np.median(coarse[flat])]


def _is_correlated(
    power: Array, patch: Shape, count: int, faintness: float, surroundings: Array
) -> bool:
    """Whether the mean spectrum of ``count`` flat patches is that of correlated noise.

    Texture follows a power law, and varies from place to place. Noise is correlated over a few
    pixels, so its spectrum falls at the highest frequencies and levels off at the lowest, and it
    is a floor that much of the image rests on. Fainter noise may rise more steeply.
    """
    if not (fall := _fall(power, patch, count)):
        return False
    if _plateau(power, patch, count):
        return True
    low, middle, _ = bands(patch)
    rise = _log_ratio(power[low].mean(), np.median(power[middle]))
    if rise > _POWER_LAW * fall:
        return False
    least, quartile = np.quantile(surroundings, [0.02, 0.25]) + 1e-9
    evenness = max(1 - math.log(quartile / least) / 0.7, 0)
    return bool(rise < 0.06 + 0.15 * min(fall, 1.8) ** 3 + 0.2 * (faintness + evenness))


def _fall(power: Array, patch: Shape, count: int) -> float:
    """The fall in log amplitude from middle to high frequencies, or 0 if it may be chance."""
    _, middle, high = bands(patch)
    fall = _log_ratio(np.median(power[middle]), np.median(power[high]))
    is_real = count >= _LEAST_PATCHES and fall >= 0.08 + 2 / math.sqrt(count * middle.sum())
    return fall if is_real else 0.0


def _plateau(power: Array, patch: Shape, count: int) -> float:
    """The power of a spectrum that is level across the middle frequencies and then falls, or 0.

    Compression leaves strong white noise like this. Texture may lift the low frequencies above it.
    """
    radius = frequencies(patch)
    steps = [(radius > 0.32) & (radius < 0.46), (radius > 0.6) & (radius < 0.74), radius > 1.02]
    if not (all(step.any() for step in steps) and _fall(power, patch, count)):
        return 0.0
    middle, upper, top = (float(np.median(power[step])) for step in steps)
    early = max(_log_ratio(middle, upper), 2 / math.sqrt(count * steps[0].sum()))
    return middle if _log_ratio(upper, top) > _KNEE * early else 0.0


def _log_ratio(power: float, other: float) -> float:
    """Of the amplitudes that have these powers."""
    return math.log((power + 1e-9) / (other + 1e-9)) / 2


def _colour_axes(noise: Array, detail: Array, ridge: float) -> Array:
    """Whiten a covariance between channels, then turn to the principal axes of the detail."""
    variances, directions = np.linalg.eigh(noise)
    whiten = (directions / np.sqrt(np.maximum(variances, ridge * variances[-1]))).T
    return np.linalg.eigh(whiten @ detail @ whiten.T)[1][:, ::-1].T @ whiten


def _noise_spectrum(power: Array, patch: Shape, count: int) -> Array:
    """Beyond a plateau, what compression took from flat areas stays around detail: all is white."""
    if level := _plateau(power, patch, count):
        return np.full(patch, _AROUND_DETAIL * level)
    spectrum = power.copy()
    spectrum[0] = power[bands(patch)[0]].max()  # the patches' means are mostly picture
    return spectrum.reshape(patch)
