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
_LEAST_TENSION = 0.3


@dataclass(frozen=True, eq=False)
class StencilPrior:
    """A Gaussian prior on the couplings, and limits ``rows @ couplings >= floors``."""

    offsets: tuple[Offset, ...]
    mean: Array
    precision: Array
    rows: Array
    floors: Array
    attractive: bool

    @classmethod
    def of(cls, offsets: tuple[Offset, ...], attractive: bool, evidence: float) -> "StencilPrior":
        """``evidence`` is the typical size of the field: how much one pixel's value says."""
        steps = np.array(offsets, float)
        radius = np.linalg.norm(steps, axis=1)
        # Couplings vary smoothly with distance, and a little with direction.
        by_distance = np.exp(-0.5 * (radius[:, None] - radius) ** 2)
        covariance = 0.3**2 * by_distance + np.diag(0.2**2 / radius)
        if len(offsets) <= 4:  # so few are well determined, and must carry more each
            covariance *= 10
        nearness = np.exp(-(radius**2) / 3)
        # Pseudo-likelihood looks at one site at a time, so it hardly sees what a whole outline
        # costs. Too little, and patterns grow in flat areas; too much, and thin parts wear away.
        normals = np.array(box_offsets(steps.shape[1], 1), float)
        tensions = np.abs(normals @ steps.T) / np.linalg.norm(normals, axis=1)[:, None]
        limits = [(row, 0.0) for row in np.eye(len(offsets))] if attractive else []
        limits += [(row, _LEAST_TENSION) for row in tensions if not attractive]
        if 1 < steps.shape[1] < len(offsets):  # a signal has no outlines to wear away
            most = (1.0 if attractive else 0.75) * np.sqrt(np.clip(evidence, 0.3, 100))
            limits += [(-row, -most) for row in tensions]
        rows, floors = map(np.array, zip(*limits, strict=True))
        total = 2.0 if len(offsets) > 4 else 1.6
        return cls(
            offsets,
            total * nearness / nearness.sum(),
            np.linalg.inv(covariance),
            rows,
            floors,
            attractive,
        )

    def refit(self, couplings: Array, labels: Array) -> Array:
        """Move the couplings toward those that best explain the labels; -1 takes no part."""
        sums, counts = _agreements(labels, self.offsets)
        wrong = 1 / (1 + np.exp(np.clip(2 * np.float32(couplings) @ sums, -30, 30)))
        slope = 2 * sums @ (counts * wrong) - self.precision @ (couplings - self.mean)
        scaled = sums * np.sqrt(counts * wrong * (1 - wrong))
        inverse = np.linalg.inv(4 * scaled @ scaled.T + self.precision)
        step = inverse @ slope
        couplings = self._within_limits(couplings + step / max(1, 2 * np.abs(step).max()), inverse)
        return np.maximum(couplings, 0) if self.attractive else couplings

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
