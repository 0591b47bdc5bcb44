"""Numba's disk cache, such that a damaged or unwritable one costs only a compilation.

Numba has no public hook for this. `tests/test_mrf/test_runtime.py` checks each private name used.
"""

import functools
import logging
import pickle
import zlib
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from numba.core.caching import FunctionCache, NullCache
from numba.core.serialize import dumps


def cache_for(function: Callable[..., Any]) -> FunctionCache | NullCache:
    try:
        return _DiskCache(function)
    except RuntimeError:  # no cache folder is writable
        return _NoCache()


class _DiskCache(FunctionCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file: Any = _CheckedFiles(self._cache_file)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        compiled = super().load_overload(sig, target_context)
        if compiled is None:
            _announce()
        return compiled

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):  # the disk may be full, or the index past repair
            super().save_overload(sig, data)


class _NoCache(NullCache):
    def load_overload(self, sig: Any, target_context: Any) -> None:
        _announce()


class _CheckedFiles:
    """Numba's index and data files, with each entry's key and checksum stored beside its code.

    Damaged machine code would crash the process or give wrong answers. The key is checked because
    Numba writes the index first, so that after a failed write it can name another entry's file.
    """

    def __init__(self, files: Any) -> None:
        self._files = files

    def load(self, key: Any) -> Any:
        try:
            if (entry := self._files.load(key)) is None:
                return None
            owner, checksum, code = entry
            return pickle.loads(code) if (owner, checksum) == (key, zlib.crc32(code)) else None
        except Exception:  # a damaged pickle raises errors of every type
            self.flush()
            return None

    def save(self, key: Any, data: Any) -> None:
        code = dumps(data)
        self._files.save(key, (key, zlib.crc32(code), code))

    def flush(self) -> None:
        with suppress(OSError):
            self._files.flush()


@functools.cache
def _announce() -> None:
    """Explain the wait, once a process."""
    logging.getLogger("mrf").warning("mrf: compiling for this machine (first run only)...")
