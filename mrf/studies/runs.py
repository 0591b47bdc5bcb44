"""The methods of a comparison, and one way to run and time any of them."""

import inspect
import time
from collections.abc import Callable
from typing import Any, TypeVar

import mrf
from mrf.inference.methods import ATTRACTIVE_ONLY
from mrf.models import Model
from mrf.result import Result
from mrf.summation.answers import IntractableError

Answer = TypeVar("Answer")

_METHODS = {
    "icm": "ICM",
    "mean_field": "mean field",
    "belief_propagation": "belief propagation",
    "gibbs": "Gibbs",
    "swendsen_wang": "Swendsen-Wang",
    "annealed_importance": "annealed importance",
    "graph_cut": "graph cut",
    "exact": "exact",
    "brute_force": "brute force",
}
METHODS = tuple(_METHODS)
TITLES = {
    "unsmoothed": "each pixel alone",
    "median": "median filter",
    "blur": "blur + threshold",
    **_METHODS,
}
SAMPLERS = ("gibbs", "swendsen_wang")


def run(name: str, model: Model, **options: Any) -> Result | None:
    """A method's result, with those of the options that it takes; None if it refuses the model."""
    if name in ATTRACTIVE_ONLY and not model.lattice.is_attractive:
        return None
    method = getattr(mrf, name)
    accepted = inspect.signature(method).parameters
    try:
        return method(model, **{key: value for key, value in options.items() if key in accepted})
    except IntractableError:
        return None


def timed(call: Callable[[], Answer], patience: float = 0.05) -> tuple[Answer, float]:
    """An answer and its wall time: the best of up to three calls, while they are quick."""
    times: list[float] = []
    while len(times) < 3 and sum(times) < patience:
        start = time.perf_counter()
        answer = call()
        times.append(time.perf_counter() - start)
    return answer, min(times)
