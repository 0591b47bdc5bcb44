"""A table's rows, each followed by what a saved model predicts for it."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from regression.cli.advice import file_rows
from regression.cli.answers import Answers
from regression.cli.saved import SavedModel
from regression.tables import Format
from regression.tables.arrays import from_numpy, with_nulls
from regression.tables.design import Column, Design, NewRows
from regression.tables.formats import open_table
from regression.tables.output import csv_header, csv_rows
from regression.tables.parallel import in_threads
from regression.tables.spelling import name_key
from regression.tables.views import groupings_of, is_additive
from regression.tables.wording import counted


class Predictions:
    def __init__(self, saved: SavedModel, path: Path, stated: Format, sigma: str | None) -> None:
        names = [column.name for column in saved.design.columns] if saved.design else []
        stated = replace(
            stated,
            missing=[*stated.missing, *saved.notation.missing],
            keep_values=[*stated.keep_values, *saved.notation.keep_values],
        )
        self.model = saved.model
        self.table = open_table(path, stated, names)
        self.unpredicted = self.outside = 0
        self.first_problem = ""
        self.taken = {name_key(name) for name in self.table.names}
        if saved.sigma and not sigma:
            if name_key(saved.sigma) in self.taken:
                sigma = saved.sigma
            else:
                self.table.note(f"with no {saved.sigma!r}, each row has a typical error bar")
        elif sigma and not saved.sigma and (saved.target or is_additive(self.model)):
            raise ValueError("--sigma needs a model that was fitted with --sigma")
        design = saved.design or self._every_column()
        numbers = (column.name for column in design.columns if column.kind == "number")
        # A column of numbers holds no formula, unless a code for a missing value is one.
        self.numbers = set() if stated.missing else set(map(self.table.find, numbers))
        groupings = groupings_of(self.model) if is_additive(self.model) else ()
        self.new_rows = design.read(self.table, sigma, saved.notation, groupings)
        self.answers = Answers(saved, design)

    def _every_column(self) -> Design:
        if len(self.table.names) != self.model.n_features_in_:
            raise ValueError(
                f"{self.table.path} has {counted(len(self.table.names), 'column')}, but the model "
                f"knows no column names and takes {self.model.n_features_in_}, in order"
            )
        return Design(tuple(Column(name, "number") for name in self.table.names))

    def as_csv(
        self, level: float, delimiter: str, progress: Callable[[float], None]
    ) -> Iterator[bytes]:
        suffixes = (f"_{number}" if number > 1 else "" for number in count(1))
        added = next(
            names
            for names in ([name + suffix for name in self.answers.names] for suffix in suffixes)
            if self.taken.isdisjoint(map(name_key, names))
        )
        # Held back, so that a table whose first rows are refused writes nothing.
        header = csv_header([*self.table.names, *added], delimiter)

        def work(rows: NewRows) -> tuple[NewRows, int, bytes]:
            with file_rows(rows.block.rows[rows.usable]):
                columns = self.answers.columns(rows.values, rows.sigma, level)
            outside = len(columns[0]) - columns[0].null_count if self.answers.knows_range else 0
            if not rows.usable.all():
                places = with_nulls(from_numpy(rows.usable.cumsum() - 1), ~rows.usable)
                columns = [column.take(places) for column in columns]
            return rows, outside, csv_rows([*rows.block.cells, *columns], delimiter, self.numbers)

        with warnings.catch_warnings():
            # The columns were matched by name already.
            warnings.filterwarnings("ignore", "X does not have valid feature names")
            if hasattr(self.model, "dual_coef_"):
                # Its kernel matrix is factorised on first use, which every thread would do at once.
                self.model.predict_interval(np.zeros((1, self.model.n_features_in_)), level)
                self.model.predict(np.zeros((1, self.model.n_features_in_)), return_std=True)
            with threadpool_limits(1):  # each block has its own thread
                for rows, outside, text in in_threads(work, self.new_rows):
                    self.unpredicted += int((~rows.usable).sum())
                    self.outside += outside
                    self.first_problem = self.first_problem or rows.problem
                    yield header + text
                    header = b""
                    progress(rows.block.progress)
        if header:
            raise ValueError(f"{self.table.path}: the table has a header but no rows")

    def notes(self) -> list[str]:
        gaps = f"no prediction for {counted(self.unpredicted, 'row')}; see {self.first_problem}"
        beyond = (
            f"the model extrapolates in {counted(self.outside, 'row')}; outside_range names the "
            "inputs that are new or beyond those of the fit"
        )
        return self.table.notes + [gaps] * bool(self.unpredicted) + [beyond] * bool(self.outside)
