"""The training rows of a kernel model, which has no summary to stand in for them."""

from dataclasses import dataclass

import numpy as np

from regression.checks import Array


@dataclass(frozen=True, eq=False, repr=False)
class Rows:
    """Training rows. `targets` are less `level`, and are multiplied by `roots`, the √weights."""

    inputs: Array
    targets: Array
    roots: Array
    counts: Array
    level: float
    has_intercept: bool
    log_jacobian: float
    rounding: float

    @property
    def weight(self) -> float:
        return float(self.roots @ self.roots)

    @property
    def n_observations(self) -> float:
        return float(self.counts.sum()) - self.has_intercept

    def subset(self, index: np.ndarray) -> "Rows":
        """Some of the rows, for a rough fit: its evidence is right up to a constant."""
        inputs, targets, roots = self.inputs[index], self.targets[index], self.roots[index]
        shift = self.has_intercept * float(roots @ targets / (roots @ roots))
        return Rows(
            inputs,
            targets - shift * roots,
            roots,
            np.maximum(self.counts[index], 1.0),
            self.level + shift,
            self.has_intercept,
            0.0,
            self.rounding,
        )
