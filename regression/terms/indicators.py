"""A matrix of features, such as a `Dataset` gives, as the named columns that it encodes."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from regression.terms.table import as_dates
from regression.terms.variables import Variable


def from_matrix(X: Any, names: Sequence[str], variables: Iterable[Variable]) -> dict[str, Any]:
    """A number or a date takes one feature. A category has an indicator for each of its levels,
    or for the second alone if it has two."""
    known = {each.columns[0]: each for each in variables if len(each.columns) == 1}
    levels = [known[name].levels if name in known else () for name in names]
    ends = np.cumsum([len(each) if len(each) > 2 else 1 for each in levels])
    refusal = ValueError(
        f"X has no column names, and is not the matrix of {ends[-1]} features that "
        f"{', '.join(names[:12])} make; pass a DataFrame or a dict of columns"
    )
    if X.dtype.kind not in "biuf" or X.shape[1:] != (ends[-1],):
        raise refusal
    columns = {}
    for name, labels, part in zip(names, levels, np.split(X, ends[:-1], axis=1), strict=True):
        if labels:
            part = np.column_stack([1.0 - part, part]) if len(labels) == 2 else part
            if not ((part == 1).sum(axis=1) == 1).all():
                raise refusal
            columns[name] = np.array(labels)[part.argmax(axis=1)]
        else:
            dated = name in known and known[name].kind == "date"
            columns[name] = as_dates(part[:, 0]) if dated else part[:, 0]
    return columns
