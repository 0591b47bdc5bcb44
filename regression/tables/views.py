"""A table's columns as an additive model sees them."""

from typing import Any

import numpy as np

from regression.tables.design import Column, Design
from regression.terms.table import named_columns, read_table


def is_additive(model: Any) -> bool:
    """Whether a fitted model takes named columns, in place of a matrix of features."""
    return hasattr(model, "terms_")


def design_of(model: Any) -> Design:
    """The columns that an additive model reads. Numbers that serve only as labels are labels."""
    found: dict[str, Column] = {}
    variables = model._model.design.variables.values()
    for variable in sorted(variables, key=lambda each: (bool(each.levels), len(each.columns))):
        width = len(variable.columns)
        for place, name in enumerate(variable.columns):
            labels = dict.fromkeys(level.split(":", width - 1)[place] for level in variable.levels)
            found.setdefault(name, Column(name, variable.kind, tuple(labels)))
    order = getattr(model, "feature_names_in_", model.columns_)
    return Design(tuple(found[name] for name in order if name in found))


def values_of(design: Design, X: Any) -> np.ndarray:
    """The inverse of `Design.table`, for any table that an additive model takes."""
    table, rows = read_table(named_columns(X), [column.name for column in design.columns])
    values = np.empty((len(table), rows))
    for row, column, found in zip(values, design.columns, table.values(), strict=True):
        row[:] = found.as_category().codes_in(column.labels) if column.labels else found.values
        if column.labels:
            row[row < 0] = len(column.labels)
    return values


def groupings_of(model: Any) -> set[str]:
    """The columns in which an additive model allows new labels."""
    inputs = model._model.design.inputs.values()
    return set(model.columns_).difference(*(each.columns for each in inputs))
