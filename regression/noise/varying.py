"""Noise whose log variance is itself additive, in the inputs and in the fitted value.

Each curve is a sum of cosines of its input's rank, so it stays level beyond the data. The curves
are fitted to the squared residuals by Fisher scoring, with the same solver as the mean.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.polynomial.chebyshev import chebvander

from regression.checks import Array
from regression.reduction.equations import ROUNDING, Block, Equations
from regression.solvers.iteration import TermPrecisions
from regression.solvers.peak import peak
from regression.solvers.priors import TermPrior
from regression.terms.variables import Data, Variable

#: The name under which the fitted value joins the inputs. No column can be spelled like it.
FITTED = "fitted value"
_COSINES = 10
_KNOTS = 65
#: How often one call learns the curves' precisions. The next call goes on from there.
_ROUNDS = 3
#: No log variance moves by more than this in one step.
_LONGEST_STEP = 3.0


@dataclass(frozen=True, eq=False, repr=False)
class VarianceCurves:
    """ln(variance / typical variance) is `offset` plus a broken line in each named input.

    `dof` is what the estimate of a typical row's variance is worth, in observations.
    """

    names: list[str]
    knots: list[Array]
    heights: list[Array]
    offset: float
    dof: float

    def __call__(self, data: Data, fitted: Array) -> Array:
        """Each row's variance, relative to the typical one."""
        inputs, logs = data | {FITTED: fitted}, np.full(len(fitted), self.offset)
        for name, knots, heights in zip(self.names, self.knots, self.heights, strict=True):
            logs += np.interp(inputs[name], knots, heights)
        return np.exp(logs)


def _basis(values: Array, variable: Variable | None) -> tuple[Array, Array]:
    """Knots, and the functions at them. The cosines fade as those of a smooth curve do."""
    if variable is not None and variable.kind == "category":
        return np.arange(len(variable.levels), dtype=np.float64), np.eye(len(variable.levels))
    ordered = np.sort(values)
    knots = np.unique(ordered[np.linspace(0, len(values) - 1, _KNOTS).round().astype(np.intp)])
    ranks = (ordered.searchsorted(knots) + ordered.searchsorted(knots, "right")) / (2 * len(values))
    cosines = chebvander(np.cos(np.pi * ranks), _COSINES)[:, 1:]
    return knots, cosines / np.arange(1, _COSINES + 1) ** 1.5


def _columns(values: Array, knots: Array, basis: Array) -> Array:
    return np.array([np.interp(values, knots, function) for function in basis.T])


class VarianceModel:
    """Learns `VarianceCurves` on some rows, each time from where it last stopped.

    Attributes
    ----------
    gain : float
        The log evidence of the curves, less that of a constant variance.
    complexity : float
        Minus the log of their Occam factor.
    """

    def __init__(self, variables: dict[str, Variable], data: Data) -> None:
        self._bases = {name: _basis(data[name], each) for name, each in variables.items()}
        self._inputs = [_columns(data[name], *basis) for name, basis in self._bases.items()]
        self._start: TermPrecisions | None = None
        self._weights: Array | None = None
        self.gain = self.complexity = 0.0

    def learn(
        self, fitted: Array, residuals: Array, leverages: Array, dof: float
    ) -> VarianceCurves:
        """A residual has 1 − h of its row's variance, and counts as 1 − h observations."""
        bases = self._bases | {FITTED: _basis(fitted, None)}
        parts = [np.ones((1, len(fitted))), *self._inputs, _columns(fitted, *bases[FITTED])]
        columns, counts = np.concatenate(parts), 1 - leverages
        squares = residuals**2 / counts
        squares = squares / (squares.mean() or 1.0) + 1e-12
        # The inputs share one precision, so that many of them cost little evidence.
        inputs = len(columns) - 1 - _COSINES
        blocks = [Block(1, inputs)] * (inputs > 0) + [Block(1 + inputs, _COSINES)]
        level, constant = _constant_fit(squares, counts, dof)
        weights = (
            np.append(level, np.zeros(len(columns) - 1)) if self._weights is None else self._weights
        )
        information = counts / (2 + 6 / dof)
        gram = (columns * information) @ columns.T
        gram += ROUNDING * np.diag(gram.diagonal())
        nothing = np.empty((0, 1, 1)), np.empty((0, len(gram)))

        def working(weights: Array) -> Array:
            logs = weights @ columns
            return logs + (_robust(squares * np.exp(-logs), dof) - 1) * (1 + 3 / dof)

        for _ in range(_ROUNDS):
            target = working(weights)
            sums = columns @ (information * target), float(information @ target**2), len(target)
            equations = Equations(gram, *sums, np.array([1e-4]), blocks, *nothing, known_noise=True)
            at = peak(equations, TermPrior(), self._start, tol=1e-2).top
            self._start = at.roots, 1.0
            # The information does not depend on the weights, so one factorisation serves each step.
            for count in range(1, 20):
                step = at.solve(columns @ (information * working(weights))) - weights
                step /= max(1, np.abs(step @ columns).max() / _LONGEST_STEP)
                weights = weights + step / (1 + count // 5)  # in case the steps swing to and fro
                if step @ gram @ step < 0.01 * at.gamma:
                    break
            if count == 1:
                break
        self._weights, logs = weights, weights @ columns
        self.complexity = at.complexity - math.log(1e4 * information.sum()) / 2
        self.gain = _log_likelihood(squares, counts, logs, dof) - self.complexity - constant
        each = np.split(weights, np.cumsum([len(part) for part in parts]))[1:-1]
        heights = [basis @ own for (_, basis), own in zip(bases.values(), each, strict=True)]
        knots = [knots for knots, _ in bases.values()]
        worth = 2 * information.sum() / at.gamma
        return VarianceCurves(list(bases), knots, heights, weights[0] - logs.mean(), worth)


def _robust(ratios: Array, dof: float) -> Array:
    """ε²/σ² times the row's Student-t weight."""
    return ratios * (1 + 1 / dof) / (1 + ratios / dof)


def _log_likelihood(squares: Array, counts: Array, logs: Array | float, dof: float) -> float:
    ratios = squares * np.exp(-logs)
    misfits = ratios if dof == math.inf else (dof + 1) * np.log1p(ratios / dof)
    return -float(counts @ (logs + misfits)) / 2


def _constant_fit(squares: Array, counts: Array, dof: float) -> tuple[float, float]:
    """The best constant log variance, and its log likelihood."""
    variance = float(np.median(squares))
    for _ in range(30):
        variance *= counts @ _robust(squares / variance, dof) / counts.sum()
    return math.log(variance), _log_likelihood(squares, counts, math.log(variance), dof)
