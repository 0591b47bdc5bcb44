"""Tables as people save them, read into the arrays of a regression.

A file passes through these modules in order:

- `formats` picks `text` (with `splitting`), `workbook` or `parquet`, and `layout` finds the header.
  The result is a `table.Table`.
- `reader` turns its cells into floats, through `columns`, `numbers` and `dates`.
- `checks` refuses summary rows and undeclared codes for missing values.
- `selection` keeps the useful columns and `design` gives them as a matrix or as a table.
- `passes` holds a small table's values, and reads a large one again.
- `dataset` ties those together and yields each `batch`, and `output` writes CSV.

`arrays`, `spelling`, `parallel` and `wording` serve them all.
"""

from pathlib import Path

from regression.tables.batch import Batch
from regression.tables.dataset import Dataset
from regression.tables.table import Format

SAMPLE = Path(__file__).parent.parent / "samples" / "seedlings.csv"

__all__ = ["SAMPLE", "Batch", "Dataset", "Format"]
