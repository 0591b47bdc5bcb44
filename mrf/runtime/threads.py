"""One thread pool for the GIL-free kernels, sized by ``NUMBA_NUM_THREADS``."""

import functools
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import pairwise
from typing import TypeVar

import numba

Item = TypeVar("Item")
Answer = TypeVar("Answer")

_ALL_THREADS: int = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
_limit: ContextVar[int] = ContextVar("thread_limit", default=_ALL_THREADS)


def thread_count() -> int:
    return _limit.get()


@contextmanager
def limit_threads(count: int) -> Iterator[None]:
    """Use this many threads for the calls made inside the block."""
    token = _limit.set(count)
    try:
        yield
    finally:
        _limit.reset(token)


@functools.cache
def _pool(size: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(size, thread_name_prefix="mrf")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # a child inherits no threads


def parallel_map(function: Callable[[Item], Answer], items: Iterable[Item]) -> list[Answer]:
    """Apply a function to each item on all threads, the caller's included, keeping the order.

    Inside the function everything runs on one thread, so calls may nest. An error or Ctrl-C stops
    the work as soon as the items in hand are done, so keep each under about 100 ms.
    """
    work = list(items)
    if min(thread_count(), len(work)) < 2:
        return [function(item) for item in work]
    answers: dict[int, Answer] = {}
    queue, stop = iter(range(len(work))), threading.Event()

    def drain() -> None:
        try:
            with limit_threads(1):
                for index in queue:
                    if stop.is_set():
                        return
                    answers[index] = function(work[index])
        except BaseException:
            stop.set()
            raise

    pool = _pool(thread_count() - 1)
    helpers = [pool.submit(drain) for _ in range(min(thread_count(), len(work)) - 1)]
    drain()
    for helper in helpers:
        if not helper.cancel():  # one that never started is queued behind another caller's work
            helper.result()
    return [answers[index] for index in range(len(work))]


def parallel_spans(
    function: Callable[[int, int], Answer], length: int, grain: int = 1 << 18
) -> list[Answer]:
    """Call ``function(start, stop)`` over a range cut into even spans of at most ``grain``.

    The cuts do not depend on the number of threads, so neither does a sum over the spans.
    """
    count = max(1, -(-length // grain))
    cuts = [length * index // count for index in range(count + 1)]
    return parallel_map(lambda span: function(*span), pairwise(cuts))
