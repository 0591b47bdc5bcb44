"""One Ising coupling for each offset, by Newton steps on the pseudo-likelihood of a draw.

The pseudo-likelihood, Π p(x[i] | neighbours of i), is a logistic regression of each spin on the
sums of its opposite pairs of neighbours. Wide stencils learn negative couplings at a distance,
which prefer straight outlines without shrinking thin strokes.
"""

from dataclasses import dataclass

import numpy as np

from mrf.checks import Array
from mrf.lattice import Offset, box_offsets

_MOST_SITES = 20_000
_LEAST_TENSION = 0.15


@dataclass(frozen=True, eq=False)
class StencilPrior:
    """A Gaussian prior on the couplings, and limits ``rows @ couplings >= floors``."""

    offsets: tuple[Offset, ...]
    mean: Array
    precision: Array
    rows: Array
    floors: Array

    @classmethod
    def of(cls, offsets: tuple[Offset, ...], attractive: bool) -> "StencilPrior":
        steps = np.array(offsets, float)
        radius = np.linalg.norm(steps, axis=1)
        # Couplings vary smoothly with distance, and a little with direction.
        by_distance = np.exp(-0.5 * (radius[:, None] - radius) ** 2)
        covariance = 0.3**2 * by_distance + np.diag(0.2**2 / radius)
        if len(offsets) <= 4:  # so few are well determined, and must carry more each
            covariance *= 10
        nearness = np.exp(-(radius**2) / 3)
        # Outlines must cost something in every direction, or patterns would grow in flat areas.
        normals = np.array(box_offsets(steps.shape[1], 1), float)
        rows = np.abs(normals @ steps.T) / np.linalg.norm(normals, axis=1)[:, None]
        floors = np.full(len(rows), _LEAST_TENSION)
        if attractive:
            rows, floors = np.eye(len(offsets)), np.zeros(len(offsets))
        total = 2.5 if len(offsets) > 4 else 1.6
        return cls(
            offsets, total * nearness / nearness.sum(), np.linalg.inv(covariance), rows, floors
        )

    def refit(self, couplings: Array, labels: Array) -> Array:
        """Move the couplings toward those that best explain the labels; -1 takes no part."""
        sums, counts = _agreements(labels, self.offsets)
        wrong = 1 / (1 + np.exp(np.clip(2 * np.float32(couplings) @ sums, -30, 30)))
        slope = 2 * sums @ (counts * wrong) - self.precision @ (couplings - self.mean)
        scaled = sums * np.sqrt(counts * wrong * (1 - wrong))
        inverse = np.linalg.inv(4 * scaled @ scaled.T + self.precision)
        step = self._within_limits(couplings + inverse @ slope, inverse) - couplings
        couplings = couplings + step / max(1.0, 2 * np.abs(step).max())
        return couplings if self.floors.any() else np.maximum(couplings, 0)

    def _within_limits(self, couplings: Array, inverse: Array) -> Array:
        """The nearest allowed couplings in the curvature's metric (Hildreth's method)."""
        moves, pushes = self.rows @ inverse, np.zeros(len(self.rows))
        for _ in range(50):
            if (self.rows @ couplings > self.floors - 1e-4).all():
                break
            for index, (row, move) in enumerate(zip(self.rows, moves, strict=True)):
                push = max(-pushes[index], (self.floors[index] - row @ couplings) / (row @ move))
                pushes[index] += push
                couplings = couplings + push * move
        return couplings


def _agreements(labels: Array, offsets: tuple[Offset, ...]) -> tuple[Array, Array]:
    """``[offset, case]``: a spin times the sum of a pair of neighbours; and each case's count.

    Most sites agree with every neighbour. They become one case, and the others are thinned.
    """
    reach = np.abs(offsets).max(axis=0)
    spins = np.pad((labels > 0).view(np.int8) - (labels == 0), [(r, r) for r in reach])
    lengths = np.array(offsets) @ spins.strides
    spins, edge = spins.ravel(), int(reach @ spins.strides)
    own = spins[edge : len(spins) - edge]
    agreeing = np.zeros_like(own)
    for length in (*lengths, *-lengths):
        agreeing += spins[edge + length :][: len(own)]
    is_flat = agreeing * own == 2 * len(offsets)
    mixed = np.flatnonzero(~is_flat & (own != 0)) + edge
    chosen = mixed[np.linspace(0, len(mixed) - 1, min(len(mixed), _MOST_SITES)).astype(np.intp)]
    sums = np.full((len(offsets), len(chosen) + 1), 2, np.float32)
    centres = spins[chosen]
    for row, length in zip(sums, lengths, strict=True):
        row[:-1] = (spins.take(chosen + length) + spins.take(chosen - length)) * centres
    counts = np.full(len(chosen) + 1, len(mixed) / max(len(chosen), 1), np.float32)
    counts[-1] = np.count_nonzero(is_flat)
    return sums, counts
