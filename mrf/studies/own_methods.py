"""The caller's own methods in a comparison, whose answers are checked before they are scored."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from mrf.checks import Array, finite_number, float_type, real_array
from mrf.models import Ising, Model
from mrf.result import Result
from mrf.studies.baselines import masked
from mrf.studies.runs import TITLES

Method = Callable[[Model], Result]

_ROUNDING = 1e-3


def checked_methods(methods: Mapping[str, Method] | None) -> dict[str, Method]:
    if methods is None:
        return {}
    if not isinstance(methods, Mapping) or not all(
        isinstance(name, str) and callable(method) for name, method in methods.items()
    ):
        raise TypeError('methods must map names to functions, as in methods={"mine": function}')
    for name in methods:
        if name in TITLES or name in TITLES.values():
            raise ValueError(f"compare already has a method named {name!r}; choose another name")
    return {name: partial(_answer, name, method) for name, method in methods.items()}


def _answer(name: str, method: Method, model: Model) -> Result:
    result = method(model)
    if not isinstance(result, Result):
        raise TypeError(
            f"method {name!r} returned {type(result).__name__}; it must return "
            "mrf.Result(labels=...), with marginals=... and log_z=... if it has them"
        )
    labels = model.checked_labels(result.labels, f"the labels of method {name!r}")
    marginals = result.marginals
    log_z = result.log_z
    return replace(
        result,
        labels=masked(labels, model),
        marginals=None if marginals is None else _marginals(marginals, name, model),
        log_z=None if log_z is None else finite_number(log_z, f"the log_z of method {name!r}"),
    )


def _marginals(given: Array, name: str, model: Model) -> Array:
    """Two labels may have one probability a site or two, whichever kind of model it is."""
    what = f"the marginals of method {name!r}"
    values = real_array(given, what)
    values = values.astype(float_type(values))
    if model.n_labels == 2 and values.shape == model.shape:
        values = np.stack([1 - values, values], axis=-1)
    if values.shape != (*model.shape, model.n_labels):
        expected = model.shape if isinstance(model, Ising) else (*model.shape, model.n_labels)
        raise ValueError(f"{what} have shape {values.shape}, and must have {expected}")
    inside = values if model.mask is None else values[model.mask]
    if not ((inside > -_ROUNDING).all() and np.allclose(inside.sum(axis=-1), 1, atol=_ROUNDING)):
        raise ValueError(f"{what} must be probabilities; for mean spins m, return (1 + m) / 2")
    if model.mask is not None:
        values[~model.mask] = 0
    return values[..., 1] if isinstance(model, Ising) else values
