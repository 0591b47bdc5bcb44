"""How well an outline follows an image's edges. A threshold through a slope of light does not."""

from dataclasses import dataclass

import numpy as np

from mrf.checks import Array
from mrf.grids import average, gaussian_taps
from mrf.jobs.segment.scene import Scene


@dataclass(frozen=True, eq=False)
class Edges:
    scene: Scene
    slopes: Array
    """Channels by pairs of neighbours."""

    @classmethod
    def of(cls, scene: Scene, planes: Array) -> "Edges":
        return cls(scene, _slopes(scene, planes))

    def followed_by(self, labels: Array) -> float:
        """The share of the squared slopes that the outline between two labels explains."""
        (outline,) = _slopes(self.scene, labels[None] > 0)
        sizes = float(outline @ outline) * float(np.vdot(self.slopes, self.slopes))
        return float(np.sum((self.slopes @ outline).astype(float) ** 2)) / max(sizes, 1e-60)


def _slopes(scene: Scene, planes: Array) -> Array:
    smoothed = average(planes, scene.inside, gaussian_taps(1.5, scene.spacing))
    steps = [
        np.diff(smoothed, axis=axis + 1) * (~np.diff(scene.inside, axis=axis) / np.float32(step))
        for axis, step in enumerate(scene.spacing)
    ]
    return np.hstack([each.reshape(len(planes), -1) for each in steps])
