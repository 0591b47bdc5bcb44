"""The whole model for a few channels, from a block of pixels to its estimate."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mrf.arrays import Shape, interpolate
from mrf.checks import Array, children
from mrf.patches.filters.groups import filter_groups
from mrf.patches.filters.mixture import Mixture
from mrf.patches.filters.mixture_fitting import learn_mixture
from mrf.patches.kernels.cliques import flat, patch_shape
from mrf.patches.noise.sensor import Sensor, learn_sensor
from mrf.patches.noise.smear import is_smeared
from mrf.patches.noise.spectra import Spectra, noise_correlation
from mrf.patches.sample import Windows
from mrf.runtime.threads import parallel_map
from mrf.runtime.vectors import aligned_zeros

AREAS = {1: (64, 64, 48), 2: (49, 64, 48), 3: (36, 48, 32), 4: (25, 48, 32)}
"""The pixels in a patch of the mixture and of each later pass, by the number of channels."""

PASSES = len(AREAS[1])
_PATCHES = 1 << 17  # to learn from, shared among the channels
_STEP, _FILL_STEP = 3, 2  # between the mixture's patches
_FILL_ROUNDS = 8  # at most; each about halves the variance of the assumed noise


@dataclass(frozen=True, eq=False)
class ChannelSet:
    """Up to four channels that are denoised together.

    Attributes
    ----------
    colours : array (channels, channels)
        Turns stabilised channels into ones with independent noise, the most detailed first.
    patches : tuple of shapes
        The patch of each pass over groups.
    contrast : float
        The mean square step between neighbours, where the noise variance is 1.
    smeared : bool
        Whether the noise had lost its highest frequencies, and was measured at half size.
    """

    sensors: tuple[Sensor, ...]
    colours: Array
    mixture: Mixture
    patches: tuple[Shape, ...]
    contrast: float
    smeared: bool

    def restore(self, block: Array, wanted: Array | None, tell: Callable[[int], None]) -> Array:
        """Denoise what `read_block` gave, and ``tell`` of the passes done so far.

        Outside ``wanted`` the answer may be rough.
        """
        stable = _stabilise(self.sensors, block)
        missing = np.isnan(stable)
        noisy = any(sensor.sigma for sensor in self.sensors)
        gaps = (missing if wanted is None else missing & wanted).any()
        if not (noisy or gaps):
            return block
        stable = np.array(parallel_map(interpolate, stable)) if missing.any() else stable
        back = np.linalg.inv(self.colours)
        if gaps:
            # Assuming strong noise lets edges grow across a gap; weaker noise then adds the detail.
            rounds = min(_FILL_ROUNDS, 1 + round(math.log2(self.contrast)))
            for noise in np.geomspace(self.contrast, 1, rounds):
                estimate = self.mixture.filter(_mix(self.colours, stable), _FILL_STEP, noise)
                np.copyto(stable, _mix(back, estimate), where=missing)
        if noisy:
            planes = _mix(self.colours, stable)
            estimate = self.mixture.filter(planes, _STEP)
            for done, patch in enumerate(self.patches, 1):
                tell(done)
                estimate = filter_groups(planes, estimate, patch)
            stable = _mix(back, estimate)
        return np.array(
            parallel_map(
                lambda c: self.sensors[c].restore(stable[c], block[c], missing[c]),
                range(len(block)),
            )
        )


def learn_channel_set(
    sample: Array, windows: Windows, sigma: float | None, rng: np.random.Generator
) -> ChannelSet:
    """Learn the noise, the colour axes and the mixture from what `draw_sample` gave."""

    def learn_sensors(binning: int) -> tuple[Sensor, ...]:
        tasks = zip(sample, children(rng, len(sample)), strict=True)
        return tuple(
            parallel_map(
                lambda task: learn_sensor(task[0], windows, sigma, task[1], binning), tasks
            )
        )

    sensors = learn_sensors(1)
    smeared = sigma is None and not any(sensor.impulses for sensor in sensors)
    smeared = smeared and is_smeared(sample, max(sensor.sigma for sensor in sensors), windows, rng)
    if smeared:
        sensors = learn_sensors(2)
    stable = _stabilise(sensors, sample)
    missing = np.isnan(stable)
    gaps = missing.mean(axis=0, dtype=np.float32)
    stable = np.array(parallel_map(interpolate, stable))
    steps = np.diff(flat(stable))[:, ::7].astype(np.float64)
    detail = steps @ steps.T / max(steps.shape[1], 1)

    patch, *later = (patch_shape(area, windows.shape) for area in AREAS[len(sample)])
    colours = np.eye(len(sample))
    if len(sample) > 1 and math.prod(patch) > 1:
        spectra = Spectra(patch, gaps.shape, windows.corners(patch, gaps, 4096, rng))
        colours = _colour_axes(noise_correlation(stable, spectra), detail)
    corners = windows.corners(patch, gaps, _PATCHES // len(sample), rng)
    mixture = learn_mixture(_mix(colours, stable), corners, patch, rng)
    return ChannelSet(
        sensors, colours, mixture, tuple(later), max(1.0, np.trace(detail) / len(sample)), smeared
    )


def _stabilise(sensors: tuple[Sensor, ...], block: Array) -> Array:
    return np.array(parallel_map(lambda c: sensors[c].stabilise(block[c]), range(len(block))))


def _colour_axes(correlation: Array, detail: Array) -> Array:
    """Whiten the noise, then turn to the principal axes of the detail.

    No direction counts as much quieter than the loudest: a JPEG's colour noise is not gone, it has
    moved to the low frequencies, where it was not measured.
    """
    variances, directions = np.linalg.eigh(correlation)
    whiten = (directions / np.sqrt(np.maximum(variances, variances[-1] / 2))).T
    return np.linalg.eigh(whiten @ detail @ whiten.T)[1][:, ::-1].T @ whiten


def _mix(matrix: Array, planes: Array) -> Array:
    return np.einsum(
        "ij,j...->i...", matrix.astype(np.float32), planes, out=aligned_zeros(*planes.shape)
    )
