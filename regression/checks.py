"""The limits on a table's size, and the checks of arguments that every layer shares."""

import math
import sys
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mrf.runtime.memory import memory_shortfall

Array = NDArray[np.float64]
#: What an estimator takes as its ``random_state``.
Seed = int | np.random.Generator | np.random.RandomState | None

EPS = float(np.finfo(np.float64).eps)
#: Above what a wide table of spectra or genes has; one row then takes 8 MB.
MAX_COLUMNS = 1_000_000
#: The side of the largest square matrix that a fit may form, which then takes 800 MB.
MAX_SIDE = 10_000


def check_size(rows: int, columns: int) -> None:
    """Refuse a table whose summary would not fit in memory."""
    if columns > MAX_COLUMNS:
        raise ValueError(f"{columns:,} columns are more than the limit of {MAX_COLUMNS:,}")
    if min(rows, columns) > MAX_SIDE:
        raise ValueError(
            f"{columns:,} columns are more than the limit of {MAX_SIDE:,} "
            f"for a table of over {MAX_SIDE:,} rows"
        )
    if shortfall := memory_shortfall(8 * min(rows, columns) * columns):
        raise ValueError(f"{columns:,} columns need at least {shortfall}")


def check_finite(name: str, values: NDArray[Any]) -> None:
    """Name the first cell that holds NaN or an infinity."""
    finite = np.isfinite(values)
    if not finite.all():
        cell = np.unravel_index(finite.argmin(), values.shape)
        kind = "NaN" if np.isnan(values[cell]) else "infinity"
        raise ValueError(f"{name} contains {kind}, first at {name}[{', '.join(map(str, cell))}]")


def check_unmasked(name: str, values: object) -> None:
    """Refuse masked cells, whose hidden values a conversion would silently bring back."""
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        raise ValueError(f"{name} has masked cells; leave those rows out or fill them")


def per_row(name: str, values: ArrayLike, rows: int, *, allow_zero: bool) -> Array:
    """One positive number for each row, from that many or from a single one."""
    check_unmasked(name, values)
    array = np.asarray(values, dtype=np.float64)
    if array.shape not in ((), (rows,)):
        raise ValueError(f"{name} has shape {array.shape}, but there are {rows} rows")
    array = np.broadcast_to(array, (rows,))
    check_finite(name, array)
    wrong = array < 0 if allow_zero else array <= 0
    if wrong.any():
        rule = "must not be negative" if allow_zero else "must be positive"
        raise ValueError(f"{name} {rule}, but {name}[{wrong.argmax()}] is {array[wrong][0]:g}")
    return array


def positive(name: str, value: Any, *, allow_zero: bool = False) -> float:
    """A finite number above zero."""
    if not isinstance(value, float | Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    number = float(value)
    if not (0 < number < math.inf or (allow_zero and number == 0)):
        rule = "at least zero" if allow_zero else "positive"
        raise ValueError(f"{name} must be finite and {rule}, not {number:g}")
    return number


def positive_pair(name: str, pair: Any) -> tuple[float, float]:
    """Two finite numbers above zero."""
    if np.shape(pair) != (2,):
        raise ValueError(f"{name} must be a pair of positive numbers, not {pair!r}")
    return positive(name, pair[0]), positive(name, pair[1])


def whole(name: str, value: Any, least: int) -> int:
    """An integer that is no smaller than `least`."""
    if not isinstance(value, int | Integral):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    if value < least:
        raise ValueError(f"{name} must be at least {least}, not {value}")
    return int(value)


def covariance_root(name: str, covariance: Array) -> Array:
    """A matrix L with LLᵀ equal to a covariance, which may be singular; a vector for a diagonal."""
    check_finite(name, covariance)
    variances = covariance if covariance.ndim == 1 else covariance.diagonal()
    if (variances < 0).any():
        raise ValueError(f"{name} must be positive semi-definite, but has a negative variance")
    stds = np.sqrt(variances)
    if covariance.ndim == 1 or np.count_nonzero(covariance) == np.count_nonzero(variances):
        return stds
    units = np.where(stds > 0, stds, 1.0)
    correlation = covariance / units / units[:, None]
    if np.abs(correlation - correlation.T).max() > 1e-6:
        raise ValueError(f"{name} must be symmetric")
    values, vectors = np.linalg.eigh(correlation)
    if values[0] < -1e-8 * values[-1]:
        raise ValueError(f"{name} must be positive semi-definite")
    return stds[:, None] * vectors * np.sqrt(values.clip(0))


def check_level(level: float) -> float:
    if positive("level", level) >= 1:
        raise ValueError(f"level must lie between 0 and 1, not {level}")
    return float(level)


def is_dask_array(X: object) -> bool:
    return isinstance(X, getattr(sys.modules.get("dask.array"), "Array", ()))


def one_of(name: str, value: Any, choices: Any) -> None:
    if value not in tuple(choices):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; not {value!r}")


def generator(seed: Seed) -> np.random.Generator:
    """`numpy.random.default_rng`, which takes a ``RandomState`` itself only from NumPy 2.2."""
    if isinstance(seed, np.random.RandomState):
        return np.random.default_rng(seed.randint(2**32, size=4, dtype=np.uint32))
    return np.random.default_rng(seed)


def forget_fit(estimator: object) -> None:
    """Drop an earlier fit, so that a fit that fails cannot leave parts of two."""
    for name in [name for name in vars(estimator) if name.endswith("_")]:
        delattr(estimator, name)
