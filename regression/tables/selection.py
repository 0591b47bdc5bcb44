"""Choose the input columns: first by name, then by what they turn out to hold."""

import re
from collections.abc import Sequence

import numpy as np

from regression.tables.columns import ColumnState
from regression.tables.table import Table
from regression.tables.wording import listing

# What R, pandas and readr call a column that had no name; and names such as sample_id or PatientID.
_ROW_NAMES = re.compile(
    r"(?i:row[._ ]?names?|unnamed: 0(\.\d+)?|\.\.\.1|(.*[._ -])?id)|.*[a-z]I[Dd]"
)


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


def labelled_target(table: Table, place: int, categorical: Sequence[str]) -> ColumnState:
    """A target that may hold two labels in place of numbers."""
    target = ColumnState(table, place, categorical=place in table.find_all(categorical))
    target.is_target = target.stated = True
    return target


def named_inputs(
    table: Table,
    roles: Sequence[ColumnState],
    columns: Sequence[str],
    exclude: Sequence[str],
    categorical: Sequence[str],
    required: Sequence[str],
) -> list[ColumnState]:
    """The columns asked for. ``roles`` are the target and its weights."""
    taken = [role.place for role in roles]
    spellings = {table.find(name, positions=False): name for name in required}
    chosen = list(dict.fromkeys(table.find_all(columns)))
    labelled = set(table.find_all(categorical))
    for role in roles:
        as_input = role.place in chosen or role.place in spellings
        if as_input or taken.count(role.place) > 1 or (role.place in labelled) > role.categorical:
            raise ValueError(f"{table.path}: column {role.name!r} is given two roles")
    excluded = {*taken, *table.find_all(exclude)}
    places = [place for place in chosen or range(len(table.names)) if place not in excluded]
    if not chosen and any(table.header):
        # Such as the row numbers that pandas and R write, or what a last separator leaves.
        if unnamed := [table.names[place] for place in places if not table.header[place]]:
            table.note(f"left out {listing(unnamed)}: no name in the header")
        places = [place for place in places if table.header[place]]
    places += [place for place in spellings if place not in places and place not in excluded]
    for place in places if len(set(table.names)) < len(table.names) else ():
        table.find(table.names[place])  # refuses a name that two columns share
    inputs = [ColumnState(table, place, categorical=place in labelled) for place in places]
    for column in inputs:
        column.name = spellings.get(column.place, column.name)
    return inputs


def counts_rows(column: ColumnState, first: np.ndarray) -> bool:
    """Whether a column is named like an identifier, and starts with different whole numbers.

    Rows are often numbered after sorting, and such an input then takes the others' effects.
    """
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
