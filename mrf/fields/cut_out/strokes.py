"""The field for strokes: colour mixtures, nearness to each label's strokes, and connectivity."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from mrf.arrays import border
from mrf.checks import Array
from mrf.fields.cut_out.colours import (
    colour_mixtures,
    colour_scores,
    contrast,
    edge_couplings,
    with_texture,
)
from mrf.fields.cut_out.geodesic import distance, edge_exists
from mrf.imaging.crop import Crop
from mrf.learning.clusters import one_hot
from mrf.models import Model
from mrf.result import Result

# These were chosen on the benchmark's 25 photographs.
_NEARNESS_WEIGHT = 0.6  # nats: nearness decides only where the colours do not
_STEP_COST = 0.45  # against 1 for crossing an edge of the usual contrast
_MARKS_WEIGHT = 0.35  # in the colour scores, against the regions that grew from the marks
_USUAL_LOG_RATIO = 4  # between the best label's colour score and the next
_LEAST_SEPARATION = 0.1
# The nearness from which a pixel starts in a label's region. The ground's paths come from all
# sides, so it needs more.
_SURE_NEARNESS = 0.1
_SURE_NEARNESS_OF_GROUND = 0.5


@dataclass(frozen=True, eq=False)
class Paths:
    """The costs of paths through a crop, before anything is known about its labels."""

    crop: Crop
    contrasts: Array
    costs: Array

    @classmethod
    def through(cls, crop: Crop) -> "Paths":
        contrasts = contrast(crop)
        lengths = np.array(crop.lengths, np.float32).reshape(-1, *(1,) * len(crop.shape))
        costs = np.sqrt(contrasts) + _STEP_COST * lengths
        return cls(crop, contrasts, np.where(edge_exists(crop), costs, np.inf))

    def distances(self, seeds: Array) -> Array:
        """To each label's seeds. A path pays for its length and for the edges that it crosses."""
        return np.array([distance(self.crop, self.costs, own) for own in seeds])

    def nearness(self, seeds: Array) -> Array:
        """From 1 on a label's own seeds to -1 on another's; 0 where no path leads."""
        far = self.distances(seeds).clip(1e-6, 1e12)
        rival = -best_rival(-far)
        return (rival - far) / (rival + far)


@dataclass(frozen=True, eq=False)
class StrokeTerms:
    """Arrays with a first axis of labels, on a crop small enough to be cut several times."""

    paths: Paths
    features: Crop
    """What the mixtures describe: the colours, and for a grey image its texture too."""
    pins: Array
    """True where a label is marked."""
    seeds: Array
    """Where a label's paths start: its marks, and places that are taken for it but not pinned."""
    ground: int
    """The label that surrounds the others. It alone may show through holes."""
    couplings: list[Array]
    nearness_weight: float
    """In nats. The guessed seeds of a lone box get none, and a stronger coupling instead."""
    marked_colour: Array
    """Scores under the strokes' own colours. They stop a leak from reinforcing itself."""
    regions: Array
    colour: Array
    nearness: Array

    @classmethod
    def start(cls, crop: Crop, pins: Array, coupling: float, outside: int | None) -> "StrokeTerms":
        """``outside`` is the label that is pinned round a box, if there is one."""
        paths, free = Paths.through(crop), crop.inside & ~pins.any(axis=0)
        is_lone_box = outside == 0 and len(pins) == 2 and not pins[1].any() and free.any()
        features, seeds = with_texture(crop, paths.contrasts), pins.copy()
        examples = (
            np.array([pins[0], _least_like_outside(features, pins[0], free)])
            if is_lone_box
            else pins
        )
        colour = colour_scores(features, colour_mixtures(features, examples))
        if is_lone_box:
            depth = paths.distances(seeds[:1])[0].clip(max=1e12)
            seeds[1] = examples[1] & (depth >= np.median(depth[examples[1]]))
        nearness, ground = paths.nearness(seeds), outside
        if ground is None:
            rim = border(crop.inside)
            # Colour counts too: a click in the middle is nearer most of the rim than one on it.
            ground = int((nearness + colour / _USUAL_LOG_RATIO)[:, rim].sum(axis=1).argmax())
            seeds[ground] |= rim & free & (nearness[ground] > 0) & (colour[ground] > -1)
            nearness = paths.nearness(seeds)
        sure = nearness > _SURE_NEARNESS
        sure[ground] = nearness[ground] > _SURE_NEARNESS_OF_GROUND
        # Where colours say little, a strong coupling would shrink each region to its strokes.
        log_ratio = float(-best_rival(colour).min(axis=0)[crop.inside].mean())
        strength = (
            coupling * max(log_ratio / _USUAL_LOG_RATIO, _LEAST_SEPARATION) * (1 + is_lone_box)
        )
        couplings = edge_couplings(crop, paths.contrasts, strength)
        nearness_weight = 0.0 if is_lone_box else _NEARNESS_WEIGHT
        first = cls(
            paths,
            features,
            pins,
            seeds,
            ground,
            couplings,
            nearness_weight,
            colour,
            seeds,
            colour,
            nearness,
        )
        return first._fitted((sure | seeds) & crop.inside)

    def scores(self) -> Array:
        return pinned(
            self.colour + self.nearness_weight * self.nearness, self.pins, hidden_labels(self.pins)
        )

    def model(self) -> Model:
        return self.paths.crop.model(self.scores(), self.couplings)

    def refit(self, result: Result) -> "StrokeTerms | None":
        regions = self._connected(result.labels)
        return None if np.array_equal(regions, self.regions) else self._fitted(regions)

    def _connected(self, labels: Array) -> Array:
        """Each label's region, with the pieces that touch none of its seeds given away."""
        crop, strays = self.paths.crop, np.zeros(labels.shape, bool)
        touching = np.ones((3,) * labels.ndim)
        for label, seeds in enumerate(self.seeds):
            if label != self.ground:
                pieces, count = ndimage.label(labels == label, touching)
                loose = np.arange(count + 1) > 0
                loose[pieces[seeds]] = False
                strays |= loose[pieces]
        strays &= self.nearness.any(axis=0)  # the mask may cut a part off from every stroke
        replacements: Array | int = self.ground
        if len(self.seeds) > 2 and strays.any():
            unsettled = strays | ~crop.inside
            closest = ndimage.distance_transform_edt(unsettled, crop.spacing, False, True)
            replacements = labels[*closest]
        return one_hot(np.where(strays, replacements, labels), len(self.seeds))

    def _fitted(self, regions: Array) -> "StrokeTerms":
        mixtures = colour_mixtures(self.features, regions)
        colour = _MARKS_WEIGHT * self.marked_colour
        colour += (1 - _MARKS_WEIGHT) * colour_scores(self.features, mixtures)
        return replace(self, regions=regions, colour=colour)


def _least_like_outside(crop: Crop, outside: Array, inside: Array) -> Array:
    """The third of a box whose colours are least like those outside (Lempitsky et al. 2009)."""
    (usual,) = colour_mixtures(crop, outside[None])
    log_density = usual.log_density(crop.values)
    return inside & (log_density <= np.quantile(log_density[inside], 1 / 3))


def hidden_labels(pins: Array) -> Array:
    """The labels whose strokes the mask hides. A box's object needs none."""
    is_marked = np.array([each.any() for each in pins])
    return ~is_marked & (np.count_nonzero(is_marked) > 1)


def pinned(scores: Array, pins: Array, hidden: Array) -> Array:
    """Exclude, in place, the hidden labels, and all but the marked one where there is a mark."""
    scores[pins.any(axis=0) & ~pins] = scores[hidden] = -np.inf
    return scores


def best_rival(scores: Array) -> Array:
    """For each label, the highest score among the others."""
    first, second = np.full((2, *scores.shape[1:]), -np.inf, scores.dtype)
    for each in scores:
        first, second = np.maximum(first, each), np.maximum(second, np.minimum(first, each))
    return np.where(scores == first, second, first)
