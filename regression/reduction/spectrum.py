"""The regression problem along the principal axes of the design, where every solver works.

There the weights are independent given the precisions, so that each formula costs O(M). All of
them depend on α and β mainly through the ratio r = α/β.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from regression.checks import Array


@dataclass(frozen=True, eq=False, repr=False)
class Spectrum:
    """The numbers on which the evidence depends.

    Attributes
    ----------
    eigenvalues : ndarray
        λ, the positive eigenvalues of ΦᵀΦ, largest first.
    projections : ndarray
        z, the targets along the matching left singular vectors of Φ.
    residual : float
        The least-squares residual ‖t‖² − ‖z‖².
    n_observations : float
        N, less one if an intercept has been integrated out.
    n_weights : int
        M, which also counts the directions that the data do not touch.
    log_jacobian : float
        What dividing the rows by their error bars adds to the log evidence.
    """

    eigenvalues: Array
    projections: Array
    residual: float
    n_observations: float
    n_weights: int
    log_jacobian: float

    def above(self, rounding: float) -> "Spectrum":
        """With the residual raised to the targets' rounding error, so that β stays finite."""
        if self.residual >= rounding or (self.interpolates and self.total > rounding):
            return self
        return replace(self, residual=rounding)

    @property
    def interpolates(self) -> bool:
        """Whether there are weights enough to fit any targets exactly."""
        return len(self.eigenvalues) >= self.n_observations * (1 - 1e-12)

    @property
    def total(self) -> float:
        """‖t‖²."""
        return self.residual + float(self.projections @ self.projections)

    @property
    def even_ratio(self) -> float:
        """The α/β at which the prior expects as much signal as noise."""
        return float(self.eigenvalues.sum()) / self.n_observations or 1.0

    @property
    def rough_noise_variance(self) -> float:
        """The least-squares estimate of 1/β, or the targets' whole variance if there is none."""
        if self.interpolates:
            return self.total / self.n_observations
        return self.residual / (self.n_observations - len(self.eigenvalues))

    def means(self, ratio: ArrayLike) -> Array:
        """m = βSΦᵀt along the axes, on a new last axis."""
        shifted = np.add.outer(ratio, self.eigenvalues)
        return np.sqrt(self.eigenvalues) * self.projections / shifted

    def effective_parameters(self, ratio: float) -> float:
        """γ = Σ λ/(λ + r), PRML (3.91)."""
        return float((self.eigenvalues / (self.eigenvalues + ratio)).sum())

    def fit_terms(self, ratio: float) -> tuple[float, float, float]:
        """γ, mᵀm and ‖t − Φm‖², from which every iteration builds its update."""
        inverse = 1 / (self.eigenvalues + ratio)
        shrunk = self.projections * inverse
        left = ratio * shrunk
        return (
            float(self.eigenvalues.dot(inverse)),
            float(shrunk.dot(shrunk * self.eigenvalues)),
            self.residual + float(left.dot(left)),
        )

    def expected_squares(self, alpha: float, beta: float) -> tuple[float, float]:
        """E[wᵀw] = mᵀm + tr S and E[‖t − Φw‖²] = ‖t − Φm‖² + tr(ΦᵀΦS)."""
        gamma, norm, misfit = self.fit_terms(alpha / beta)
        untouched = self.n_weights - len(self.eigenvalues)
        trace = untouched / alpha + float((1 / (alpha + beta * self.eigenvalues)).sum())
        return norm + trace, misfit + gamma / beta

    def evidence_terms(self, ratio: Any) -> tuple[Any, Any]:
        """‖t − Φm‖² + r·mᵀm and ln|I + ΦᵀΦ/r|, in the shape of `ratio`."""
        signal = np.multiply.outer(1 / ratio, self.eigenvalues)
        penalised = self.residual + (1 / (1 + signal)).dot(self.projections**2)
        return penalised, np.log1p(signal).sum(axis=-1)

    def log_evidence(self, alpha: Any, beta: Any) -> Any:
        """ln p(t | α, β), PRML (3.86). The precisions broadcast."""
        penalised, log_determinant = self.evidence_terms(alpha / beta)
        normaliser = self.n_observations * np.log(beta / (2 * math.pi))
        return 0.5 * (normaliser - beta * penalised - log_determinant) + self.log_jacobian
