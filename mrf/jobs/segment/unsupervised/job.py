"""Segmentation with no hints: even out the noise, guess labels, learn the field, and solve it.

An image that is too large to learn on gives its classes and light from a sample of its pixels,
and its noise, blur and coupling from one tile at full size.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mrf.arrays import Window
from mrf.checks import Array
from mrf.grids import Factors, enlarge, factors_leaving, repeated
from mrf.inference.gibbs import gibbs
from mrf.jobs.segment.scene import Scene, Units
from mrf.jobs.segment.segmentation import Segmentation
from mrf.jobs.segment.solving import Plan, Solution, label_chances, solved
from mrf.jobs.segment.unsupervised.classes import ClassTerms
from mrf.jobs.segment.unsupervised.fitting import fitted_field, likeliest
from mrf.jobs.segment.unsupervised.noise import Scale
from mrf.jobs.segment.unsupervised.probe import Probe
from mrf.jobs.segment.unsupervised.start import first_labels
from mrf.models import Ising
from mrf.result import Progress

_PROBE_SITES = 1 << 14  # they give a variance to 1%
# A blurred outline lies halfway between two levels, and a strong change of scale would move it.
# So two classes get the full one only once their outlines have proved sharp.
_GENTLE_GROWTH = 3.0
_MOST_GROWTH = 1e4
_THIRD = 1.5**0.5  # three equal weights at 0 and ± this have unit variance


class _Draft(NamedTuple):
    """What was learned on one pixel from each block of the scene."""

    scene: Scene
    factors: Factors
    scale: Scale
    terms: ClassTerms
    labels: Array

    def within(self, window: Window) -> tuple[ClassTerms, Array]:
        """The field and first labels for a window of the scene, at full size."""
        terms = self.terms
        if max(self.factors) == 1:
            return terms, self.labels
        part = self.scale.apply(self.scene.cropped(window))
        blur = None if terms.blur is None else terms.blur.over(part)
        terms = replace(terms, scene=part, blur=blur)
        if terms.background is not None and terms.gain is not None:
            background = enlarge(terms.background, self.factors, window)
            (gain,) = enlarge(terms.gain[None], self.factors, window)
            terms = replace(terms, background=background, gain=gain)
        return terms, part.masked(repeated(self.labels, self.factors, window).clip(0))


def segment_unsupervised(
    scene: Scene, units: Units, n_labels: int, coupling: float | None, plan: Plan
) -> Segmentation:
    draft = _drafted(scene, n_labels, coupling, plan)
    scale, order = draft.scale, units.restore(draft.scale.undo(draft.terms.levels)).sum(1).argsort()
    terms = replace(draft.terms, levels=draft.terms.levels[order])
    labels = np.append(order.argsort(), -1).astype(np.int8)[draft.labels]
    draft = draft._replace(terms=terms, labels=labels)
    largest = np.bincount(terms.probe.read(labels)).argmax()

    def solution(window: Window, rng: np.random.Generator, progress: Progress | None) -> Solution:
        own, start = draft.within(window)
        model = own.model()
        labels, marginals = solved(model, plan.method, start, rng, progress)
        if marginals is None:
            _, marginals = solved(model, "gibbs", labels, rng, progress)
        assert marginals is not None
        if own.blur is not None and isinstance(model, Ising):
            marginals = _with_shifts(model, own.blur.shift, labels, marginals, rng)
        if own.background is None:
            return Solution(model, labels, marginals)
        lit = np.moveaxis(own.means(np.full(labels.shape, largest, np.int8)), 0, -1)
        return Solution(model, labels, marginals, units.restore_image(scale.undo(lit)))

    whole = plan.run(scene, solution)
    means, noise = np.full((2, n_labels, len(scene.values)), np.nan)
    means[: len(order)] = units.restore(scale.undo(terms.levels))
    above, below = (scale.undo(terms.levels + sign * terms.noise) for sign in (1, -1))
    noise[: len(order)] = units.span * (above - below) / 2
    return Segmentation(
        **whole._asdict(),
        classes=np.arange(n_labels),
        means=means,
        noise=noise,
        coupling=terms.coupling,
        method=plan.method,
    )


def _with_shifts(
    model: Ising, shift: float, labels: Array, marginals: Array, rng: np.random.Generator
) -> Array:
    """Marginals averaged over where between the two levels a blurred outline lies.

    The coupling takes neighbours for independent witnesses, but this error moves them together.
    """
    for step in (-_THIRD * shift, _THIRD * shift):
        moved = Ising(
            model.field + np.float32(step), model.coupling, offsets=model.offsets, mask=model.mask
        )
        marginals += label_chances(gibbs(moved, sweeps=15, burn_in=5, init=labels, rng=rng))
    second = marginals[..., 1] / 3
    # A label that the other two outvote is a toss-up, and never less.
    second = np.where(labels == 1, second.clip(min=0.501), second.clip(max=0.499))
    return np.stack([(labels >= 0) - second, second], axis=-1)


def _drafted(scene: Scene, n_labels: int, coupling: float | None, plan: Plan) -> _Draft:
    factors = factors_leaving(plan.most_pixels, scene.spacing, scene.shape)
    sample = scene.sampled(factors)
    probe = Probe.over(sample, _PROBE_SITES)
    scale = Scale.fitted(probe, _GENTLE_GROWTH if n_labels == 2 else _MOST_GROWTH)

    def fitted(scale: Scale, terms: ClassTerms, labels: Array) -> _Draft:
        found = fitted_field(terms, labels, plan.rng, plan.progress)
        draft = _Draft(scene, factors, scale, *found)
        return _with_detail(draft, coupling, plan) if max(factors) > 1 else draft

    scaled = replace(probe, scene=scale.apply(sample))
    starts = first_labels(scaled.scene, n_labels)
    rivals = [(ClassTerms.start(scaled, n_labels, each, coupling), each.labels) for each in starts]
    draft = fitted(scale, *likeliest(rivals, plan.rng))
    if draft.terms.blur is None and (scale.growth == _GENTLE_GROWTH).any():
        scale, start = Scale.fitted(probe, _MOST_GROWTH), starts[0]._replace(labels=draft.labels)
        terms = ClassTerms.start(
            replace(probe, scene=scale.apply(sample)), n_labels, start, coupling
        )
        draft = fitted(scale, terms, draft.labels)
    return draft


def _with_detail(draft: _Draft, coupling: float | None, plan: Plan) -> _Draft:
    """Learn what a sample cannot show from the tile with the most outlines."""

    def outlines(window: Window) -> tuple[float, bool]:
        sides = zip(window, draft.factors, strict=True)
        labels = draft.labels[*(slice(side.start // n, -(-side.stop // n)) for side, n in sides)]
        return draft.terms.scene.outline_length(labels), bool(draft.scene.inside[window].any())

    terms, labels = draft.within(max((tile.core for tile in plan.tiles(draft.scene)), key=outlines))
    probe = Probe.over(terms.scene, _PROBE_SITES)
    terms = replace(
        terms,
        probe=probe,
        trend=None,
        blur=None,
        learns_means=False,
        learns_coupling=coupling is None,
    )
    terms, _ = fitted_field(terms, labels, plan.rng, plan.progress)
    learned = replace(
        draft.terms, covariance=terms.covariance, coupling=terms.coupling, blur=terms.blur
    )
    return draft._replace(terms=learned)
