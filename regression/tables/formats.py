"""Open a table with the reader that its file name calls for."""

from collections.abc import Sequence
from pathlib import Path

from regression.tables.table import Format, Table
from regression.tables.text import open_text

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
PARQUET = (".parquet", ".pq")


def open_table(path: Path, stated: Format, expected: Sequence[str] = ()) -> Table:
    """Find a file's header. ``expected`` names the columns that the caller is looking for."""
    size = path.stat().st_size
    if not path.is_file():
        raise ValueError(f"{path}: not a regular file, and a table may need to be read twice")
    if not size:
        raise ValueError(f"{path}: the file is empty")
    if path.suffix.lower() in WORKBOOKS:
        from regression.tables.workbook import open_workbook

        return open_workbook(path, stated, expected)
    if path.suffix.lower() in PARQUET:
        from regression.tables.parquet import open_parquet

        return open_parquet(path, stated)
    return open_text(path, stated, expected)
