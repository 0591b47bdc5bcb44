"""A grid of patches over the sample, and the statistics that tell noise from picture.

Noise is what is left where the picture is flat. A patch is judged flat by the ring of patches
around it, so that the choice is independent of its own noise, whatever that noise's distribution.
"""

import math
from dataclasses import dataclass

import numpy as np

from mrf.arrays import Shape, box_sum, interpolate
from mrf.checks import Array
from mrf.photo.kernels.cliques import cliques_of, corner_axes, flat_grid, gather
from mrf.photo.kernels.matrices import AS_IS, multiply, whole_rows
from mrf.photo.noise.spectra import cosine_basis, frequencies
from mrf.photo.sample import Windows
from mrf.runtime.vectors import aligned_copy, aligned_zeros, whole_lanes

_FLAT_SHARE = 0.25  # of the patches of like brightness
_STRAY = 2.5  # times the median energy: such a patch holds an edge that its ring does not
_BINS = 8  # of brightness; a round value, not tuned
_LEAST_BIN = 48  # patches


@dataclass(frozen=True, eq=False)
class Survey:
    """Patches of one channel, a row each.

    Attributes
    ----------
    pixels, terms : arrays (patches, area)
        The values, with gaps interpolated, and their cosine coefficients.
    energy : array
        The mean square coefficient, weighted by frequency squared so that texture counts little.
    present, usable : arrays of bool
        The more complete patches, and those of them that are not constant. A constant patch is
        padding, saturation or paper, and says nothing of the noise elsewhere.
    dependence_of_gaps : float
        What interpolation adds to the `dependence` of white noise.
    """

    patch: Shape
    grid: Shape
    pixels: Array
    terms: Array
    energy: Array
    present: Array
    usable: Array
    dependence_of_gaps: float

    @property
    def brightness(self) -> Array:
        return self.terms[:, 0] / math.sqrt(self.terms.shape[1])

    def power(self, band: Array, patches: Array | slice = slice(None)) -> Array:
        """Each patch's mean square coefficient in a band of frequencies."""
        return np.asarray(np.square(self.terms[patches][:, band]).mean(axis=1))

    def cumulant(self, chosen: Array, deviations: Array | float = 1.0) -> float:
        """The `dependence` of some patches, over their deviations, beyond what chance gives."""
        pixels = self.pixels[chosen] / np.reshape(deviations, (-1, 1)).astype(np.float32)
        found = dependence(pixels, self.patch) - self.dependence_of_gaps
        return math.copysign(max(abs(found) - 4 * sampling_error(pixels), 0), found)

    def structure(self, chosen: Array, grey_level: float) -> float:
        """How far some patches are from noise, over the most that noise shows: 1 is picture."""
        faintness = grey_level / math.sqrt(self.energy[chosen].mean())
        pixels = self.pixels[chosen]
        runs = regularity(pixels, self.patch) - sampling_error(pixels)
        return max(
            self.cumulant(chosen) / most_dependence(faintness), runs / (0.05 + 0.7 * faintness), 0
        )

    def surroundings(self, energy: Array) -> Array:
        """The mean of an energy over the nearest patches that do not overlap each one."""
        values = np.where(self.usable, energy, energy.max()).reshape(self.grid)
        return (_ring_sum(values) / np.maximum(_ring_sum(np.ones_like(values)), 1)).ravel()

    def flattest(self, energy: Array) -> list[Array]:
        """The flattest patches in each of some bins, narrow in both brightness and number."""
        ring = self.surroundings(energy)
        patches = np.flatnonzero(self.usable)
        patches = patches[np.argsort(self.brightness[patches])]
        even = np.searchsorted(self.brightness[patches], np.arange(1, _BINS) / _BINS)
        cuts = [0]
        for cut in np.sort(np.append(even, np.arange(1, _BINS) * len(patches) // _BINS)):
            if cuts[-1] + _LEAST_BIN <= cut <= len(patches) - _LEAST_BIN:
                cuts.append(cut)
        found = []
        for members in np.split(patches, cuts[1:]) if len(patches) else ():
            count = max(round(_FLAT_SHARE * len(members)), _LEAST_BIN // 2)
            flat = members[np.argsort(ring[members])[:count]]
            found.append(flat[energy[flat] <= _STRAY * np.median(energy[flat])])
        return found


def survey(plane: Array, patch: Shape, windows: Windows, rng: np.random.Generator) -> Survey:
    """Patches that overlap by just under half, of a plane that has NaN where it is missing."""
    steps = tuple(side // 2 + 1 for side in patch)
    axes = corner_axes(patch, windows.shape, steps)
    grid = (windows.count, *map(len, axes))
    axes[0] = (np.arange(windows.count)[:, None] * windows.shape[0] + axes[0]).ravel()
    corners = flat_grid(axes, plane.shape)
    pixels, terms = _transform(interpolate(plane), corners, patch)
    missing = np.isnan(plane)
    gaps = np.zeros(len(corners))
    if missing.any():
        gaps = _transform(missing, corners, patch)[0].mean(axis=1)
    present = gaps <= np.quantile(gaps[gaps < 1], 0.75) if (gaps < 1).any() else gaps < 1
    usable = present & (pixels != pixels[:, :1]).any(axis=1)
    dependence_of_gaps = 0.0
    if gaps[usable].any():
        # Interpolation removes noise. A known noise with the same gaps shows how much.
        noise = rng.standard_normal(plane.shape, np.float32)
        whole = _transform(noise, corners[usable], patch)
        holed = _transform(interpolate(noise + 0 * plane), corners[usable], patch)
        lost = np.square(whole[1]).sum(axis=0) / (np.square(holed[1]).sum(axis=0) + 1e-6)
        terms[:, 1:] *= np.sqrt(lost[1:])
        dependence_of_gaps = dependence(holed[0], patch) - dependence(whole[0], patch)
    weights = (frequencies(patch) ** 2).astype(np.float32)
    energy = np.einsum("pf,f->p", np.square(terms), weights / weights.sum())
    usable &= energy > 0
    return Survey(patch, grid, pixels, terms, energy, present, usable, dependence_of_gaps)


def most_dependence(faintness: float) -> float:
    """The `dependence` that noise can show, given one grey level over its standard deviation.

    Resampling makes strong noise a little uneven. Of faint noise, JPEG keeps a few coefficients.
    """
    return 0.25 + 5.5 * faintness


def sampling_error(pixels: Array) -> float:
    """The relative standard error of a variance. Overlap and weighting leave a quarter of them."""
    return math.sqrt(2 / (pixels.size / 4))


def dependence(pixels: Array, patch: Shape) -> float:
    """The fourth-order cumulant E[a²b²] − 1 − 2E[ab]² of neighbouring standardised differences.

    It is 0 for Gaussian noise of any correlation, and for independent noise of any distribution.
    Edges, strokes and textures put large differences side by side, which makes it about 1 or more.
    """
    patches = _patches_last(pixels, patch)
    long = [axis for axis, side in enumerate(patch) if side > 2]
    found = []
    for axis in long:
        steps = np.diff(patches, axis=axis)
        steps -= steps.mean(axis=tuple(range(len(patch))))
        steps /= math.sqrt(np.mean(np.square(steps), dtype=np.float64)) or 1
        # The two differences must share no pixel: side by side if there is room, else in line.
        across = next((other for other in long if other != axis), axis)
        lag = 2 if across == axis else 1
        steps = np.moveaxis(steps, across, 0)
        if (products := steps[lag:] * steps[:-lag]).size:
            found.append(np.mean(products**2) - 1 - 2 * products.mean() ** 2)
    return float(np.mean(found)) if found else 0.0


def regularity(pixels: Array, patch: Shape) -> float:
    """By what fraction the share of unequal pixels changes with the distance between them.

    Noise makes pixels equal only by chance, be it in counts or by clipping. Drawing repeats them.
    """
    patches = _patches_last(pixels, patch)
    found = [0.0]
    for axis, side in enumerate(patch):
        lines = np.moveaxis(patches, axis, 0)
        unequal = [lines[lag:] != lines[:-lag] for lag in (1, 2, 4) if lag < side]
        shares = [np.count_nonzero(each) / each.size for each in unequal]
        found += [np.ptp(shares) / max(shares)] if any(shares) else []
    return float(max(found))


def _transform(plane: Array, corners: Array, patch: Shape) -> tuple[Array, Array]:
    """The pixels and the cosine coefficients of the patches at these corners."""
    area = math.prod(patch)
    pixels = aligned_zeros(whole_rows(len(corners)), whole_lanes(area))
    gather(aligned_copy(plane.reshape(1, -1)), corners, cliques_of(patch, plane.shape), pixels)
    terms = aligned_zeros(*pixels.shape)
    basis = np.pad(cosine_basis(patch), (0, whole_lanes(area) - area))
    multiply(pixels, AS_IS, aligned_copy(basis), terms)
    return pixels[: len(corners), :area], terms[: len(corners), :area]


def _patches_last(pixels: Array, patch: Shape) -> Array:
    """NumPy is fast only along a long last axis."""
    return np.ascontiguousarray(pixels.T).reshape(*patch, -1)


def _ring_sum(values: Array) -> Array:
    """The sum over the cells two steps away, within each window along the first axis."""
    axes = values.ndim - 1
    return box_sum(values, (1,) + (5,) * axes) - box_sum(values, (1,) + (3,) * axes)
