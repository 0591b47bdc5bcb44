"""A fitted additive model as plain data, and the predictions that follow from it."""

import math
from dataclasses import dataclass

import numpy as np

from regression.checks import Array
from regression.noise.predictive import Predictive
from regression.noise.varying import VarianceCurves
from regression.posterior.conditional import Gaussian
from regression.terms.design import Design
from regression.terms.groups import Group
from regression.terms.spline import Spline
from regression.terms.variables import Data, rows_of


@dataclass(frozen=True)
class Scale:
    """The model describes (y − centre) / unit, or the same of ln y."""

    log: bool = False
    centre: float = 0.0
    unit: float = 1.0

    @classmethod
    def of(cls, sample: Array, log: bool) -> "Scale":
        values = np.log(sample) if log else sample
        centre = float(np.median(values))
        largest = float(np.abs(values - centre).max())
        unit = largest * float(((values - centre) / largest).std()) if largest else abs(centre)
        return cls(log, centre, unit or 1.0)

    def forward(self, y: Array) -> Array:
        if self.log and (y <= 0).any():
            raise ValueError(
                f"the model takes the log of y, but row {y.argmin()} holds {y.min():g}"
            )
        return ((np.log(y) if self.log else y) - self.centre) / self.unit

    def back(self, target: Array) -> Array:
        values = self.centre + self.unit * target
        return np.exp(values.clip(max=700)) if self.log else values

    def log_jacobian(self, target: Array) -> Array:
        """What a log density of the standardised target gains in the units of y."""
        return -math.log(self.unit) - self.log * (self.centre + self.unit * target)


@dataclass(frozen=True, eq=False, repr=False)
class Noise:
    """The typical squared scale, what that estimate is worth in rows, ν, and how it varies."""

    variance: float
    dof: float
    tails: float = math.inf
    curves: VarianceCurves | None = None

    def variances(self, data: Data, fitted: Array) -> Array:
        relative = np.ones(len(fitted)) if self.curves is None else self.curves(data, fitted)
        return self.variance * relative


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """All that predictions need, on the standardised scale.

    Attributes
    ----------
    design, scale, weights, noise
        A classifier has no noise.
    covariances, determined : list
        For each of the design's `terms`, its prior covariance and its γ.
    means : ndarray
        The training mean of each of the design's dense functions.
    """

    design: Design
    scale: Scale
    weights: Gaussian
    noise: Noise | None
    covariances: list[Array]
    determined: list[float]
    means: Array

    def mean(self, data: Data, rows: int) -> Array:
        return self.design.function(data, rows, self.weights.mean)

    def predictive(self, data: Data, rows: int, with_noise: bool = True) -> Predictive:
        """The degrees of freedom of the sum of the variances are Satterthwaite's."""
        design, blocks = self.design, self.design.blocks
        mean, variance, unexplained, squares_per_dof = np.zeros((4, rows))
        for part in design.parts(rows):
            some = rows_of(data, part)
            columns, eliminated = design.columns(some, part.stop - part.start)
            mean[part] = self._mean_of(columns, eliminated)
            variance[part] = self.weights.variances(columns, eliminated)
            for j in range(len(blocks)):
                own = self._prior_variance(j, some, columns[blocks[j].span])
                unexplained[part] += own
                squares_per_dof[part] += own**2 / max(self.determined[j] / blocks[j].size, 3.0)
        noise = self.noise or Noise(0.0, 1e12)
        noises = noise.variances(data, mean) * with_noise
        # Rows that go to determine a term's weights still show the scale of the whole.
        squares_per_dof += noises**2 / noise.dof
        squares_per_dof += variance * (2 * noises + variance) / (noise.dof + sum(self.determined))
        total = (noises + variance + unexplained).clip(1e-150)
        dof = (total**2 / squares_per_dof.clip(1e-300)).clip(1, 1e12)
        return Predictive(mean, total - noises, noises, noise.tails, dof)

    def _mean_of(self, columns: Array, eliminated: Array | None) -> Array:
        kept, rest = np.split(self.weights.mean, [len(columns)])
        return kept @ columns + (0.0 if eliminated is None else rest @ eliminated)

    def _prior_variance(self, j: int, data: Data, columns: Array) -> Array | float:
        """Term j's variance that no weight carries: a new group's, or a curve's beyond its data."""
        term = self.design.terms[j]
        if isinstance(term, Group):
            return term.new_group_variance(data, self.covariances[j])
        return term.unexplained(data, columns) * self.covariances[j].item()

    def effect(self, j: int, data: Data, rows: int) -> tuple[Array, Array]:
        """The mean and variance of term j. A curve has its slope, and averages zero in training."""
        found = np.empty((2, rows))
        for part in self.design.parts(rows):
            found[:, part] = self._effect(j, rows_of(data, part), part.stop - part.start)
        return found[0], found[1]

    def _effect(self, j: int, data: Data, rows: int) -> tuple[Array, Array]:
        design, term, block = self.design, self.design.terms[j], self.design.blocks[j]
        size = len(self.weights.root)
        columns, eliminated = np.zeros((size, rows)), None
        if isinstance(term, Group):
            unexplained = self._prior_variance(j, data, columns)
            if block.start < size:
                columns[block.span] = term.columns(data).toarray()
            else:
                eliminated = term.columns(data).tocsr()
        else:
            functions, span = np.zeros((design.n_functions, rows)), design.spans[j + 1]
            term.fill(data, functions[span])
            unexplained = self._prior_variance(j, data, functions[span])
            functions[span] -= self.means[span, None]
            if isinstance(term, Spline) and not term.periodic:
                place, factor = design.linear.slope_of(term.variable)
                functions[place] = (
                    data[term.variable] - factor.centre
                ) / factor.scale - self.means[place]
            rotated = design.rotate(functions)
            columns[: len(rotated)] = rotated
        variance = self.weights.variances(columns, eliminated) + unexplained
        return self._mean_of(columns, eliminated), variance
