"""The hidden Markov random field (Geman and Geman 1984; Zhang, Brady and Smith 2001).

    p(x, y) ∝ exp(2J Σ_edges [x[i] == x[j]] / length) · Π p(y[i] − bias(i) | class x[i])

EM learns the classes, the bias field and J on a sample of the image.

The model takes each neighbour's noise to be independent, which blur and texture break: neighbours
then repeat a pixel's own value, and the full prior would smooth thin parts away. So with a
correlation ρ between neighbours' residuals, a neighbour is worth w = (1 − ρ) / (1 + ρ) of an
independent one, and the prior is Potts^w · Π share[x[i]]^(1 − w).
"""

from dataclasses import dataclass, replace

import numpy as np

from mrf.arrays import Window, dimensions
from mrf.checks import Array
from mrf.fields.gaussian.bias import BiasField, supported_bias
from mrf.fields.gaussian.classes import Classes
from mrf.fields.gaussian.start import first_classes
from mrf.imaging.crop import Crop
from mrf.imaging.filters import local_mean
from mrf.imaging.prepare import PreparedImage, Sample
from mrf.imaging.solve import Inference
from mrf.learning.clusters import best_labels, one_hot
from mrf.learning.loop import learn
from mrf.learning.potts_scale import potts_scale
from mrf.models import Model
from mrf.result import Result, SamplerResult, label_probabilities

# These were chosen with the benchmark's sets of several classes in view.
_ROUNDS = 8
_SWEEPS = 4  # of each E step
_SAMPLE_PIXELS = 100_000
_BLOCK = {1: 256, 2: 20, 3: 14}  # the side of the sample's blocks, by the number of axes
_BIAS_TEST_STEP = 5  # M steps before a weak bias field is looked for
_FITTED_SITES = 12_000
_MOST_COUPLING = {1: 3.0, 2: 1.0, 3: 1.0}
_LEAST_SHARE = 0.001


@dataclass(frozen=True, eq=False)
class GaussianField:
    image: PreparedImage
    n_labels: int
    classes: Classes
    """Fewer than ``n_labels`` if the image has too few distinct values."""
    bias: BiasField | None
    coupling: float
    sigma: float
    """Of the smoothing under which a pixel's nearest class is a fair first guess."""
    correlation: float = 0
    """ρ, between the residuals of neighbours."""

    @property
    def shape(self) -> tuple[int, ...]:
        return self.image.shape

    @property
    def neighbour_weight(self) -> float:
        return (1 - self.correlation) / (1 + self.correlation)

    def model(self, window: Window) -> Model:
        return self.posterior(self._levels(window))

    def start(self, window: Window) -> Array:
        return self.first_labels(self._levels(window))

    def corrected(self, sample: Sample) -> Crop:
        """The pixels with the bias field taken out."""
        if self.bias is None:
            return sample.crop
        levels = self.bias.removed(sample.crop.values, self.bias.on_grid(sample.places))
        return replace(sample.crop, values=levels)

    def posterior(self, crop: Crop) -> Model:
        scores = self.classes.log_likelihoods(crop.values)
        log_shares = (1 - self.neighbour_weight) * np.log(self.classes.weights + _LEAST_SHARE)
        scores += log_shares.reshape(-1, *(1,) * len(crop.shape))
        if empty := self.n_labels - len(scores):
            scores = np.concatenate([scores, np.full((empty, *crop.shape), -np.inf, np.float32)])
        return crop.model(scores, [self.coupling / length for length in crop.lengths])

    def first_labels(self, crop: Crop) -> Array:
        smoothed = local_mean(crop.values, crop.inside, self.sigma, crop.spacing)
        return self.nearest_class(smoothed)

    def nearest_class(self, values: Array) -> Array:
        return best_labels(-self.classes.distances(values))

    def _levels(self, window: Window) -> Crop:
        places = tuple(np.arange(side.start, side.stop) for side in window)
        return self.corrected(Sample(self.image.crop(window), places))


@dataclass(frozen=True, eq=False)
class _Learner:
    field: GaussianField
    sample: Sample
    sites: Array
    """Those of the sample that the M step is fitted to: axes by sites."""
    design: Array
    seeks_bias: bool
    learns_coupling: bool
    steps: int = 0

    def model(self) -> Model:
        return self.field.posterior(self.field.corrected(self.sample))

    def refit(self, result: Result) -> "_Learner":
        members = _responsibilities(result, len(self.field.classes.means))
        field = self._with_prior(self._with_likelihood(members[:, *self.sites]), members)
        return replace(self, field=field, steps=self.steps + 1)

    def _with_likelihood(self, members: Array) -> GaussianField:
        classes, bias = self.field.classes, self.field.bias
        levels = values = self.sample.crop.values[:, *self.sites]
        if bias is None and self.seeks_bias and self.steps == _BIAS_TEST_STEP:
            positions = self.sample.positions(self.sites)
            bias = supported_bias(self.field.image.bounds, positions, values, classes, members)
        if bias is not None:
            bias = bias.refitted(self.design, values, classes, members)
            levels = bias.levels(values, self.design)
        return replace(self.field, bias=bias, classes=classes.refitted(levels, members))

    def _with_prior(self, field: GaussianField, members: Array) -> GaussianField:
        field = replace(field, correlation=_correlation(field, self.sample, members))
        if not self.learns_coupling:
            return field
        crop = self.sample.crop
        edges = {step: 2 / size for step, size in zip(crop.offsets, crop.lengths, strict=True)}
        most = _MOST_COUPLING[dimensions(crop.shape)]
        coupling = potts_scale(members, self.sites[:, ::3], edges, most)
        return replace(field, coupling=coupling * field.neighbour_weight)


def _responsibilities(result: Result, count: int) -> Array:
    """Stochastic EM fits one draw, variational EM the marginals, and the others their labels."""
    if isinstance(result, SamplerResult):
        return one_hot(result.sample, count).astype(np.float32)
    if result.marginals is None:
        return one_hot(result.labels, count).astype(np.float32)
    return np.moveaxis(label_probabilities(result), -1, 0)[:count]


def _correlation(field: GaussianField, sample: Sample, members: Array) -> float:
    """Of the residuals of neighbours, from 0 for white noise to 1 for blur and texture."""
    crop = field.corrected(sample)
    expected = np.tensordot(field.classes.means.T.astype(np.float32), members, 1)
    reach = 3 * np.sqrt(np.diag(field.classes.covariances), dtype=np.float32)
    residuals = ((crop.values - expected).T / reach).T.clip(-1, 1) * crop.inside
    axis = 1 + int(np.argmax(crop.shape))
    ahead, behind = np.moveaxis(residuals, axis, 0)[1:], np.moveaxis(residuals, axis, 0)[:-1]
    return float(np.clip(np.sum(ahead * behind) / (np.vdot(residuals, residuals) + 1e-12), 0, 1))


def learn_gaussian_classes(
    image: PreparedImage,
    n_labels: int,
    bias_field: bool | None,
    coupling: float | None,
    inference: Inference,
) -> GaussianField:
    """``bias_field`` and ``coupling`` are learned where they are None."""
    sample = image.sample(_SAMPLE_PIXELS, _BLOCK[dimensions(image.shape)])
    classes, bias, sigma = first_classes(sample, image.bounds, n_labels, bias_field)
    if bias_field and bias is None:
        bias = BiasField.flat(image.bounds, len(image.planes))
    field = GaussianField(image, n_labels, classes, bias, coupling or 0.0, sigma)
    sites, positions = sample.scattered(_FITTED_SITES)
    design = BiasField.flat(image.bounds, 1).design(positions)
    labels = field.first_labels(field.corrected(sample))
    learner = _Learner(field, sample, sites, design, bias_field is None, coupling is None)
    for _ in range(2):  # the first covariance is that of the smoothed values
        learner = learner.refit(Result(labels=sample.crop.masked(labels)))
    learner, _ = learn(
        learner,
        rounds=_ROUNDS,
        sweeps=_SWEEPS,
        by=inference.method,
        init=labels,
        rng=inference.rng,
        progress=inference.progress,
    )
    classes = learner.field.classes
    dark_to_bright = np.argsort(image.restored(classes.means).sum(axis=1), kind="stable")
    weights, means = classes.weights[dark_to_bright], classes.means[dark_to_bright]
    return replace(learner.field, classes=replace(classes, weights=weights, means=means))
