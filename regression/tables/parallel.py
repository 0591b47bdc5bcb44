"""Work on a stream of pieces with several threads. Arrow and NumPy release the GIL."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import pyarrow as pa

Piece = TypeVar("Piece")
Result = TypeVar("Result")
_MOST_THREADS = 8  # more would only wait for the one thread that takes their results


def in_threads(work: Callable[[Piece], Result], pieces: Iterable[Piece]) -> Iterator[Result]:
    """Like `Executor.map`, but only a few pieces ahead, so that memory stays bounded."""
    threads = min(pa.cpu_count(), _MOST_THREADS)
    pool, waiting = ThreadPoolExecutor(threads), deque[Future[Result]]()
    try:
        for piece in pieces:
            waiting.append(pool.submit(work, piece))
            if len(waiting) > threads + 1:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
