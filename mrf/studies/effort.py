"""How long a comparison lets each method run, so that none takes much over a second.

Effort is counted in updates and not in seconds, so that a seed repeats the results.
"""

import inspect
import math

import numpy as np

from mrf.inference.methods import method_named
from mrf.models import Model
from mrf.studies.runs import SAMPLERS
from mrf.summation.answers import IntractableError
from mrf.summation.graph import free_sites, links_between
from mrf.summation.ordering import best_order, refuse_if_huge

# For each method: the site updates that take about a second, and the fewest sweeps worth showing.
_SWEEPS = {
    "icm": (1 << 32, 100),
    "mean_field": (1 << 31, 50),
    "belief_propagation": (1 << 29, 30),
    "gibbs": (1 << 30, 60),
    "swendsen_wang": (1 << 26, 10),
}
_SHORT_RUNS = (1, 2, 4, 10, 30, 100)  # sweeps
# Annealing's updates in all, and the steps of a run: with fewer its estimate is worthless.
_ANNEALING = 1 << 28
_FEWEST_STEPS = 64
_MOST_STEPS = 2000
_MOST_BITS = 31  # of the number of terms in an exact sum


def quick_options(name: str, model: Model) -> dict[str, int] | None:
    """The options that keep a method quick: {} if its defaults do, and None if nothing can."""
    size = _size(model)
    if name in _SWEEPS:
        updates, fewest = _SWEEPS[name]
        sweeps = max(updates // size, fewest)
        return {} if sweeps >= _default_sweeps(name) else _in_all(name, sweeps)
    if name == "annealed_importance":
        runs = 16 if size <= 1 << 14 else 8 if size <= 1 << 18 else 4
        steps = min(_ANNEALING // (runs * size), _MOST_STEPS)
        return {"runs": runs, "sweeps": steps} if steps >= _FEWEST_STEPS else None
    return None if name in ("exact", "brute_force") and _bits(name, model) > _MOST_BITS else {}


def short_runs(name: str, model: Model, longest: int) -> list[dict[str, int]]:
    """The options of some shorter calls, which show a method on its way."""
    if name not in _SWEEPS:
        return []
    most = min(longest - 1, max(_SWEEPS[name][0] // (4 * _size(model)), 2))
    return [_in_all(name, sweeps) for sweeps in _SHORT_RUNS if sweeps <= most]


def _default_sweeps(name: str) -> int:
    options = inspect.signature(method_named(name)).parameters
    return sum(options[each].default for each in ("sweeps", "burn_in") if each in options)


def _in_all(name: str, sweeps: int) -> dict[str, int]:
    burn_in = sweeps // 4 if name in SAMPLERS else 0
    return {"sweeps": sweeps - burn_in, "burn_in": burn_in}


def _size(model: Model) -> int:
    """The updates in a sweep, where one is a spin with four neighbours."""
    channels = 1 if model.n_labels == 2 else model.n_labels
    return math.prod(model.shape) * channels * max(2, len(model.offsets)) // 2


def _bits(name: str, model: Model) -> float:
    """Log2 of the terms that an exact method would add up."""
    free = free_sites(model)
    labels = model.n_labels
    if name == "brute_force":
        return int(np.count_nonzero(free)) * math.log2(labels)
    try:
        refuse_if_huge(free, model.lattice, labels)
        return best_order(free, links_between(free, model.lattice), labels).log_terms / math.log(2)
    except IntractableError:
        return math.inf
