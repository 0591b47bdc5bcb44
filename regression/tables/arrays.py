"""Between Arrow's arrays and NumPy's, through their buffers.

Arrow's own conversions import pandas wherever it is installed: ``pa.array``, ``to_numpy``, and any
Python value that is passed to a compute function. That adds half to the time of a small fit, so the
usual ways through the reader convert only with these functions.
"""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


def is_text(cells: pa.Array) -> bool:
    return pa.types.is_string(cells.type)


def raw_text(cells: pa.Array) -> bytes:
    """The bytes of a column of text, and of any column that it was sliced from."""
    return bytes(cells.buffers()[2] or b"")


def to_mask(truths: pa.Array) -> np.ndarray:
    """Booleans, with False for a null."""
    if truths.null_count:
        truths = pc.and_kleene(truths, truths.is_valid())
    bits = np.frombuffer(truths.buffers()[1] or b"", np.uint8)
    return np.unpackbits(bits, bitorder="little")[truths.offset :][: len(truths)].view(bool)


def to_floats(cells: pa.Array) -> np.ndarray:
    """Numbers as float64, with NaN for a null. Integers past 2**53 are rounded."""
    if cells.type != pa.float64():
        cells = cells.cast(pa.float64(), safe=False)
    values = np.frombuffer(cells.buffers()[1] or b"", np.float64, len(cells), 8 * cells.offset)
    return np.where(to_mask(cells.is_valid()), values, np.nan) if cells.null_count else values


def from_numpy(values: np.ndarray) -> pa.Array:
    """An array of numbers, booleans or text."""
    if values.dtype.kind in "OU":
        return from_texts(map(str, values.tolist()))
    data = np.packbits(values, bitorder="little") if values.dtype == bool else values
    buffers = [None, pa.py_buffer(np.ascontiguousarray(data))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def from_texts(texts: Iterable[str]) -> pa.Array:
    encoded = [text.encode() for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(encoded), buffers)


def is_among(cells: pa.Array, texts: Iterable[str]) -> np.ndarray:
    return to_mask(pc.is_in(cells, from_texts(texts)))


def with_nulls(cells: pa.Array, mask: np.ndarray) -> pa.Array:
    """The cells, with a null wherever `mask` is True."""
    return pc.if_else(from_numpy(mask), pa.nulls(1, cells.type)[0], cells)
