"""Learning the two-level field from a sample of the image, by stochastic EM."""

from dataclasses import dataclass, replace

import numpy as np

from mrf.checks import Array
from mrf.jobs.denoise.kind import residual_structure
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
    colours = few_colours(pixels, mask)
    if colours == []:
        raise ValueError("image has nothing to learn from: every pixel is NaN or outside the mask")
    sample, inside = draw_sample(pixels, mask)
    present = is_present(sample, inside)
    ends = colours if options.levels is None else options.levels
    palette = Palette.spanning(sample, present) if ends is None else Palette(ends[0], ends[-1])
    values = np.where(present, palette.values(sample), np.float32("nan"))
    term = _first_term(values, palette, options, two_valued=colours is not None)
    labels = first_guess(field := term.field(values))

    def is_photo(term: DataTerm, chances: Array, limit: float) -> bool:
        if options.kind != "auto" or colours is not None:
            return False
        assert isinstance(term, GaussianTerm)
        impulses = term.is_impulse(values)
        return residual_structure(sample, present, impulses, chances.astype(np.float32)) > limit

    if is_photo(term, labels, _PLAINLY_PHOTO):
        return None
    offsets, couplings = options.stencil(field)
    if isinstance(couplings, StencilPrior):
        prior, start = couplings, couplings.refit(couplings.mean, np.where(present, labels, -1))
    else:
        prior, start = None, couplings
    rounds = int(np.clip(3e6 / values.size, 16, 32))  # more where they cost little
    terms = _Terms(values, inside, term, offsets, (start,), prior)
    terms, last = learn(
        terms, rounds=rounds, sweeps=_SWEEPS, init=labels, rng=rng, progress=progress
    )
    assert last.marginals is not None
    if is_photo(terms.term, last.marginals, _PHOTO):
        return None
    # Each round sees one random draw, so the last rounds are averaged.
    settled = np.mean(terms.history[-rounds // 3 :], axis=0) if prior else start
    return TwoLevelField(palette, terms.term, offsets, tuple(settled.tolist()), pixels.dtype)


def _first_term(values: Array, palette: Palette, options: Options, two_valued: bool) -> DataTerm:
    noise = options.noise
    if two_valued and np.nanmin(values) == np.nanmax(values):
        return FlipTerm(Flip(0.0))
    if isinstance(noise, Flip) or (two_valued and noise is None):
        term = FlipTerm(noise) if isinstance(noise, Flip) else FlipTerm.estimated(values)
        is_textbook = options.coupling is not None or options.neighbours == 4
        return term if is_textbook else term.with_specks_ignored(values)
    levels = (0.0, 1.0) if two_valued or options.levels is not None else None
    if noise is not None:
        noise = Gaussian(noise.sigma / palette.unit, noise.salt_pepper)
    return GaussianTerm.estimated(values, noise, levels)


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
