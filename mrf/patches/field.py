"""The field for photographs: learned once from a sample, then applied tile by tile."""

import functools
import itertools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from mrf.arrays import Shape, tiles
from mrf.checks import Array, Seed, finite_number
from mrf.patches.channel_set import AREAS, PASSES, ChannelSet, learn_channel_set
from mrf.patches.filters.matching import WINDOWS
from mrf.patches.sample import draw_sample, read_block
from mrf.result import Progress

_TILE = 1 << 20  # pixels; margins then cost a tenth, and working memory about 60 MB


@dataclass(frozen=True, eq=False, repr=False)
class PatchField:
    """A Markov random field over overlapping patches, and the noise that it was learned under."""

    channel_sets: tuple[ChannelSet, ...]

    @property
    def sigma(self) -> float:
        """The noise's standard deviation in the image's units, as a root mean square over it."""
        sigmas = [
            sensor.sigma for channel_set in self.channel_sets for sensor in channel_set.sensors
        ]
        return sigmas[0] if len(set(sigmas)) == 1 else math.hypot(*sigmas) / math.sqrt(len(sigmas))

    @property
    def reach(self) -> int:
        """How many pixels of overlap a tile needs for a seamless result."""
        return max(self._margins)

    @property
    def _smallest(self) -> Shape:
        """The least block that holds every patch."""
        patches = [
            patch for each in self.channel_sets for patch in (each.mixture.patch, *each.patches)
        ]
        return tuple(map(max, *patches))

    @property
    def _margins(self) -> Shape:
        sides = self._smallest
        return tuple(
            side + search // 2 for side, search in zip(sides, WINDOWS[len(sides)], strict=True)
        )

    def summary(self) -> dict[str, Any]:
        """What was learned, in types that JSON can hold."""
        sensors = [sensor for channel_set in self.channel_sets for sensor in channel_set.sensors]
        lows, highs = zip(*(sensor.bounds for sensor in sensors), strict=True)
        return {
            "sigma": self.sigma,
            "channel_sigmas": [sensor.sigma for sensor in sensors],
            "sigma_varies": any(sensor.level.varies for sensor in sensors),
            "smeared": any(channel_set.smeared for channel_set in self.channel_sets),
            "clipped_below": min(filter(math.isfinite, lows), default=None),
            "clipped_above": max(filter(math.isfinite, highs), default=None),
            "impulse_rate": sum(sum(sensor.impulses.values()) for sensor in sensors) / len(sensors),
            "patch": list(self.channel_sets[0].mixture.patch),
            "components": len(self.channel_sets[0].mixture.counts),
        }

    def __repr__(self) -> str:
        learned = self.summary()
        patch = "×".join(map(str, learned["patch"]))
        return (
            f"PatchField(sigma={self.sigma:.4g}, patch={patch}, components={learned['components']})"
        )

    def restore(
        self, image: Array, *, mask: Array | None = None, progress: Progress | None = None
    ) -> Array:
        """Denoise an image, or a block of one, and fill in its missing pixels.

        Parameters
        ----------
        image : array
            With the axes and channels of the image that the field was learned from.
        mask : array of bool, optional
            Pixels outside it are neither used nor changed.
        progress : callable, optional
            Told of each pass over each tile.

        Returns
        -------
        array
            Of the image's shape and dtype. Integers are rounded and clipped to it.
        """
        _check(image, mask)
        channels = np.cumsum([0, *(len(channel_set.sensors) for channel_set in self.channel_sets)])
        if (image.ndim - 1, image.shape[-1]) != (len(self._smallest), channels[-1]):
            raise ValueError(
                f"image has shape {image.shape}, but the field was learned on "
                f"{len(self._smallest)} spatial axes and {channels[-1]} channels"
            )
        restored = np.array(image)
        pieces = tiles(image.shape[:-1], _TILE, self._margins)
        jobs = list(itertools.product(pieces, zip(self.channel_sets, channels, strict=False)))

        def tell(job: int, passes: int) -> None:
            if progress:
                progress("denoising", job * PASSES + passes, len(jobs) * PASSES)

        for job, ((core, outer, inner), (channel_set, first)) in enumerate(jobs):
            tell(job, 0)
            wanted = None if mask is None else mask[outer] != 0
            inside = None if wanted is None else wanted[inner]
            if inside is not None and not inside.any():
                continue
            block = read_block(image[..., first : first + len(channel_set.sensors)], mask, outer)
            lacking = np.maximum(np.subtract(self._smallest, block.shape[1:]), 0)
            if lacking.any():
                block = np.pad(block, [(0, 0), *((0, n) for n in lacking)], "symmetric")
                wanted = None
            estimate = channel_set.restore(block, wanted, functools.partial(tell, job))
            for channel, (plane, before) in enumerate(zip(estimate, block, strict=True), first):
                _write(plane[inner], before[inner], restored[core][..., channel], inside)
        tell(len(jobs), 0)
        return restored


def learn_patch_field(
    image: Array, *, sigma: float | None = None, mask: Array | None = None, rng: Seed = 0
) -> PatchField:
    """Learn the noise and a prior over patches from a noisy image, or from a sample of a large one.

    Parameters
    ----------
    image : array
        One to three spatial axes, then one of channels. NaN and ±inf are missing pixels.
    sigma : float, optional
        The noise's standard deviation, in the image's units. It is estimated if not given.
    mask : array of bool, optional
        Of the spatial shape, True where a pixel takes part.
    rng : int, Generator or None
        Seeds the choice of patches. The result does not depend on the number of threads.

    Examples
    --------
    >>> clean = 100 * np.sin(np.arange(96) / 8)[:, None, None] * np.ones((96, 96, 1))
    >>> noisy = clean + np.random.default_rng(0).normal(0, 20, clean.shape)
    >>> field = learn_patch_field(noisy)
    >>> round(field.sigma, -1)
    20.0
    >>> bool(np.std(field.restore(noisy) - clean) < 4)
    True
    """
    _check(image, mask)
    if sigma is not None:
        sigma = finite_number(sigma, "sigma", least=0)
    generator = np.random.default_rng(rng)
    channels = image.shape[-1]
    count = -(-channels // max(AREAS))
    channel_sets = []
    for start, stop in itertools.pairwise(channels * i // count for i in range(count + 1)):
        sample, windows = draw_sample(image[..., start:stop], mask, generator)
        channel_sets.append(learn_channel_set(sample, windows, sigma, generator))
    return PatchField(tuple(channel_sets))


def _check(image: Array, mask: Array | None) -> None:
    if image.dtype.kind not in "biuf":
        raise TypeError(f"image must hold real numbers, not {image.dtype}")
    if not 2 <= image.ndim <= 4 or image.size == 0:
        raise ValueError(
            f"image must have 1 to 3 spatial axes and then channels, not shape {image.shape}"
        )
    if mask is not None and mask.shape != image.shape[:-1]:
        raise ValueError(f"mask has shape {mask.shape}, but the image has {image.shape[:-1]}")


def _write(estimate: Array, before: Array, target: Array, inside: Array | None) -> None:
    """Store what has changed, so that untouched pixels keep digits that float64 would lose."""
    changed = estimate != before if inside is None else (estimate != before) & inside
    if target.dtype.kind == "f":
        limit = min(np.finfo(target.dtype).max, np.finfo(np.float64).max)
        estimate = np.clip(estimate, -limit, limit)
    elif target.dtype.kind == "b":
        estimate = estimate > 0.5
    else:
        limits = np.iinfo(target.dtype)
        estimate = np.clip(np.rint(estimate), limits.min, np.nextafter(limits.max + 1.0, 0))
    with np.errstate(invalid="ignore"):  # NaN outside the mask is cast, though never stored
        np.copyto(target, estimate, casting="unsafe", where=changed)
