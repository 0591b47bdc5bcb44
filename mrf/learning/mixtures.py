"""Gaussian mixtures over colours (PRML 9.2), fitted by splitting, with no random start."""

from typing import NamedTuple

import numpy as np

from mrf.checks import Array
from mrf.learning.clusters import moments, split
from mrf.runtime.jit import at, kernel
from mrf.runtime.threads import parallel_spans
from mrf.runtime.vector_math import exp32

_TILE = 512


class Mixture(NamedTuple):
    """p(y) = Σ weights[m] N(y | means[m], covariances[m])."""

    weights: Array
    means: Array
    covariances: Array

    @classmethod
    def fitted(cls, points: Array, components: int, blur: float) -> "Mixture":
        """Fit points (channels by pixels), each taken as spread by ``blur`` in every direction."""
        labels = split(points, components)
        counts, means, covariances = moments(points, labels, labels.max() + 1)
        return cls(counts / counts.sum(), means, covariances + blur**2 * np.eye(len(points)))

    def blended(self, other: "Mixture", share: float) -> "Mixture":
        """The mixture that draws from another with this probability."""
        return Mixture(
            np.concatenate([(1 - share) * self.weights, share * other.weights]),
            np.concatenate([self.means, other.means]),
            np.concatenate([self.covariances, other.covariances]),
        )

    def log_density(self, planes: Array) -> Array:
        """ln p(y) at each pixel of a float32 stack of channels."""
        points = np.ascontiguousarray(planes, np.float32).reshape(len(planes), -1)
        whiten = np.linalg.inv(np.linalg.cholesky(self.covariances))
        peaks = np.log(self.weights) + np.log(np.diagonal(whiten, axis1=1, axis2=2)).sum(axis=1)
        peaks -= len(points) / 2 * np.log(2 * np.pi)
        terms = [np.ascontiguousarray(each, np.float32) for each in (peaks, self.means, whiten)]
        top, total = np.empty((2, points.shape[1]), np.float32)
        parallel_spans(
            lambda start, stop: _sum_components(points, *terms, start, stop, top, total),
            len(top),
            grain=1 << 16,
        )
        return (top + np.log(total)).reshape(planes.shape[1:])


@kernel
def _sum_components(
    points: Array,
    peaks: Array,
    means: Array,
    whiten: Array,
    first: int,
    stop: int,
    top: Array,
    total: Array,
) -> None:
    """The largest log term at each point, and the sum of all terms relative to it."""
    term, along = np.zeros(_TILE, np.float32), np.zeros(_TILE, np.float32)
    for start in range(first, stop, _TILE):
        count = min(_TILE, stop - start)
        for m in range(len(peaks)):
            for i in range(count):
                term[i] = peaks[m]
            for a in range(len(points)):
                for i in range(count):
                    along[i] = 0
                for b in range(a + 1):
                    row, weight, mean = points[b], whiten[m, a, b], means[m, b]
                    for i in range(count):
                        along[i] += weight * (row[at(start + i)] - mean)
                for i in range(count):
                    term[i] -= np.float32(0.5) * along[i] * along[i]
            if m == 0:
                for i in range(count):
                    top[at(start + i)], total[at(start + i)] = term[i], 1
                continue
            for i in range(count):
                best, so_far = top[at(start + i)], total[at(start + i)]
                ratio = exp32(-min(abs(term[i] - best), np.float32(40)))
                higher = term[i] > best
                total[at(start + i)] = so_far * ratio + np.float32(1) if higher else so_far + ratio
                top[at(start + i)] = term[i] if higher else best
