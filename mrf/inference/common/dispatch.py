"""What every method does first: check the model, and turn a two-label Potts into an Ising."""

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar, cast

import numpy as np

from mrf.checks import Array
from mrf.models import Model, Potts
from mrf.result import Callback, Result, Sweep

Method = TypeVar("Method", bound=Callable[..., Result])


def any_model(method: Method) -> Method:
    """Decorate a method that takes an `Ising`, or a `Potts` of more than two labels."""

    @functools.wraps(method)
    def checked(model: Model, **options: Any) -> Result:
        if not isinstance(model, Model):
            raise TypeError(
                f"{method.__name__} takes an mrf.Ising or mrf.Potts model, not "
                f"{type(model).__name__}; for an image use mrf.denoise or mrf.segment"
            )
        if isinstance(model, Potts) and model.n_labels == 2:
            ising, shift = model.to_ising()
            if callable(callback := options.get("callback")):
                options["callback"] = _with_both_labels(callback, model)
            return _as_potts(method(ising, **options), model, shift)
        return method(model, **options)

    return cast(Method, checked)


def _both_labels(marginals: Array | None, model: Potts) -> Array | None:
    total = 1 if model.mask is None else model.mask
    return None if marginals is None else np.stack([total - marginals, marginals], axis=-1)


def _with_both_labels(callback: Callback, model: Potts) -> Callback:
    def converted(sweep: Sweep) -> object:
        readers = (lambda: sweep.labels), (lambda: _both_labels(sweep.marginals, model))
        return callback(Sweep(sweep.number, sweep.total, *readers))

    return converted


def _as_potts(result: Result, model: Potts, shift: float) -> Result:
    changes: dict[str, Any] = {}
    if result.marginals is not None:
        changes["marginals"] = _both_labels(result.marginals, model)
    if result.log_z is not None:
        changes["log_z"] = result.log_z + shift
    if result.trace is not None:
        changes["trace"] = result.trace + (-shift if result.log_z is None else shift)
    return replace(result, **changes)
