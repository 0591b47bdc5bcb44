"""A learned two-level field on one image, and its solution."""

import math
from dataclasses import dataclass

import numpy as np

from mrf.arrays import Shape, Window, tiles
from mrf.checks import Array
from mrf.fields.two_level.field import TwoLevelField
from mrf.fields.two_level.settings import Settings
from mrf.fields.two_level.start import CoarseField, first_guess
from mrf.imaging.sample import Piece
from mrf.imaging.solve import Field, Inference
from mrf.models import Ising
from mrf.result import Progress, Result
from mrf.runtime.threads import parallel_map

_SAMPLERS = ("gibbs", "swendsen_wang")
_PAINTED = 1 << 18  # pixels at once, since `take` widens its indices to 8 bytes
_SITE_UPDATES = 3e7  # small images get more sweeps, which cost them little time
_LEAST_SWEEPS = 24
_MOST_SWEEPS = 256  # more gain under a percent


@dataclass(frozen=True, eq=False)
class Posterior:
    learned: TwoLevelField
    image: Piece
    settings: Settings
    coarse: CoarseField | None = None

    @property
    def shape(self) -> Shape:
        return self.image.shape

    @property
    def method(self) -> str:
        patterns = self.learned.patterns
        return self.settings.method if patterns is None or patterns.exact else "adaptive_scan"

    def model(self, window: Window) -> Ising:
        planes, mask = self.image.cut(window)  # which may be Dask arrays
        return self.learned.model(np.moveaxis(planes, 0, -1), mask)

    def start(self, window: Window) -> Array | None:
        return None if self._is_plain else self.guess(self.model(window).field, window)

    def guess(self, field: Array, window: Window) -> Array:
        return first_guess(field, None if self.coarse is None else self.coarse.behind(window))

    def sampler_sweeps(self) -> int | None:
        """The sweeps to keep; None where they are left to the method."""
        if self.settings.describes_model or self.settings.method not in _SAMPLERS:
            return None
        affordable = min(int(_SITE_UPDATES / math.prod(self.shape)), _MOST_SWEEPS)
        more = 1 if self.learned.patterns is None else 2  # their sweeps cost less, and mix slowly
        return self.settings.sweeps or max(_LEAST_SWEEPS, more * affordable)

    def solved(self, rng: np.random.Generator, progress: Progress | None) -> Result:
        method = self.settings.method
        if (sweeps := self.sampler_sweeps()) is None:
            plain = self.settings.describes_model
            inference = Inference(method, self.settings.sweeps, rng, progress, keeps_defaults=plain)
        else:
            solver = Inference if self.learned.patterns is None else _PatternInference
            inference = solver(method, sweeps, rng, progress, {"burn_in": sweeps // 4})
        return inference.run(self, most_pixels=math.prod(self.shape) if self._is_plain else 0)

    def painted(self, labels: Array) -> Array:
        """Channels last, each label's colour inside the mask and the image's own outside it."""
        planes, mask = self.image
        colours = self.learned.colours
        image = np.empty((*self.shape, len(planes)), planes.dtype)
        parallel_map(
            lambda tile: colours.take(labels[tile.core], axis=0, out=image[tile.core], mode="clip"),
            tiles(self.shape, _PAINTED, 0),
        )
        if mask is not None:
            np.copyto(np.moveaxis(image, -1, 0), planes, where=~mask)
        return image

    @property
    def _is_plain(self) -> bool:
        """Whether the method runs in one piece and from its own start."""
        return self.settings.method == "graph_cut" or self.settings.describes_model


class _PatternInference(Inference):
    """Sampling under the prior over patterns, which no `Ising` model can hold."""

    def _solved(
        self, posterior: Field, window: Window, rng: np.random.Generator, progress: Progress | None
    ) -> Result:
        assert isinstance(posterior, Posterior) and self.sweeps is not None
        learned = posterior.learned
        assert learned.patterns is not None
        piece = posterior.image.cut(window)
        mask = piece.mask
        field = learned.likelihood_field(piece)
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
