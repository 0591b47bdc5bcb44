"""Segmentation with no hints: learn the field, solve it, and report what was learned."""

from dataclasses import replace

import numpy as np

from mrf.arrays import Window
from mrf.checks import Array
from mrf.inference.gibbs import gibbs
from mrf.jobs.segment.scene import Scene, Units
from mrf.jobs.segment.segmentation import Segmentation
from mrf.jobs.segment.solving import Plan, Solution, label_chances, solved
from mrf.jobs.segment.unsupervised.close_ups import or_close_up
from mrf.jobs.segment.unsupervised.draft import drafted
from mrf.models import Ising
from mrf.result import Progress

_THIRD = 1.5**0.5  # three equal weights at 0 and ± this have unit variance


def segment_unsupervised(
    scene: Scene, units: Units, n_labels: int, coupling: float | None, plan: Plan
) -> Segmentation:
    draft = drafted(scene, n_labels, coupling, plan)
    if max(draft.factors) > 1 and n_labels == 2:
        draft = or_close_up(draft, coupling, plan)
    scale, order = draft.scale, units.restore(draft.scale.undo(draft.terms.levels)).sum(1).argsort()
    terms = replace(draft.terms, levels=draft.terms.levels[order])
    labels = np.append(order.argsort(), -1).astype(np.int8)[draft.labels]
    draft = draft._replace(terms=terms, labels=labels)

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
        lit = np.moveaxis(own.means(np.full(labels.shape, draft.largest, np.int8)), 0, -1)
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
