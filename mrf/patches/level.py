"""How strong the noise is, and how that changes with brightness.

White noise puts equal, independent energy into every frequency of a patch. So the patches with the
least energy at low frequencies are flat, and their high frequencies measure the noise without bias.
"""

import functools
import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from mrf.checks import Array
from mrf.patches.algebra import ROWS, multiply
from mrf.patches.cliques import Shape, cliques_of, gather
from mrf.patches.lanes import aligned, aligned_zeros, whole_lanes
from mrf.patches.missing import interpolate

_HIGH_SHARE = 0.4  # of a patch's frequencies
_FLAT_SHARE = 0.2  # of the patches of like brightness
_BINS = 8
_TEXTURE_LEAK = 0.15  # how much of a low-frequency excess may have reached the high frequencies
_EVIDENCE = 25.0  # the fall in χ² that makes the level depend on brightness


@dataclass(frozen=True, eq=False)
class Level:
    """The noise's standard deviation at some brightnesses; it is constant beyond them."""

    brightness: Array
    deviation: Array

    @classmethod
    def constant(cls, sigma: float) -> "Level":
        return cls(np.zeros(1), np.array([sigma]))

    @property
    def varies(self) -> bool:
        return len(self.brightness) > 1

    def at(self, brightness: Array | float) -> Array:
        return np.asarray(np.interp(brightness, self.brightness, self.deviation))


class Spectra:
    """Some patches of one shape, and their energy at low and at high frequencies."""

    def __init__(self, patch: Shape, shape: Shape, corners: Array) -> None:
        self.area, self.corners, self.cliques = math.prod(patch), corners, cliques_of(patch, shape)
        self.basis = _cosine_basis(patch)
        self.first_high = self.area - max(1, round(_HIGH_SHARE * (self.area - 1)))

    def pixels(self, plane: Array) -> Array:
        rows = aligned_zeros(-(-len(self.corners) // ROWS) * ROWS, len(self.basis))
        gather(aligned(plane.reshape(1, -1)), self.corners, self.cliques, rows)
        return rows

    def split(self, pixels: Array) -> tuple[Array, Array, Array]:
        """Each patch's mean, and its low and its high cosine coefficients."""
        terms = aligned_zeros(*pixels.shape)
        multiply(pixels, False, self.basis, terms)
        terms = terms[: len(self.corners), : self.area]
        return (
            terms[:, 0] / math.sqrt(self.area),
            terms[:, 1 : self.first_high],
            terms[:, self.first_high :],
        )


def estimate_level(
    plane: Array, clipped: list[Array], spectra: Spectra, rng: np.random.Generator
) -> Level:
    """The noise level of one channel, whose brightness spans about 0 to 1.

    ``plane`` has NaN at missing pixels, and ``clipped`` marks those at its lower and upper bound.
    """
    pixels = spectra.pixels(interpolate(plane))
    means, low, high = spectra.split(pixels)
    pixels = pixels[: len(means), : spectra.area]
    repeats = np.count_nonzero(pixels[:, 1:] == pixels[:, :-1], axis=1)
    live = np.flatnonzero(2 * repeats < spectra.area - 1)  # the rest are drawn, padded or saturated
    if len(live) <= len(means) // 100:
        return Level.constant(0.0)
    low, high = _energy(low), _energy(high)
    gain = np.ones(len(means))
    if np.isnan(plane).any():  # interpolation removes noise: see how much of a known noise
        probe = np.where(np.isnan(plane), plane, rng.standard_normal(plane.shape, np.float32))
        gain = _energy(spectra.split(spectra.pixels(interpolate(probe)))[2])
    shares = [
        spectra.split(spectra.pixels(marks))[0] if marks.any() else np.zeros(len(means))
        for marks in clipped
    ]

    independent = min(1.0, plane.size / spectra.area / len(means))
    bins = []
    for members in _by_brightness(means, live):
        count = max(round(_FLAT_SHARE * len(members)), min(len(members), 8))
        flat = members[np.argsort(low[members])[:count]]
        energy = float(high[flat].mean())
        if energy > 0 and gain[flat].any():
            below, above = (float(share[flat].mean()) for share in shares)
            texture = _TEXTURE_LEAK * max(low[flat].mean() / energy - 0.8, 0)
            chance = 2 / (count * independent * (spectra.area - spectra.first_high))
            doubt = chance + texture**2 + (0.5 * (below + above)) ** 2 + 0.02**2
            variance = energy / gain[flat].mean() / _clipped_variance(above)
            bins.append((means[flat].mean(), variance, _clipped_variance(below), 1 / doubt))
    return _fit_level(*np.array(bins, np.float64).T) if bins else Level.constant(0.0)


def noise_correlation(planes: Array, spectra: Spectra) -> Array:
    """How the noise of the channels goes together, seen where they are all flat."""
    _, lows, highs = zip(*(spectra.split(spectra.pixels(plane)) for plane in planes), strict=True)
    roughness = np.sum([_energy(low) for low in lows], axis=0)
    flat = np.argsort(roughness)[: max(1, len(roughness) // 2)]
    terms = np.array([high[flat].ravel() for high in highs], np.float64)
    moment = terms @ terms.T + 1e-3 * terms.shape[1] * np.eye(len(planes))
    scale = np.sqrt(np.diag(moment))
    return moment / np.outer(scale, scale)


def _energy(terms: Array) -> Array:
    return np.einsum("ij,ij->i", terms, terms) / max(terms.shape[1], 1)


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


def _fit_level(brightness: Array, variance: Array, left_by_clip: Array, weight: Array) -> Level:
    """A constant level, unless a linear variance (photons) or deviation (speckle) fits far better.

    A level that varies takes the fall towards black as its own, and not as the work of clipping.
    """

    def misfit(logs: Array) -> tuple[Array, Array]:
        centre = logs @ weight / weight.sum()
        return centre, np.square(logs - centre[..., None]) @ weight

    log_variance, constant_misfit = misfit(np.log(variance / left_by_clip))
    darkest, brightest = brightness.min(), max(brightness.max(), 1.0)
    if len(weight) > 2:
        ratios = np.geomspace(1 / 16, 4096, 65)[:, None]  # the variance at the top over the bottom
        powers = np.array([1.0, 2.0])[:, None, None]

        def log_curves(points: Array) -> Array:
            lines = 1 + (ratios ** (1 / powers) - 1) * (points - darkest) / (brightest - darkest)
            return (powers * np.log(lines)).reshape(-1, len(points))

        centres, misfits = misfit(np.log(variance) - log_curves(brightness))
        best = np.argmin(misfits)
        if constant_misfit > _EVIDENCE + 2 * misfits[best]:
            points = darkest + (brightest - darkest) * np.linspace(0, 1, 64) ** 2
            return Level(points, np.exp((centres[best] + log_curves(points)[best]) / 2))
    return Level.constant(math.exp(log_variance / 2))


@functools.lru_cache(16)
def _cosine_basis(patch: Shape) -> Array:
    """Orthonormal columns, from the constant to the highest frequency."""
    factors = [np.cos(np.pi * np.outer(np.arange(n) + 0.5, np.arange(n)) / n) for n in patch]
    basis = functools.reduce(np.kron, factors)
    frequency = functools.reduce(np.add.outer, (np.arange(n) / n for n in patch)).ravel()
    basis = (basis / np.linalg.norm(basis, axis=0))[:, np.argsort(frequency, kind="stable")]
    return aligned(np.pad(basis, (0, whole_lanes(len(basis)) - len(basis))))
