"""One Ising coupling for each offset, by Newton steps on the pseudo-likelihood of a draw.

Wide stencils learn negative couplings at a distance, which prefer straight outlines without
shrinking thin strokes.
"""

from dataclasses import dataclass

import numpy as np

from mrf.checks import Array
from mrf.lattice import Offset, box_offsets
from mrf.learning.newton import BoundedPrior

_MOST_SITES = 20_000  # more would hardly steady a step that is averaged with others
_MOST_TENSION = 0.75  # times the root of the field's size; above it thin parts wear away
_WEAKEST_FIELD = 0.3  # that the limit follows; a round value, not tuned


@dataclass(frozen=True, eq=False)
class StencilPrior:
    offsets: tuple[Offset, ...]
    bounded: BoundedPrior
    attractive: bool

    @classmethod
    def of(cls, offsets: tuple[Offset, ...], attractive: bool, mean_size: float) -> "StencilPrior":
        """``mean_size`` is the typical size of the field: how much one pixel's value says."""
        steps = np.array(offsets, float)
        radius = np.linalg.norm(steps, axis=1)
        # Couplings vary smoothly with distance, and a little with direction.
        by_distance = np.exp(-0.5 * (radius[:, None] - radius) ** 2)
        covariance = 0.3**2 * by_distance + np.diag(0.2**2 / radius)
        if len(offsets) <= 4:  # so few are well determined, and must carry more each
            covariance *= 10
        nearness = np.exp(-(radius**2) / 3)
        # Cuts and clusters need couplings of at least 0, and so get a higher limit on outlines.
        rows = np.eye(len(offsets)) if attractive else np.empty((0, len(offsets)))
        floors = np.zeros(len(rows))
        if 1 < steps.shape[1] < len(offsets):  # a signal has no outlines to wear away
            tensions = edge_tensions(offsets)
            most = most_tension(mean_size) / (0.75 if attractive else 1)
            rows = np.vstack([rows, -tensions])
            floors = np.append(floors, np.full(len(tensions), -most))
        total = 2.0 if len(offsets) > 4 else 1.6
        mean = total * nearness / nearness.sum()
        return cls(offsets, BoundedPrior(mean, np.linalg.inv(covariance), rows, floors), attractive)

    def refit(self, couplings: Array, labels: Array) -> Array:
        """Move the couplings toward those that best explain the labels; -1 takes no part."""
        couplings, _ = self.bounded.step(couplings, *_agreements(labels, self.offsets))
        return np.maximum(couplings, 0) if self.attractive else couplings


def edge_tensions(offsets: tuple[Offset, ...]) -> Array:
    """``[direction, offset]``: half of what a unit coupling charges a unit of straight outline."""
    normals = np.array(box_offsets(len(offsets[0]), 1), float)
    return np.abs(normals @ np.array(offsets).T) / np.linalg.norm(normals, axis=1)[:, None]


def most_tension(mean_size: float) -> float:
    """The limit for a field of this typical size."""
    return _MOST_TENSION * float(np.sqrt(np.clip(mean_size, _WEAKEST_FIELD, 100)))


def _agreements(labels: Array, offsets: tuple[Offset, ...]) -> tuple[Array, Array]:
    """``[case, offset]``: twice a spin times the sum of a pair of neighbours; and cases' counts.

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
    return 2 * sums.T, counts
