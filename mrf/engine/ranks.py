"""An Ising field in one byte a site, for a method that needs only the sign of the local field.

If all couplings have one size J, a site's neighbours add a whole multiple of J to its field. Only
the field's rank among those multiples then matters: 2k where it equals k·J, and the odd number
between for anything else. Sweeps over ranks give the same signs from an eighth of the memory.
"""

import numpy as np

from mrf.checks import Array
from mrf.models import Ising, Model
from mrf.runtime.jit import at, kernel
from mrf.runtime.threads import parallel_spans

DTYPE = np.int8
STEP = 2  # the rank of one coupling
ABSENT = -128  # for NaN
_MOST_NEIGHBOURS = 31  # a rank and its neighbours' steps must add up to at most 127


def can_rank(model: Model) -> bool:
    """Whether all couplings have one size, and there are few enough for one byte."""
    return (
        isinstance(model, Ising)
        and 2 * len(model.offsets) <= _MOST_NEIGHBOURS
        and all(isinstance(coupling, float) for coupling in model.coupling)
        and len(_sizes(model)) == 1
    )


def of_field(model: Ising) -> Array:
    field = model.field.reshape(-1)
    ranks = np.empty(model.field.size, DTYPE)
    (size,) = _sizes(model)
    neighbours = 2.0 * len(model.offsets)
    parallel_spans(lambda *span: _rank(field, size, neighbours, ranks, *span), field.size)
    return ranks.reshape(model.shape)


def _sizes(model: Model) -> set[float]:
    return {abs(float(coupling)) for coupling in model.coupling} - {0.0}


@kernel
def _rank(field: Array, size: float, most: float, ranks: Array, low: int, high: int) -> None:
    for site in range(at(low), at(high)):
        nearest = np.rint(min(max(field[site] / size, -most), most))
        rest = field[site] - nearest * size
        ranks[site] = np.int32(STEP * nearest + (1.0 if rest > 0 else -1.0 if rest < 0 else 0.0))
