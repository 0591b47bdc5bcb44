"""The methods that scale to images, by name. Importing this loads no Numba."""

import importlib
import inspect
from collections.abc import Callable
from typing import Any

from mrf.models import Model
from mrf.result import Progress, Result

METHODS = ("icm", "mean_field", "belief_propagation", "gibbs", "swendsen_wang", "graph_cut")
CUT_OUT_METHODS = (*METHODS, "perturb_and_map")
WITHOUT_MARGINALS = ("icm", "graph_cut")
ATTRACTIVE_ONLY = ("swendsen_wang", "graph_cut", "perturb_and_map")
# Every option that some method takes. They are listed so that `solve` need load only one method.
OPTIONS = (
    *("burn_in", "callback", "chains", "damping", "deviation", "init"),
    *("length", "log_z", "rng", "sweeps", "tol", "trace"),
)


def method_named(name: str, choices: tuple[str, ...] = METHODS) -> Callable[..., Result]:
    if name not in choices:
        raise ValueError(f"method must be one of {', '.join(choices)}; got {name!r}")
    return getattr(importlib.import_module(f"mrf.inference.{name}"), name)


def solve(model: Model, name: str, progress: Progress | None = None, **options: Any) -> Result:
    """Run a method by name, with those of the options that it takes.

    An option that only other methods take is left out, and one that none takes is an error.
    """
    method = method_named(name, CUT_OUT_METHODS)
    if unknown := [key for key in options if key not in OPTIONS]:
        raise TypeError(f"no method takes {unknown[0]!r}; the options are {', '.join(OPTIONS)}")
    if progress is not None:
        options["callback"] = lambda sweep: progress(name, sweep.number, sweep.total)
    accepted = inspect.signature(method).parameters
    return method(model, **{key: value for key, value in options.items() if key in accepted})
