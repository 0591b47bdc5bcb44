"""What training learns, and the field that it puts on an image."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mrf.arrays import Tile, Window, sides
from mrf.checks import Array
from mrf.fields.taught.basis import Basis
from mrf.fields.taught.features import Components, Planes, Surroundings, fine_tiles, surroundings_at
from mrf.fields.taught.sampling import Key
from mrf.grids import absolute, enlarge, relative
from mrf.models import Ising, Model, Potts
from mrf.runtime.threads import parallel_map


@dataclass(frozen=True, eq=False)
class Classifier:
    """The log odds of each class against the first: ``weights @ basis functions + biases``."""

    keys: tuple[Key, ...]
    """The features, in the order in which the basis numbers them."""
    basis: Basis
    weights: Array
    biases: Array

    def add_scores(self, component: int, planes: Planes, scores: Array) -> None:
        for feature, plane in planes.items():
            self.basis.add_scores(self._numbers[component, feature], plane, self.weights, scores)

    @cached_property
    def _numbers(self) -> dict[Key, int]:
        return {key: number for number, key in enumerate(self.keys)}


@dataclass(frozen=True, eq=False)
class TaughtField:
    """A Potts field whose log-likelihoods are a classifier's. For two classes it is an `Ising`."""

    classifier: Classifier
    image: Components
    coupling: float
    """The Ising J between nearest neighbours."""
    coarse_scores: Array
    """The part of the log odds that comes from the pyramid, on its first level."""
    surroundings: list[Surroundings]

    @classmethod
    def on(cls, image: Components, classifier: Classifier, coupling: float) -> "TaughtField":
        moments, inside = image.first_level()
        shape = moments.shape[2:]
        sums: dict[int, Array] = {}
        around: list[Surroundings] = [[] for _ in moments]
        for component, own in enumerate(moments):
            for number, level in enumerate(image.pyramid(own, inside), start=1):
                if number not in sums:
                    cells = next(iter(level.planes.values())).shape
                    sums[number] = np.zeros((len(classifier.biases), *cells), np.float32)
                classifier.add_scores(component, level.planes, sums[number])
                around[component] += surroundings_at(level)
        scores = sums.pop(1)
        for number, coarse in sums.items():
            ratio = tuple(np.floor_divide(image.factors(number), image.factors(1)).tolist())
            scores += enlarge(coarse, ratio, shape)
        scores += classifier.biases.reshape(-1, *(1,) * len(shape))
        return cls(classifier, image, coupling, scores, around)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.image.image.shape

    def log_odds(self, window: Window) -> Array:
        """Classes first, from the second class on."""
        odds = np.empty((len(self.coarse_scores), *sides(window)), np.float32)
        mask = self.image.image.mask

        def fill(tile: Tile) -> None:
            own = absolute(tile.core, window)
            if mask is not None and not mask[own].any():
                odds[:, *tile.core] = 0
                return
            outer, components = self.image.fine(own, self.surroundings)
            scores = enlarge(self.coarse_scores, self.image.factors(1), outer)
            for component, planes in enumerate(components):
                self.classifier.add_scores(component, planes, scores)
            odds[:, *tile.core] = scores[:, *relative(own, outer)]

        parallel_map(fill, fine_tiles(sides(window)))
        return odds

    def model(self, window: Window) -> Model:
        odds, whole_mask = self.log_odds(window), self.image.image.mask
        mask = None if whole_mask is None else whole_mask[window]
        couplings = [self.coupling / step for step in self.image.image.spacing]
        if len(odds) == 1:
            return Ising(odds[0] / 2, couplings, mask=mask)
        scores = np.concatenate([np.zeros_like(odds[:1]), odds])
        return Potts(np.moveaxis(scores, 0, -1), [2 * each for each in couplings], mask=mask)

    def start(self, window: Window) -> None:
        """The couplings are weak, so every method's own start will do."""
