"""The caller's choices, checked once, and the defaults that follow from them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from mrf.checks import Array, finite_number, real_array
from mrf.inference.methods import ATTRACTIVE_ONLY, method_named
from mrf.jobs.denoise.palette import brightness
from mrf.lattice import Offset, box_offsets
from mrf.learning.noise import Flip, Noise, checked_noise
from mrf.learning.stencil import StencilPrior

KINDS = ("auto", "binary", "photo")

# For each number of neighbours in a plane, the longest edge's squared length in 1-D, 2-D and 3-D.
_REACH = {4: (1, 1, 1), 8: (1, 2, 3), 24: (4, 8, 4), 44: (9, 13, 5)}
# Cuts and clusters cannot use the negative couplings of wide stencils, and their short loops
# mislead belief propagation.
_FEWER_NEIGHBOURS = {"graph_cut": 8, "swendsen_wang": 4, "belief_propagation": 4}


@dataclass(frozen=True, eq=False)
class Options:
    kind: str
    method: str
    noise: Noise | None
    levels: Array | None
    """The dark and the bright pixel, as rows of channels."""
    coupling: float | None
    neighbours: int
    learns_patterns: bool
    """Only Gibbs sampling handles them, and a caller who describes the prior gets that prior."""
    strength: float

    @classmethod
    def checked(
        cls,
        kind: str,
        method: str | None,
        noise: Noise | None,
        levels: ArrayLike | None,
        coupling: float | None,
        neighbours: int | None,
        channels: int,
        dtype: np.dtype,
        strength: float | None = None,
    ) -> "Options":
        if kind not in KINDS:
            raise ValueError(f"kind must be one of {', '.join(KINDS)}; got {kind!r}")
        flips = noise if noise is not None and isinstance(checked_noise(noise), Flip) else None
        names = "method", "levels", "coupling", "neighbours", "Flip"
        values = method, levels, coupling, neighbours, flips
        given = [name for name, value in zip(names, values, strict=True) if value is not None]
        if given and kind == "photo":
            raise ValueError(f"{given[0]} is for two-level images, but kind is 'photo'")
        if strength is not None:
            if given or kind == "binary":
                other = given[0] if given else "kind='binary'"
                raise ValueError(f"strength is for photographs, but {other} is for two levels")
            strength = finite_number(strength, "strength", 0.01, 100)
            kind = "photo"
        method_named(method := "gibbs" if method is None else method)
        if coupling is not None:
            coupling = finite_number(coupling, "coupling")
        learns_patterns = method == "gibbs" and coupling is None and neighbours is None
        if neighbours is None:
            neighbours = _FEWER_NEIGHBOURS.get(method, 44) if coupling is None else 4
        if neighbours not in tuple(_REACH):
            raise ValueError(f"neighbours must be 4, 8, 24 or 44; got {neighbours!r}")
        rows = None if levels is None else _checked_levels(levels, channels, dtype)
        kind = "binary" if given else kind
        return cls(kind, method, noise, rows, coupling, neighbours, learns_patterns, strength or 1)

    def stencil(self, field: Array) -> tuple[tuple[Offset, ...], StencilPrior | Array]:
        """The offsets, and their couplings or else the prior under which to learn them."""
        ndim = field.ndim
        reach = _REACH[self.neighbours][ndim - 1]
        offsets = tuple(
            offset for offset in box_offsets(ndim, 3) if np.dot(offset, offset) <= reach
        )
        if self.coupling is not None:
            return offsets, self.coupling / np.square(offsets).sum(axis=1)
        evidence = float(np.abs(field).sum()) / (np.count_nonzero(field) or 1)
        return offsets, StencilPrior.of(offsets, self.method in ATTRACTIVE_ONLY, evidence)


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
