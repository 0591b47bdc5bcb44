"""The columns that each kind of model adds to a table in `regression predict`."""

from typing import Any

import numpy as np
import pyarrow as pa

from regression.cli.saved import SavedModel
from regression.pipelines import expand, final_estimator
from regression.tables.arrays import from_numpy, from_texts, with_nulls
from regression.tables.design import Design
from regression.tables.table import block_rows
from regression.tables.views import is_additive

OUTSIDE = "outside_range"


class Answers:
    """Its methods take rows as ``values``, with one row of that array for each column."""

    def __init__(self, saved: SavedModel, design: Design) -> None:
        self.model = saved.model
        self.design = design
        self.ranges = saved.ranges
        self.additive = is_additive(saved.model)
        self.classes = getattr(saved.model, "classes_", None)
        self.knows_range = self.additive or saved.ranges is not None

    @property
    def names(self) -> list[str]:
        second = "std" if self.classes is None else f"probability_{self.classes[1]}"
        return [OUTSIDE] * self.knows_range + ["prediction", second, "low", "high"]

    def columns(self, values: np.ndarray, sigma: np.ndarray | None, level: float) -> list[pa.Array]:
        if not values.shape[1]:
            return [pa.nulls(0, pa.float64())] * len(self.names)
        if self.additive:
            table = self.design.table(values)
            if not hasattr(self.model, "feature_names_in_"):  # it was fitted to an array
                table = {f"x{place}": column for place, column in enumerate(table.values())}
            outside = self.model.outside_range(table)
            answers = self._of_table(table, level)
        else:
            outside = self._outside(values)
            answers = self._of_features(values, sigma, level)
        marks = [_marks(outside, values.shape[1])] * self.knows_range
        return [*marks, *map(from_numpy, answers)]

    def _of_table(self, table: dict[str, Any], level: float) -> list[np.ndarray]:
        if self.classes is None:
            first = self.model.predict(table, return_std=True)
        else:
            probabilities = self.model.predict_proba(table)[:, 1]
            first = self.classes[(probabilities > 0.5).astype(np.intp)], probabilities
        return [*first, *self.model.predict_interval(table, level)]

    def _of_features(
        self, values: np.ndarray, sigma: np.ndarray | None, level: float
    ) -> list[np.ndarray]:
        estimator, answers = final_estimator(self.model), np.empty((4, values.shape[1]))
        step = block_rows(max(estimator.n_features_in_, len(self.design.names)))
        for part in (slice(start, start + step) for start in range(0, values.shape[1], step)):
            inputs = expand(self.model, self.design.matrix(values[:, part]))
            y_std = None if sigma is None else sigma[part]
            answers[:2, part] = estimator.predict(inputs, return_std=True, y_std=y_std)
            answers[2:, part] = estimator.predict_interval(inputs, level, y_std=y_std)
        return list(answers)

    def _outside(self, values: np.ndarray) -> dict[str, np.ndarray]:
        if self.ranges is None:
            return {}
        low, high = np.array(self.ranges)[..., None]
        outside = (values < low) | (values > high)
        places = np.flatnonzero(outside.any(axis=1))
        return {self.design.columns[place].name: outside[place] for place in places}


def _marks(outside: dict[str, np.ndarray], rows: int) -> pa.Array:
    """The names of the columns in which each row lies beyond the training rows, or a null."""
    if not outside:
        return pa.nulls(rows, pa.string())
    names, masks = np.array([*outside]), np.array([*outside.values()]).T
    marked = np.asarray(masks.any(axis=1))
    patterns, which = np.unique(masks[marked], axis=0, return_inverse=True)
    places = np.zeros(rows, np.intp)
    places[marked] = which.ravel()
    texts = from_texts(" & ".join(names[each]) for each in patterns)
    return texts.take(with_nulls(from_numpy(places), ~marked))
