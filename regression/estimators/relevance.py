"""The relevance vector machine: automatic relevance determination on a kernel (PRML 7.2)."""

import copy
import dataclasses
import functools
import math

import numpy as np
from numpy.typing import ArrayLike

from mrf.plumbing.blas import one_blas_thread
from regression.checks import Array
from regression.estimators.kernel import KernelRegressor
from regression.estimators.sparse import SparseRegressor
from regression.extrapolation import Extrapolation
from regression.kernels.axes import KernelAxes
from regression.kernels.kernel import STATIONARY, Kernel, KernelFunction, squared_distances
from regression.kernels.rows import Merged, Rows
from regression.posterior.draws import posterior_weights, prior_weights
from regression.posterior.mixture import Mixture
from regression.posterior.weights import Posterior
from regression.reduction.axes import Axes, Projection
from regression.reduction.design import Design
from regression.reduction.summary import Summary
from regression.solvers import length_scales
from regression.solvers.curve import Curve
from regression.threads import SMALL_SIDE

#: The most rows that are offered as relevance vectors. All rows are used to choose among them.
MAX_CANDIDATES = 2000
#: The rows of the Gaussian process that sets the lengths, at a cost like that of the choice itself.
_SAMPLE_ROWS = 400
#: Several times the candidates, so that merging summaries costs little beside making them.
_BLOCK_ROWS = 8192
#: Far from the data a joint draw costs the cube of its inputs, so more are drawn in such blocks.
_JOINT_ROWS = 2000


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class KernelFeatures:
    """The axes of a linear model whose columns are the kernel at some centres."""

    kernel: Kernel
    centres: Array
    axes: Axes

    @property
    def target_mean_variance(self) -> float:
        return self.axes.target_mean_variance

    def project(self, X: Array) -> Projection:
        return self.axes.project(self.kernel(X, self.centres))


class RelevanceVectorRegression(SparseRegressor, KernelRegressor):
    """A kernel regression that keeps only a few training rows, the relevance vectors.

    It is `ARDRegression` with a column for each row. The textbook standard deviation,
    ``return_std``, takes the choice of vectors as known, and shrinks to the noise far from them.
    Intervals and draws also allow for the kernels that were pruned, and widen beyond the data.

    Parameters
    ----------
    kernel : {"rbf", "matern", "polynomial", "linear"} or function
        A function takes two arrays of rows, A and B, and returns the matrix of k between them. It
        sees the inputs in their own units, divided by `length_scale` if that is given. `save`
        refuses such a model, because a model file holds no code.
    length_scale : float or array-like of shape (columns,), optional
        In the units of the inputs. By default each column's is learned from a Gaussian process on
        a sample of the rows.
    admission_cost : float, optional
        The nats of evidence that a vector must earn to stay. Zero is the textbook method. The
        default is one more than the log of the effective number of distinct candidates.
    degree, nu, fit_intercept
        As in `DualRegression`.
    max_iter, tol
        As in `ARDRegression`.

    Attributes
    ----------
    relevance_, relevance_vectors_, dual_coef_, weight_precision_ : ndarray
        The kept rows' positions in X, their inputs, their weights and those weights' α.
    coef_ : ndarray of shape (columns,)
        With the linear kernel only: the weights of the columns.
    length_scale_ : ndarray of shape (columns,)
        The other attributes are those of `ARDRegression`.

    References
    ----------
    Bishop (2006), Pattern Recognition and Machine Learning, section 7.2.

    Examples
    --------
    >>> import numpy as np
    >>> from regression import RelevanceVectorRegression
    >>> x = np.linspace(-10, 10, 100)
    >>> y = np.sinc(x / np.pi) + np.random.default_rng(0).normal(0, 0.1, 100)
    >>> model = RelevanceVectorRegression().fit(x[:, None], y)
    >>> len(model.relevance_) < 10, round(model.noise_std_, 1)
    (True, 0.1)
    """

    _axes: KernelFeatures
    #: The rows of the Gaussian process that stands for the pruned kernels, if any vector was kept.
    _sample: Rows | None
    _most_rows = math.inf

    def __init__(
        self,
        kernel: str | KernelFunction = "rbf",
        *,
        length_scale: ArrayLike | None = None,
        admission_cost: float | None = None,
        degree: int = 3,
        nu: float = 2.5,
        fit_intercept: bool = True,
        max_iter: int = 10_000,
        tol: float = 1e-2,
    ) -> None:
        self.kernel = kernel
        self.length_scale = length_scale
        self.admission_cost = admission_cost
        self.degree = degree
        self.nu = nu
        self.fit_intercept = fit_intercept
        self.max_iter = max_iter
        self.tol = tol

    def _solve(self, rows: Rows, merged: Merged) -> None:
        positions = merged.positions
        kernel = self._kernel_for(rows.inputs, rows.roots**2)
        # Any other kernel is the user's own statement of how the function goes on.
        self._extrapolation = Extrapolation.of(rows) if self.kernel in STATIONARY else None
        if self.length_scale is not None or self.kernel not in STATIONARY:
            return self._fit(rows, positions, kernel)
        self._fit(rows, positions, _learned(kernel, rows.sample(_SAMPLE_ROWS)))
        neighbours = rows.neighbourhood(kernel, _SAMPLE_ROWS)
        if self._misses_detail(neighbours):
            # A sum of many bumps is smoother than each of them, by √2 in length.
            lengths = _learned(kernel, neighbours).lengths / math.sqrt(2)
            other = copy.copy(self)
            other._fit(rows, positions, dataclasses.replace(kernel, lengths=lengths))
            if other.trace_[-1] > self.trace_[-1]:
                self.__dict__.update(other.__dict__)

    def _misses_detail(self, rows: Rows) -> bool:
        """Whether neighbours share over half of the residuals' variance, which noise would not."""
        residuals = rows.targets + (rows.target_mean - self._mean(rows.inputs)) * rows.roots
        squares = squared_distances(*[self._axes.kernel.scaled(rows.inputs)] * 2)
        squares[squares == 0] = np.inf
        return bool(residuals @ residuals[squares.argmin(axis=1)] > residuals @ residuals / 2)

    def _fit(self, rows: Rows, positions: np.ndarray, kernel: Kernel) -> None:
        candidates = _candidates(kernel, rows.inputs)
        if len(candidates) > MAX_CANDIDATES:
            # A fit to some of the rows shows how many vectors the function needs, and good ones.
            some = np.random.default_rng(0).permutation(candidates)[:MAX_CANDIDATES]
            few = rows.subset(some)
            good = some[self._choose(few, kernel, rows.inputs[some])[1] > 0]
            candidates = np.union1d(good, some[: max(4 * len(good), MAX_CANDIDATES // 4)])
        summary, scale = self._choose(rows, kernel, rows.inputs[candidates])

        kept = np.flatnonzero(scale)
        centres = rows.inputs[candidates[kept]]
        design = Design.of(summary.select(kept), rows.has_intercept)
        axes = self._settle(design, scale[kept])
        self.relevance_ = positions[candidates[kept]]
        self._axes = KernelFeatures(kernel, centres, axes)
        self.dual_coef_ = axes.weights(self._spectrum.means(1 / self.noise_precision_))
        self._constant = axes.target_mean - float(axes.centre @ self.dual_coef_)
        size = min(max(_SAMPLE_ROWS, 4 * len(kept)), MAX_CANDIDATES)  # a few rows under each bump
        sample = rows.sample(size, also=candidates[kept])
        # With no vector at all, the noise already holds the whole variance of the targets.
        self._sample = sample if len(kept) else None

    def _choose(self, rows: Rows, kernel: Kernel, centres: Array) -> tuple[Summary, Array]:
        with one_blas_thread(len(centres) < SMALL_SIDE and len(rows.inputs) < _BLOCK_ROWS):
            summary = _summarise(rows, kernel, centres)
            design = Design.of(summary, rows.has_intercept)
            return summary, self._select(design, overlapping=True)

    @property
    def relevance_vectors_(self) -> Array:
        """The inputs of the rows that were kept."""
        return self._axes.centres

    def _expansion(self) -> tuple[Array, Array]:
        return self._axes.centres, self.dual_coef_

    @functools.cached_property
    def _unpruned_(self) -> KernelAxes | None:  # the last underscore makes a new fit forget it
        return None if self._sample is None else KernelAxes(self._axes.kernel, self._sample)

    def _process(self, axes: KernelAxes, noise: Mixture) -> Posterior:
        """The Gaussian process on the sample, in units of the mean noise.

        Each row of the sample stands for its share of the table, which lowers its noise.
        """
        alpha, beta = Curve(axes.spectrum).peak()
        share = self._spectrum.n_observations / axes.spectrum.n_observations
        unit = noise.mean_variance
        return Posterior(axes.spectrum, Mixture.point(alpha * unit, beta * share * unit))

    def _outer_variance(self, X: Array, mixture: Mixture) -> Array | float:
        axes = self._unpruned_
        pruned = self._process(axes, mixture).components(axes.project(X))[1][0] if axes else 0.0
        return super()._outer_variance(X, mixture) + pruned

    def _draw_functions(self, X: ArrayLike, n: int, rng: np.random.Generator, prior: bool) -> Array:
        inputs = self._one_block(X)
        design = self._axes.kernel(inputs, self._axes.centres)
        if prior:
            weights, intercepts = prior_weights(self._axes.axes, 1.0, n, rng)
            return weights @ design.T + intercepts[:, None]
        posterior = self._posterior(full=True)
        weights, intercepts, noise_stds = posterior_weights(posterior, self._axes.axes, n, rng)
        draws = weights @ design.T + intercepts[:, None]
        draws += self._draw_beyond(inputs, noise_stds, rng)
        if axes := self._unpruned_:
            process = self._process(axes, posterior.mixture)
            along, prior_stds, _ = process.draw(n, rng)
            for start in range(0, len(inputs), _JOINT_ROWS):
                rows = slice(start, start + _JOINT_ROWS)
                coordinates, outside = axes.project_jointly(inputs[rows])
                free = prior_stds[:, None] * rng.standard_normal((n, outside.shape[1]))
                pruned = (along - process.mean()) @ coordinates.T + free @ outside.T
                draws[:, rows] += noise_stds[:, None] * pruned
        return draws


def _learned(kernel: Kernel, rows: Rows) -> Kernel:
    """The kernel with the lengths of a roughly fitted Gaussian process on these rows."""
    return length_scales.solve(rows, kernel, per_input=True, max_iter=30, tol=0.1).top.kernel


def _candidates(kernel: Kernel, inputs: Array) -> np.ndarray:
    """The rows to offer as vectors: one from each cell over which the kernel hardly changes."""
    z = kernel.scaled(inputs)
    if kernel.function is None:  # The divisor is not round, so inputs on a grid cause no ties.
        z = np.round(z / np.clip(np.ptp(z, axis=0) / 101.3, 1e-300, 0.05))
    return np.sort(np.unique(z, axis=0, return_index=True)[1])


def _summarise(rows: Rows, kernel: Kernel, centres: Array) -> Summary:
    """The summary of the kernel's values at the centres, a block of rows at a time."""
    y, y_std = rows.target_mean + rows.targets / rows.roots, np.sqrt(rows.counts) / rows.roots
    plain = (rows.counts == 1).all() and (rows.roots == 1).all()

    def block(start: int) -> Summary:
        part = slice(start, start + _BLOCK_ROWS)
        weights = () if plain else (rows.counts[part], y_std[part])
        return Summary.of(kernel(rows.inputs[part], centres), y[part], *weights, collinear=True)

    return sum(map(block, range(_BLOCK_ROWS, len(y), _BLOCK_ROWS)), block(0))
