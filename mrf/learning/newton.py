"""Newton steps on a pseudo-likelihood, under a Gaussian prior and linear limits.

The pseudo-likelihood, Π p(x[i] | neighbours of i), is a logistic regression of each spin on what
surrounds it. It looks at one site at a time, so it cannot see what a whole outline costs.
The limits supply that.
"""

from dataclasses import dataclass

import numpy as np

from mrf.checks import Array

_LONGEST_STEP = 3.0  # in any site's log odds, which is about as far as the curvature holds


@dataclass(frozen=True, eq=False)
class BoundedPrior:
    """A Gaussian prior on the parameters, and limits ``rows @ parameters >= floors``."""

    mean: Array
    precision: Array
    rows: Array
    floors: Array

    def step(self, parameters: Array, cases: Array, counts: Array) -> tuple[Array, float]:
        """Better parameters, and how many of them the cases determine (γ in PRML 3.5.3).

        ``cases @ parameters`` is the log odds of the spin in each case.
        """
        wrong = 1 / (1 + np.exp(np.clip(cases @ parameters.astype(np.float32), -30, 30)))
        slope = (counts * wrong) @ cases - self.precision @ (parameters - self.mean)
        scaled = cases * np.sqrt(counts * wrong * (1 - wrong))[:, None]
        inverse = np.linalg.inv(scaled.T @ scaled + self.precision)
        step = inverse @ slope
        longest = np.abs(cases @ step.astype(np.float32)).max(initial=_LONGEST_STEP)
        moved = self._within_limits(parameters + step * (_LONGEST_STEP / longest), inverse)
        return moved, len(moved) - float(np.vdot(inverse, self.precision))

    def _within_limits(self, parameters: Array, inverse: Array) -> Array:
        """The nearest allowed parameters in the curvature's metric (Hildreth's method)."""
        pushes: dict[int, float] = {}
        for _ in range(50):
            lacks = self.floors - self.rows @ parameters
            if lacks.max(initial=0) < 1e-3:
                break
            pushes.setdefault(int(lacks.argmax()), 0.0)
            for index, pushed in pushes.items():
                row = self.rows[index]
                move = inverse @ row
                push = max(-pushed, (self.floors[index] - row @ parameters) / (row @ move))
                pushes[index] += push
                parameters = parameters + push * move
        return parameters
