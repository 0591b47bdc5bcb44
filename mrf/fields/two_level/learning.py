"""Learning the two-level field from a sample of the image, by stochastic EM."""

from dataclasses import replace

import numpy as np

from mrf.checks import Array
from mrf.fields.two_level.field import DataTerm, TwoLevelField
from mrf.fields.two_level.kind import has_odd_region, held_out_log_odds
from mrf.fields.two_level.palette import Palette, hot_pixels
from mrf.fields.two_level.sample import draw_sample
from mrf.fields.two_level.settings import Settings
from mrf.fields.two_level.start import local_fields
from mrf.fields.two_level.terms import SWEEPS, Terms, probabilities
from mrf.imaging.channels import few_colours
from mrf.imaging.sample import Piece
from mrf.learning.flip_term import FlipTerm
from mrf.learning.gaussian_term import GaussianTerm
from mrf.learning.loop import learn
from mrf.learning.noise import Flip, Gaussian
from mrf.learning.patterns import has_enough_outline, learn_patterns
from mrf.result import Progress, SamplerResult

_SITE_ROUNDS = 3e6  # a small sample gets more rounds, which cost it little time
_LEAST_ROUNDS = 12
_MOST_ROUNDS = 32


def learn_two_levels(
    image: Piece,
    size: int,
    settings: Settings,
    may_be_photo: bool,
    rng: np.random.Generator,
    progress: Progress | None,
) -> TwoLevelField | None:
    """Learn the levels, the noise and the prior; None if the image proves a photograph.

    The sample grows with ``size``, the number of pixels that are to be restored.
    """
    # A row of an image is a signal, and a slice of a volume is an image.
    real_axes = np.array(image.shape) > 1
    real_axes[-1] |= not real_axes.any()
    squeezed = image.cut(tuple(slice(None) if is_real else 0 for is_real in real_axes))  # type: ignore[misc]
    if settings.prior == "patterns" and (ndim := len(squeezed.shape)) != 2:
        raise ValueError(f"the prior 'patterns' is for planes, but the image has {ndim} axes")
    if (found := _fit(squeezed, size, settings, may_be_photo, rng, progress)) is None:
        return None
    offsets = np.zeros((len(found.offsets), len(real_axes)), int)
    offsets[:, real_axes] = found.offsets
    return replace(found, offsets=tuple(map(tuple, offsets.tolist())))


def _fit(
    image: Piece,
    size: int,
    settings: Settings,
    may_be_photo: bool,
    rng: np.random.Generator,
    progress: Progress | None,
) -> TwoLevelField | None:
    colours = few_colours(image)
    if colours == []:
        raise ValueError("nothing to learn from: every pixel is outside the mask or has a NaN")
    sample = draw_sample(image, size)
    palette, values, term = _first_estimates(sample, colours, settings)
    may_be_photo = may_be_photo and colours is None
    local = local_fields(term.field(values))
    field = TwoLevelField(palette, term, (), (), image.planes.dtype)
    # Most photographs show themselves before any learning, which they are then spared.
    if may_be_photo and has_odd_region(field, sample, values, (1 + np.tanh(local)) / 2, sample):
        return None

    labels: Array = (local > 0).view(np.int8)
    terms, last = learn(
        Terms.starting(values, sample.mask, term, labels, settings),
        rounds=int(np.clip(_SITE_ROUNDS / values.size, _LEAST_ROUNDS, _MOST_ROUNDS)),
        sweeps=SWEEPS,
        by=settings.method,
        init=labels,
        rng=rng,
        progress=progress,
    )
    labels = last.sample if isinstance(last, SamplerResult) else last.labels
    marginals = probabilities(last)
    # Each round sees one random draw, so the last rounds are averaged.
    couplings = tuple(np.mean(terms.history[-len(terms.history) // 3 :], axis=0).tolist())
    field = replace(field, term=terms.term, offsets=terms.offsets, couplings=couplings)
    if may_be_photo and (
        has_odd_region(field, sample, values, marginals, image)
        or held_out_log_odds(field, values, sample.mask, labels, rng) >= 0
    ):
        return None
    if settings.prior == "pairwise" or values.ndim != 2:
        return field
    labels = marginals > 0.5
    if settings.prior == "auto" and not has_enough_outline(labels, sample.mask):
        return field
    patterns = learn_patterns(
        field.term.plain.field(values),
        labels,
        sample.mask,
        field.offsets,
        np.array(couplings),
        rng,
        exact=settings.names_method,
    )
    return replace(field, patterns=patterns)


def _first_estimates(
    sample: Piece, colours: list[Array] | None, settings: Settings
) -> tuple[Palette, Array, DataTerm]:
    """The palette, a sample's values on it, and a data term for EM to start from."""
    planes = sample.planes
    present = sample.present
    if colours is None and present.any():
        present &= ~hot_pixels(planes, present)
    ends = colours if settings.levels is None else settings.levels
    palette = Palette.spanning(planes, present) if ends is None else Palette(ends[0], ends[-1])
    values = np.where(present, palette.values(planes), np.float32("nan"))
    if colours is None and settings.noise is None and _are_compressed_flips(values):
        sides = planes[:, values <= 0.5], planes[:, values > 0.5]
        palette = palette if ends is not None else Palette(*(np.median(s, axis=1) for s in sides))
        values = np.where(present, palette.values(planes), np.float32("nan"))
        term: DataTerm = FlipTerm.estimated(values)
    else:
        term = _first_term(values, palette, settings, two_valued=colours is not None)
    if isinstance(term, FlipTerm) and settings.coupling is None and settings.neighbours > 4:
        term = term.with_specks_ignored(values)
    return palette, values, term


def _are_compressed_flips(values: Array) -> bool:
    """Whether the noise is flips although there are over two values, as after JPEG."""
    between = np.count_nonzero(np.abs(values - 0.5) < 0.25)
    if between > 1e-3 * np.count_nonzero(~np.isnan(values)) + 1:
        return False
    return min(FlipTerm.estimated(values).noise.rates) > 0.002


def _first_term(values: Array, palette: Palette, settings: Settings, two_valued: bool) -> DataTerm:
    noise = settings.noise
    if isinstance(noise, Flip):
        return FlipTerm(noise)
    if noise is not None:
        noise = Gaussian(noise.sigma / palette.unit, noise.salt_pepper)
    elif two_valued:
        return FlipTerm.estimated(values)
    levels = (0.0, 1.0) if two_valued or settings.levels is not None else None
    return GaussianTerm.estimated(values, noise, levels)
