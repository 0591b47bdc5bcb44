"""Sharing blocks of rows among threads, and the size up to which BLAS is kept on one."""

import itertools
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from mrf.plumbing.blas import one_blas_thread

#: Factorising a matrix with a longer side than this does gain from BLAS threads.
SMALL_SIDE = 800
#: A block of this many numbers stays in the cache, with a few temporaries like it.
_BLOCK_CELLS = 1 << 17
T = TypeVar("T")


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
