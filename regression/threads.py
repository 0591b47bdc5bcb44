"""Sharing blocks of rows among threads, and keeping BLAS on one where more would get in the way.

BLAS threads share thin products and small factorisations badly. They also spin for a while after
each call, which takes a core from whatever runs next.
"""

import contextlib
import functools
import itertools
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from threadpoolctl import ThreadpoolController

#: Factorising a matrix with a longer side than this does gain from BLAS threads.
SMALL_SIDE = 800
#: A block of this many numbers stays in the cache, with a few temporaries like it.
_BLOCK_CELLS = 1 << 17
T = TypeVar("T")


class _Limit:
    """The limit is the whole process's, so the first thread in sets it and the last lifts it."""

    def __init__(self) -> None:
        self._lock, self._holders = threading.Lock(), 0

    @functools.cached_property
    def _blas(self) -> ThreadpoolController:
        return ThreadpoolController().select(user_api="blas")

    @contextlib.contextmanager
    def hold(self) -> Iterator[int]:
        with self._lock:
            if not self._holders:
                counts = [library["num_threads"] for library in self._blas.info()]
                self._first, self._allowed = threading.get_ident(), min(counts, default=1)
                self._limiter = self._blas.limit(limits=1)
            self._holders += 1
        try:
            yield self._allowed if self._first == threading.get_ident() else 1
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    self._limiter.restore_original_limits()


_limit = _Limit()


def one_blas_thread(when: bool = True) -> contextlib.AbstractContextManager[int]:
    """A context that yields how many threads the caller may start in place of BLAS's own."""
    return _limit.hold() if when else contextlib.nullcontext(1)


def block_height(width: int) -> int:
    """The rows of a block. Wide ones outgrow the cache, as products are slow on few rows."""
    cached = _BLOCK_CELLS // max(width, 1)
    return max(cached, min(256, 32 * cached), 16)


def share(work: Callable[[range], T], starts: range, affordable: int) -> list[T]:
    """Split the starts of blocks among at most `affordable` threads, and list their results."""
    with one_blas_thread(affordable > 1) as allowed:
        threads = min(affordable, allowed)
        if threads < 2:
            return [work(starts)]
        cuts = [len(starts) * each // threads for each in range(threads + 1)]
        mine, *others = (starts[first:last] for first, last in itertools.pairwise(cuts))
        with ThreadPoolExecutor(threads - 1) as pool:
            results = pool.map(work, others)
            return [work(mine), *results]
