"""A smooth bias field: uneven illumination, or the inhomogeneity of an MRI coil.

    value[i] = level[i] + b(i) · (1 + gain · level[i])

b is a polynomial in the pixel's position. With no gain it is an offset, and with a gain of one over
the distance to black it is a factor. Each channel has its own.
"""

import itertools
from dataclasses import dataclass, replace

import numpy as np
from numpy.polynomial.legendre import legvander

from mrf.arrays import Window, box_sum, sides
from mrf.checks import Array
from mrf.fields.gaussian.classes import Classes
from mrf.grids import factors_leaving
from mrf.imaging.filters import local_mean
from mrf.imaging.prepare import Sample
from mrf.lattice import axis_offsets, edge_ends

# These were chosen on drawn images, with the benchmark's sets of several classes in view.
_DEGREE = 4
_PIXELS_PER_DEGREE = 6  # a shorter axis gets a lower degree
_BLOCKS = {1: 24, 2: 6, 3: 4}  # along each axis, by the number of axes
_CELLS = 4096  # of the coarse copy whose gradients give the first fit
_CELL_SIGMA = 0.8
_TRIMS = 5
_LEAST_BLOCKS = 4
_LEAST_T = 4.5  # the t statistic of the held-out blocks
# Bounds that keep the factor positive, and the gain's ratio away from 0 / 0.
_LEAST_FACTOR = 0.2
_LEAST_OFFSET = 0.25
_MOST_GAIN = 4


@dataclass(frozen=True, eq=False)
class BiasField:
    bounds: Window
    """The box that the polynomials span."""
    coefficients: Array
    """Channels by terms."""
    gains: Array

    @classmethod
    def flat(cls, bounds: Window, channels: int) -> "BiasField":
        return cls(bounds, np.zeros((channels, len(_terms(bounds)))), np.zeros(channels))

    def design(self, positions: Array) -> Array:
        """Pixels by terms, for positions given as axes by pixels."""
        factors = zip(self._legendre(tuple(positions)), _terms(self.bounds).T, strict=True)
        return np.prod([table[:, degrees] for table, degrees in factors], axis=0, dtype=float)

    def on_grid(self, places: tuple[Array, ...]) -> Array:
        """b, channels first, at every combination of these rows and columns."""
        field = np.zeros((len(self.gains), *(_DEGREE + 1,) * len(places)), np.float32)
        field[:, *_terms(self.bounds).T] = self.coefficients
        for table in self._legendre(places):
            field = np.tensordot(field, table, axes=(1, 1))
        return field

    def removed(self, values: Array, field: Array) -> Array:
        """The levels, from the values and b at the same pixels."""
        return (values - field) / self.factor(field)

    def levels(self, values: Array, design: Array) -> Array:
        """`removed`, for points with these rows of the design matrix."""
        return self.removed(values, (self.coefficients @ design.T).astype(np.float32))

    def log_likelihoods(self, values: Array, design: Array, classes: Classes) -> Array:
        """ln p(value | class) for each class: that of the level, and the log of the Jacobian."""
        scores = classes.log_likelihoods(self.levels(values, design))
        return scores - np.log(self.factor(self.coefficients @ design.T)).sum(axis=0)

    def factor(self, field: Array) -> Array:
        gains = self.gains.reshape(-1, *(1,) * (field.ndim - 1)).astype(field.dtype)
        return np.maximum(1 + gains * field, _LEAST_FACTOR)

    def refitted(
        self, design: Array, values: Array, classes: Classes, responsibilities: Array
    ) -> "BiasField":
        """The M step: weighted least squares for b, and then for the gain. b averages 0."""
        shares = responsibilities * classes.precisions(self.levels(values, design))
        weights = shares.sum(axis=0) + 1e-30
        levels = classes.means.T @ shares / weights
        coefficients, gains = np.empty_like(self.coefficients), np.empty_like(self.gains)
        for channel, (own, level) in enumerate(zip(values, levels, strict=True)):
            rows = design * (1 + self.gains[channel] * level)[:, None]
            found = _least_squares(rows, own - level, weights)
            found[0] -= np.mean(design @ found)
            field = design @ found
            columns = np.column_stack([np.ones_like(field), level, field, field * level])
            *_, offset, slope = _least_squares(columns, own - level, weights)
            coefficients[channel] = found
            has_gain = offset > _LEAST_OFFSET and len(classes.means) > 1
            gains[channel] = np.clip(slope / offset, -_MOST_GAIN, _MOST_GAIN) if has_gain else 0
        return replace(self, coefficients=coefficients, gains=gains)

    def fitted_to_gradients(self, sample: Sample) -> "BiasField":
        """From the differences between neighbouring cells of a coarse copy, which need no labels.

        Within a class they are those of b. Cells where the rest is steep lie on an outline, and
        are trimmed from the next fit.
        """
        factors = factors_leaving(_CELLS, sample.crop.spacing, sample.crop.shape)
        coarse = sample.crop.shrunk(factors)
        centres = [
            np.array([place[start : start + n].mean() for start in range(0, len(place), n)])
            for place, n in zip(sample.places, factors, strict=True)
        ]
        positions = np.reshape(np.meshgrid(*centres, indexing="ij"), (len(centres), -1))
        design = self.design(positions).T.reshape(-1, *coarse.shape)
        planes = np.concatenate([coarse.values, design], dtype=np.float32)
        planes = local_mean(planes, coarse.inside, _CELL_SIGMA, coarse.spacing)
        steps = np.zeros((len(planes), len(factors), *coarse.shape), np.float32)
        for axis, offset in enumerate(axis_offsets(len(factors))):
            here, there = edge_ends(offset, coarse.shape)
            exists = coarse.inside[here] & coarse.inside[there]
            steps[:, axis][:, *here] = (planes[:, *there] - planes[:, *here]) * exists
        targets, rows = np.split(steps.reshape(len(planes), -1).astype(float), [len(self.gains)])
        is_flat = coarse.inside
        for _ in range(_TRIMS):
            weights = np.tile(is_flat.ravel(), len(factors))
            coefficients = _least_squares(rows.T, targets.T, weights).T
            residuals = (
                np.square(targets - coefficients @ rows).reshape(-1, *coarse.shape).sum(axis=0)
            )
            residuals = box_sum(residuals, (3,) * len(factors))
            is_flat = residuals <= 2 * np.quantile(residuals[coarse.inside], 0.3)
        return replace(self, coefficients=coefficients)

    def _legendre(self, places: tuple[Array, ...]) -> list[Array]:
        return [
            legvander(
                2 * (place + 0.5 - side.start) / (side.stop - side.start) - 1, _DEGREE
            ).astype(np.float32)
            for place, side in zip(places, self.bounds, strict=True)
        ]


def supported_bias(
    bounds: Window, positions: Array, values: Array, classes: Classes, responsibilities: Array
) -> BiasField | None:
    """For points whose classes are known: a bias field, if it predicts the held-out blocks."""
    blocks = held_out_blocks(positions, bounds)
    if not (fitting := blocks < 0).any():
        return None
    flat = BiasField.flat(bounds, len(values))
    design = flat.design(positions)
    own, rows, members = values[:, fitting], design[fitting], responsibilities[:, fitting]

    def predictions(bias: BiasField) -> Array:
        fitted = classes.refitted(bias.levels(own, rows), members)
        return (responsibilities * bias.log_likelihoods(values, design, fitted)).sum(axis=0)

    bias = flat.refitted(rows, own, classes, members)
    return bias if is_supported(predictions(bias) - predictions(flat), blocks) else None


def held_out_blocks(positions: Array, bounds: Window) -> Array:
    """For each pixel, its block's number if that is among the third held out, and otherwise -1."""
    count = _BLOCKS[max(sum(side > _PIXELS_PER_DEGREE for side in sides(bounds)), 1)]
    cells = [
        count * (own - side.start) // (side.stop - side.start)
        for own, side in zip(positions, bounds, strict=True)
    ]
    return np.where(sum(cells) % 3 == 0, np.ravel_multi_index(cells, (count,) * len(cells)), -1)


def is_supported(gains: Array, blocks: Array) -> bool:
    """Whether held-out pixels are predicted better, by a t-test over the blocks.

    Texture makes a block's pixels rise or fall together, so a block counts as one observation.
    """
    _, members = np.unique(blocks[blocks >= 0], return_inverse=True)
    sums = np.bincount(members, gains[blocks >= 0])
    if len(sums) < _LEAST_BLOCKS:
        return False
    roots = np.sign(sums) * np.sqrt(np.abs(sums))  # so that no one block decides
    return bool(roots.mean() > _LEAST_T * roots.std(ddof=1) / np.sqrt(len(roots)) + 0.1)


def _terms(bounds: Window) -> Array:
    """Each term's degree along each axis. The first term is the constant."""
    highest = [min(side // _PIXELS_PER_DEGREE, _DEGREE) for side in sides(bounds)]
    degrees = itertools.product(*(range(each + 1) for each in highest))
    return np.array([each for each in degrees if sum(each) <= _DEGREE])


def _least_squares(design: Array, targets: Array, weights: Array) -> Array:
    weighted = design.T * weights
    gram = weighted @ design
    ridge = 1e-7 * np.trace(gram) / len(gram) + 1e-30  # for terms that the pixels do not determine
    return np.linalg.solve(gram + ridge * np.eye(len(gram)), weighted @ targets)
