"""Weights as the command shows them, with each label compared with its category's first.

A category has a weight for every label, so that the prior favours none. Beside an intercept, the
data fix only the differences between those weights.
"""

from typing import Any

import numpy as np

from regression.tables import Dataset


class Weights:
    def __init__(self, data: Dataset, basis: Any, estimator: Any) -> None:
        self._names = list(basis.get_feature_names_out(data.names)) if basis else data.names
        compared = [each for each in data.design.columns if each.labels and estimator.fit_intercept]
        self.baselines = {each.name: each.labels[0] for each in compared}
        place = {name: at for at, name in enumerate(self._names)}
        groups = [[place[name] for name in each.features] for each in compared if not each.baseline]
        self._firsts = [group[0] for group in groups]
        self._others = [at for group in groups for at in group[1:]]
        self._against = [group[0] for group in groups for _ in group[1:]]

    def means(self, weights: np.ndarray, intercept: float) -> dict[str, Any]:
        shown = weights.copy()
        shown[self._others] -= weights[self._against]
        intercept += weights[self._firsts].sum()
        return {"coefficients": self._by_name(shown), "intercept": intercept}

    def intervals(self, estimator: Any, level: float) -> dict[str, Any]:
        ends = np.array(estimator.coef_interval(level))
        if self._others:
            rows = np.arange(len(self._others))
            contrasts = np.zeros((len(rows), len(self._names)))
            contrasts[rows, self._others], contrasts[rows, self._against] = 1, -1
            ends[:, self._others] = estimator.coef_interval(level, contrasts=contrasts)
        origin = np.zeros((1, len(self._names)))
        origin[0, self._firsts] = 1
        intercept = np.ravel(estimator.predict_interval(origin, level, noise=False))
        return {"intervals": self._by_name(ends.T), "intercept_interval": intercept}

    def _by_name(self, values: np.ndarray) -> dict[str, Any]:
        hidden = set(self._firsts)
        return {name: values[at] for at, name in enumerate(self._names) if at not in hidden}
