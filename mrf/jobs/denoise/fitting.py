"""Learning the two-level field from a sample of the image, by stochastic EM."""

import math
from dataclasses import replace

import numpy as np

from mrf.checks import Array
from mrf.jobs.denoise.kind import Sample, is_photograph
from mrf.jobs.denoise.options import Options
from mrf.jobs.denoise.palette import Palette, few_colours, hot_pixels, is_present
from mrf.jobs.denoise.sample import Regions, draw_sample
from mrf.jobs.denoise.start import first_guess, local_fields
from mrf.jobs.denoise.terms import SWEEPS, Terms, probabilities
from mrf.jobs.denoise.two_levels import DataTerm, TwoLevelField
from mrf.learning.flip_term import FlipTerm
from mrf.learning.gaussian_term import GaussianTerm
from mrf.learning.loop import learn
from mrf.learning.noise import Flip, Gaussian
from mrf.learning.patterns import has_enough_outline, learn_patterns
from mrf.result import Progress, SamplerResult

_SITE_ROUNDS = 3e6  # a small sample gets more rounds, which cost it little time
_LEAST_ROUNDS = 12
_MOST_ROUNDS = 32
_WHOLE_FOR_PATTERNS = 1 << 19  # they need more outline than couplings, and cost less a pixel


def fit_two_levels(
    pixels: Array,
    mask: Array | None,
    regions: Regions,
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
    if (found := _fit(*squeezed, regions.squeezed(real_axes), options, rng, progress)) is None:
        return None
    offsets = np.zeros((len(found.offsets), len(real_axes)), int)
    offsets[:, real_axes] = found.offsets
    return replace(found, offsets=tuple(map(tuple, offsets.tolist())))


def _fit(
    pixels: Array,
    mask: Array | None,
    regions: Regions,
    options: Options,
    rng: np.random.Generator,
    progress: Progress | None,
) -> TwoLevelField | None:
    colours = few_colours(pixels, mask)
    if colours == []:
        raise ValueError("nothing to learn from: every pixel is outside the mask or has a NaN")
    drawn, inside = draw_sample(pixels, mask, regions)
    palette, values, term = _first_estimates(drawn, inside, colours, options)
    sample = Sample(drawn, inside, values)
    undecided = options.kind == "auto" and colours is None
    local = local_fields(term.field(values))
    if undecided:
        # Most photographs show themselves before any learning, which they are then spared.
        field = TwoLevelField(palette, term, (), (), pixels.dtype)
        if is_photograph(field, sample, (drawn, inside), (1 + np.tanh(local)) / 2):
            return None

    labels: Array = (local > 0).view(np.int8)
    terms, last = learn(
        Terms.starting(values, inside, term, labels, options),
        rounds=int(np.clip(_SITE_ROUNDS / values.size, _LEAST_ROUNDS, _MOST_ROUNDS)),
        sweeps=SWEEPS,
        by=options.method,
        init=labels,
        rng=rng,
        progress=progress,
    )
    labels = last.sample if isinstance(last, SamplerResult) else last.labels
    marginals = probabilities(last)
    # Each round sees one random draw, so the last rounds are averaged.
    couplings = tuple(np.mean(terms.history[-len(terms.history) // 3 :], axis=0).tolist())
    field = TwoLevelField(palette, terms.term, terms.offsets, couplings, pixels.dtype)
    if undecided and is_photograph(field, sample, (pixels, mask), marginals, labels, rng):
        return None
    if options.prior == "pairwise" or values.ndim != 2:
        return field
    if drawn is not pixels and math.prod(pixels.shape[:-1]) <= _WHOLE_FOR_PATTERNS:
        unary, inside = field.likelihood_field(pixels), mask
        labels = first_guess(unary)
    else:
        unary, labels = field.term.plain.field(values), marginals > 0.5
    if options.prior == "auto" and not has_enough_outline(labels, inside):
        return field
    patterns = learn_patterns(
        unary,
        labels,
        inside,
        field.offsets,
        np.array(couplings),
        rng,
        exact=options.names_method,
    )
    return replace(field, patterns=patterns)


def _first_estimates(
    pixels: Array, mask: Array | None, colours: list[Array] | None, options: Options
) -> tuple[Palette, Array, DataTerm]:
    """The palette, a sample's values on it, and a data term for EM to start from."""
    present = is_present(pixels, mask)
    if colours is None and present.any():
        present &= ~hot_pixels(pixels, present)
    ends = colours if options.levels is None else options.levels
    palette = Palette.spanning(pixels, present) if ends is None else Palette(ends[0], ends[-1])
    values = np.where(present, palette.values(pixels), np.float32("nan"))
    if colours is None and options.noise is None and _are_compressed_flips(values):
        sides = pixels[values <= 0.5], pixels[values > 0.5]
        palette = palette if ends is not None else Palette(*(np.median(s, axis=0) for s in sides))
        values = np.where(present, palette.values(pixels), np.float32("nan"))
        term: DataTerm = FlipTerm.estimated(values)
    else:
        term = _first_term(values, palette, options, two_valued=colours is not None)
    if isinstance(term, FlipTerm) and options.coupling is None and options.neighbours > 4:
        term = term.with_specks_ignored(values)
    return palette, values, term


def _are_compressed_flips(values: Array) -> bool:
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
