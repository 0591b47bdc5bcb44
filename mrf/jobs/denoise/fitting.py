"""Learning the two-level field from a sample of the image, by stochastic EM."""

import math
from dataclasses import replace

import numpy as np

from mrf.checks import Array
from mrf.jobs.denoise.kind import predicts_better
from mrf.jobs.denoise.options import Options
from mrf.jobs.denoise.palette import Palette, few_colours, hot_pixels, is_present
from mrf.jobs.denoise.sample import Scope, draw_sample
from mrf.jobs.denoise.start import first_guess
from mrf.jobs.denoise.terms import SWEEPS, Terms, probabilities
from mrf.jobs.denoise.two_levels import DataTerm, TwoLevelField
from mrf.jobs.denoise.windows import Departures
from mrf.learning.flip_term import FlipTerm
from mrf.learning.gaussian_term import GaussianTerm
from mrf.learning.loop import learn
from mrf.learning.noise import Flip, Gaussian
from mrf.learning.patterns import has_enough_outline, learn_patterns
from mrf.result import Progress, SamplerResult

_TRIAL = 2  # rounds, by which a photograph has nearly always shown itself
_WHOLE_FOR_PATTERNS = 1 << 19  # they need more outline than couplings, and cost less a pixel


def fit_two_levels(
    pixels: Array,
    mask: Array | None,
    scope: Scope,
    options: Options,
    rng: np.random.Generator,
    progress: Progress | None,
) -> TwoLevelField | None:
    """Learn the levels, the noise and the couplings; None if the image proves a photograph."""
    # A row of an image is a signal, and a slice of a volume is an image.
    real_axes = np.array(pixels.shape[:-1]) > 1
    real_axes[-1] |= not real_axes.any()
    shape = np.array(pixels.shape[:-1])[real_axes]
    squeezed = pixels.reshape(*shape, -1), None if mask is None else mask.reshape(shape)
    if options.prior == "patterns" and len(shape) != 2:
        raise ValueError(f"the prior 'patterns' is for planes, but the image has {len(shape)} axes")
    if (found := _fit(*squeezed, scope.squeezed(real_axes), options, rng, progress)) is None:
        return None
    offsets = np.zeros((len(found.offsets), len(real_axes)), int)
    offsets[:, real_axes] = found.offsets
    return replace(found, offsets=tuple(map(tuple, offsets.tolist())))


def _fit(
    pixels: Array,
    mask: Array | None,
    scope: Scope,
    options: Options,
    rng: np.random.Generator,
    progress: Progress | None,
) -> TwoLevelField | None:
    colours = few_colours(pixels, mask)
    if colours == []:
        raise ValueError("nothing to learn from: every pixel is outside the mask or has a NaN")
    sample, inside = draw_sample(pixels, mask, scope)
    present = is_present(sample, inside)
    undecided = options.kind == "auto" and colours is None
    if colours is None and present.any():
        present &= ~hot_pixels(sample, present)
    ends = colours if options.levels is None else options.levels
    palette = Palette.spanning(sample, present) if ends is None else Palette(ends[0], ends[-1])

    values = np.where(present, palette.values(sample), np.float32("nan"))
    if colours is None and options.noise is None and _are_smudged_flips(values):
        sides = sample[values <= 0.5], sample[values > 0.5]
        palette = palette if ends is not None else Palette(*(np.median(s, axis=0) for s in sides))
        values = np.where(present, palette.values(sample), np.float32("nan"))
        term: DataTerm = FlipTerm.estimated(values)
    else:
        term = _first_term(values, palette, options, two_valued=colours is not None)
    if isinstance(term, FlipTerm) and options.coupling is None and options.neighbours > 4:
        term = term.with_specks_ignored(values)

    labels = first_guess(term.field(values))
    terms = Terms.starting(values, inside, term, labels, options)
    rounds = int(np.clip(2.5e6 / values.size, 10, 30))  # more where they cost little
    # The search of the sample after a trial only saves a photograph the rest of the learning.
    stages = (_TRIAL, None, (sample, inside)), (rounds, progress, (pixels, mask))
    for count, told, searched in stages:
        terms, last = learn(
            terms,
            rounds=count,
            sweeps=SWEEPS,
            by=options.method,
            init=labels,
            rng=rng,
            progress=told,
        )
        labels = last.sample if isinstance(last, SamplerResult) else last.labels
        chances = probabilities(last)
        if undecided:
            departures = Departures.fitted(sample, present, palette, terms.term.levels, chances)
            if departures.cluster_in(*searched):
                return None
    # Each round sees one random draw, so the last rounds are averaged.
    couplings = tuple(np.mean(terms.history[-len(terms.history) // 3 :], axis=0).tolist())
    field = TwoLevelField(palette, terms.term, terms.offsets, couplings, pixels.dtype)
    if undecided and not predicts_better(field, values, inside, labels, rng):
        return None
    if options.prior == "pairwise" or values.ndim != 2:
        return field
    if sample is not pixels and math.prod(pixels.shape[:-1]) <= _WHOLE_FOR_PATTERNS:
        evidence, inside = field.evidence(pixels), mask
        labels = first_guess(evidence)
    else:
        evidence, labels = field.term.plain.field(values), chances > 0.5
    if options.prior == "auto" and not has_enough_outline(labels, inside):
        return field
    patterns = learn_patterns(
        evidence,
        labels,
        inside,
        field.offsets,
        np.array(couplings),
        rng,
        exact=options.names_method,
    )
    return replace(field, patterns=patterns)


def _are_smudged_flips(values: Array) -> bool:
    """Whether the noise is flips although there are over two values, as after JPEG."""
    between = np.count_nonzero(np.abs(values - 0.5) < 0.25)
    if between > 1e-3 * np.count_nonzero(~np.isnan(values)) + 1:
        return False
    return min(FlipTerm.estimated(values).noise.rates) > 0.002


def _first_term(values: Array, palette: Palette, options: Options, two_valued: bool) -> DataTerm:
    noise = options.noise
    if isinstance(noise, Flip):
        return FlipTerm(noise)
    if noise is not None:
        noise = Gaussian(noise.sigma / palette.unit, noise.salt_pepper)
    elif two_valued:
        return FlipTerm.estimated(values)
    levels = (0.0, 1.0) if two_valued or options.levels is not None else None
    return GaussianTerm.estimated(values, noise, levels)
