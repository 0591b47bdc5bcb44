"""Keeping BLAS on one thread while learning, which calls it on many small matrices.

Its threads would fight ours, and their number would change the rounding.
"""

import functools
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from threadpoolctl import ThreadpoolController

_lock, _limit, _users = threading.Lock(), ExitStack(), 0
_controller = functools.cache(ThreadpoolController)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit holds for the whole process, so the first caller sets it and the last lifts it."""
    global _users
    with _lock:
        if not _users:
            _limit.enter_context(_controller().limit(limits=1, user_api="blas"))
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _limit.close()
