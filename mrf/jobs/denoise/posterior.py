"""A learned two-level field on one image, as the shared tiler reads it."""

from dataclasses import dataclass

import numpy as np

from mrf.arrays import Shape, Window
from mrf.checks import Array
from mrf.imaging.solve import Field, Inference
from mrf.jobs.denoise.sample import cut
from mrf.jobs.denoise.start import CoarseField, first_guess
from mrf.jobs.denoise.two_levels import TwoLevelField
from mrf.models import Ising
from mrf.result import Progress, Result


@dataclass(frozen=True, eq=False)
class Posterior:
    learned: TwoLevelField
    pixels: Array
    mask: Array | None
    coarse: CoarseField | None = None
    guesses_start: bool = True

    @property
    def shape(self) -> Shape:
        return self.pixels.shape[:-1]

    def model(self, window: Window) -> Ising:
        return self.learned.model(*cut(self.pixels, self.mask, window))

    def start(self, window: Window) -> Array | None:
        return self.guess(self.model(window).field, window) if self.guesses_start else None

    def guess(self, field: Array, window: Window) -> Array:
        return first_guess(field, None if self.coarse is None else self.coarse.behind(window))


class PatternInference(Inference):
    """Sampling under the prior over patterns, which no `Ising` model can hold."""

    def _solved(
        self, posterior: Field, window: Window, rng: np.random.Generator, progress: Progress | None
    ) -> Result:
        assert isinstance(posterior, Posterior) and self.sweeps is not None
        learned = posterior.learned
        assert learned.patterns is not None
        pixels, mask = cut(posterior.pixels, posterior.mask, window)
        field = learned.likelihood_field(pixels)
        if mask is not None:
            field[~mask] = 0
        plane = np.compress(np.any(learned.offsets, axis=0), field.shape)  # less axes of one pixel
        marginals = learned.patterns.marginals(
            field.reshape(plane),
            posterior.guess(field, window).reshape(plane),
            None if mask is None else mask.reshape(plane),
            self.sweeps,
            rng,
        ).reshape(field.shape)
        labels = (marginals > 0.5).view(np.int8)
        if mask is not None:
            labels[~mask] = -1
            marginals[~mask] = 0
        if progress is not None:
            progress(self.method, 1, 1)
        return Result(labels=labels, marginals=marginals, sweeps=self.sweeps)
