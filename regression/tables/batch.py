"""Complete rows of a table, and how to cut, join and sample them."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np


class Batch(NamedTuple):
    """Rows in the order of an estimator's arguments, so that ``model.fit(*batch)`` works."""

    X: np.ndarray
    y: np.ndarray
    sample_weight: np.ndarray | None
    y_std: np.ndarray | None


class Records(NamedTuple):
    """Rows as the file has them: one value for each column, where a label is its sorted place."""

    values: np.ndarray  # rows by columns
    y: np.ndarray
    sample_weight: np.ndarray | None
    y_std: np.ndarray | None
    numbers: np.ndarray  # as an editor shows them


Rows = TypeVar("Rows", Batch, Records)


def take(whole: Rows, rows: slice | np.ndarray) -> Rows:
    parts: list[Any] = [None if part is None else part[rows] for part in whole]
    return type(whole)(*parts)


def join(pieces: Sequence[Rows]) -> Rows:
    if len(pieces) == 1:
        return pieces[0]
    fields = zip(*pieces, strict=True)
    joined: list[Any] = [None if each[0] is None else np.concatenate(each) for each in fields]
    return type(pieces[0])(*joined)


def collect(pieces: Iterable[Sequence[Any]], expected: int) -> list[Any]:
    """`join` for a long stream of about `expected` rows, in which no row is held twice."""
    whole: list[np.ndarray | None] = []
    rows = 0
    for piece in pieces:
        whole = whole or [
            None if part is None else np.empty((expected, *part.shape[1:]), part.dtype)
            for part in piece
        ]
        start, rows = rows, rows + len(piece[0])
        for array, part in zip(whole, piece, strict=True):
            if array is not None:
                if len(array) < rows:
                    array.resize((max(rows, start + start // 8), *array.shape[1:]), refcheck=False)
                array[start:rows] = part
    return [None if array is None else array[:rows] for array in whole]


class Sample:
    """Up to ``size`` rows of a stream at random, and those at the ends of each column.

    Each row draws a key, and the rows with the least keys stay, in the order in which they came.
    """

    #: The columns, after the target, whose least and greatest rows stay.
    WATCHED = 500

    def __init__(self, size: int) -> None:
        self.size = size
        self.low: Any = np.inf
        self.high: Any = -np.inf
        self._rng = np.random.default_rng(0)
        self._pieces: list[Records] = []
        self._keys = np.empty(0)
        self._threshold = 1.0

    def add(self, records: Records) -> Records:
        """Returns its argument, so that a stream can be sampled on its way elsewhere."""
        self.low = np.minimum(self.low, records.values.min(axis=0))
        self.high = np.maximum(self.high, records.values.max(axis=0))
        self._keep(records, self._rng.random(len(records.y)))
        if len(self._keys) > 2 * (self.size + self.WATCHED):
            self.rows()
        return records

    def rows(self) -> Records:
        pool, keys = join(self._pieces), self._keys
        if len(keys) > self.size:
            self._threshold = min(self._threshold, np.partition(keys, self.size)[self.size])
        self._pieces = []
        self._keys = np.empty(0)
        self._keep(pool, keys)
        return self._pieces[0]

    def _keep(self, records: Records, keys: np.ndarray) -> None:
        kept = keys < self._threshold
        for values in (records.y, records.values[:, : self.WATCHED]):
            kept[values.argmin(axis=0)] = kept[values.argmax(axis=0)] = True
        self._pieces.append(take(records, kept))
        self._keys = np.append(self._keys, keys[kept])
