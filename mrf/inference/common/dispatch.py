"""The front door of every method: check the model, and send two labels down the binary path."""

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar, cast

import numpy as np

from mrf.models import Model, Potts
from mrf.result import Result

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
            return _as_potts(method(ising, **options), model, shift)
        return method(model, **options)

    return cast(Method, checked)


def _as_potts(result: Result, model: Potts, shift: float) -> Result:
    changes: dict[str, Any] = {}
    if result.marginals is not None:
        total = 1 if model.mask is None else model.mask
        changes["marginals"] = np.stack([total - result.marginals, result.marginals], axis=-1)
    if result.log_z is not None:
        changes["log_z"] = result.log_z + shift
    if result.trace is not None:
        changes["trace"] = result.trace + (-shift if result.log_z is None else shift)
    return replace(result, **changes)
