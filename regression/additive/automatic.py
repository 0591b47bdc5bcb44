"""The terms that "." stands for, and those of the automatic model."""

import re

import numpy as np

from regression.checks import Array
from regression.terms.parser import PERIODS, parse, quote
from regression.terms.table import Column, Indices, Table

# These limits are round values that were not tuned. The benchmark regression_ablations measures
# the rules that they belong to.
#: A category with more levels than this gets a random intercept, not a coefficient for each.
MOST_LEVELS = 10
#: With fewer rows than this for each coefficient, the automatic model's slopes share a precision.
_ROWS_A_SLOPE = 4
#: With more inputs than this, the automatic model has only slopes.
_MOST_CURVED_INPUTS = 40
#: The B-splines in each curve of a classifier. On five real tables 20 predict no better, and on
#: one of 30 columns they take 2.5 times as long.
_LOGISTIC_SIZE = 10
#: A positive input is tried on a log scale if its largest value is this many times its least.
_WIDE_RATIO = 8
#: Text that spells a decimal number or a date, which would be lost as the name of a group.
_MEASUREMENT = re.compile(r"\s*[-+]?\d*[.,]\d+\s*|\d+[-/.]\d+[-/.]\d+.*")


def _distinct(column: Column, sample: Indices) -> int:
    """How many values a column has: of a category exactly, and of numbers up to the sample's."""
    if column.kind == "category":
        return int(np.count_nonzero(np.bincount(column.values)))
    ends = [column.values.min(), column.values.max()]
    return len(np.unique(np.append(column.values[sample], ends)))


def _sort_columns(
    table: Table, names: list[str], sample: Indices
) -> tuple[dict[str, int], list[str]]:
    """The number of distinct values of each plain input, and the terms of the groupings."""
    inputs, groupings = {}, []
    for name in names:
        column, count = table[name], _distinct(table[name], sample)
        if column.kind == "category" and count > MOST_LEVELS:
            measured = sum(bool(_MEASUREMENT.fullmatch(level)) for level in column.levels)
            if count > 0.9 * len(column.values) or measured > count / 2:
                raise ValueError(
                    f"column {name!r} holds {count:,} different texts, such as "
                    f"{column.levels[0]!r}, that do not look like groups; convert it to numbers "
                    f"or dates, leave it out, or name it in the terms as (1|{quote(name)})"
                )
            groupings.append(f"(1|{quote(name)})")
        elif count > 1:
            inputs[name] = count
    return inputs, groupings


def expand_dot(terms: str, table: Table, sample: Indices) -> str:
    """Replace "." by a slope for each other number and a term for each other category."""
    formula = parse(terms)
    if formula.dot is None:
        return terms
    others = [name for name in table if name not in formula.columns()]
    inputs, groupings = _sort_columns(table, others, sample)
    expansion = " + ".join([*map(quote, inputs), *groupings]) or "1"
    return terms[: formula.dot] + expansion + terms[formula.dot + 1 :]


class Candidates:
    """The automatic models of a table. They differ in which inputs are taken on a log scale."""

    def __init__(self, table: Table, sample: Indices, rows: int, logistic: bool) -> None:
        self._size = f", k={_LOGISTIC_SIZE}" if logistic else ""
        self._table = table
        self._sample = sample
        self._inputs, self._groupings = _sort_columns(table, list(table), sample)
        width = sum(
            count - 1 if table[name].kind == "category" else 1
            for name, count in self._inputs.items()
        )
        self._shared = width > 1 and rows < _ROWS_A_SLOPE * (width + 1)
        self._curved = not self._shared and len(self._inputs) <= _MOST_CURVED_INPUTS and rows >= 8
        #: The inputs that may be better on a log scale.
        self.skewed = [
            name for name in self._inputs if self._is_smooth(name) and self._is_wide(name)
        ]

    def _is_smooth(self, name: str) -> bool:
        return self._curved and self._table[name].kind != "category" and self._inputs[name] > 2

    def _is_wide(self, name: str) -> bool:
        column = self._table[name]
        low, high = float(column.values.min()), float(column.values.max())
        lopsided = np.median(column.values[self._sample]) < 0.6 * low + 0.4 * high
        return column.kind == "number" and 0 < _WIDE_RATIO * low < high and bool(lopsided)

    def terms(self, logged: list[str], process: bool) -> str:
        """A smooth of each number, a season for each date, and perhaps a process over all."""
        spelled = {n: f"log({quote(n)})" if n in logged else quote(n) for n in self._inputs}
        terms = [
            f"s({word}{self._size})" if self._is_smooth(name) else word
            for name, word in spelled.items()
        ]
        if self._shared:
            terms = [f"ridge({', '.join(terms)})"]
        for name, word in spelled.items():
            if self._table[name].kind == "date" and _shows_seasons(
                self._table[name].values[self._sample]
            ):
                terms.append(f"s({word}, period=year)")
        if process and self._curved and spelled:
            terms.append(f"gp({', '.join(spelled.values())})")
        return " + ".join(terms + self._groupings) or "1"


def _shows_seasons(days: Array) -> bool:
    """Whether the dates fall in several months, and span enough to tell a season from a trend."""
    years = days / PERIODS["year"]
    return float(np.ptp(years)) > 1.5 and len(np.unique((years % 1 * 12).astype(np.intp))) > 2
