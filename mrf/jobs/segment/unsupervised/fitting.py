"""Learning the unsupervised field: first as if outlines were sharp, then allowing for blur."""

from dataclasses import replace
from functools import partial

import numpy as np

from mrf.arrays import tiles
from mrf.checks import Array
from mrf.inference.gibbs import gibbs
from mrf.jobs.segment.solving import label_chances
from mrf.jobs.segment.unsupervised.blur import Blur, blurred_misfit
from mrf.jobs.segment.unsupervised.classes import ClassTerms
from mrf.jobs.segment.unsupervised.probe import Probe
from mrf.jobs.segment.unsupervised.trend import LIGHT_COST
from mrf.learning.loop import learn
from mrf.result import Progress, Result

ROUNDS = 4  # before the blur is measured, and half as many after
_SWEEPS = 10
# Filtering a blurred image already pools the neighbours, so only a share of the coupling is kept:
# enough to remove specks and not yet thin lines, or to remove a band and not yet a small object.
_TWO_CLASS_SHARE = 0.35
_RIMLESS_SHARE = 0.6
_NOTABLE_DOUBT = 0.02  # with fewer pixels than this in doubt, the coupling hardly matters
_STEP_DOWN = 0.75  # a finer step changes no labels worth another run
_WEAKEST = 0.05  # as good as none
_TEST_SITES = 1 << 16  # rivals differ by thousandths of a nat, which takes this many to see
_FAR = 12.0  # nats; the marginals' single precision cannot weigh a class that is farther off


def likeliest(
    rivals: list[tuple[ClassTerms, Array]], rng: np.random.Generator
) -> tuple[ClassTerms, Array]:
    """The terms and labels that predict the image best after a round of EM."""
    if len(rivals) == 1:
        return rivals[0]
    found = []
    for start, init in rivals:
        terms, result = learn(start, rounds=1, sweeps=_SWEEPS, init=init, rng=rng)
        score, labels = _prediction(terms, result.labels, rng)
        found.append((score - LIGHT_COST * (terms.trend is not None), terms, labels))
    return max(found, key=lambda each: each[0])[1:]


def fitted_field(
    terms: ClassTerms, labels: Array, rng: np.random.Generator, progress: Progress | None
) -> tuple[ClassTerms, Array]:
    """The terms that EM reaches from these, and their likeliest labels."""
    improve = partial(learn, sweeps=_SWEEPS, rng=rng, progress=progress)
    terms, result = improve(terms, rounds=ROUNDS, init=labels)
    labels = result.labels
    if (blur := Blur.measured(terms.probe, labels, terms.means(labels), terms.noise)) is not None:
        terms, labels = _under_blur(terms, blur, labels, rng)
    elif terms.learns_coupling and _doubt(terms.probe, result) > _NOTABLE_DOUBT:
        terms = replace(terms, coupling=_cross_validated(terms, labels, rng), learns_coupling=False)
    terms, result = improve(terms, rounds=ROUNDS // 2, init=labels)
    return terms, result.labels


def sampled(terms: ClassTerms, init: Array, rng: np.random.Generator) -> Result:
    return gibbs(terms.model(), sweeps=2 * _SWEEPS, burn_in=_SWEEPS // 2, init=init, rng=rng)


def _doubt(probe: Probe, result: Result) -> float:
    return 1 - float(label_chances(result)[*probe.coordinates].max(axis=1).mean())


def _cross_validated(terms: ClassTerms, labels: Array, rng: np.random.Generator) -> float:
    """The coupling, lowered while that predicts each pixel of a tile better from all the others.

    Where noise hides the outlines' bends, EM straightens them and then learns that they are
    straight.
    """
    cores = (tile.core for tile in tiles(labels.shape, 2 * _TEST_SITES, 0))
    window = max(
        cores, key=lambda core: (terms.scene.outline_length(labels[core]), labels[core].max())
    )
    terms, labels, best, most = terms.cropped(window), labels[window], terms.coupling, -np.inf
    while terms.coupling > _WEAKEST:
        score, labels = _prediction(terms, labels, rng)
        if score <= most:
            break
        best, most = terms.coupling, score
        terms = replace(terms, coupling=_STEP_DOWN * best)
    return best


def _prediction(terms: ClassTerms, init: Array, rng: np.random.Generator) -> tuple[float, Array]:
    """The mean of ln p(pixel | all other pixels), up to a constant, and the likeliest labels.

    One run gives it for every pixel, since 1 / p(y | others) = Σ p(k | all pixels) / p(y | k).
    """
    probe = Probe.over(terms.scene, _TEST_SITES)
    scores, result = probe.read(terms.scores()), sampled(terms, init, rng)
    top = scores.max(axis=0)
    ratios = label_chances(result)[probe.coordinates].T * np.exp((top - scores).clip(max=_FAR))
    fit = np.mean(top - np.log(ratios.sum(axis=0)), dtype=float)
    return float(fit - np.linalg.slogdet(terms.covariance)[1] / 2), result.labels


def _under_blur(
    sharp: ClassTerms, blur: Blur, labels: Array, rng: np.random.Generator
) -> tuple[ClassTerms, Array]:
    def coupled(share: float, blur: Blur) -> ClassTerms:
        coupling = sharp.coupling * (share if sharp.learns_coupling else 1)
        return replace(sharp, blur=blur, coupling=coupling, learns_coupling=False)

    if len(sharp.levels) < 3:
        return coupled(_TWO_CLASS_SHARE, blur), labels
    # A thin band of a third class may be real, or only the blur between two others. With slopes
    # distrusted the coupling removes such bands, and the posterior says which reading is right.
    # For a real band, neighbours are further evidence only as far as their errors are their own.
    rimless = coupled(_RIMLESS_SHARE, replace(blur, distrusts_slopes=True))
    rivals = coupled(blur.own_share, blur), rimless
    readings = [(each, sampled(each, labels, rng).labels) for each in rivals]
    return min(readings, key=lambda reading: _energy(sharp, reading[1]))


def _energy(sharp: ClassTerms, labels: Array) -> float:
    """Minus the log posterior of labels under a Gaussian blur, for each pixel."""
    probe, scene = sharp.probe, sharp.scene
    light = np.empty((0, len(probe.sites))) if sharp.trend is None else sharp.trend.basis.design
    outlines = scene.outline_length(labels) / int(np.count_nonzero(scene.inside))
    return blurred_misfit(probe, labels, sharp.gain, light) + 2 * sharp.coupling * outlines
