"""The caller's choices for two levels, checked once, and the defaults that follow from them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from mrf.checks import Array, finite_number, real_array, whole_number
from mrf.imaging.channels import brightness
from mrf.inference.methods import ATTRACTIVE_ONLY, method_named
from mrf.lattice import Offset, box_offsets
from mrf.learning.noise import Noise, checked_noise
from mrf.learning.stencil import StencilPrior

PRIORS = ("auto", "pairwise", "patterns")

# For each number of neighbours in a plane, the longest edge's squared length in 1-D, 2-D and 3-D.
_REACH = {4: (1, 1, 1), 8: (1, 2, 3), 24: (4, 8, 4), 44: (9, 13, 5)}
# Cuts and clusters cannot use the negative couplings of wide stencils, and their short loops
# mislead belief propagation.
_FEWER_NEIGHBOURS = {"graph_cut": 8, "swendsen_wang": 4, "belief_propagation": 4}


@dataclass(frozen=True, eq=False)
class Settings:
    method: str
    names_method: bool
    noise: Noise | None
    levels: Array | None
    """The dark and the bright pixel, as rows of channels."""
    coupling: float | None
    neighbours: int
    prior: str
    """It stays "auto" only where the image decides: patterns, for a plane with enough outline."""
    sweeps: int | None

    @classmethod
    def checked(
        cls,
        planes: Array,
        method: str | None,
        prior: str,
        sweeps: int | None,
        noise: Noise | None,
        levels: ArrayLike | None,
        coupling: float | None,
        neighbours: int | None,
    ) -> "Settings":
        if prior not in PRIORS:
            raise ValueError(f"prior must be one of {', '.join(PRIORS)}; got {prior!r}")
        noise = None if noise is None else checked_noise(noise)
        is_named = method is not None
        if prior == "auto" and (is_named or coupling is not None or neighbours is not None):
            prior = "pairwise"
        method_named(method := "gibbs" if method is None else method)
        if prior == "patterns" and method != "gibbs":
            raise ValueError(f"only gibbs can solve the prior 'patterns', but method is {method!r}")
        if prior == "patterns" and coupling is not None:
            raise ValueError(
                "the prior 'patterns' learns its couplings, so coupling cannot be given"
            )
        if sweeps is not None:
            sweeps = whole_number(sweeps, "sweeps", 1)
        if coupling is not None:
            coupling = finite_number(coupling, "coupling")
        if neighbours is None:
            neighbours = _FEWER_NEIGHBOURS.get(method, 44) if coupling is None else 4
        if neighbours not in tuple(_REACH):
            raise ValueError(f"neighbours must be 4, 8, 24 or 44; got {neighbours!r}")
        rows = None if levels is None else _checked_levels(levels, len(planes), planes.dtype)
        return cls(method, is_named, noise, rows, coupling, neighbours, prior, sweeps)

    @property
    def describes_model(self) -> bool:
        """Whether the caller gave the noise and the coupling, and so gets the method as it is."""
        return self.noise is not None and self.coupling is not None

    def stencil(self, field: Array) -> tuple[tuple[Offset, ...], StencilPrior | Array]:
        """The offsets, and their couplings or else the prior under which to learn them."""
        ndim = field.ndim
        reach = _REACH[self.neighbours][ndim - 1]
        offsets = tuple(
            offset for offset in box_offsets(ndim, 3) if np.dot(offset, offset) <= reach
        )
        if self.coupling is not None:
            return offsets, self.coupling / np.square(offsets).sum(axis=1)
        mean_size = float(np.abs(field).sum()) / (np.count_nonzero(field) or 1)
        return offsets, StencilPrior.of(offsets, self.method in ATTRACTIVE_ONLY, mean_size)


def _checked_levels(levels: ArrayLike, channels: int, dtype: np.dtype) -> Array:
    array = real_array(levels, "levels").astype(np.float64)
    if array.shape not in ((2,), (2, channels)) or not np.isfinite(array).all():
        raise ValueError(f"levels must be the dark and the bright level or colour; got {levels!r}")
    if dtype.kind != "f":
        low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        if array.min() < low or array.max() > high:
            raise ValueError(f"levels {levels!r} lie outside this image's range, {low} to {high}")
    rows = np.broadcast_to(array.reshape(2, -1), (2, channels))
    if (rows[0] == rows[1]).all():
        raise ValueError(f"levels must differ from each other; got {levels!r}")
    return np.array(sorted(rows, key=brightness))
