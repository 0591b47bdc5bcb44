"""The steps of `denoise`, for an array in memory. A Dask array shares the learning."""

import copy
import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mrf.arrays import whole
from mrf.checks import Array, boolean_mask
from mrf.fields.two_level.field import TwoLevelField
from mrf.fields.two_level.learning import learn_two_levels
from mrf.fields.two_level.posterior import Posterior
from mrf.fields.two_level.settings import Settings
from mrf.fields.two_level.start import CoarseField
from mrf.imaging.channels import Channels, hides_filler
from mrf.imaging.padding import within_margins
from mrf.imaging.prepare import prepare
from mrf.imaging.sample import Piece
from mrf.learning.noise import Gaussian
from mrf.plumbing.blas import one_blas_thread
from mrf.result import Progress

if TYPE_CHECKING:
    from mrf.photo.field import PatchField

    Learned = TwoLevelField | PatchField


class Restored(NamedTuple):
    """``image`` and ``std`` have the picture's channels, last."""

    learned: "Learned"
    image: Array
    std: Array | None = None
    posterior: Posterior | None = None
    labels: Array | None = None
    marginals: Array | None = None
    sweeps: int | None = None
    converged: bool | None = None


@dataclass(frozen=True, eq=False)
class Job:
    """The caller's checked choices."""

    kind: str
    settings: Settings
    strength: float
    rng: np.random.Generator
    progress: Progress | None

    def run(self, channels: Channels, mask: ArrayLike | None) -> Restored:
        picture = Piece(channels.picture, boolean_mask(mask, channels.picture.shape[1:]))
        if channels.alpha is not None and hides_filler(picture, channels.alpha):
            picture = picture.within(channels.alpha != 0)
        prepared = prepare(picture.planes, 0, picture.mask, fills_missing=True, copies=False)
        image = Piece(prepared.planes, prepared.mask)
        noisy = within_margins(image.planes) if picture.mask is None else None

        learned = self.learn(image, noisy, math.prod(image.shape))
        if not isinstance(learned, TwoLevelField):
            restored, std = learned.restore(image, self.progress)
            return Restored(learned, restored, std)

        if np.may_share_memory(image.planes, picture.planes):  # `.model` reads the pixels later
            image = Piece(image.planes.copy(), image.mask)
        if noisy is not None and self.settings.levels is None:  # a margin of neither level stays
            image = image.without(learned.is_neither_level(image) & ~noisy)
        coarse = CoarseField.of(learned, image.shape, [(whole(image.shape), image)])
        posterior = Posterior(learned, image, self.settings, coarse)
        result = posterior.solved(self.rng, self.progress)
        return Restored(
            learned,
            posterior.painted(result.labels),
            posterior=posterior,
            labels=result.labels,
            marginals=result.marginals,
            sweeps=result.sweeps,
            converged=result.converged,
        )

    @one_blas_thread()
    def learn(self, image: Piece, noisy: Array | None, size: int) -> "Learned":
        """Two levels are learned only where it is ``noisy``. ``size`` pixels are to be restored."""
        if not image.has_data:
            raise ValueError("no pixel is left: each is NaN or lies outside the mask")
        if self.kind != "photo":
            # Learning draws from a copy, so that inference gets the caller's seed unused.
            rng = copy.deepcopy(self.rng)
            found = learn_two_levels(
                image.within(noisy), size, self.settings, self.kind == "auto", rng, self.progress
            )
            if found is not None:
                return found
        from mrf.photo.field import learn_patch_field

        noise = self.settings.noise
        sigma = noise.sigma if isinstance(noise, Gaussian) else None
        return learn_patch_field(image, sigma=sigma, strength=self.strength, rng=self.rng)
