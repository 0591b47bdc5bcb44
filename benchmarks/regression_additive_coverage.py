"""How often the additive model's 95% intervals hold the truth, on simulated tables.

Settings are the defaults. Each figure is a mean over 200 tables (50 for uneven noise), and ± is one
standard error. The treatment is 0 or 1 with an effect of 1. The six groups have five rows each, and
the noise has a standard deviation of 1. For uneven noise, the inputs are those of the real table,
the mean and the standard deviation are smooth curves that resemble it, and the intervals are for
new observations in each fifth of the rows.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

from benchmarks.harness import Row
from regression import AdditiveRegression


def inside(truth, low, high):
    return (low < truth) & (truth < high)


def treatment(rng, rows):
    X = np.column_stack([np.arange(rows) % 2, rng.normal(size=(rows, 20))])
    found = AdditiveRegression(".").fit(X, X[:, 0] + rng.normal(size=rows)).coefficients()["x0"]
    return inside(1.0, found.low, found.high)


def groups(rng, std):
    effects, X = rng.normal(0, std, 6), {"g": np.repeat(range(6), 5)}
    model = AdditiveRegression("(1|g)").fit(X, effects[X["g"]] + rng.normal(size=30))
    own = model.partial_effect("(1|g)")
    means = model.predict_interval({"g": range(6)}, noise=False)
    return [inside(effects, own.low, own.high).mean(), inside(effects, *means).mean()]


def weak_curve(rng, bend):
    x = rng.uniform(-1, 1, 100)
    truth = x + bend * np.cos(np.pi * x)
    model = AdditiveRegression("s(x)").fit({"x": x}, truth + rng.normal(size=100))
    return inside(truth, *model.predict_interval({"x": x}, noise=False)).mean()


def engel(x):
    return 100 + 0.55 * x, 0.09 * x


def mcycle(x):
    mean = -120 * np.exp(-(((x - 21) / 4.5) ** 2)) + 40 * np.exp(-(((x - 31) / 4) ** 2))
    return mean, 2 + 30 * np.exp(-(((x - 30) / 12) ** 4))


def uneven(rng, x, curves, terms):
    mean, std = curves(x)
    model = AdditiveRegression(terms).fit({"x": x}, rng.normal(mean, std))
    low, high = model.predict_interval({"x": x})
    shares = stats.norm.cdf(high, mean, std) - stats.norm.cdf(low, mean, std)
    return [fifth.mean() for fifth in np.array_split(shares, 5)]


def coverage(trial, *arguments, tables=200):
    rng = np.random.default_rng(1)
    shares = np.reshape([trial(rng, *arguments) for _ in range(tables)], (tables, -1)) * 100.0
    means = ", ".join(f"{each:.1f}" for each in shares.mean(axis=0))
    return f"{means} ± {stats.sem(shares).max():.1f}%"


def rows(data: Path | None) -> Iterator[Row]:
    for size in (40, 100):
        yield Row(
            f"a treatment among 20 irrelevant columns, {size} rows", coverage(treatment, size)
        )
    for std in (0.3, 1.0):
        yield Row(f"six groups' effects and means, standard deviation {std}", coverage(groups, std))
    for bend in (0.15, 0.4):
        yield Row(f"x + {bend} cos πx, 100 rows", coverage(weak_curve, bend))
    for curves, column, terms in (
        ((engel, "income", "x"), (mcycle, "times", "s(x)")) if data else ()
    ):
        x = np.sort(pd.read_csv(data / "tables" / f"{curves.__name__}.csv")[column])
        yield Row(f"each fifth of {curves.__name__}", coverage(uneven, x, curves, terms, tables=50))
