"""Tables as people save them, read into the arrays of a regression.

A file passes through these modules in order:

- `formats` picks `text`, `workbook` or `parquet`, and `layout` finds the header: a `table.Table`.
- `columns` decides what each column holds and `values` reads it, by the rules of `spelling`.
- `scan` makes one pass, less the rows that `totals` finds.
- `selection` keeps the useful columns and `design` encodes them.
- `dataset` ties those together and yields each `batch`, and `output` writes CSV.
"""

from pathlib import Path

from regression.tables.batch import Batch
from regression.tables.dataset import Dataset
from regression.tables.table import Format

SAMPLE = Path(__file__).parent.parent / "samples" / "seedlings.csv"

__all__ = ["SAMPLE", "Batch", "Dataset", "Format"]
