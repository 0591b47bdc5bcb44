"""How well an outline follows an image's edges. A threshold through a slope of light does not."""

from dataclasses import dataclass

import numpy as np

from mrf.checks import Array
from mrf.grids import average, gaussian_taps
from mrf.jobs.segment.scene import Scene
from mrf.lattice import axis_offsets, edge_ends


@dataclass(frozen=True, eq=False)
class Edges:
    scene: Scene
    slopes: Array
    """Channels by pairs of neighbours."""

    @classmethod
    def of(cls, scene: Scene, planes: Array) -> "Edges":
        return cls(scene, _slopes(scene, planes))

    def explained_by(self, labels: Array) -> float:
        """How much of the squared slopes the outline between two labels explains."""
        (outline,) = _slopes(self.scene, labels[None] > 0)
        overlaps = (self.slopes @ outline).astype(float)
        return float(overlaps @ overlaps) / max(float(outline @ outline), 1e-30)

    def followed_by(self, labels: Array) -> float:
        """The same as a share."""
        return self.explained_by(labels) / max(float(np.vdot(self.slopes, self.slopes)), 1e-30)


def _slopes(scene: Scene, planes: Array) -> Array:
    smoothed = average(planes, scene.inside, gaussian_taps(1.5, scene.spacing))
    steps = []
    for offset, step in zip(axis_offsets(len(scene.shape)), scene.spacing, strict=True):
        here, there = edge_ends(offset, scene.shape)
        weights = (scene.inside[here] & scene.inside[there]) / np.float32(step)
        steps.append((smoothed[:, *there] - smoothed[:, *here]) * weights)
    return np.hstack([each.reshape(len(planes), -1) for each in steps])
