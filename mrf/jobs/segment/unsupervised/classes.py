"""The unsupervised field: Gaussian classes under uneven light, with one shared covariance."""

from dataclasses import dataclass, replace

import numpy as np

from mrf.arrays import Window
from mrf.checks import Array
from mrf.jobs.segment.scene import Scene
from mrf.jobs.segment.unsupervised.blur import Blur, whitening
from mrf.jobs.segment.unsupervised.local import local_variation, object_radius
from mrf.jobs.segment.unsupervised.noise import floored
from mrf.jobs.segment.unsupervised.probe import Probe
from mrf.jobs.segment.unsupervised.start import Start
from mrf.jobs.segment.unsupervised.trend import GAIN_RANGE, Trend
from mrf.lattice import fits
from mrf.learning.clusters import moments
from mrf.learning.potts_scale import potts_scale
from mrf.models import Model
from mrf.result import Result, SamplerResult

# On the summed coupling of a site's edges. Smooth outlines would drive it up at every round,
# until it shrank small objects.
_MOST_PULL = 4.5


@dataclass(frozen=True, eq=False, kw_only=True)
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
    learns_means: bool = True
    trend: Trend | None
    radius: float | None
    """The size of the objects, once it is known, where there are two classes."""
    background: Array | None = None
    gain: Array | None = None
    blur: Blur | None = None

    @classmethod
    def start(
        cls, probe: Probe, n_labels: int, start: Start, coupling: float | None
    ) -> "ClassTerms":
        scene, labels, trend = probe.scene, start.labels, start.trend
        _, levels, covariances = moments(scene.values, labels, labels.max() + 1)
        # Local means would follow a threshold's stray pixels, so they wait for the field's labels.
        radius = object_radius(scene, labels) if start.is_local and len(levels) == 2 else None
        first = cls(
            scene=scene,
            probe=probe,
            n_labels=n_labels,
            levels=levels,
            covariance=covariances[0],
            coupling=coupling or 0.0,
            learns_coupling=coupling is None,
            trend=None if trend is None else replace(trend, basis=trend.basis.moved(probe)),
            radius=radius,
        )
        return first.fitted(labels, labels)

    @property
    def noise(self) -> Array:
        """The standard deviation in each channel."""
        return np.sqrt(np.diag(self.covariance))

    def cropped(self, window: Window) -> "ClassTerms":
        """The sharp field within a window: to solve, and not to refit."""
        terms = replace(self, scene=self.scene.cropped(window), blur=None)
        if self.background is None or self.gain is None:
            return terms
        return replace(terms, background=self.background[:, *window], gain=self.gain[window])

    def means(self, labels: Array) -> Array:
        """The image that these labels would give with no noise."""
        means = self.levels.T.astype(np.float32).take(labels, axis=1)
        if self.background is not None and self.gain is not None:
            means *= self.gain
            means += self.background
        return means

    def model(self) -> Model:
        return self.scene.model(
            self.scores(), [self.coupling / each for each in self.scene.lengths]
        )

    def scores(self) -> Array:
        """Each label's log-likelihood, up to a constant."""
        scene, blur = self.scene, self.blur
        whiten = whitening(self.covariance if blur is None else blur.covariance)
        values = scene.values if blur is None else blur.planes
        values = values if self.background is None else values - self.background
        values = np.einsum("ab,b...->a...", whiten, values)
        squares = np.zeros((self.n_labels, *scene.shape), np.float32)
        squares[len(self.levels) :] = np.inf
        for square, centre in zip(squares, (self.levels @ whiten.T).tolist(), strict=False):
            for plane, level in zip(values, centre, strict=True):
                miss = plane - (level if self.gain is None else level * self.gain)
                square += np.square(miss, out=miss)
        if blur is not None:
            return blur.scores(squares, scene)
        squares *= -0.5
        return squares

    def refit(self, result: Result) -> "ClassTerms":
        assert isinstance(result, SamplerResult)
        terms = self
        if self.radius is None and len(self.levels) == 2:
            terms = replace(self, radius=object_radius(self.scene, result.labels))
        return terms.fitted(result.labels, result.sample)

    def fitted(self, labels: Array, draw: Array) -> "ClassTerms":
        """The classes from the likeliest labels, and the coupling from a posterior draw."""
        scene, count, terms = self.scene, len(self.levels), self
        if self.learns_means:
            terms = self._with_levels(labels)
            if self.radius is not None:
                terms = terms.with_local_variation(labels, self.radius)
        sizes, misses, scatters = moments(scene.values - terms.means(labels), labels, count)
        covariance = np.average(scatters + misses[:, None] * misses[..., None], 0, sizes)
        coupling = self.coupling
        if self.learns_coupling:
            weights = [2 / length for length in scene.lengths]  # Potts, for an Ising J of 1
            edges = dict(zip(scene.offsets, weights, strict=True))
            # A single row has no edges across it.
            pull = sum(edges[step] for step in edges if fits(step, scene.shape))
            most = _MOST_PULL / (pull or 1)
            coupling = potts_scale(draw, self.probe.coordinates, edges, most, count)
        return replace(terms, covariance=floored(covariance), coupling=coupling)

    def _with_levels(self, labels: Array) -> "ClassTerms":
        probe, trend = self.probe, self.trend
        if trend is None:
            sizes, means, _ = moments(self.scene.values, labels, len(self.levels))
            levels = np.where(sizes[:, None] > 0, means, self.levels)
            return replace(self, levels=levels, background=None, gain=None)
        # With no band to hold the blur round an object, the light would bend to follow it.
        if self.blur is not None and self.blur.distrusts_slopes:
            probe = replace(probe, sites=probe.sites[probe.is_pure(labels)])
            trend = replace(trend, basis=trend.basis.moved(probe))
        trend = trend.refitted(probe.read(self.scene.values), probe.read(labels))
        background, gain = trend.fields()
        return replace(self, trend=trend, levels=trend.levels, background=background, gain=gain)

    def with_local_variation(self, labels: Array, radius: float) -> "ClassTerms":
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
