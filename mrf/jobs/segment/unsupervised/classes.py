"""The unsupervised field: Gaussian classes under uneven light, with one shared covariance."""

from dataclasses import dataclass, replace

import numpy as np

from mrf.checks import Array
from mrf.jobs.segment.scene import Scene
from mrf.jobs.segment.unsupervised.local import local_variation, object_radius
from mrf.jobs.segment.unsupervised.noise import LEAST_NOISE
from mrf.jobs.segment.unsupervised.probe import Probe
from mrf.jobs.segment.unsupervised.start import Start
from mrf.jobs.segment.unsupervised.trend import GAIN_RANGE, Trend
from mrf.lattice import Lattice
from mrf.learning.clusters import moments
from mrf.learning.potts_scale import potts_scale
from mrf.models import Model
from mrf.result import Result, SamplerResult

# On the summed coupling of a site's edges. Smooth outlines would drive it up at every round,
# until it shrank small objects.
_MOST_PULL = 4.5


@dataclass(frozen=True, eq=False)
class ClassTerms:
    """Class k is N(background + gain·levels[k], covariance) at each site.

    With a covariance of its own, a varied class would take more of the other at every refit.
    """

    scene: Scene
    probe: Probe
    n_labels: int
    """As many as were asked for. Those past ``levels`` are excluded."""
    levels: Array
    covariance: Array
    coupling: float
    learns_coupling: bool
    trend: Trend | None
    radius: float | None
    """The size of the objects, once it is known, where there are two classes."""
    background: Array | None = None
    gain: Array | None = None
    matched: Array | None = None
    """For a blurred image, what the labels are judged on in place of the scene's values."""

    @classmethod
    def start(
        cls,
        scene: Scene,
        probe: Probe,
        n_labels: int,
        start: Start,
        coupling: float | None,
    ) -> "ClassTerms":
        labels, trend = start.labels, start.trend
        _, levels, covariances = moments(scene.values, labels, labels.max() + 1)
        # Local means would follow a threshold's stray pixels, so they wait for the field's labels.
        radius = object_radius(scene, labels) if start.is_local and len(levels) == 2 else None
        if trend is not None:
            trend = replace(trend, basis=trend.basis.moved(probe))
        first = cls(
            scene,
            probe,
            n_labels,
            levels,
            covariances[0],
            coupling or 0.0,
            coupling is None,
            trend,
            radius,
        )
        return first.fitted(labels, labels)

    def means(self, labels: Array) -> Array:
        """The image that these labels would give with no noise."""
        means = self.levels.T.astype(np.float32).take(labels, axis=1)
        if self.background is None or self.gain is None:
            return means
        return self.background + self.gain * means

    def model(self) -> Model:
        scene, whiten = self.scene, np.linalg.inv(np.linalg.cholesky(2 * self.covariance))
        values = scene.values if self.matched is None else self.matched
        values = values if self.background is None else values - self.background
        values = np.einsum("ab,b...->a...", whiten.astype(np.float32), values)
        scores = np.zeros((self.n_labels, *scene.shape), np.float32)
        scores[len(self.levels) :] = -np.inf
        for score, centre in zip(scores, (self.levels @ whiten.T).tolist(), strict=False):
            for plane, level in zip(values, centre, strict=True):
                miss = plane - (level if self.gain is None else level * self.gain)
                score -= np.square(miss, out=miss)
        return scene.model(scores, [self.coupling / length for length in scene.lengths])

    def refit(self, result: Result) -> "ClassTerms":
        assert isinstance(result, SamplerResult)
        terms = self
        if self.radius is None and len(self.levels) == 2:
            terms = replace(self, radius=object_radius(self.scene, result.labels))
        return terms.fitted(result.labels, result.sample)

    def fitted(self, labels: Array, draw: Array) -> "ClassTerms":
        """The classes from the likeliest labels, and the coupling from a posterior draw."""
        scene, count = self.scene, len(self.levels)
        terms = self._with_levels(labels)
        if self.radius is not None:
            terms = terms._with_local_variation(labels, self.radius)
        residuals = scene.values - terms.means(labels)
        sizes, misses, scatters = moments(residuals, labels, count)
        # Under blur the doubt lies along the outlines, so a vast calm class must not set its size.
        weights = sizes if self.matched is None else np.minimum(sizes, 100)
        covariance = np.average(scatters + misses[:, None] * misses[..., None], 0, weights)
        covariance += (LEAST_NOISE**2 + 1e-6 * np.trace(covariance)) * np.eye(len(covariance))
        coupling = self.coupling
        if self.learns_coupling:
            edges = tuple(2 / length for length in scene.lengths)  # Potts, for an Ising J of 1
            lattice = Lattice(scene.shape, scene.offsets, edges, scene.mask)
            coupling = potts_scale(draw, lattice, count, _MOST_PULL / sum(edges))
        return replace(terms, covariance=covariance, coupling=coupling)

    def _with_levels(self, labels: Array) -> "ClassTerms":
        if self.trend is None:
            sizes, means, _ = moments(self.scene.values, labels, len(self.levels))
            levels = np.where(sizes[:, None] > 0, means, self.levels)
            return replace(self, levels=levels, background=None, gain=None)
        trend = self.trend.refitted(self.probe.read(self.scene.values), self.probe.read(labels))
        background, gain = trend.fields()
        return replace(self, trend=trend, levels=trend.levels, background=background, gain=gain)

    def _with_local_variation(self, labels: Array, radius: float) -> "ClassTerms":
        residuals, contrast = (
            self.scene.values - self.means(labels),
            self.levels[1] - self.levels[0],
        )
        found = local_variation(residuals, labels, contrast, radius, self.probe)
        if found is None:
            return self
        ground, haze, extra = found
        old = np.float32(1) if self.gain is None else self.gain
        gain = np.maximum(old + extra, GAIN_RANGE[0])
        # The new gain must leave the ground's own mean where it is.
        background = haze + np.multiply.outer(self.levels[ground].astype(np.float32), old - gain)
        if self.background is not None:
            background += self.background
        return replace(self, background=background, gain=gain)
