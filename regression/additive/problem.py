"""A design with its training rows and its priors: what every pass of a fit needs."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from regression.checks import Array
from regression.posterior.conditional import Conditional
from regression.reduction.equations import Equations
from regression.solvers.priors import TermPrior
from regression.terms.design import Design
from regression.terms.spline import Spline
from regression.terms.sums import Matrix, Sums
from regression.terms.table import Indices, evenly
from regression.terms.variables import Data, rows_of

#: The prior standard deviation of a standardised slope, in standard deviations of the target.
WIDE = 1e3
#: The scales of Cauchy priors for log odds, which stay finite where an input separates the classes
#: (Gelman, Jakulin, Pittau and Su 2008).
_LOGIT_SLOPE = 2.5
_LOGIT_INTERCEPT = 10.0
#: The variance of the function is found at as many rows as this many multiplications pay for.
_VARIANCE_BUDGET = 2e9
_VARIANCE_ROWS = (2_000, 20_000)


@dataclass(frozen=True)
class Settings:
    """Whether the target is yes or no, and whether the priors are the flat ones of REML.

    `shrinkage` multiplies the scale of the prior on every term's standard deviation.
    """

    logistic: bool = False
    flat: bool = False
    shrinkage: float = 1.0

    @property
    def prior(self) -> TermPrior:
        return TermPrior(self.shrinkage * (_LOGIT_SLOPE if self.logistic else 1.0), self.flat)

    def automatic(self, design: Design) -> "Settings":
        """For curves that nobody asked for by name, of which most will be straight.

        The usual prior lets each bend a little, and over many inputs that adds up to noise. As
        in the horseshoe prior, the scale falls with their number; its tail frees a real curve.
        """
        curves = sum(isinstance(curve, Spline) for curve in design.curves)
        return replace(self, shrinkage=max(curves, 1) ** -1.5)

    def slope_precisions(self, design: Design) -> Array:
        stds = np.full(design.linear.size, WIDE)
        if self.logistic and not self.flat:
            stds = np.append(_LOGIT_INTERCEPT, np.full(len(stds) - 1, _LOGIT_SLOPE))
        return stds**-2

    def equations(self, design: Design, sums: Sums) -> Equations:
        return sums.equations(design, self.slope_precisions(design), self.logistic)


@dataclass(eq=False, repr=False)
class Problem:
    """`target` is standardised, or 0 and 1. `order` is the rows' `canonical_order`."""

    design: Design
    data: Data
    target: Array
    order: Indices
    settings: Settings
    _last: tuple[Array, Array] | None = field(default=None, init=False)

    @cached_property
    def matrix(self) -> Matrix:
        return Matrix(self.design, self.data, len(self.target))

    @cached_property
    def sums(self) -> Sums:
        """Those of the rows at equal weights."""
        return self.matrix.sums(self.target)

    def equations(self, weights: Any = None, target: Array | None = None) -> Equations:
        target = self.target if target is None else target
        sums = self.sums if weights is None else self.matrix.sums(target, weights)
        return self.settings.equations(self.design, sums)

    def on(self, rows: Indices) -> "Problem":
        """The same design on some of the rows, which must be in canonical order."""
        data, order = rows_of(self.data, rows), np.arange(len(rows))
        return replace(self, data=data, target=self.target[rows], order=order)

    @cached_property
    def examined(self) -> Indices:
        """The rows whose own variance is found: all, or a fair sample and the extremes."""
        design = self.design
        side = design.n_functions + sum(g.size for g in design.groups) - design.n_eliminated
        most = int(np.clip(_VARIANCE_BUDGET / side**2, *_VARIANCE_ROWS))
        if len(self.order) <= most:
            return np.arange(len(self.order))
        numbers = (self.data[name] for name, each in design.variables.items() if not each.levels)
        ends = [end for each in numbers for end in _lone_extremes(each)]
        return np.union1d(evenly(self.order, most), np.array(ends, np.intp))

    @cached_property
    def _examined_matrix(self) -> Matrix:
        if len(self.examined) == len(self.target):
            return self.matrix
        return Matrix(self.design, rows_of(self.data, self.examined), len(self.examined))

    def fitted(self, at: Conditional) -> Array:
        """The function at each row. The last answer is kept, as it takes a pass over them."""
        if self._last is None or self._last[0] is not at.mean:
            self._last = at.mean, self.matrix.times(at.mean)
        return self._last[1]

    def leverages(self, at: Conditional, weights: Array | float = 1.0) -> Array:
        """h = βw·Var(f), the share of each row's fitted value that is due to its own target.

        A row that is not examined is given the mean, γ/N.
        """
        rows, found = self.examined, np.full(len(self.target), at.gamma / at.equations.count)
        precisions = at.beta * np.broadcast_to(weights, found.shape)[rows]
        found[rows] = precisions * self._examined_matrix.variances(at.gaussian())
        return found.clip(1e-300, 1 - 1e-9)


def _lone_extremes(values: Array) -> list[int]:
    """The rows of the least and the greatest value, unless several rows share it."""
    ends = int(values.argmin()), int(values.argmax())
    return [end for end in ends if np.count_nonzero(values == values[end]) == 1]
