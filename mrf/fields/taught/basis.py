"""Smooth steps of each feature. A weighted sum of them can follow a curve, and stays bounded."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from mrf.checks import Array
from mrf.runtime.jit import at, kernel
from mrf.runtime.threads import parallel_spans

_TAIL = 0.03  # the steps are spread evenly between this quantile and its opposite
_PIXELS = 1500
_CHUNK = 1024  # pixels at a time, so that their scores stay in the first cache


@dataclass(frozen=True, eq=False)
class Basis:
    """Functions u / (1 + |u|) of u = (feature - centre) / width."""

    sources: Array
    """The index of each function's feature."""
    centres: Array
    widths: Array

    @classmethod
    def spanning(cls, features: Array, counts: list[int]) -> "Basis":
        """This many steps over each row's range, each as wide as they lie apart."""
        ordered = np.sort(features[:, :: 1 + features.shape[1] // _PIXELS], axis=1)
        cut = int(_TAIL * ordered.shape[1])
        low, high = ordered[:, cut], ordered[:, -1 - cut]
        # The floor is in standard deviations of the image. Below it lies only rounding.
        gaps = np.maximum(high - low, 1e-3) / counts
        sources = np.repeat(np.arange(len(features)), counts)
        ranks = np.concatenate([np.arange(count) for count in counts])
        centres = low[sources] + (ranks + 0.5) * gaps[sources]
        return cls(sources, centres.astype(np.float32), gaps[sources].astype(np.float32))

    def at(self, features: Array) -> Array:
        """Functions by pixels, from features by pixels."""
        values = features[self.sources]
        values -= self.centres[:, None]
        values /= np.abs(values) + self.widths[:, None]
        return values

    def add_scores(self, source: int, plane: Array, weights: Array, scores: Array) -> None:
        """Add ``weights @ functions`` over one feature's functions to C-ordered scores."""
        own = slice(*self._firsts[source : source + 2])
        steps = self.centres[own], self.widths[own], weights[:, own].copy()
        add = partial(_add_steps, plane.reshape(-1), *steps, scores.reshape(len(scores), -1))
        parallel_spans(add, plane.size)

    @cached_property
    def _firsts(self) -> list[int]:
        return np.searchsorted(self.sources, np.arange(self.sources[-1] + 2)).tolist()


@kernel
def _add_steps(
    values: Array,
    centres: Array,
    widths: Array,
    weights: Array,
    scores: Array,
    first: int,
    stop: int,
) -> None:
    steps = np.empty(_CHUNK, np.float32)
    for start in range(first, stop, _CHUNK):
        count = min(_CHUNK, stop - start)
        for function in range(len(centres)):
            centre, width = centres[function], widths[function]
            weight, row = weights[0, function], scores[0]
            for i in range(count):
                distance = values[at(start + i)] - centre
                step = distance / (abs(distance) + width)
                steps[i] = step
                row[at(start + i)] += weight * step
            for label in range(1, len(scores)):
                weight, row = weights[label, function], scores[label]
                for i in range(count):
                    row[at(start + i)] += weight * steps[i]
