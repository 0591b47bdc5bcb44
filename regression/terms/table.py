"""A DataFrame, a dict of columns or an array, as named columns of numbers, dates or categories."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.linalg import blas

from regression.checks import Array, check_unmasked

Indices = NDArray[np.intp]


@dataclass(frozen=True, eq=False, repr=False)
class Column:
    """Numbers as they came, dates as days since 1970, or categories as places in `levels`."""

    kind: str
    values: NDArray[Any]
    levels: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.values)

    def as_category(self) -> "Column":
        """With a level for each value that occurs. 3, 3.0 and "3" are the same level."""
        distinct, codes = np.unique(self.values, return_inverse=True)
        if self.kind == "category":
            labels = [self.levels[code] for code in distinct]
        elif self.kind == "date":
            labels = np.datetime_as_string(as_dates(distinct), unit="auto").tolist()
        else:
            labels = [_label(value) for value in distinct.tolist()]
        return Column("category", codes, tuple(labels))

    def codes_in(self, levels: tuple[str, ...]) -> Indices:
        """Each row's place among other levels, or −1."""
        places = {level: place for place, level in enumerate(levels)}
        return np.array([places.get(level, -1) for level in self.levels], np.intp)[self.values]


Table = dict[str, Column]


def _label(value: Any) -> str:
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def as_dates(days: Array) -> NDArray[np.datetime64]:
    return np.round(np.multiply(days, 86_400_000)).astype(np.int64).astype("datetime64[ms]")


def named_columns(X: Any) -> dict[str, Any]:
    """The columns of X, still unread. Those of an array are called x0, x1, ..."""
    if hasattr(X, "to_dask_array"):
        raise TypeError("pass a Dask DataFrame as X.to_dask_array(lengths=True)")
    if sparse.issparse(X):
        raise TypeError("X is sparse, but dense data is required; use X.toarray()")
    if isinstance(X, Mapping):
        pairs = [(str(name), values) for name, values in X.items()]
    elif names := column_names(X):
        pairs = [(name, X[name]) for name in names]
    elif hasattr(X, "iloc") and X.ndim == 2:
        pairs = [(f"x{place}", X.iloc[:, place]) for place in range(X.shape[1])]
    else:
        from sklearn.utils import check_array

        check_unmasked("X", X)
        if isinstance(X, list | tuple):  # NumPy would turn numbers beside text into text
            X = np.array(X, dtype=object)
        if getattr(getattr(X, "dtype", None), "kind", "") != "M":
            X = check_array(X, dtype=None, ensure_all_finite=False)
        pairs = [(f"x{place}", values) for place, values in enumerate(X.T)]
    if len(columns := dict(pairs)) < len(pairs):
        names = [name for name, _ in pairs]
        raise ValueError(f"X has more than one column called {max(names, key=names.count)!r}")
    if not columns:
        raise ValueError("X has no columns")
    return columns


def column_names(X: Any) -> list[str] | None:
    """The names of the columns, if X has names of its own."""
    if isinstance(X, Mapping):
        return [str(name) for name in X]
    names = getattr(getattr(X, "dtype", None), "names", None)
    for attribute in ("columns", "column_names"):
        names = getattr(X, attribute, names)
    return None if names is None or not all(isinstance(n, str) for n in names) else list(names)


def read_table(columns: dict[str, Any], names: Iterable[str]) -> tuple[Table, int]:
    """Read and check the named columns, and count the rows."""
    table = {}
    for name in names:
        if name not in columns:
            near = get_close_matches(name, columns, 1)
            hint = f"did you mean {near[0]!r}?" if near else f"it has {', '.join([*columns][:12])}"
            raise ValueError(f"X has no column {name!r}; {hint}")
        table[name] = read_column(f"column {name!r}", columns[name])
    lengths = {name: len(column) for name, column in table.items()}
    if len(set(lengths.values())) > 1:
        raise ValueError(f"the columns differ in length: {lengths}")
    return table, max(lengths.values(), default=len(next(iter(columns.values()))))


def read_column(title: str, values: Any) -> Column:
    """One column. A missing value is refused, since any way of filling it would be a guess."""
    if isinstance(values, Column):
        return values
    check_unmasked(title, values)
    dtype = str(getattr(values, "dtype", getattr(values, "type", ""))).lower()
    if np.ndim(values) != 1:
        raise ValueError(f"{title} must hold one value a row, but has shape {np.shape(values)}")
    if dtype.startswith(("categor", "dictionary", "enum")):
        return _read_objects(title, values)
    if dtype.startswith("<u"):  # NumPy's text, in which nothing can be missing
        levels, codes = np.unique(values, return_inverse=True)
        return Column("category", codes, tuple(levels.tolist()))
    if dtype.startswith("period"):  # pandas's months or quarters count as their first days
        values = getattr(values, "dt", values).to_timestamp()
    array = np.asarray(values)
    if array.dtype.kind in "OUT":
        return _read_objects(title, values if isinstance(values, list | tuple) else array)
    if array.dtype.kind in "Mm":
        _refuse_missing(title, np.isnat(array))
        if array.dtype.kind == "m":
            return Column("number", array / np.timedelta64(1, "D"))
        return Column("date", array.astype("datetime64[us]").astype(np.int64) / 86_400e6)
    if array.dtype.kind not in "biuf":
        raise ValueError(f"{title} holds {array.dtype}, not numbers, dates or text")
    array = np.ascontiguousarray(array)
    if not np.isfinite(array).all():
        _refuse_missing(title, np.isnan(array))
        raise ValueError(f"{title} contains infinity, first in row {np.isinf(array).argmax()}")
    return Column("number", array)


def read_target(y: Any, rows: int) -> Array:
    """A real target, with a value for each row."""
    column = read_column("y", one_column(y, rows))
    if column.kind != "number":
        raise ValueError(
            "y must hold numbers; for a target with two labels, use AdditiveClassifier"
        )
    return column.values.astype(np.float64, copy=False)


def one_column(y: Any, rows: int) -> NDArray[Any]:
    if y is None:
        raise ValueError("fitting requires y to be passed, but the target y is None")
    check_unmasked("y", y)
    values = np.asarray(y)
    if values.ndim != 1 or values.dtype.kind == "c":
        from sklearn.utils import column_or_1d

        values = column_or_1d(y, warn=True)
    if len(values) != rows:
        raise ValueError(f"X has {rows:,} rows, but y has {len(values):,}")
    return values


def _refuse_missing(title: str, missing: NDArray[np.bool_]) -> None:
    if missing.any():
        raise ValueError(
            f"{title} has missing values (NaN) in {missing.sum():,} of its rows, first in row "
            f"{missing.argmax()}; leave those rows out or fill them"
        )


def _read_objects(title: str, values: Any) -> Column:
    """Text, categoricals and Python objects, whose type Arrow infers."""
    import pyarrow as pa

    try:
        array = pa.array(values, from_pandas=True)
    except pa.ArrowException as error:
        raise TypeError(
            f"{title} mixes kinds of value: each argument must be a string, or each a date, "
            f"or each a number ({error})"
        ) from None
    if isinstance(array, pa.ChunkedArray):
        array = array.combine_chunks()
    _refuse_missing(title, array.is_null().to_numpy(zero_copy_only=False))
    if pa.types.is_decimal(array.type) or not len(array):
        return read_column(title, np.asarray(values, dtype=np.float64))
    if pa.types.is_dictionary(array.type):
        levels = tuple(map(_label, array.dictionary.to_pylist()))
        return Column("category", array.indices.to_numpy(), levels)
    if pa.types.is_string(array.type) or pa.types.is_large_string(array.type):
        array = array.dictionary_encode()
        found = Column("category", array.indices.to_numpy(), tuple(array.dictionary.to_pylist()))
        levels = tuple(sorted(found.levels))
        return Column("category", found.codes_in(levels), levels)
    plain = array.to_numpy(zero_copy_only=False)
    if plain.dtype == object:
        raise TypeError(f"{title} holds {array.type}, not numbers, dates or text")
    return read_column(title, plain)


def take(table: Table, rows: Any) -> Table:
    return {name: replace(column, values=column.values[rows]) for name, column in table.items()}


def stack(tables: list[Table]) -> Table:
    """The rows of several tables, one after another."""
    stacked = {}
    for name, first in tables[0].items():
        parts = [table[name] for table in tables]
        if len(kinds := {part.kind for part in parts}) > 1:
            raise ValueError(f"column {name!r} changes between {' and '.join(sorted(kinds))}")
        levels = tuple(dict.fromkeys(level for part in parts for level in part.levels))
        if all(list(part.levels) == sorted(part.levels) for part in parts):
            levels = tuple(sorted(levels))
        values = [part.codes_in(levels) if levels else part.values for part in parts]
        stacked[name] = Column(first.kind, np.concatenate(values), levels)
    return stacked


def canonical_order(table: Table, target: Array) -> Indices:
    """An order of the rows that depends neither on their given order nor on the units.

    It sorts them along one oblique direction, so that rows taken at even steps are a fair sample.
    """
    key = np.zeros(len(target))
    for place, values in enumerate([target, *(table[name].values for name in sorted(table))]):
        low, high = float(values.min()), float(values.max())
        key = blas.daxpy(
            values.astype(np.float64, copy=False), key, a=np.cos(place) / (high - low or 1.0)
        )
    # Sorting keys that carry the row in their low bits is several times faster than argsort.
    bits = len(key).bit_length()
    key -= key.min()
    packed = (key * (2.0 ** (62 - bits) / (key.max() or 1.0))).astype(np.int64) << bits
    packed |= np.arange(len(key))
    packed.sort()
    return packed & ((1 << bits) - 1)


def evenly(order: Indices, most: int) -> Indices:
    """At most this many of the rows, at even steps."""
    return (
        order if len(order) <= most else order[(2 * np.arange(most) + 1) * len(order) // (2 * most)]
    )
