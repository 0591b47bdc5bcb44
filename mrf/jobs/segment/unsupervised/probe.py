"""A fixed scatter of sites. Fits with few parameters read these rather than every pixel."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mrf.checks import Array
from mrf.jobs.segment.scene import Scene


@dataclass(frozen=True, eq=False)
class Probe:
    scene: Scene
    sites: Array
    """Flat indices, all inside the mask."""

    @classmethod
    def over(cls, scene: Scene, most: int) -> "Probe":
        return cls(scene, np.flatnonzero(scene.inside)).thinned(most)

    def thinned(self, most: int) -> "Probe":
        if len(self.sites) <= most:
            return self
        # One from each stretch, at a random place: a fixed stride could follow a stripe.
        places = np.arange(most) + np.random.default_rng(0).random(most)
        return Probe(self.scene, self.sites[(places * (len(self.sites) / most)).astype(int)])

    @cached_property
    def coordinates(self) -> tuple[Array, ...]:
        return np.unravel_index(self.sites, self.scene.shape)

    def read(self, planes: Array) -> Array:
        """The values at the sites, of one plane or of a stack."""
        stack = planes.shape[: planes.ndim - len(self.scene.shape)]
        return planes.reshape(*stack, -1).take(self.sites, axis=-1)

    def moved(self, axis: int, step: int) -> "Probe":
        """The sites a step away. One that would leave the grid or the mask stays where it is."""
        place, shape = self.coordinates[axis] + step, self.scene.shape
        stride = int(np.prod(shape[axis + 1 :]))
        sites = self.sites + step * stride * ((place >= 0) & (place < shape[axis]))
        if self.scene.mask is not None:
            sites = np.where(self.scene.mask.ravel()[sites], sites, self.sites)
        return Probe(self.scene, sites)

    def between(self, axis: int) -> tuple["Probe", "Probe", "Probe"]:
        """The sites with a neighbour on both sides along an axis: before, themselves, after."""
        before, after = self.moved(axis, -1).sites, self.moved(axis, 1).sites
        both = (before != self.sites) & (after != self.sites)
        scene = self.scene
        return Probe(scene, before[both]), Probe(scene, self.sites[both]), Probe(scene, after[both])
