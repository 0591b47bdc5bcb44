"""The methods that scale to images, by name. Importing this loads no Numba."""

import importlib
import inspect
from collections.abc import Callable
from typing import Any

from mrf.models import Model
from mrf.result import Progress, Result

METHODS = ("icm", "mean_field", "belief_propagation", "gibbs", "swendsen_wang", "graph_cut")
WITHOUT_MARGINALS = ("icm", "graph_cut")
ATTRACTIVE_ONLY = ("swendsen_wang", "graph_cut")


def method_named(name: str) -> Callable[..., Result]:
    if name not in METHODS:
        raise ValueError(f"method must be one of {', '.join(METHODS)}; got {name!r}")
    return getattr(importlib.import_module(f"mrf.inference.{name}"), name)


def solve(model: Model, name: str, progress: Progress | None = None, **options: Any) -> Result:
    """Run a method by name, with those of the options that it takes."""
    method = method_named(name)
    if progress is not None:
        options["callback"] = lambda sweep: progress(name, sweep.number, sweep.total)
    accepted = inspect.signature(method).parameters
    return method(model, **{key: value for key, value in options.items() if key in accepted})
