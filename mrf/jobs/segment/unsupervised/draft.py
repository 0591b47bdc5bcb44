"""What is learned before the last solution: the noise's scale, first labels, and the field.

An image that is too large to learn on gives its classes and light from a sample of its pixels,
and its noise, blur and coupling from one tile at full size.
"""

from dataclasses import replace
from typing import NamedTuple

from mrf.arrays import Window
from mrf.checks import Array
from mrf.grids import Factors, enlarge, factors_leaving, repeated
from mrf.jobs.segment.scene import Scene
from mrf.jobs.segment.solving import Plan
from mrf.jobs.segment.unsupervised.classes import ClassTerms
from mrf.jobs.segment.unsupervised.fitting import fitted_field, likeliest
from mrf.jobs.segment.unsupervised.noise import Scale
from mrf.jobs.segment.unsupervised.probe import Probe
from mrf.jobs.segment.unsupervised.start import first_labels

_PROBE_SITES = 1 << 14  # they give a variance to 1%
# A blurred outline lies halfway between two levels, and a strong change of scale would move it.
# So two classes get the full one only once their outlines have proved sharp.
_GENTLE_GROWTH = 3.0
_MOST_GROWTH = 1e4


class Draft(NamedTuple):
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


def drafted(scene: Scene, n_labels: int, coupling: float | None, plan: Plan) -> Draft:
    factors = factors_leaving(plan.most_pixels, scene.spacing, scene.shape)
    sample = scene.sampled(factors)
    probe = Probe.over(sample, _PROBE_SITES)
    scale = Scale.fitted(probe, _GENTLE_GROWTH if n_labels == 2 else _MOST_GROWTH)

    def fitted(scale: Scale, terms: ClassTerms, labels: Array) -> Draft:
        found = fitted_field(terms, labels, plan.rng, plan.progress)
        draft = Draft(scene, factors, scale, *found)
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


def _with_detail(draft: Draft, coupling: float | None, plan: Plan) -> Draft:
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
