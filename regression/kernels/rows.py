"""The training rows of a kernel model, which has no summary to stand in for them."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from regression.checks import Array
from regression.kernels.kernel import Kernel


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

    @property
    def shares(self) -> Array:
        """Each row's part in the mean that an intercept takes out, or zeros."""
        return self.roots**2 * (self.has_intercept / self.weight)

    def centre(self, matrix: Array) -> Array:
        """Centre and weigh a kernel matrix in place, and return its rows' means."""
        means = matrix @ self.shares
        matrix -= means
        matrix -= means[:, None] - means @ self.shares
        matrix *= self.roots
        matrix *= self.roots[:, None]
        return means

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

    def sample(self, size: int, also: ArrayLike = ()) -> "Rows":
        """At most `size` of the rows, the same ones every time, and those at `also`."""
        if len(self.inputs) <= size:
            return self
        some = np.random.default_rng(0).permutation(len(self.inputs))[:size]
        return self.subset(np.append(some, np.setdiff1d(also, some)).astype(np.intp))

    def patch(self, kernel: Kernel, size: int) -> "Rows":
        """At most `size` neighbours from the middle, which show detail that a sample cannot."""
        z = kernel.scaled(self.inputs)
        squares = ((z - np.median(z, axis=0)) ** 2).sum(axis=1)
        return self.subset(np.argsort(squares.round(9), kind="stable")[:size])

    def without_copies(self) -> "Rows":
        """With each input counted once if all its repeats have the very same target.

        Noise would have made them differ, so they are copies of one observation. But where
        repeats that do differ outnumber the inputs, the noise is plain, and ties are chance.
        """
        _, first, group = np.unique(self.inputs, axis=0, return_index=True, return_inverse=True)
        values, counts = self.targets / self.roots, np.bincount(group, self.counts)
        differs = ~np.isclose(values, values[first][group], rtol=1e-12, atol=0)
        noisy = np.bincount(group, differs) > 0
        copied = (~noisy & (counts > 1))[group]
        if not copied.any() or len(first) == 1 or (counts[noisy] - 1).sum() >= len(first):
            return self
        roots = np.where(
            copied, np.sqrt(np.bincount(group, self.roots**2) / counts)[group], self.roots
        )
        once = replace(
            self, targets=values * roots, roots=roots, counts=np.where(copied, 1.0, self.counts)
        )
        return once.subset(np.union1d(first, np.flatnonzero(~copied)))

    def worth(self, other: "Rows") -> "Rows":
        """With their weights in the same proportions, but only as many observations as `other`."""
        share = float(other.counts.sum() / self.counts.sum())
        return replace(
            self,
            targets=self.targets * share**0.5,
            roots=self.roots * share**0.5,
            counts=self.counts * share,
            log_jacobian=self.log_jacobian * share,
        )
