"""The field for photographs: learned once from a sample, then applied tile by tile."""

import functools
import itertools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from mrf.arrays import Shape, Window, tiles
from mrf.checks import Array, Seed, float_type
from mrf.imaging.sample import Piece
from mrf.imaging.tiling import over_tiles
from mrf.learning.noise import Gaussian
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
    def noise(self) -> Gaussian:
        """The white noise of the same root mean square."""
        return Gaussian(self.sigma, min(1.0, self.summary()["impulse_rate"]))

    @property
    def margins(self) -> Shape:
        """The overlap that tiles need along each axis, for a seamless result."""
        return tuple(np.max([each.margins for each in self.channel_sets], axis=0).tolist())

    @property
    def _sensors(self) -> list[Sensor]:
        return [sensor for each in self.channel_sets for sensor in each.noise.sensors]

    def dtypes(self, planes: Array) -> tuple[np.dtype, np.dtype]:
        """Of the restored image, and of its standard deviation."""
        floats = np.dtype(float_type(planes))
        return floats if self.needs_floats else planes.dtype, floats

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

    def restore(self, image: Piece, progress: Progress | None = None) -> list[Array]:
        """The estimate and its standard deviation, channels last. Missing pixels are filled in.

        Outside the mask they are the image itself and 0. Integers are rounded and clipped.
        """
        pieces = tiles(image.shape, _TILE, self.margins)
        steps = len(pieces) * len(self.channel_sets) * PASSES

        def tell(earlier_sets: int, passes: int) -> None:
            if progress:
                progress("denoising", earlier_sets * PASSES + passes, steps)

        def restore_tile(number: int, window: Window) -> tuple[Array, Array]:
            planes, mask = image.cut(window)
            image_dtype, std_dtype = self.dtypes(planes)
            restored = planes.astype(image_dtype)
            std = np.zeros(planes.shape, std_dtype)
            own = slice(0, 0)
            for done, channel_set in enumerate(self.channel_sets, number * len(self.channel_sets)):
                tell(done, 0)
                own = slice(own.stop, own.stop + len(channel_set.noise.sensors))
                if mask is None or mask.any():
                    block = as_floats(Piece(planes[own], mask))
                    means, stds = channel_set.restore(block, mask, functools.partial(tell, done))
                    _write(means, block, restored[own], mask)
                    _write(stds, 0, std[own], mask)
            return np.moveaxis(restored, 0, -1), np.moveaxis(std, 0, -1)

        answers = over_tiles(restore_tile, image.shape, pieces, at_once=1)
        tell(0, steps)
        return answers


def learn_patch_field(
    image: Piece, *, sigma: float | None = None, strength: float = 1.0, rng: Seed = 0
) -> PatchField:
    """Learn the noise and a prior over patches from a sample of a noisy image.

    A given ``sigma`` is the standard deviation of white noise, in the image's units.
    """
    generator = np.random.default_rng(rng)
    channels = len(image.planes)
    count = -(-channels // max(AREAS))
    channel_sets = []
    needs_floats = False
    for start, stop in itertools.pairwise(channels * i // count for i in range(count + 1)):
        sample, windows = draw_sample(Piece(image.planes[start:stop], image.mask))
        noise = learn_noise(sample, windows, sigma, generator)
        assumed = noise.correlation.assumed(strength)
        channel_sets.append(learn_channel_set(sample, windows, noise, assumed, generator))
        if image.planes.dtype.kind in "iu":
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
