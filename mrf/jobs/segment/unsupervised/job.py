"""Segmentation with no hints: even out the noise, guess labels, learn the field, and solve it."""

from dataclasses import dataclass, replace

import numpy as np

from mrf.checks import Array
from mrf.jobs.segment.scene import Scene, Units
from mrf.jobs.segment.segmentation import Segmentation
from mrf.jobs.segment.solving import solved
from mrf.jobs.segment.unsupervised.classes import ClassTerms
from mrf.jobs.segment.unsupervised.noise import (
    Stabiliser,
    blur_taps,
    matched_filter,
    noise_level,
    without_hot_pixels,
)
from mrf.jobs.segment.unsupervised.probe import Probe
from mrf.jobs.segment.unsupervised.start import first_labels
from mrf.learning.loop import learn
from mrf.result import Progress

ROUNDS = 4  # before the blur is measured, and again after
# A blurred outline lies halfway between two levels, and a strong change of scale would move it.
_GENTLE_GROWTH = 3.0
# Smoothing a blurred image already pools the neighbours; a full coupling would count them twice.
_COUPLING_UNDER_BLUR = 0.15


@dataclass(frozen=True)
class _Scale:
    """The scale on which noise is as large in every channel and at every brightness."""

    stabiliser: Stabiliser
    weights: Array

    def apply(self, values: Array) -> Array:
        return (self.stabiliser.apply(values).T * self.weights.astype(np.float32)).T

    def undo(self, levels: Array) -> Array:
        return self.stabiliser.undo(levels / self.weights)


def segment_unsupervised(
    scene: Scene,
    units: Units,
    n_labels: int,
    method: str,
    coupling: float | None,
    rng: np.random.Generator,
    progress: Progress | None,
) -> Segmentation:
    terms, scale, labels = _learned(scene, n_labels, coupling, rng, progress)
    order = units.restore(scale.undo(terms.levels)).sum(axis=1).argsort()
    terms = replace(terms, levels=terms.levels[order])
    start, model = scene.masked(order.argsort()[labels]), terms.model()
    labels, marginals = solved(model, method, start, rng, progress)
    if marginals is None:
        _, marginals = solved(model, "gibbs", labels, rng, progress)
    assert marginals is not None

    means, noise = np.full((2, n_labels, len(scene.values)), np.nan)
    spread, count = np.sqrt(np.diag(terms.covariance)), len(order)
    means[:count] = units.restore(scale.undo(terms.levels))
    above, below = (scale.undo(terms.levels + sign * spread) for sign in (1, -1))
    noise[:count] = units.span * (above - below) / 2
    background = None
    if terms.background is not None:
        largest = np.bincount(terms.probe.read(labels)).argmax()
        lit = np.moveaxis(terms.means(np.full(scene.shape, largest, np.int8)), 0, -1)
        background = units.restore(scale.undo(lit))
    return Segmentation(
        labels=labels,
        marginals=marginals,
        classes=np.arange(n_labels),
        means=means,
        noise=noise,
        background=background,
        coupling=terms.coupling,
        method=method,
        model=model,
    )


def _learned(
    scene: Scene,
    n_labels: int,
    coupling: float | None,
    rng: np.random.Generator,
    progress: Progress | None,
) -> tuple[ClassTerms, _Scale, Array]:
    probe, values = Probe.over(scene, 1 << 14), without_hot_pixels(scene)
    full = Stabiliser.fitted(values, probe)
    stabiliser = Stabiliser(full.growth.clip(max=_GENTLE_GROWTH)) if n_labels == 2 else full
    # The floor keeps a noiseless channel from drowning the others.
    noise = noise_level(stabiliser.apply(values), probe).clip(0.003)
    scale = _Scale(stabiliser, noise.min() / noise)
    scene = replace(scene, values=scale.apply(values))

    start = first_labels(scene, n_labels)
    terms = ClassTerms.start(scene, probe, n_labels, start, coupling)
    labels = start.labels
    terms, result = learn(terms, rounds=ROUNDS, sweeps=10, init=labels, rng=rng, progress=progress)

    labels = result.labels
    if (taps := blur_taps(scene.values, terms.means(labels), probe)) is not None:
        matched = matched_filter(scene, taps, np.sqrt(np.diag(terms.covariance)))
        weaker = terms.coupling * _COUPLING_UNDER_BLUR if coupling is None else coupling
        terms = replace(terms, matched=matched, coupling=weaker, learns_coupling=False)
    elif (full.growth > stabiliser.growth).any():
        scale = replace(scale, stabiliser=full)
        terms = replace(terms, scene=replace(scene, values=scale.apply(values)))
        terms = terms.fitted(labels, labels)
    terms, result = learn(terms, rounds=ROUNDS, sweeps=10, init=labels, rng=rng, progress=progress)
    return terms, scale, result.labels
