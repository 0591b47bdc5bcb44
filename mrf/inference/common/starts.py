"""The ``init`` option of a method whose state is probabilities."""

import numpy as np
from numpy.typing import ArrayLike

from mrf.checks import Array, real_array
from mrf.models import Ising, Model


def starting_marginals(model: Model, init: ArrayLike) -> Array:
    """Labels, spins or probabilities, as probabilities shaped like the marginals of a `Result`."""
    values = real_array(init, "init")
    is_ising = isinstance(model, Ising)
    if values.shape == (*model.shape, model.n_labels):
        values = values[..., 1] if is_ising else values
    elif not (is_ising and values.dtype.kind == "f" and values.shape == model.shape):
        labels = model.checked_labels(values, "init")
        return labels if is_ising else labels[..., None] == np.arange(model.n_labels)
    inside = values if model.mask is None else values[model.mask]
    if inside.size == 0 or 0 <= inside.min() <= inside.max() <= 1:
        return values.astype(np.float32, copy=False)
    if is_ising and (np.abs(inside) == 1).all():
        return values > 0
    raise ValueError(
        "init must hold labels, spins, or probabilities from 0 to 1; for means m, pass (1 + m) / 2"
    )
