"""Choose the input columns: first by name, then by what they turn out to hold."""

import re
from collections.abc import Sequence

import numpy as np

from regression.tables.columns import ColumnState
from regression.tables.table import Table
from regression.tables.wording import listing

# What R, pandas and readr call a column that had no name.
_ROW_NAMES = re.compile(r"row[._ ]?names?|unnamed: 0(\.\d+)?|\.\.\.1", re.IGNORECASE)


def role_places(
    table: Table, target: str | None, weights: str | None, sigma: str | None
) -> dict[str, int]:
    """Where the target and its weights are, under the names of a `Batch`'s fields."""
    asked = {"sample_weight": weights, "y_std": sigma}
    places = {role: table.find(name) for role, name in asked.items() if name}
    if target:
        return {"y": table.find(target), **places}
    named = [place for place, name in enumerate(table.header) if name] or range(len(table.header))
    free = set(named) - {*places.values(), *table.index}
    return {"y": max(free.difference(table.unfilled) or free, default=0), **places}


def named_inputs(
    table: Table,
    taken: Sequence[int],
    columns: Sequence[str],
    exclude: Sequence[str],
    categorical: Sequence[str],
) -> list[ColumnState]:
    """The columns asked for. ``taken`` are the places of the target and its weights."""
    chosen = list(dict.fromkeys(table.find_all(columns)))
    labelled = set(table.find_all(categorical))
    for place in taken:
        if place in chosen or place in labelled or taken.count(place) > 1:
            raise ValueError(f"{table.path}: column {table.names[place]!r} is given two roles")
    excluded = {*taken, *table.find_all(exclude)}
    places = [place for place in chosen or range(len(table.names)) if place not in excluded]
    if not chosen and any(table.header):
        # Such as the row numbers that pandas and R write, or what a last separator leaves.
        if unnamed := [table.names[place] for place in places if not table.header[place]]:
            table.note(f"left out {listing(unnamed)}: no name in the header")
        places = [place for place in places if table.header[place]]
    for place in places if len(set(table.names)) < len(table.names) else ():
        table.find(table.names[place])  # refuses a name that two columns share
    return [ColumnState(table, place, categorical=place in labelled) for place in places]


def counts_rows(column: ColumnState, first: np.ndarray) -> bool:
    """Whether a column is named as row names are, and starts with different whole numbers."""
    named = column.kind == "number" and _ROW_NAMES.fullmatch(column.name)
    return bool(named and (first % 1 == 0).all() and len(np.unique(first)) == len(first))


def why_useless(column: ColumnState, rows: int) -> str | None:
    """Why a column that has been read through cannot be an input, if it cannot."""
    if column.kind is None or (column.kind == "category" and not column.filled + column.identifies):
        return "no values"
    if column.kind != "category" or column.stated:
        return None
    if column.identifies:
        return "text with a new value in every row, or nearly"
    if 2 * column.filled < rows:
        return "text that is missing from most rows"
    if len(column.codes) == 1:
        return "the same text in every row"
    return "text with a new value in every row" if len(column.codes) == column.filled else None
