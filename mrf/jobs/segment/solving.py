"""Running the caller's method on a segmentation's final field."""

import numpy as np

from mrf.checks import Array
from mrf.inference.methods import solve
from mrf.models import Model
from mrf.result import Progress

_SAMPLERS = ("gibbs", "swendsen_wang")


def solved(
    model: Model, method: str, init: Array, rng: np.random.Generator, progress: Progress | None
) -> tuple[Array, Array | None]:
    """Labels and, where the method has them, probabilities with a last axis of labels."""
    # The chain starts from learned labels, so a short one will do.
    length = {"sweeps": 60, "burn_in": 10} if method in _SAMPLERS else {}
    result = solve(model, method, progress, init=init, rng=rng, **length)
    chances = result.marginals
    if chances is not None and chances.ndim == init.ndim:
        chances = np.stack([(result.labels >= 0) - chances, chances], axis=-1)
    return result.labels, None if chances is None else chances.astype(np.float32, copy=False)
