"""The JIT policy. Nothing else in the package calls ``njit``.

Kernels release the GIL and never use ``parallel=True``, whose back ends abort under concurrent
calls or after fork; `mrf.runtime.threads` runs them side by side instead.
"""

import functools
import hashlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic, register_jitable

from mrf.runtime.cache import cache_for

Jitted = Callable[..., Any]

# Never "nnan" or "ninf": infinities pin sites, and NaN marks the ones that take no part.
_EXACT = {"error_model": "numpy", "fastmath": {"contract", "nsz"}}
_REORDERED = {"error_model": "numpy", "fastmath": {"contract", "nsz", "reassoc"}}


def kernel(function: Jitted) -> Jitted:
    """Compile a function that Python calls, once, and cache it on disk."""
    return _compile(function, _EXACT)


def reducing_kernel(function: Jitted) -> Jitted:
    """A `kernel` whose floating-point sums may be reordered, so that they vectorise."""
    return _compile(function, _REORDERED)


def borrowing_kernel(function: Jitted) -> Jitted:
    """A `kernel` that makes no arrays, and so need not count references to the ones it is given.

    The counts are atomic, and Numba leaves them in a loop that hands tuples of arrays around.
    """
    return _compile(function, _EXACT | {"_nrt": False})


def inline(function: Jitted) -> Jitted:
    """Let kernels call a function, at no cost. From Python it stays plain Python."""
    return register_jitable(forceinline=True, **_EXACT)(function)


def instruction(definition: Jitted) -> Jitted:
    """Numba's ``intrinsic``, typed as kernels call it: without the first argument."""
    return intrinsic(definition)


@inline
def at(index: int) -> np.uint64:
    """An index known not to be negative. Numba's wrap-around check would stop vectorisation."""
    return np.uint64(index)


def _compile(function: Jitted, flags: dict[str, Any]) -> Jitted:
    # Numba names a cache file after the function and watches only the function's own file.
    function.__qualname__ += "_" + _source_digest(function.__module__)
    compiled: Any = numba.njit(function, nogil=True, **flags)
    compiled._cache = cache_for(function)  # where `cache=True` would put Numba's own
    return compiled


@functools.cache
def _source_digest(module_name: str) -> str:
    """A hash of a module's constants, and of the files that it imports from, directly or not."""
    names, pending, constants = {__name__}, [module_name], []
    while pending:
        for value in vars(sys.modules[pending.pop()]).values():
            if isinstance(value, int | float | np.generic):
                constants.append(value)
            home = getattr(value, "__module__", None) if callable(value) else None
            if isinstance(home, str) and home.startswith("mrf.") and home not in names:
                names.add(home)
                pending.append(home)
    sources = (Path(str(sys.modules[name].__file__)).read_bytes() for name in sorted(names))
    return hashlib.sha256(repr(constants).encode() + b"".join(sources)).hexdigest()[:8]
