"""The checks of `criticism`, for any fit that is linear in its targets and has Gaussian noise."""

import math

import numpy as np

from regression.additive.criticism import KEPT_ROWS, Checks, find_outliers, find_patterns
from regression.additive.problem import Problem, Settings
from regression.checks import Array
from regression.terms.design import Design
from regression.terms.linear import Linear
from regression.terms.parser import Source
from regression.terms.table import Table, canonical_order, evenly
from regression.terms.variables import Variable

#: With more inputs than this, patterns are sought along the fitted value alone.
_MOST_INPUTS = 200


def check_fit(
    table: Table,
    y: Array,
    fitted: Array,
    variances: Array,
    noises: Array,
    counts: Array,
    in_order: bool,
) -> Checks:
    """Criticise a fit from the posterior `variances` of its function and those of its `noises`.

    A row's leverage h is their ratio. Left out, its error e becomes e / (1 − h), with the variance
    noise / (1 − h). Each row was observed `counts` times, and `in_order` says that none is skipped.
    """
    errors = y - fitted
    remaining = (1 - variances / noises).clip(1e-9)
    residuals = errors * np.sqrt(1 / (noises * remaining))
    densities = -(np.log(2 * math.pi * noises / remaining) + residuals**2) / 2
    loo_error = math.sqrt(np.average((errors / remaining) ** 2, weights=counts))
    precisions = counts / noises
    scatter = precisions @ (y - np.average(y, weights=precisions)) ** 2
    r_squared = float(1 - precisions @ errors**2 / scatter) if scatter else 1.0
    outliers = find_outliers(residuals, max(counts @ remaining - 1, 1.0), math.inf)

    table = table if len(table) <= _MOST_INPUTS else {}
    order = canonical_order(table, y)
    kept = np.sort(evenly(order, KEPT_ROWS))
    sources = [Source("", (name,)) for name in table]
    variables = {str(source): Variable.learn(source, table, kept) for source in sources}
    data = {name: variable.encode(table) for name, variable in variables.items()}
    design = Design(variables, Linear.of([()], variables), [], [], [])
    problem = Problem(design, data, y, order, Settings())
    findings = find_patterns(problem, fitted, residuals.clip(-4, 4), kept, True, in_order)
    density = float(np.average(densities, weights=counts))
    return Checks(
        r_squared, density, loo_error, outliers, findings, kept, fitted[kept], residuals[kept]
    )
