"""A table as the inputs and target of a regression, held in memory or streamed."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from os import PathLike
from pathlib import Path

import numpy as np

from regression.tables.batch import Batch, Records, collect, join, take
from regression.tables.columns import MAX_CATEGORIES, ColumnState
from regression.tables.design import Column, Design, places_among
from regression.tables.formats import open_table
from regression.tables.passes import Chunk, Passes
from regression.tables.reader import Notation, Reader
from regression.tables.selection import (
    counts_rows,
    labelled_target,
    named_inputs,
    role_places,
    why_useless,
)
from regression.tables.table import Format, block_rows, check_width
from regression.tables.wording import counted, listing


class Dataset:
    """The complete rows of a CSV, TSV, whitespace-separated, spreadsheet or Parquet file.

    Parameters
    ----------
    path : path-like
    target : str, optional
        The column to predict; by default the last that has values. Here and below, a column is
        given by its name in any letter case, or by its position from 1.
    columns, exclude : sequence of str
        The inputs to use, by default all other columns, and those to leave out.
    categorical : sequence of str
        Columns whose cells are labels exactly as written, even if they look like numbers or NA.
    weights, sigma : str, optional
        Columns that hold how many times each row counts, and the target's error bar.
    baseline_up_to : float
        A category with at most this many labels has no feature for the first. A larger one has a
        feature for each, so that a prior treats them alike. Least squares needs ``math.inf``, and
        a model with no intercept 0.
    required : sequence of str
        Columns that must be among the inputs, and that keep the spelling given here.
    target_labels : bool
        Whether the target may hold two labels, which y then gives as 0 and 1.
    most_labels : int
        A category with more labels is refused.
    format : Format
        The encoding, missing values, and whatever else should not be worked out from the file.
    progress : callable, optional
        Called with the share of the file that has been read.

    Attributes
    ----------
    names : list of str
        The features: a number, a date as days since 1970, or ``column=label``.
    classes : tuple of str
        The target's labels in sorted order, or nothing if it holds numbers.
    rows, rows_left_out : int
        The rows that are used and all others, counted once `batches` or `load` has finished.
    held : bool
        Whether the table was small enough to keep. If not, each pass reads the file again.
    notes : list of str
        Everything that was skipped or left out, and why.

    Examples
    --------
    >>> from regression.tables import SAMPLE, Dataset
    >>> data = Dataset(SAMPLE, "height", columns=["light", "soil"])
    >>> data.names
    ['light', 'soil=clay', 'soil=loam', 'soil=sand']
    >>> data.load().X.shape
    (60, 4)
    """

    def __init__(
        self,
        path: str | PathLike[str],
        target: str | None = None,
        *,
        columns: Sequence[str] = (),
        exclude: Sequence[str] = (),
        categorical: Sequence[str] = (),
        weights: str | None = None,
        sigma: str | None = None,
        baseline_up_to: float = 2,
        required: Sequence[str] = (),
        target_labels: bool = False,
        most_labels: int = MAX_CATEGORIES,
        format: Format = Format(),  # noqa: B008 (it is frozen)
        progress: Callable[[float], None] = lambda share: None,
    ) -> None:
        lists = [part for names in (*columns, *exclude) for part in names.split(",")]
        named = [name for name in (target, weights, sigma, *lists, *required) if name]
        self._table = table = open_table(Path(path), format, named)
        self._baseline_up_to = baseline_up_to
        roles = role_places(table, target, weights, sigma)
        self._roles = {role: ColumnState(table, place, "number") for role, place in roles.items()}
        if target_labels:
            self._roles["y"] = labelled_target(table, roles["y"], categorical)
        self.target = self._roles["y"].name
        self.sigma = self._roles["y_std"].name if sigma else None
        self.note = table.note
        self.unused: set[str] = set()
        self._inputs = named_inputs(
            table, [*self._roles.values()], columns, exclude, categorical, required
        )
        self._columns = [*self._inputs, *self._roles.values()]
        self._reader = Reader(table, self._columns)
        self.rows = self._incomplete = 0
        self._gaps: Counter[str] = Counter()
        self._passes = Passes(self._reader, most_labels, progress)
        self.held = bool(self._passes.held)
        self.expected_rows = self._passes.expected_rows
        self._settle_design({each.name for each in self._inputs} if columns else set(required))
        self.classes = tuple(sorted(self._roles["y"].codes))
        if lost := set(required) - {column.name for column in self.design.columns}:
            raise self._failure(f"{listing(sorted(lost))} cannot be an input")
        if not target:
            self._check_default_target()

    def __repr__(self) -> str:
        return f"Dataset({str(self._table.path)!r}, {self.target!r} on {listing(self.names)})"

    @property
    def names(self) -> list[str]:
        return self.design.names

    @property
    def notation(self) -> Notation:
        return self._reader.notation

    @property
    def rows_left_out(self) -> int:
        return self._incomplete + len(self._reader.skipped)

    @property
    def notes(self) -> list[str]:
        gaps = ", ".join(f"{count:,} in {name!r}" for name, count in self._gaps.most_common(5))
        left_out = f"left out {counted(self._incomplete, 'row')} with missing values ({gaps})"
        skipped = f"left out {counted(len(self._reader.skipped), 'row')} that --skip-rows names"
        return (
            self._table.notes
            + [skipped] * bool(self._reader.skipped)
            + [left_out] * bool(self._incomplete)
        )

    def leave_out(self, names: Sequence[str], cause: str) -> None:
        """Note the columns that a model did not use."""
        self.unused.update(names)
        self.note(f"left out {listing(names)}: {cause}")

    def records(self) -> Iterator[Records]:
        """The complete rows in order, a few megabytes at a time, with their numbers."""
        self.rows = self._incomplete = 0
        self._gaps.clear()
        yield from (each for each in map(self._complete_rows, self._passes) if len(each.y))
        if not self.rows:
            raise self._failure("no row is complete")

    def encode(self, records: Records) -> Iterator[Batch]:
        """Rows as features, a few megabytes at a time."""
        step = block_rows(len(self.names))
        for start in range(0, len(records.y), step):
            part = take(records, slice(start, start + step))
            yield Batch(self.design.matrix(part.values.T), part.y, part.sample_weight, part.y_std)

    def batches(self) -> Iterator[Batch]:
        """The rows in order, a few megabytes at a time."""
        return (batch for records in self.records() for batch in self.encode(records))

    def load(self) -> Batch:
        """All rows at once."""
        return (
            join(list(self.batches()))
            if self.held
            else Batch(*collect(self.batches(), self.expected_rows))
        )

    def _check_default_target(self) -> None:
        """A later column was passed over for starting empty, which is right only if it stays so."""
        for column in self._inputs:
            passed_over = (
                column.place > self._roles["y"].place and column.place in self._table.unfilled
            )
            if passed_over and column.kind in ("number", "date"):
                raise ValueError(
                    f"{self._table.path}: the last column, {column.name!r}, starts with no values, "
                    f"so the target may be it or {self.target!r}; pass --target"
                )

    def _settle_design(self, named: set[str]) -> None:
        """Leave out the useless columns. One that was `named` may count the rows."""
        useless: dict[str, list[str]] = {}
        self._used = []
        for at, state in enumerate(self._columns):
            cause = why_useless(state, self._passes.rows_read)
            asked_for = state.stated or state.name in named
            if not asked_for and counts_rows(state, self._passes.first[at]):
                cause = "it counts the rows"
            if cause:
                useless.setdefault(cause, []).append(state.name)
            else:
                state.check_spelling(self._table)
                self._used.append(at)
        for cause, names in useless.items():
            self._table.note(f"left out {listing(names)}: {cause}")
        self.design = Design(tuple(map(self._column, self._used[: -len(self._roles)])))
        check_width(self._table.path, len(self.names))
        if not self.names:
            raise self._failure(f"no column is left to predict {self.target!r} from")

    def _column(self, at: int) -> Column:
        state = self._columns[at]
        labels = list(state.codes)
        if labels and self.held:  # a label of incomplete rows alone would get a weight from no data
            seen: set[float] = set()
            for _, values, _ in self._passes.held:
                seen.update(np.unique(values[at, ~np.isnan(values[self._used]).any(axis=0)]))
            labels = [label for label in labels if state.codes[label] in seen] or labels
        assert state.kind is not None
        baseline = 0 < len(labels) <= self._baseline_up_to
        return Column(state.name, state.kind, tuple(sorted(labels)), baseline)

    def _complete_rows(self, chunk: Chunk) -> Records:
        rows, values, _ = chunk
        states = [self._columns[at] for at in self._used]
        if len(states) < len(values) or self.classes or not self.design.continuous.all():
            values = values[self._used]  # a copy, so that held codes are not changed below
        gaps = np.isnan(values)
        if gaps.any():
            counts = zip(states, gaps.sum(axis=1).tolist(), strict=True)
            self._gaps.update({state.name: count for state, count in counts if count})
            complete = ~gaps.any(axis=0)
            rows, values = rows[complete], values[:, complete]
        self.rows += len(rows)
        self._incomplete += len(chunk.rows) - len(rows)
        for row, state, column in zip(values, states, self.design.columns, strict=False):
            if column.labels:
                row[:] = places_among(column.labels, state, row)
        roles = dict(zip(self._roles, values[-len(self._roles) :], strict=True))
        if self.classes:
            roles["y"] = places_among(self.classes, self._roles["y"], roles["y"])
        if (weights := roles.get("sample_weight")) is not None:
            name = self._roles["sample_weight"].name
            self._table.require(weights >= 0, rows, name, "a weight cannot be negative")
        if self.sigma:
            self._table.require(
                roles["y_std"] > 0, rows, self.sigma, "an error bar must be above 0"
            )
        inputs = values[: -len(self._roles)].T
        return Records(inputs, roles["y"], weights, roles.get("y_std"), rows)

    def _failure(self, cause: str) -> ValueError:
        return ValueError("; ".join([f"{self._table.path}: {cause}", *self.notes]))
