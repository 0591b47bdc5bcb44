"""Learning the two-level field from a sample of the image, by stochastic EM."""

from dataclasses import dataclass, replace

import numpy as np

from mrf.checks import Array
from mrf.jobs.denoise.kind import are_smudged_flips, has_third_level, residual_structure
from mrf.jobs.denoise.options import Options
from mrf.jobs.denoise.palette import Palette, few_colours, is_present
from mrf.jobs.denoise.sample import draw_sample
from mrf.jobs.denoise.two_levels import DataTerm, TwoLevelField, first_guess
from mrf.lattice import Offset
from mrf.learning.flip_term import FlipTerm
from mrf.learning.gaussian_term import GaussianTerm
from mrf.learning.loop import learn
from mrf.learning.noise import Flip, Gaussian
from mrf.learning.stencil import StencilPrior
from mrf.models import Ising
from mrf.result import Progress, Result, SamplerResult

_SWEEPS = 3
# The residual structure that makes a photograph: after the first guess, whose own mistakes add
# some, and after learning.
_PLAINLY_PHOTO = 0.15
_PHOTO = 0.01


def fit_two_levels(
    pixels: Array,
    mask: Array | None,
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
    if (found := _fit(*squeezed, options, rng, progress)) is None:
        return None
    offsets = np.zeros((len(found.offsets), len(real_axes)), int)
    offsets[:, real_axes] = found.offsets
    return replace(found, offsets=tuple(map(tuple, offsets.tolist())))


def _fit(
    pixels: Array,
    mask: Array | None,
    options: Options,
    rng: np.random.Generator,
    progress: Progress | None,
) -> TwoLevelField | None:
    colours = few_colours(pixels, mask)
    if colours == []:
        raise ValueError("nothing to learn from: every pixel is outside the mask or has a NaN")
    sample, inside = draw_sample(pixels, mask)
    present = is_present(sample, inside)
    ends = colours if options.levels is None else options.levels
    palette = Palette.spanning(sample, present) if ends is None else Palette(ends[0], ends[-1])

    values = np.where(present, palette.values(sample), np.float32("nan"))
    undecided = options.kind == "auto" and colours is None
    if colours is None and options.noise is None and are_smudged_flips(sample, values):
        sides = sample[values <= 0.5], sample[values > 0.5]
        palette = palette if ends is not None else Palette(*(np.median(s, axis=0) for s in sides))
        term: DataTerm = FlipTerm.estimated(values)
        undecided = False
    else:
        term = _first_term(values, palette, options, two_valued=colours is not None)

    def structure(term: DataTerm, chances: Array, is_guess: bool = False) -> float:
        assert isinstance(term, GaussianTerm)
        return residual_structure(sample, present, term.is_impulse(values), chances, is_guess)

    if undecided and structure(term, first_guess(term.field(values)), True) > _PLAINLY_PHOTO:
        return None
    terms, chances = _stochastic_em(values, inside, term, options, rng, progress)
    # Each round sees one random draw, so the last rounds are averaged.
    couplings = tuple(np.mean(terms.history[-len(terms.history) // 3 :], axis=0).tolist())
    commoner = int(chances[present].mean() > 0.5)
    field = TwoLevelField(palette, terms.term, terms.offsets, couplings, pixels.dtype, commoner)
    if undecided and (
        structure(field.term, chances) > _PHOTO or has_third_level(pixels, mask, field)
    ):
        return None
    return field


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


def _stochastic_em(
    values: Array,
    mask: Array | None,
    term: DataTerm,
    options: Options,
    rng: np.random.Generator,
    progress: Progress | None,
) -> tuple["_Terms", Array]:
    """The last estimates, and the probabilities of being bright under them."""
    if isinstance(term, FlipTerm) and options.coupling is None and options.neighbours > 4:
        term = term.with_specks_ignored(values)
    labels = first_guess(field := term.field(values))
    offsets, couplings = options.stencil(field)
    if isinstance(couplings, StencilPrior):
        prior, seen = couplings, np.where(np.isnan(values), -1, labels)
        start = prior.refit(prior.mean, seen)
    else:
        prior, start = None, couplings
    rounds = int(np.clip(3e6 / values.size, 16, 32))  # more where they cost little
    terms = _Terms(values, mask, term, offsets, (start,), prior)
    terms, last = learn(
        terms, rounds=rounds, sweeps=_SWEEPS, init=labels, rng=rng, progress=progress
    )
    assert last.marginals is not None
    return terms, last.marginals


@dataclass(frozen=True, eq=False)
class _Terms:
    """The sample and the current estimates, as the learning loop sees them."""

    values: Array
    mask: Array | None
    term: DataTerm
    offsets: tuple[Offset, ...]
    history: tuple[Array, ...]
    """The couplings of each round so far."""
    prior: StencilPrior | None
    """None where the couplings are given."""

    def model(self) -> Ising:
        field, couplings = self.term.field(self.values), list(self.history[-1])
        return Ising(field, couplings, offsets=self.offsets, mask=self.mask)

    def refit(self, result: Result) -> "_Terms | None":
        assert isinstance(result, SamplerResult) and result.marginals is not None
        term = self.term.refit(self.values, result.marginals)
        if self.prior is None:
            return None if term == self.term else replace(self, term=term)
        couplings = self.prior.refit(self.history[-1], result.sample)
        return replace(self, term=term, history=(*self.history, couplings))
