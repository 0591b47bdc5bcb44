"""What an exact method returns, and how it declines."""

import math
from dataclasses import dataclass

from mrf.checks import Array
from mrf.result import Result

APPROXIMATIONS = (
    "gibbs or mean_field for marginals, annealed_importance for log Z, "
    "or graph_cut for the most probable image"
)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ExactResult(Result):
    """A `Result` whose ``marginals`` and ``log_z`` are exact but for rounding.

    Attributes
    ----------
    most_probable : array of int8
        The image of lowest energy. It can differ from ``labels``, which are the best site by site.
    samples : array of int8 or None
        Independent draws from the model along the first axis, if they were asked for.

    Examples
    --------
    >>> import mrf
    >>> mrf.exact(mrf.Ising([0.5, -0.2], 1.0)).most_probable
    array([1, 1], dtype=int8)
    """

    most_probable: Array
    samples: Array | None = None


class IntractableError(ValueError):
    """The model is too large for an exact method. Catch it to fall back on an approximation.

    Examples
    --------
    >>> import numpy as np
    >>> import mrf
    >>> model = mrf.Ising(np.ones((50, 50)), 0.4)
    >>> try:
    ...     result = mrf.exact(model)
    ... except mrf.IntractableError:
    ...     result = mrf.mean_field(model)
    >>> type(result).__name__
    'Result'
    """


def roughly(log10: float) -> str:
    """A number, given by its logarithm because it may be far beyond any float."""
    if log10 < 6:
        return f"{10**log10:,.0f}" if log10 >= 1 else f"{10**log10:.2g}"
    exponent = math.floor(log10 + 0.003)  # 9.95 rounds to the next power
    return f"{10 ** (log10 - exponent):.1f}e{exponent}"
