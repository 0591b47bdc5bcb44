"""A fixed scatter of sites. Fits with few parameters read these rather than every pixel."""

import itertools
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mrf.checks import Array
from mrf.jobs.segment.scene import Scene
from mrf.lattice import Offset, axis_offsets

FEW_SITES = 30  # too few to give a variance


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

    def moved(self, offset: Offset) -> "Probe":
        """The sites a step away. One that would leave the grid or the mask stays where it is."""
        shape, stays, jump = self.scene.shape, np.zeros(len(self.sites), bool), 0
        for place, step, size in zip(self.coordinates, offset, shape, strict=True):
            jump = jump * size + step
            if step:
                stays |= place >= size - step if step > 0 else place < -step
        sites = np.where(stays, self.sites, self.sites + jump)
        if self.scene.mask is not None:
            sites = np.where(self.scene.mask.ravel()[sites], sites, self.sites)
        return Probe(self.scene, sites)

    def is_pure(self, labels: Array) -> Array:
        """Whether each site has its own label all round it, or is of a class too thin for that."""
        own, steps = self.read(labels), itertools.product((-1, 0, 1), repeat=labels.ndim)
        is_inner = np.all([self.moved(step).read(labels) == own for step in steps], axis=0)
        return is_inner | (np.bincount(own, is_inner)[own] < FEW_SITES)

    def between(self, axis: int) -> tuple["Probe", "Probe", "Probe"]:
        """The sites with a neighbour on both sides along an axis: before, themselves, after."""
        step = axis_offsets(len(self.scene.shape))[axis]
        before, after = self.moved(tuple(-each for each in step)).sites, self.moved(step).sites
        both = (before != self.sites) & (after != self.sites)
        scene = self.scene
        return Probe(scene, before[both]), Probe(scene, self.sites[both]), Probe(scene, after[both])
