"""A yes-or-no target, as a Gaussian one with its own precision in each row."""

import numpy as np
from scipy import special

from regression.checks import Array

#: A row that is predicted with certainty keeps this precision, so its working target is finite.
_LEAST_PRECISION = 1e-10


def laplace(labels: Array, logits: Array) -> tuple[Array, Array]:
    """The working targets and precisions of iterated reweighted least squares, PRML (4.100)."""
    probabilities = special.expit(logits)
    precisions = (probabilities * (1 - probabilities)).clip(_LEAST_PRECISION)
    return logits + (labels - probabilities) / precisions, precisions


def variational(labels: Array, logits: Array, variances: Array) -> tuple[Array, Array]:
    """Those of Jaakkola and Jordan's bound, at its best ξ: PRML (10.157), (10.158) and (10.163)."""
    xi = np.sqrt(logits**2 + variances).clip(1e-8)
    precisions = np.tanh(xi / 2) / (2 * xi)
    return (labels - 0.5) / precisions, precisions


def log_likelihood(labels: Array, logits: Array) -> Array:
    return special.log_expit((2 * labels - 1) * logits)


def expected_bound(labels: Array, logits: Array, variances: Array) -> Array:
    """The mean of the bound on the log likelihood, at its best ξ."""
    xi = np.sqrt(logits**2 + variances)
    return special.log_expit(xi) + (labels - 0.5) * logits - xi / 2


def moderated(logits: Array, variances: Array) -> Array:
    """The logit of the predictive probability, PRML (4.153)."""
    return logits / np.sqrt(1 + np.pi * variances / 8)
