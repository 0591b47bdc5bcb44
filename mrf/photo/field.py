"""The field for photographs: learned once from a sample, then applied tile by tile."""

import functools
import itertools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from mrf.arrays import Shape, tiles
from mrf.checks import Array, Seed, finite_number
from mrf.imaging.sample import Piece
from mrf.photo.channel_set import AREAS, PASSES, ChannelSet, learn_channel_set
from mrf.photo.noise.model import learn_noise
from mrf.photo.noise.sensor import Sensor
from mrf.photo.noise.summary import summarise
from mrf.photo.sample import as_floats, draw_sample
from mrf.result import Progress

_TILE = 1 << 20  # pixels; margins then cost a tenth, and working memory about 60 MB
_FEW_LEVELS = 64  # up to this range, half a level is about 1% of it or more


@dataclass(frozen=True, eq=False, repr=False)
class PatchField:
    """A Markov random field over overlapping patches, and the noise that it was learned under.

    Attributes
    ----------
    strength : float
        The filters take the noise's standard deviation as this many times what was learned.
    needs_floats : bool
        Whether rounding an estimate to the image's integers would cost over 0.5 dB.
    """

    channel_sets: tuple[ChannelSet, ...]
    strength: float
    needs_floats: bool

    @property
    def sigma(self) -> float:
        """The noise's standard deviation in the image's units, as a root mean square over it."""
        sigmas = [sensor.sigma for sensor in self._sensors]
        return sigmas[0] if len(set(sigmas)) == 1 else math.hypot(*sigmas) / math.sqrt(len(sigmas))

    @property
    def reach(self) -> int:
        """How many pixels of overlap a tile needs for a seamless result."""
        return max(self._margins)

    @property
    def _sensors(self) -> list[Sensor]:
        return [sensor for each in self.channel_sets for sensor in each.noise.sensors]

    @property
    def _margins(self) -> Shape:
        return tuple(np.max([each.margins for each in self.channel_sets], axis=0).tolist())

    @staticmethod
    def std_dtype(dtype: np.dtype) -> np.dtype:
        """The narrowest floats, of at least 32 bits, that hold every value of a dtype."""
        return np.promote_types(dtype, np.float32)

    def image_dtype(self, dtype: np.dtype) -> np.dtype:
        """The dtype in which an image of this dtype is restored."""
        return self.std_dtype(dtype) if self.needs_floats and dtype.kind != "f" else dtype

    def summary(self) -> dict[str, Any]:
        """What was learned, in types that JSON can hold."""
        first = self.channel_sets[0]
        return {
            "sigma": self.sigma,
            **summarise([each.noise for each in self.channel_sets]),
            "strength": self.strength,
            "floats": self.needs_floats,
            "patch": list(first.mixture.patch),
            "components": len(first.mixture.counts),
        }

    def __repr__(self) -> str:
        learned = self.summary()
        patch = "×".join(map(str, learned["patch"]))
        return (
            f"PatchField(sigma={self.sigma:.4g}, patch={patch}, components={learned['components']})"
        )

    def restore(
        self,
        image: Array,
        *,
        mask: Array | None = None,
        progress: Progress | None = None,
        std: Array | None = None,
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
        std : array of floats, optional
            Of the image's shape. It is filled with the posterior standard deviation of each value,
            and with 0 outside the mask.

        Returns
        -------
        array
            Of the image's shape and of `image_dtype`. Integers are rounded and clipped to it.
        """
        _check(image, mask)
        channels = np.cumsum([0, *(len(each.noise.sensors) for each in self.channel_sets)])
        if (image.ndim - 1, image.shape[-1]) != (len(self._margins), channels[-1]):
            raise ValueError(
                f"image has shape {image.shape}, but the field was learned on "
                f"{len(self._margins)} spatial axes and {channels[-1]} channels"
            )
        restored = np.array(image, self.image_dtype(image.dtype))
        if std is not None:
            std[...] = 0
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
            last = first + len(channel_set.noise.sensors)
            block = as_floats(Piece(np.moveaxis(image[..., first:last], -1, 0), mask).cut(outer))
            means, stds = channel_set.restore(block, wanted, functools.partial(tell, job))
            for channel, before, mean, deviation in zip(
                range(first, last), block, means, stds, strict=True
            ):
                _write(mean[inner], before[inner], restored[core][..., channel], inside)
                if std is not None:
                    _write(deviation[inner], 0, std[core][..., channel], inside)
        tell(len(jobs), 0)
        return restored


def learn_patch_field(
    image: Array,
    *,
    sigma: float | None = None,
    strength: float = 1.0,
    mask: Array | None = None,
    rng: Seed = 0,
) -> PatchField:
    """Learn the noise and a prior over patches from a noisy image, or from a sample of a large one.

    Parameters
    ----------
    image : array
        One to three spatial axes, then one of channels. NaN and ±inf are missing pixels.
    sigma : float, optional
        The noise's standard deviation, in the image's units. It is estimated if not given.
    strength : float
        A positive factor on the noise that the filters assume. More than 1 smooths more.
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
    needs_floats = False
    for start, stop in itertools.pairwise(channels * i // count for i in range(count + 1)):
        sample, windows = draw_sample(Piece(np.moveaxis(image[..., start:stop], -1, 0), mask))
        noise = learn_noise(sample, windows, sigma, generator)
        assumed = noise.correlation.assumed(strength)
        channel_sets.append(learn_channel_set(sample, windows, noise, assumed, generator))
        if image.dtype.kind in "iu":
            needs_floats = needs_floats or _rounding_costs(channel_sets[-1], sample)
    return PatchField(tuple(channel_sets), strength, needs_floats)


def _rounding_costs(channel_set: ChannelSet, sample: Array) -> bool:
    """Whether rounding, which adds 1/12 to the squared error, would add over 0.5 dB.

    A picture that spans many levels keeps its integers: in it, half a level cannot be seen.
    """
    sensors = channel_set.noise.sensors
    if not channel_set.noise.is_noisy or max(each.histogram.span for each in sensors) > _FEW_LEVELS:
        return False
    std = channel_set.restore(sample)[1][~np.isnan(sample)]
    return bool((10**0.05 - 1) * np.mean(np.square(std)) < 1 / 12)


def _check(image: Array, mask: Array | None) -> None:
    if image.dtype.kind not in "biuf":
        raise TypeError(f"image must hold real numbers, not {image.dtype}")
    if not 2 <= image.ndim <= 4 or image.size == 0:
        raise ValueError(
            f"image must have 1 to 3 spatial axes and then channels, not shape {image.shape}"
        )
    if mask is not None and mask.shape != image.shape[:-1]:
        raise ValueError(f"mask has shape {mask.shape}, but the image has {image.shape[:-1]}")


def _write(estimate: Array, before: Array | float, target: Array, inside: Array | None) -> None:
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
