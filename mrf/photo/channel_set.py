"""The whole model for a few channels, from a block of pixels to its estimate."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mrf.arrays import Shape, box_sum, interpolate, neighbourhood
from mrf.checks import Array
from mrf.photo.binning import binned, enlarged
from mrf.photo.filters.groups import filter_groups
from mrf.photo.filters.matching import WINDOWS
from mrf.photo.filters.mixture import Mixture
from mrf.photo.filters.mixture_fitting import learn_mixture
from mrf.photo.kernels.cliques import flat, patch_shape
from mrf.photo.noise.correlation import Correlation
from mrf.photo.noise.model import NoiseModel
from mrf.photo.sample import Windows
from mrf.runtime.threads import parallel_map
from mrf.runtime.vectors import aligned_zeros

AREAS = {1: (49, 81, 48), 2: (49, 64, 48), 3: (25, 64, 32), 4: (25, 64, 32)}
"""The pixels in a patch of the mixture and of each later pass, by the number of channels."""

PASSES = len(AREAS[1])
_PATCHES = 1 << 16  # to learn from
_STEP, _FILL_STEP = 3, 2  # between the mixture's patches
_RELAXATION = 1.6  # the passes converge slowly, so each one's step is lengthened for the next
_FILL_ROUNDS = 8  # at most; each about halves the variance of the assumed noise
_FEW, _ENOUGH = 1.0, 4.0  # photons a pixel, between which bins give way to single pixels
_DIM_SHARE = 0.1  # of the estimate that must come from bins, for them to be worth their time
_FROM_BINS = 0.5  # of the low frequencies: the two estimates are about equally good there
_BINNINGS = 2  # at most
_LEAST_BINNED = 16  # bins along an axis: room for two patches


@dataclass(frozen=True, eq=False)
class ChannelSet:
    """Up to four channels that are denoised together.

    Attributes
    ----------
    assumed : Correlation
        The noise as the filters take it.
    patches : tuple of shapes
        The patch of each pass over groups.
    contrast : float
        The mean square step between neighbours, where the noise variance is 1.
    coarser : ChannelSet or None
        The model of the image in bins of shape ``bin``. Correlated noise reaches beyond a patch, so
        the low frequencies come partly from it. Single photons are far from Gaussian, and the
        filters would keep them as detail, so dim regions come wholly from it.
    """

    noise: NoiseModel
    assumed: Correlation
    mixture: Mixture
    patches: tuple[Shape, ...]
    contrast: float
    bin: Shape
    coarser: "ChannelSet | None"

    @property
    def margins(self) -> Shape:
        """How far a pixel's estimate looks along each axis."""
        if self.coarser:
            return tuple(np.multiply(self.bin, self.coarser.margins).tolist())
        sides = self._smallest
        return tuple(side + n // 2 for side, n in zip(sides, WINDOWS[len(sides)], strict=True))

    @property
    def _smallest(self) -> Shape:
        """The least block that holds every patch."""
        return tuple(map(max, self.mixture.patch, *self.patches))

    def restore(
        self, block: Array, wanted: Array | None = None, tell: Callable[[int], None] | None = None
    ) -> tuple[Array, Array]:
        """The estimate of what `as_floats` gave, and its standard deviation.

        It will ``tell`` of the passes done so far. Outside ``wanted`` the answer may be rough.
        """
        lacking = np.maximum(np.subtract(self._smallest, block.shape[1:]), 0)
        if lacking.any():
            padded = np.pad(block, [(0, 0), *((0, n) for n in lacking)], "symmetric")
            mean, std = self.restore(padded, None, tell)
            own = tuple(map(slice, block.shape))
            return mean[own], std[own]
        stable = self.noise.stabilise(block)
        missing = np.isnan(stable)
        gaps = bool((missing if wanted is None else missing & wanted).any())
        if not (self.noise.is_noisy or gaps):
            return block, np.zeros_like(stable)
        stable, variance = self._filter(stable, missing, gaps, tell)
        mean = np.empty(block.shape)
        std = np.empty(block.shape)
        for c, sensor in enumerate(self.noise.sensors):
            mean[c], std[c] = sensor.restore(stable[c], variance[c], block[c], missing[c])
        if self.coarser:
            self._add_bins(self.coarser, np.where(missing, np.nan, block), mean, std)
        for plane, values, absent in zip(mean, block, missing, strict=True):
            if not absent.all():  # ringing must not leave the range of the data, as below 0 counts
                seen = values[~absent] if absent.any() else values
                np.clip(plane, seen.min(), seen.max(), out=plane)
        return mean, std

    def _add_bins(self, coarser: "ChannelSet", block: Array, mean: Array, std: Array) -> None:
        """Move an estimate and its standard deviation towards those of the binned block."""
        pairs = zip(self.noise.sensors, block, strict=True)
        kept = np.array([sensor.keeps(values) for sensor, values in pairs])
        coarse, coarse_std = coarser.restore(binned(np.where(kept, np.nan, block), self.bin))
        change = np.nan_to_num(coarse - binned(np.where(kept, np.nan, mean), self.bin))
        change, coarse, coarse_std = (
            enlarged(each, self.bin, block.shape[1:]) for each in (change, coarse, coarse_std)
        )
        share = _binned_share(self.noise, coarse)
        np.copyto(mean, share * coarse + (1 - share) * (mean + _FROM_BINS * change), where=~kept)
        np.copyto(std, share * np.abs(coarse_std) + (1 - share) * std, where=~kept)

    def _filter(
        self, stable: Array, missing: Array, gaps: bool, tell: Callable[[int], None] | None
    ) -> tuple[Array, Array]:
        """The posterior mean and variance of stabilised channels."""
        stable = np.array(parallel_map(interpolate, stable)) if missing.any() else stable
        colours = self.assumed.colours
        back = np.linalg.inv(colours)
        if gaps:
            # Assuming strong noise lets edges grow across a gap; weaker noise then adds the detail.
            rounds = min(_FILL_ROUNDS, 1 + round(math.log2(self.contrast)))
            for noise in np.geomspace(self.contrast, 1, rounds):
                estimate = self.mixture.filter(_mix(colours, stable), _FILL_STEP, noise)
                np.copyto(stable, _mix(back, estimate), where=missing)
        variance = np.zeros_like(stable)
        if self.noise.is_noisy:
            planes = _mix(colours, stable)
            pilot = self.mixture.filter(planes, _STEP)
            for done, patch in enumerate(self.patches, 1):
                if tell:
                    tell(done)
                wanted = variance if done == len(self.patches) else None
                estimate = filter_groups(planes, pilot, self.assumed.spectra, patch, wanted)
                pilot += np.float32(_RELAXATION) * (estimate - pilot)
            stable = _mix(back, estimate)
            variance = _mix(back**2, variance)
        if gaps:
            variance += _gap_variance(stable, missing)
        return stable, variance


def learn_channel_set(
    sample: Array,
    windows: Windows,
    noise: NoiseModel,
    assumed: Correlation,
    rng: np.random.Generator,
    binnings: int = _BINNINGS,
) -> ChannelSet:
    """Learn the mixture from what `draw_sample` gave, under the ``assumed`` correlation."""
    stable = noise.stabilise(sample)
    missing = np.isnan(stable)
    stable = np.array(parallel_map(interpolate, stable)) if missing.any() else stable
    steps = np.diff(flat(stable))[:, ::7].astype(np.float64)
    contrast = max(1.0, np.square(steps).sum() / max(steps.size, 1))
    patch, *later = (patch_shape(area, windows.shape) for area in AREAS[len(sample)])
    gaps = missing.mean(axis=0, dtype=np.float32)
    corners = windows.corners(patch, gaps, _PATCHES, rng)
    mixture = learn_mixture(_mix(assumed.colours, stable), assumed.spectra, corners, patch, rng)

    box = tuple(2 if side >= 2 * _LEAST_BINNED else 1 for side in windows.shape)
    coarser = None
    varies = any(sensor.curve.varies for sensor in noise.sensors)
    if binnings and max(box) > 1 and noise.is_noisy and (varies or not assumed.is_white):
        bins, layout = windows.binned(np.where(missing, np.nan, sample), box)
        means = layout.binned(bins, box)[0]
        seen = ~np.isnan(means)
        is_dim = _binned_share(noise, means)[seen].sum() > _DIM_SHARE * seen.sum()
        if is_dim or (binnings == _BINNINGS and not assumed.is_white):
            coarser = learn_channel_set(
                bins, layout, noise.binned(box), assumed.binned(box), rng, binnings - 1
            )
    return ChannelSet(noise, assumed, mixture, tuple(later), contrast, box, coarser)


def _gap_variance(filled: Array, missing: Array) -> Array:
    """The variance of filled pixels, as that of the known ones about their neighbours' mean."""
    box = neighbourhood(filled.shape[1:])
    variances = []
    for plane, holes in zip(filled, missing, strict=True):
        errors = np.square(plane - box_sum(plane, box) / box_sum(np.ones_like(plane), box))
        variances.append(interpolate(np.where(holes, np.float32("nan"), errors)) * holes)
    return np.array(variances)


def _binned_share(noise: NoiseModel, means: Array) -> Array:
    """How much of the estimate comes from bins, at each of these brightnesses."""
    photons = [sensor.curve.photons(own) for sensor, own in zip(noise.sensors, means, strict=True)]
    return np.clip((math.log(_ENOUGH) - np.log(photons)) / math.log(_ENOUGH / _FEW), 0, 1)


def _mix(matrix: Array, planes: Array) -> Array:
    return np.einsum(
        "ij,j...->i...", matrix.astype(np.float32), planes, out=aligned_zeros(*planes.shape)
    )
