"""Random weights, from a posterior or from the prior, with no M×M matrix."""

import math

import numpy as np

from regression.checks import Array, whole
from regression.posterior.weights import Posterior
from regression.reduction.axes import Axes
from regression.threads import block_height


def posterior_weights(
    posterior: Posterior, axes: Axes, n: int, rng: np.random.Generator
) -> tuple[Array, Array, Array]:
    """n draws of the weights, the intercept and the standard deviation of the noise."""
    columns = len(axes.centre)
    weights = np.empty((whole("n", n, 1), columns))
    intercepts, noise_stds = np.empty((2, n))
    height = block_height(columns)
    for start in range(0, n, height):
        part = slice(start, start + height)
        size = min(height, n - start)
        coordinates, prior_stds, noise_stds[part] = posterior.draw(size, rng)
        scaled = coordinates @ axes.directions.T
        if not axes.complete:  # In the directions that the data do not touch, the prior holds.
            if np.isinf(prior_stds).any():
                raise ValueError("cannot draw weights that neither the data nor a prior determine")
            free = rng.standard_normal(scaled.shape) * prior_stds[:, None]
            scaled += free - free @ axes.directions @ axes.directions.T
        weights[part] = axes.prior_mean + axes.unscale(scaled)
        shifts = np.sqrt(axes.target_mean_variance) * noise_stds[part] * rng.standard_normal(size)
        intercepts[part] = axes.target_mean + shifts - weights[part] @ axes.centre
    return weights, intercepts, noise_stds


def prior_weights(
    axes: Axes, alpha: float, n: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """n draws of w ~ N(m₀, S₀), each with the intercept that takes it through the data's mean.

    The intercept's own prior is flat, so it cannot be drawn.
    """
    if alpha == 0:
        raise ValueError("cannot draw from the flat prior of least squares; give weight_precision")
    standard = rng.standard_normal((whole("n", n, 1), len(axes.centre)))
    weights = axes.prior_mean + axes.unscale(standard / math.sqrt(alpha))
    return weights, axes.target_mean - weights @ axes.centre
