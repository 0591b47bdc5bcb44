"""Complete rows of a table, and how to cut, join and sample them."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np


class Batch(NamedTuple):
    """Rows in the order of an estimator's arguments, so that ``model.fit(*batch)`` works."""

    X: np.ndarray
    y: np.ndarray
    sample_weight: np.ndarray | None
    y_std: np.ndarray | None

    def take(self, rows: slice | np.ndarray) -> "Batch":
        optional = (None if part is None else part[rows] for part in self[2:])
        return Batch(self.X[rows], self.y[rows], *optional)


def join(batches: Sequence[Batch]) -> Batch:
    if len(batches) == 1:
        return batches[0]
    X, y, weights, sigmas = zip(*batches, strict=True)
    optional = (None if parts[0] is None else np.concatenate(parts) for parts in (weights, sigmas))
    return Batch(np.concatenate(X), np.concatenate(y), *optional)


def collect(batches: Iterable[Batch]) -> Batch:
    """`join` for a long stream. The arrays grow in place, so that no row is held twice."""
    whole: list[np.ndarray | None] = []
    rows = 0
    for batch in batches:
        whole = whole or [None if part is None else part[:0].copy() for part in batch]
        start, rows = rows, rows + len(batch.y)
        for array, part in zip(whole, batch, strict=True):
            if array is not None:
                if len(array) < rows:
                    array.resize((max(rows, start + start // 4), *array.shape[1:]), refcheck=False)
                array[start:rows] = part
    return Batch._make(whole).take(slice(rows))


def sample(batches: Iterable[Batch], size: int, extremes_of: Sequence[int] = ()) -> Batch:
    """Up to ``size`` rows at random, and those where the given features are least and greatest."""
    rng, keys = np.random.default_rng(0), np.empty(0)
    kept: list[Batch] = []
    for batch in batches:
        pool, keys = join([*kept, batch]), np.r_[keys, rng.random(len(batch.y))]
        if len(keys) > size:
            watched = pool.X[:, extremes_of]
            rows = np.unique(
                np.r_[keys.argpartition(size)[:size], watched.argmin(0), watched.argmax(0)]
            )
            pool, keys = pool.take(rows), keys[rows]
        kept = [pool]
    return kept[0]
