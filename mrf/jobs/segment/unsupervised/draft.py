"""What is learned before the last solution: the noise's scale, first labels, and the field.

An image that is too large to learn on gives its classes and light from a sample of its pixels,
and its noise, blur and coupling from one tile at full size. `close_ups` may then replace it.
"""

from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from mrf.arrays import Window
from mrf.checks import Array
from mrf.grids import Factors, enlarge, factors_leaving, relative, repeated, widened
from mrf.jobs.segment.scene import Scene
from mrf.jobs.segment.solving import Plan
from mrf.jobs.segment.unsupervised.classes import ClassTerms
from mrf.jobs.segment.unsupervised.fitting import fitted_field, likeliest
from mrf.jobs.segment.unsupervised.local import own_light, pooled
from mrf.jobs.segment.unsupervised.noise import Scale
from mrf.jobs.segment.unsupervised.probe import Probe
from mrf.jobs.segment.unsupervised.start import first_labels
from mrf.learning.clusters import nearest

PROBE_SITES = 1 << 14  # they give a variance to 1%
# A blurred outline lies halfway between two levels, and a strong change of scale would move it.
# So two classes get the full one only once their outlines have proved sharp.
_GENTLE_GROWTH = 3.0
_MOST_GROWTH = 1e4
_REACH = 6  # radii; farther pixels have no noticeable say in the light


class Draft(NamedTuple):
    """What was learned on one pixel from each block of the scene."""

    scene: Scene
    factors: Factors
    scale: Scale
    terms: ClassTerms
    labels: Array
    light: Literal["sampled", "even", "own"] = "sampled"
    """With the last two, the terms and labels are instead those of a close-up."""

    @property
    def largest(self) -> int:
        return int(np.bincount(self.terms.probe.read(self.labels)).argmax())

    def outlines(self, window: Window) -> tuple[float, bool]:
        """Their length on the sample, and whether any of the window takes part."""
        sides = zip(window, self.factors, strict=True)
        labels = self.labels[*(slice(side.start // n, -(-side.stop // n)) for side, n in sides)]
        return self.terms.scene.outline_length(labels), bool(self.scene.inside[window].any())

    def within(self, window: Window) -> tuple[ClassTerms, Array]:
        """The field and first labels for a window of the scene, at full size."""
        terms = self.terms
        if max(self.factors) == 1:
            return terms, self.labels
        part = self.scale.apply(self.scene.cropped(window))
        blur = None if terms.blur is None else terms.blur.over(part)
        terms = replace(terms, scene=part, blur=blur)
        if self.light == "own":
            return self._relit(terms, window)
        if self.light == "even":
            assert terms.radius is not None
            guide = pooled(part, terms.levels, terms.noise, terms.radius)
            return terms, part.masked(nearest(guide, terms.levels))
        if terms.background is not None and terms.gain is not None:
            background = enlarge(terms.background, self.factors, window)
            (gain,) = enlarge(terms.gain[None], self.factors, window)
            terms = replace(terms, background=background, gain=gain)
        return terms, part.masked(repeated(self.labels, self.factors, window).clip(0))

    def _relit(self, terms: ClassTerms, window: Window) -> tuple[ClassTerms, Array]:
        """Under the light that is found round the window, so that neighbours agree on it."""
        assert terms.radius is not None
        wide = widened(window, light_reach(self.scene, terms.radius), self.scene.shape)
        around, inner = self.scale.apply(self.scene.cropped(wide)), relative(window, wide)
        light, labels = own_light(around, terms.levels, self.largest, terms.noise, terms.radius)
        lit = replace(
            terms,
            scene=around,
            probe=Probe.over(around, PROBE_SITES),
            background=light,
            gain=np.ones(around.shape, np.float32),
        )
        lit = lit.with_local_variation(labels, terms.radius)
        return replace(lit.cropped(inner), blur=terms.blur), labels[inner]


def light_reach(scene: Scene, radius: float) -> list[float]:
    return [_REACH * radius / step for step in scene.spacing]


def drafted(scene: Scene, n_labels: int, coupling: float | None, plan: Plan) -> Draft:
    factors = factors_leaving(plan.most_pixels, scene.spacing, scene.shape)
    sample = scene.sampled(factors)
    probe = Probe.over(sample, PROBE_SITES)
    # In a sample, small objects would pass for noise or for hot pixels.
    whole = Probe.over(scene, PROBE_SITES) if max(factors) > 1 else probe
    scale = Scale.fitted(whole, _GENTLE_GROWTH if n_labels == 2 else _MOST_GROWTH)

    def fitted(scale: Scale, terms: ClassTerms, labels: Array) -> Draft:
        found = fitted_field(terms, labels, plan.rng, plan.progress)
        draft = Draft(scene, factors, scale, *found)
        return _with_detail(draft, coupling, plan) if max(factors) > 1 else draft

    scaled = replace(probe, scene=scale.apply(sample))
    starts = first_labels(scaled.scene, n_labels)
    rivals = [(ClassTerms.start(scaled, n_labels, each, coupling), each.labels) for each in starts]
    draft = fitted(scale, *likeliest(rivals, plan.rng))
    if draft.terms.blur is None and (scale.growth == _GENTLE_GROWTH).any():
        scale, start = Scale.fitted(whole, _MOST_GROWTH), starts[0]._replace(labels=draft.labels)
        terms = ClassTerms.start(
            replace(probe, scene=scale.apply(sample)), n_labels, start, coupling
        )
        draft = fitted(scale, terms, draft.labels)
    return draft


def _with_detail(draft: Draft, coupling: float | None, plan: Plan) -> Draft:
    """Learn what a sample cannot show from the tile with the most outlines."""
    busiest = max((tile.core for tile in plan.tiles(draft.scene)), key=draft.outlines)
    terms, labels = draft.within(busiest)
    probe = Probe.over(terms.scene, PROBE_SITES)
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
