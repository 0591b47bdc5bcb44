"""The field for a cut-out: learned on a small copy, and solved at full size.

The coarse regions become a prior. It lets an outline move freely by a few blocks, and farther at a
price that grows with the geodesic distance, so that a part behind a weak edge is the least certain.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from mrf.arrays import Window, sides, tiles
from mrf.checks import Array
from mrf.fields.cut_out.colours import (
    ColourSpace,
    colour_mixtures,
    colour_scores,
    contrast,
    edge_couplings,
    usual_step,
)
from mrf.fields.cut_out.marks import Marks
from mrf.fields.cut_out.strokes import StrokeTerms, hidden_labels, pinned
from mrf.grids import (
    Factors,
    block_sums,
    enlarge,
    factors_leaving,
    overlap,
    relative,
    widened,
)
from mrf.imaging.filters import local_mean
from mrf.imaging.prepare import PreparedImage
from mrf.imaging.solve import Inference
from mrf.learning.clusters import best_labels
from mrf.learning.loop import learn
from mrf.learning.mixtures import Mixture
from mrf.models import Model

# These were chosen on the benchmark's 25 photographs. Colours are far from independent between
# neighbours, so no likelihood can estimate the coupling.
COUPLING = 12.0
_COARSE_COUPLING_SHARE = 0.375  # a block stands for several pixels, and its edges for fewer
_COARSE_PIXELS = 42_000  # at most; more gave no better cut-outs
_SUPPORT_SIGMA = 1.5
_LEAST_SUPPORT = 1e-3
_DISTANCE_COST = 100.0  # nats a pixel, for a path as long as the image
_ROUNDS = 3
_SWEEPS = 30
_CLOSER_FROM = 4  # the side of the blocks from which a small object is fitted again
_ONE_PIECE = 1 << 19


class _CoarseFit(NamedTuple):
    window: Window
    factors: Factors
    space: ColourSpace
    terms: StrokeTerms


@dataclass(frozen=True, eq=False)
class CutOutField:
    image: PreparedImage
    pins: Array
    hidden: Array
    coupling: float
    fit: _CoarseFit
    mixtures: list[Mixture]
    prior: Array
    """Each label's log prior, on the coarse copy."""
    usual_step: float | None
    """The mean squared difference between neighbours, if the image may be cut into tiles."""

    @property
    def shape(self) -> tuple[int, ...]:
        return self.image.shape

    def model(self, window: Window) -> Model:
        crop = self.fit.space.convert(self.image.crop(window))
        scores = self._prior(window)
        scores += colour_scores(crop, self.mixtures)
        couplings = edge_couplings(crop, contrast(crop, self.usual_step), self.coupling)
        return crop.model(scores, couplings)

    def start(self, window: Window) -> Array:
        return best_labels(self._prior(window))

    def _prior(self, window: Window) -> Array:
        """At full size, with the pins. What lies beyond the coarse fit is ground."""
        shared = overlap(window, self.fit.window)
        scores = enlarge(self.prior, self.fit.factors, relative(shared, self.fit.window))
        if shared != window:
            inner = scores
            scores = np.full((len(inner), *sides(window)), -_DISTANCE_COST, np.float32)
            scores[self.fit.terms.ground] = 0
            scores[:, *relative(shared, window)] = inner
        return pinned(scores, self.pins[:, *window], self.hidden)


def learn_cut_out(
    image: PreparedImage, marks: Marks, coupling: float | None, inference: Inference
) -> CutOutField:
    coupling = COUPLING if coupling is None else coupling
    fit = _closest_fit(image, marks, coupling * _COARSE_COUPLING_SHARE, inference)
    terms, small = fit.terms, fit.terms.paths.crop
    support = local_mean(terms.regions, small.inside, _SUPPORT_SIGMA, small.spacing)
    distances = np.minimum(terms.paths.distances(terms.regions) / max(small.shape), 1)
    prior = np.log(support + _LEAST_SUPPORT)
    prior -= _DISTANCE_COST * distances
    cores = [tile.core for tile in tiles(image.shape, _ONE_PIECE, 0)]
    parts = (fit.space.convert(image.crop(core)) for core in cores)
    usual = usual_step(parts) if len(cores) > 1 else None
    mixtures = colour_mixtures(small, terms.regions)
    hidden = hidden_labels(marks.pins)
    return CutOutField(image, marks.pins, hidden, coupling, fit, mixtures, prior, usual)


def _closest_fit(
    image: PreparedImage, marks: Marks, coupling: float, inference: Inference
) -> _CoarseFit:
    """A fit to the box or the image, or to a smaller window if the objects turn out to be small."""
    window = image.bounds if marks.box is None else _widened(marks.box, 0.25, image)
    fit = _fitted(image, window, marks.pins, marks.outside, coupling, inference)
    terms, ground = fit.terms, fit.terms.ground
    objects = np.delete(terms.regions | terms.pins, ground, axis=0).any(axis=0)
    if max(fit.factors) < _CLOSER_FROM or not objects.any():
        return fit
    (blocks,) = ndimage.find_objects(objects.view(np.int8))
    found = tuple(
        slice(side.start + (block.start - 2) * step, side.start + (block.stop + 2) * step)
        for side, block, step in zip(window, blocks, fit.factors, strict=True)
    )
    closer = _widened(found, 0.75, image)
    if 2 * max(_factors(image, closer)) > max(fit.factors):
        return fit
    frame = np.ones(image.shape, bool) if image.mask is None else image.mask.copy()
    frame[_widened(found, 0.5, image)] = False
    pins = marks.pins.copy()
    pins[ground] |= frame
    return _fitted(image, closer, pins, ground, coupling, inference)


def _fitted(
    image: PreparedImage,
    window: Window,
    pins: Array,
    outside: int | None,
    coupling: float,
    inference: Inference,
) -> _CoarseFit:
    factors = _factors(image, window)
    small = image.crop(window).shrunk(factors)
    space = ColourSpace.of(small)
    marked = block_sums(pins[:, *window], factors) > 0
    terms = StrokeTerms.start(space.convert(small), marked, coupling, outside)
    # Perturb-and-MAP is a graph cut with errors added, and the colours are learned without them.
    method = "graph_cut" if inference.method == "perturb_and_map" else inference.method
    init = None if method == "graph_cut" else best_labels(terms.scores())
    terms, _ = learn(
        terms,
        rounds=_ROUNDS,
        sweeps=_SWEEPS,
        by=method,
        init=init,
        rng=inference.rng,
        progress=inference.progress,
    )
    return _CoarseFit(window, factors, space, terms)


def _factors(image: PreparedImage, window: Window) -> Factors:
    return factors_leaving(_COARSE_PIXELS, image.spacing, sides(window))


def _widened(window: Window, share: float, image: PreparedImage) -> Window:
    wider = widened(window, [share * side for side in sides(window)], image.shape)
    return overlap(wider, image.bounds)
