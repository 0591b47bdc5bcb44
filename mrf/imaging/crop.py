"""A part of an image as the fields see it: channels first, normalised, in single precision."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mrf.checks import Array
from mrf.grids import Factors, block_means
from mrf.lattice import Offset, axis_offsets, box_offsets
from mrf.models import Ising, Model, Potts


@dataclass(frozen=True, eq=False)
class Crop:
    """Pixels, where they count, and how far apart they lie."""

    values: Array
    """Channels first; 0 outside the mask."""
    mask: Array | None
    spacing: tuple[float, ...]
    """The step along each axis, in units of the shortest."""

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape[1:]

    @cached_property
    def inside(self) -> Array:
        return np.ones(self.shape, bool) if self.mask is None else self.mask

    @property
    def points(self) -> Array:
        """Channels by pixels, for the pixels that take part."""
        everything = self.values.reshape(len(self.values), -1)
        return everything if self.mask is None else everything.compress(self.mask.ravel(), axis=1)

    @property
    def offsets(self) -> tuple[Offset, ...]:
        """8 neighbours in a plane, where 4 would favour square outlines; 6 in a volume."""
        ndim = len(self.shape)
        return box_offsets(2, 1) if ndim == 2 else axis_offsets(ndim)

    @property
    def lengths(self) -> list[float]:
        """The length of the edges along each offset."""
        return [float(np.linalg.norm(np.multiply(step, self.spacing))) for step in self.offsets]

    def masked(self, labels: Array) -> Array:
        """Labels as int8, with -1 outside the mask."""
        labels = labels.astype(np.int8, copy=False)
        return labels if self.mask is None else np.where(self.mask, labels, np.int8(-1))

    def shrunk(self, factors: Factors) -> "Crop":
        """The means of blocks of pixels. A block takes part if any of its pixels does."""
        if max(factors) == 1:
            return self
        values, mask = block_means(self.values, self.mask, factors)
        spacing = np.multiply(self.spacing, factors)
        return Crop(values, mask, tuple((spacing / spacing.min()).tolist()))

    def model(self, scores: Array, couplings: list[float] | list[Array]) -> Model:
        """The field with these log-likelihoods, labels first, and these Ising couplings."""
        if len(scores) == 2:
            field = (scores[1] - scores[0]) / 2
            return Ising(field, couplings, offsets=self.offsets, mask=self.mask)
        doubled = [2 * each for each in couplings]
        return Potts(np.moveaxis(scores, 0, -1), doubled, offsets=self.offsets, mask=self.mask)
