"""Choose the input columns: first by name, then by what they turn out to hold."""

from collections.abc import Sequence

from regression.tables.columns import ColumnReader
from regression.tables.table import Table
from regression.tables.wording import listing


def role_places(
    table: Table, target: str | None, weights: str | None, sigma: str | None
) -> dict[str, int]:
    """Where the target and its weights are, under the names of a `Batch`'s fields."""
    asked = {"sample_weight": weights, "y_std": sigma}
    places = {role: table.find(name) for role, name in asked.items() if name}
    if target:
        return {"y": table.find(target), **places}
    named = [place for place, name in enumerate(table.header) if name] or range(len(table.header))
    return {"y": max(set(named) - {*places.values(), *table.index}, default=0), **places}


def named_inputs(
    table: Table,
    taken: Sequence[int],
    columns: Sequence[str],
    exclude: Sequence[str],
    categorical: Sequence[str],
) -> list[ColumnReader]:
    """Readers for the columns asked for. ``taken`` are those of the target and its weights."""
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
    return [
        ColumnReader(table, place, "category" if place in labelled else None) for place in places
    ]


def why_useless(reader: ColumnReader, rows: int) -> str | None:
    """Why a column that has been read through cannot be an input, if it cannot."""
    if reader.kind is None or (reader.kind == "category" and not reader.filled + reader.identifies):
        return "no values"
    if reader.kind != "category" or reader.stated:
        return None
    if reader.identifies:
        return "text with a new value in every row, or nearly"
    if 2 * reader.filled < rows:
        return "text that is missing from most rows"
    if len(reader.codes) == 1:
        return "the same text in every row"
    return "text with a new value in every row" if len(reader.codes) == reader.filled else None
