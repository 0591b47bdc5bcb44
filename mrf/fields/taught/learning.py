"""From images and their strokes to a classifier."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from mrf.checks import Array
from mrf.fields.taught.basis import Basis
from mrf.fields.taught.classifier import Classifier
from mrf.fields.taught.discriminant import Learner, Pixels
from mrf.fields.taught.exposure import Exposure
from mrf.fields.taught.features import Components, Feature
from mrf.fields.taught.marks import sampled
from mrf.fields.taught.sampling import Key, features_at
from mrf.fields.taught.validation import Validation, cross_validated
from mrf.imaging.prepare import PreparedImage

# The constants here were chosen on images of the benchmark's sets that it does not score.
_COMPONENTS = (6, 16)  # at most this many, or as many as the classes span, up to the second
_LEAST_VARIANCE = 1e-4  # of a principal component, over the first's

# The prior standard deviation of each kind of feature's weights. A coarse value tells more of the
# lighting than of the class, so a value's prior narrows with each scale.
_VALUE_PRIOR = 2.0
_VALUE_DECAY = 0.6
_OTHER_PRIORS = {"contrast": 2.0, "curvature": 0.7}
_LATER_COMPONENTS = 0.4  # times the prior of any feature but a value
_LAST_FINE_SCALE = 2
_VALUE_STEPS = 4
_OTHER_STEPS = 2

_NUISANCE_WEIGHT = 0.1
_NUISANCE_DEVIATION = 0.3  # of the log gain, and of the offset in standard deviations
_NUISANCE_PIXELS = 1000
# Fitted together, so that the marginals expect as many errors as there are on real images.
_COUPLING = 0.3  # below 0.5, mean field has a single solution
_TEMPERATURE = 0.53
_TEMPERATURE_POWER = 1.5


class Example(NamedTuple):
    image: PreparedImage
    marks: Array
    """Each pixel's class from 0, or -1."""
    exposure: Exposure
    steps: tuple[float, ...]


class Learned(NamedTuple):
    mixing: Array
    classifier: Classifier
    shares: Array
    coupling: float
    """The sum over the axes of the Ising J."""


def learn(examples: list[Example], n_classes: int) -> tuple[Learned, Callable[[], Validation]]:
    """The classifier, and a function that cross-validates it, which takes as long again."""
    images, marks, *_ = zip(*examples, strict=True)
    sites, labels, areas, strokes = sampled(list(images), list(marks), n_classes)
    pairs = list(zip(examples, sites, strict=True))
    values = [
        each.image.crop(tuple(own)).values.T * each.exposure.gains + each.exposure.offsets
        for each, own in pairs
    ]
    mixing = _mixing(np.vstack(values), labels)
    found = [
        features_at(Components.of(each.image, each.exposure, mixing, each.steps), own)
        for each, own in pairs
    ]
    keys = tuple(found[0])
    features = np.hstack([np.array([each[key] for key in keys]) for each in found])

    basis = _basis(keys, features)
    design = basis.at(features)
    centres = design.mean(axis=1)
    design -= centres[:, None]
    deviations = np.sqrt(np.einsum("ij,ij->i", design, design) / len(labels)) + np.float32(1e-3)
    design /= deviations[:, None]
    is_marked = labels >= 0
    marked, unmarked = (
        Pixels(design.compress(own, axis=1), areas[own]) for own in (is_marked, ~is_marked)
    )
    penalties = np.array([_prior_deviation(key) ** -2 for key in keys])[basis.sources]
    nuisance = _nuisance(keys, features, basis) / np.outer(deviations, deviations)
    learner = Learner(unmarked, penalties, _NUISANCE_WEIGHT * nuisance)
    fit = learner.fit(marked, labels[is_marked])

    # Real classes have far heavier tails than Gaussians, the more so the better they separate.
    temperature = max(_TEMPERATURE * fit.separation**_TEMPERATURE_POWER, 1)
    weights = (fit.weights[1:] - fit.weights[0]) / deviations
    biases = fit.biases[1:] - fit.biases[0] - weights @ centres
    tempered = ((each / temperature).astype(np.float32) for each in (weights, biases))
    validation = partial(cross_validated, learner, marked, labels[is_marked], strokes[is_marked])
    return Learned(mixing, Classifier(keys, basis, *tempered), fit.shares, _COUPLING), validation


def _mixing(values: Array, labels: Array) -> Array:
    """Uncorrelated components of unit variance, from pixels by channels. See `Components.of`.

    The directions in which the classes' means differ come first, and then the principal axes.
    """
    values = values.clip(*np.quantile(values, [0.001, 0.999], axis=0))
    centre = values.mean(axis=0)
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(values.T)))
    if variances[-1] < 1e-12:
        raise ValueError("the image is constant, so nothing tells its classes apart")
    is_kept = variances > _LEAST_VARIANCE * variances[-1]
    whitening = (axes[:, is_kept] / np.sqrt(variances[is_kept])).T[::-1]
    means = np.array([values[labels == k].mean(axis=0) for k in range(labels.max() + 1)])
    between = np.linalg.svd((means - means.mean(axis=0)) @ whitening.T)[2][: len(means) - 1]
    rotation = np.linalg.qr(np.vstack([between, np.eye(len(whitening))]).T)[0].T
    matrix = rotation[: np.clip(len(between), *_COMPONENTS)] @ whitening
    return np.column_stack([matrix, -matrix @ centre])


def _basis(keys: tuple[Key, ...], features: Array) -> Basis:
    """Fine values get more steps, so that a class can lie between others in brightness."""
    counts = [
        _VALUE_STEPS if kind == "value" and scale <= _LAST_FINE_SCALE else _OTHER_STEPS
        for _, (kind, scale) in keys
    ]
    return Basis.spanning(features, counts)


def _prior_deviation(key: Key) -> float:
    component, (kind, scale) = key
    if kind == "value":
        return _VALUE_PRIOR * _VALUE_DECAY**scale
    return _OTHER_PRIORS.get(kind.split()[0], 1.0) * (_LATER_COMPONENTS if component else 1.0)


def _nuisance(keys: tuple[Key, ...], features: Array, basis: Basis) -> Array:
    """The covariance of the basis functions' changes that should not change the class.

    They are a random gain, an offset and flatter surroundings. Adding it to the classes'
    covariance is like training on altered copies of the image (PRML 5.5.5).
    """
    rng = np.random.default_rng(0)
    before = features[:, :: 1 + features.shape[1] // _NUISANCE_PIXELS].copy()
    components = np.array([component for component, _ in keys])
    kinds = np.array([kind for _, (kind, _) in keys])[:, None]
    draws = rng.normal(0, _NUISANCE_DEVIATION, (components.max() + 2, before.shape[1]))
    draws = draws.astype(np.float32)
    after = before * np.exp(draws[-1] * (kinds != "contrast"))
    after += draws[components] * np.isin(kinds, ("value", "maximum", "minimum"))
    # Inside a larger region, the coarse features would show less of the other classes.
    flattening = rng.random(before.shape[1], np.float32)
    for row, (component, (kind, scale)) in zip(after, keys, strict=True):
        if kind in ("maximum", "minimum") or (kind == "value" and scale > _LAST_FINE_SCALE):
            row += flattening * (
                after[keys.index((component, Feature("value", _LAST_FINE_SCALE)))] - row
            )
        elif kind == "contrast" or (scale > _LAST_FINE_SCALE and not kind.startswith("texture")):
            row *= 1 - flattening
    changes = basis.at(after) - basis.at(before)
    return changes @ changes.T / before.shape[1]
