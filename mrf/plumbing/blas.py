"""Keeping BLAS on one thread where more would get in the way.

BLAS threads share thin products and small factorisations badly, and their number changes the
rounding. They also spin for a while after each call, which takes a core from whatever runs next.
"""

import functools
import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module

from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_held = threading.local()

if hasattr(os, "register_at_fork"):  # a child must not inherit the lock from another thread
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


@contextmanager
def one_blas_thread(when: bool = True) -> Iterator[int]:
    """Limit BLAS in a block, and yield how many threads the caller may start in place of its own.

    A thread lifts only the limit that it set itself. Some libraries keep a limit for each thread,
    and where there is one for the process, threadpoolctl lets no other thread lift it. A thread
    that finds a library on one thread leaves it alone, so that 1 is never what gets restored.
    """
    if not when:
        yield 1
        return
    if allowed := getattr(_held, "allowed", 0):
        yield allowed
        return
    with ExitStack() as stack:
        with _lock:
            counts = {each["filepath"]: each["num_threads"] or 1 for each in _libraries().info()}
            threaded = [path for path, count in counts.items() if count > 1]
            stack.enter_context(_libraries().select(filepath=threaded).limit(limits=1))
        stack.callback(setattr, _held, "allowed", 0)
        _held.allowed = min(counts.values(), default=1)
        yield _held.allowed


@functools.cache
def _libraries() -> ThreadpoolController:
    import_module("scipy.linalg")  # SciPy has its own BLAS, and only loaded ones are found
    return ThreadpoolController().select(user_api="blas")
