"""From a table to one of the textbook's estimators: stream the rows through a basis, and check."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from regression import Summary
from regression.additive.criticism import Checks, collinear
from regression.additive.residuals import check_fit
from regression.checks import check_size
from regression.cli.bases import choose_basis
from regression.cli.choice import Choice
from regression.cli.fitted import (
    Fitted,
    check_rows,
    describe_checks,
    describe_data,
    sample_of,
)
from regression.cli.weights import Weights
from regression.pipelines import expand, final_estimator
from regression.tables import Batch, Dataset
from regression.tables.batch import Records, join, take
from regression.tables.table import block_rows

CHECKED_ROWS = 100_000
# What an estimator may have to say, under the name of its attribute.
FIGURES = (
    *("noise_std", "weight_precision", "noise_precision", "weight_precision_std"),
    *("noise_precision_std", "effective_parameters", "log_evidence", "elbo", "length_scale"),
    *("n_iter", "converged", "ess", "r_hat"),
)


def open_for(estimator: Any, open_dataset: Callable[..., Dataset]) -> Dataset:
    """The table, with a baseline label wherever the estimator needs one."""
    if not estimator.fit_intercept:  # a baseline would be held at zero
        return open_dataset(baseline_up_to=0)
    if _is_flat(estimator):  # no prior shares out the intercept
        return open_dataset(baseline_up_to=math.inf)
    return open_dataset()


def _is_flat(estimator: Any) -> bool:
    return bool(estimator.get_params().get("weight_precision") == 0)


def fit_textbook(open_dataset: Callable[..., Dataset], choice: Choice, level: float) -> Fitted:
    estimator = choice.estimator()
    streams = hasattr(estimator, "fit_summary")
    if choice.basis.family != "none" and not streams:
        raise ValueError(f"{choice.name} has a kernel, and takes no basis")
    data = open_for(estimator, open_dataset)
    if choice.reason:
        data.note(choice.reason)
    if not (streams or data.held):
        raise ValueError("the table is too large for a kernel method; use -b auto instead")
    chosen, sample = choose_basis(data, choice.basis, estimator), sample_of(data, CHECKED_ROWS)
    batches = (batch for records in data.records() for batch in data.encode(sample.add(records)))
    if streams:
        summary = summarise(batches, chosen.basis)
        if choice.reason and _is_flat(estimator):
            check_rows(data.rows, len(data.names) + estimator.fit_intercept)
        estimator.fit_summary(summary)
    else:
        estimator.fit(*join(list(batches)))
    rows = sample.rows()
    model = _with_basis(estimator, chosen.basis, data, rows) if chosen.basis else estimator
    if len(rows.y) < data.rows:
        data.note(f"the checks are of {len(rows.y):,} of the rows")
    checks = _criticise(model, data, rows)
    weights = Weights(data, chosen.basis, estimator)
    report = {"method": choice.method, **describe_data(data, weights.baselines)}
    report |= chosen.describe() | {"level": level, "shrunk": not _is_flat(estimator)}
    report |= _describe_weights(data, weights, estimator, level) | describe_estimator(estimator)
    unbounded = [name for name, ends in report.get("intervals", {}).items() if np.isinf(ends).any()]
    checks.findings.update(collinear(unbounded))
    report |= describe_checks(checks, choice, report)
    return Fitted(model, data, report, checks, sample)


def summarise(batches: Iterable[Batch], basis: Any) -> Summary:
    return reduce(Summary.__add__, (Summary.of(*batch) for batch in _tall_batches(batches, basis)))


def _tall_batches(batches: Iterable[Batch], basis: Any) -> Iterator[Batch]:
    """Rows through the basis. Merging summaries costs M³, so a batch has over 2M rows if it can."""
    waiting: list[Batch] = []
    rows, functions = 0, len(basis.get_feature_names_out()) if basis else 0
    for batch in batches:
        width = functions or batch.X.shape[1]
        step = block_rows(width)
        for start in range(0, len(batch.y), step):
            part = take(batch, slice(start, start + step))
            waiting.append(part._replace(X=basis.transform(part.X)) if basis else part)
            rows += len(part.y)
            check_size(rows, width)
            if rows > 2 * width:
                yield join(waiting)
                waiting, rows = [], 0
    if waiting:
        yield join(waiting)


def _with_basis(estimator: Any, basis: Any, data: Dataset, rows: Records) -> Any:
    from regression.extrapolation import extrapolation_of
    from regression.ranking import widening_pipeline

    return widening_pipeline(
        basis, estimator, lambda: extrapolation_of(*join([*data.encode(rows)]))
    )


def _criticise(model: Any, data: Dataset, rows: Records) -> Checks:
    """The checks of these rows, with the outliers under their numbers in the file."""
    in_order = len(rows.y) == data.rows
    if rows.sample_weight is not None:
        rows = take(rows, rows.sample_weight > 0)
    estimator = final_estimator(model)
    step = block_rows(estimator.n_features_in_)
    parts = (take(rows, slice(start, start + step)) for start in range(0, len(rows.y), step))
    inputs = (expand(model, data.design.matrix(part.values.T)) for part in parts)
    fitted, stds = np.hstack([estimator.predict(X, return_std=True, y_std=0) for X in inputs])
    ones = np.ones(len(rows.y))
    noises = (ones if rows.y_std is None else rows.y_std**2) / estimator.noise_precision_
    counts = ones if rows.sample_weight is None else rows.sample_weight
    table = data.design.table(rows.values.T)
    checks = check_fit(table, rows.y, fitted, stds**2, noises, counts, in_order)
    return replace(checks, outliers=rows.numbers[checks.outliers])


def describe_estimator(estimator: Any) -> dict[str, Any]:
    return {
        name: getattr(estimator, f"{name}_") for name in FIGURES if hasattr(estimator, f"{name}_")
    }


def _describe_weights(
    data: Dataset, weights: Weights, estimator: Any, level: float
) -> dict[str, Any]:
    report = {"coefficients": {}, "intercept": estimator.intercept_}
    if hasattr(estimator, "coef_"):
        report |= weights.means(estimator.coef_, estimator.intercept_)
    if hasattr(estimator, "coef_interval"):  # a linear kernel has none
        report |= weights.intervals(estimator, level)
    if hasattr(estimator, "dual_coef_"):
        from regression.kernels.kernel import STATIONARY

        lengths = dict(zip(data.names, estimator.length_scale_, strict=True))
        report |= {"kernel": estimator.kernel, "kernels": len(estimator.dual_coef_)}
        report |= {"length_scales": lengths} if estimator.kernel in STATIONARY else {}
    return report
