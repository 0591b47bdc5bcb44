"""What a column holds, and the labels of one that holds text."""

import re
from collections.abc import Collection
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from regression.tables.arrays import from_numpy, is_text, to_floats, to_mask, with_nulls
from regression.tables.numbers import without_gaps
from regression.tables.spelling import (
    GAPS,
    is_number,
    is_quantity,
    is_value,
    name_key,
    share_a_unit,
    tidy,
)
from regression.tables.table import Table
from regression.tables.wording import listing, quoted

Kind = Literal["number", "date", "category"]

MAX_CATEGORIES = 1000
_SAMPLE = 300  # cells from which a column is judged
_NEARLY_ALL = 0.9  # names of samples repeat now and then


def kind_of(cells: pa.Array, codes: Collection[str]) -> Kind | None:
    """A column in which half of the cells, or most different cells, are values holds values.

    A number with a unit counts as one, so that it is refused and not made a label.
    """
    if pa.types.is_floating(cells.type) and np.isnan(to_floats(cells)).all():
        return None
    cells = (without_gaps(cells, codes) if is_text(cells) else cells).drop_null()
    if not len(cells):
        return None
    if not is_text(cells):
        return "date" if pa.types.is_temporal(cells.type) else "number"
    sample = cells.take(from_numpy(np.arange(0, len(cells), len(cells) // _SAMPLE + 1))).to_pylist()
    values = [cell for cell in sample if is_value(cell) or is_quantity(cell)]
    if 2 * len(values) < len(sample) and 2 * len(set(values)) <= len(set(sample)):
        return "number" if len(set(sample)) > 1 and share_a_unit(sample) else "category"
    dates = sum(is_value(cell) and not is_number(cell) for cell in values)
    return "date" if 2 * dates > len(values) else "number"


class ColumnState:
    """What is known of one column so far. The first block with a value fixes its kind."""

    def __init__(
        self, table: Table, place: int, kind: Kind | None = None, categorical: bool = False
    ) -> None:
        self.place = place
        self.name = table.names[place]
        self.kind: Kind | None = "category" if categorical else kind
        self.stated = self.kind is not None
        self.categorical = categorical  # every cell is a label, even NA
        self.is_target = False  # which holds numbers or labels, and never dates
        self.grouped = False  # whether a cell has had a mark between thousands
        self.codes: dict[str, int] = {}
        self.first_rows: list[int] = []  # of each code
        self.filled = 0  # cells that held a label
        self.identifies = False  # too many labels to keep, and nearly all of them different

    def read_labels(
        self, cells: pa.Array, rows: np.ndarray, typed: np.ndarray | None, missing: Collection[str]
    ) -> np.ndarray:
        """Each cell's code, or NaN."""
        if self.identifies:
            return np.zeros(len(cells))
        if pa.types.is_floating(cells.type):
            cells = with_nulls(cells, to_mask(pc.is_nan(cells)))
        coded = cells.cast(pa.string()).dictionary_encode()
        distinct = len(coded.dictionary)
        if self._are_names(distinct, len(cells) - cells.null_count):
            return np.zeros(len(cells))
        labels = [*map(_label, coded.dictionary.to_pylist()), ""]
        indices = np.nan_to_num(to_floats(coded.indices), nan=distinct).astype(np.intp)
        absent = np.array([not label or label.lower() in missing for label in labels])[indices]
        if not self.categorical:
            gaps = np.array([label in GAPS for label in labels])[indices]
            absent |= gaps if typed is None else gaps & ~typed
        present = np.flatnonzero(~absent)
        first_cells = np.full(len(labels), -1)
        first_cells[indices[present[::-1]]] = present[::-1]
        codes = np.full(len(labels), np.nan)
        for index in np.flatnonzero(first_cells >= 0).tolist():
            if labels[index] not in self.codes:
                self.codes[labels[index]] = len(self.codes)
                self.first_rows.append(int(rows[first_cells[index]]))
            codes[index] = self.codes[labels[index]]
        self.filled += len(present)
        self._are_names(len(self.codes), self.filled)
        return np.where(absent, np.nan, codes[indices])

    def _are_names(self, distinct: int, filled: int) -> bool:
        self.identifies = not self.stated and distinct > max(MAX_CATEGORIES, _NEARLY_ALL * filled)
        return self.identifies

    def check_count(self, table: Table, most: int) -> None:
        if self.is_target and len(self.codes) > 2:
            raise table.error(
                self.first_rows[2],
                self.name,
                f"{quoted([*self.codes][2])} is a third label, after {listing([*self.codes][:2])}, "
                "but a target holds numbers or two labels; correct it, or pass another --target",
            )
        if len(self.codes) > most and not self.identifies:
            raise table.error(
                self.first_rows[most],
                self.name,
                f"more labels than the limit of {most:,}; name the column in --exclude",
            )

    def check_spelling(self, table: Table) -> None:
        """Refuse North beside north: they may be one category or, like Aa and AA, two."""
        seen: dict[str, str] = {}
        for label, code in self.codes.items():
            earlier = seen.setdefault(name_key(label).rstrip("."), label)
            if earlier != label and not self.stated:
                raise table.error(
                    self.first_rows[code],
                    self.name,
                    f"{quoted(label)} is nearly the {quoted(earlier)} of row "
                    f"{self.first_rows[self.codes[earlier]]}; spell them alike, or name the "
                    "column in --categorical to keep them apart",
                )


def _label(cell: str) -> str:
    """One spelling for what spreadsheets and data frames each write in their own way."""
    label = tidy(cell)
    if label.lower() in ("true", "false"):
        return label.lower()
    return label[:-2] if re.fullmatch(r"-?\d+\.0", label) else label
