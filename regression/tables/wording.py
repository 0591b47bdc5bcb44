"""Cells, names and counts as messages show them."""

from collections.abc import Sequence

import pyarrow as pa


def quoted(text: str) -> str:
    """A cell as a message shows it: on one line, and short."""
    return repr(text if len(text) <= 40 else text[:39] + "…")


def shown(cells: pa.Array, index: int) -> str:
    """A cell of a column. Arrow spells it, as Python has no type for a time in nanoseconds."""
    return quoted(str(cells[index].cast(pa.string())))


def listing(names: Sequence[str], most: int = 12) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(quoted, names[:most])) + rest


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
