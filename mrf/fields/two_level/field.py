"""The field for two-level images: what is learned from a sample, and the model that it gives."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mrf.checks import Array, real_array
from mrf.fields.two_level.palette import Palette
from mrf.imaging.channels import differs
from mrf.imaging.sample import Piece
from mrf.lattice import Offset
from mrf.learning.flip_term import FlipTerm
from mrf.learning.gaussian_term import GaussianTerm
from mrf.learning.noise import Flip, Gaussian, Noise
from mrf.learning.patterns import Patterns
from mrf.models import Ising

DataTerm = FlipTerm | GaussianTerm

_SNAP = 0.03  # a learned level this near to where the image is clipped is taken to be there


@dataclass(frozen=True, eq=False, repr=False)
class TwoLevelField:
    """Two levels, the noise on them and the prior: all that is learned about an image."""

    palette: Palette
    term: DataTerm
    offsets: tuple[Offset, ...]
    couplings: tuple[float, ...]
    dtype: np.dtype
    patterns: Patterns | None = None
    """The richer prior that takes the Ising prior's place, if there is one."""

    @property
    def noise(self) -> Noise:
        """In the image's units."""
        noise = self.term.noise
        if isinstance(noise, Flip):
            return noise
        return Gaussian(noise.sigma * self.palette.unit, round(noise.salt_pepper, 4))

    @property
    def colours(self) -> Array:
        """The dark and the bright pixel, as rows of channels in the image's dtype."""
        dark, bright = self.term.levels
        if isinstance(self.term, GaussianTerm) and self.term.learns_levels:
            (low, high), near = self.term.ends, _SNAP * (bright - dark)
            dark, bright = (
                low if dark < low + near else dark,
                high if bright > high - near else bright,
            )
        return self.palette.colours((dark, bright), self.dtype)

    @property
    def levels(self) -> tuple[Any, Any]:
        """The dark and the bright level: numbers, or lists of channels."""
        dark, bright = (self.colours[:, 0] if len(self.colours[0]) == 1 else self.colours).tolist()
        return dark, bright

    def model(self, image: ArrayLike, mask: ArrayLike | None = None) -> Ising:
        """The posterior under the Ising prior. Any channels of ``image`` come last."""
        field = self.term.field(self._values(image))
        return Ising(field, list(self.couplings), offsets=self.offsets, mask=mask)

    def likelihood_field(self, image: Piece) -> Array:
        """Half of each pixel's log-likelihood ratio, and 0 outside the mask."""
        field = self.term.plain.field(self.palette.values(image.planes))
        if image.mask is not None:
            field[~image.mask] = 0
        return field

    def is_neither_level(self, image: Piece) -> Array:
        dark, bright = self.colours
        return differs(image.planes, dark) & differs(image.planes, bright) & image.present

    def log_likelihoods(self, image: ArrayLike) -> Array:
        """ln p(pixel | label), with the two labels on a new last axis; 0 for a missing pixel."""
        values = self._values(image)
        logs = self.term.log_likelihoods(values)
        if isinstance(self.term, GaussianTerm):  # a density, so it depends on the unit
            logs[self.term.is_plain(values)] -= math.log(self.palette.unit)
        return logs

    def summary(self) -> dict[str, Any]:
        return {
            "prior": "pairwise" if self.patterns is None else "patterns",
            "levels": list(self.levels),
            "noise": repr(self.noise),
            **{name: value for name, value in vars(self.noise).items() if value},
            "neighbours": 2 * len(self.offsets),
            "offsets": [list(offset) for offset in self.offsets],
            "couplings": list(self.couplings),
        }

    def __repr__(self) -> str:
        described = f"levels={self.levels}, noise={self.noise}, neighbours={2 * len(self.offsets)}"
        return f"TwoLevelField({described})"

    def _values(self, image: ArrayLike) -> Array:
        pixels = real_array(image, "image")
        is_grey = pixels.ndim == len(self.offsets[0])
        return self.palette.values(pixels[None] if is_grey else np.moveaxis(pixels, -1, 0))
