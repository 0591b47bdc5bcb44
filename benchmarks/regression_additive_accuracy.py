"""How often the additive model's 95% intervals hold the truth, and how well it predicts.

Settings are the defaults. Each coverage is a mean over 200 simulated tables (50 for uneven noise,
100 for skewed noise), and ± is one standard error. The treatment is 0 or 1 with an effect of 1. The
six groups have five rows each, and the noise has a standard deviation of 1. For uneven noise, the
inputs are those of the real table, the mean and the standard deviation are smooth curves that
resemble it, and the intervals are for new observations in each fifth of the rows. Under skewed
noise a treatment multiplies the target by 1.5, and the interval is for the difference of the means.
Those three distributions took no part in the design.

The log density is the mean over the test rows of the five standard splits (one for naval and
protein), under the automatic model; higher is better. The forecast is of the last five years.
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


def skewed(rng, distribution, noise):
    treated = np.arange(200) % 2
    y = (1 + treated / 2) * distribution.rvs(200, random_state=rng)
    found = AdditiveRegression("x", noise=noise).fit({"x": treated}, y).coefficients()["x"]
    return inside(distribution.mean() / 2, found.low, found.high)


def forecast(folder: Path) -> Row:
    y = pd.read_csv(folder / "co2.csv").co2.to_numpy()
    dates = pd.date_range("1959", periods=len(y), freq="MS")
    model, new = AdditiveRegression().fit({"date": dates[:-60]}, y[:-60]), {"date": dates[-60:]}
    low, high = model.predict_interval(new)
    error = np.sqrt(np.mean((model.predict(new) - y[-60:]) ** 2))
    covered = np.mean((low < y[-60:]) & (y[-60:] < high))
    return Row("co2 forecast", f"error {error:.2f} ppm, {covered:.0%} inside the 95% intervals")


def uci(path: Path) -> float:
    table, scores = pd.read_csv(path), []
    X = table.filter(regex="^x")
    for split in range(5 if len(table) < 10_000 else 1):
        test = table[f"test{split}"] == 1
        model = AdditiveRegression().fit(X[~test], table.y[~test])
        scores.append(model.log_density(X[test], table.y[test]).mean())
    return np.mean(scores)


def coverage(trial, *arguments, tables=200):
    rng = np.random.default_rng(1)
    shares = np.reshape([trial(rng, *arguments) for _ in range(tables)], (tables, -1)) * 100.0
    means = ", ".join(f"{each:.1f}" for each in shares.mean(axis=0))
    return f"{means} ± {stats.sem(shares).max():.1f}%"


def rows(data: Path | None) -> Iterator[Row]:
    yield Row("a treatment among 20 irrelevant columns, 40 rows", coverage(treatment, 40))
    for std in (0.3, 1.0):
        yield Row(f"six groups' effects and means, standard deviation {std}", coverage(groups, std))
    yield Row("x + 0.15 cos πx, 100 rows", coverage(weak_curve, 0.15))
    for name, distribution in {
        "Weibull, shape 0.8": stats.weibull_min(0.8),
        "inverse Gaussian": stats.invgauss(1),
        "log-logistic, shape 3": stats.fisk(3),
    }.items():
        ours, peer = (coverage(skewed, distribution, n, tables=100) for n in ("robust", "student"))
        yield Row(f"skewed noise, {name}, 200 rows", ours, f"Student-t noise {peer}")
    if data is None:
        return
    folder = data / "tables"
    for curves, column, terms in ((engel, "income", "x"), (mcycle, "times", "s(x)")):
        x = np.sort(pd.read_csv(folder / f"{curves.__name__}.csv")[column])
        yield Row(f"each fifth of {curves.__name__}", coverage(uneven, x, curves, terms, tables=50))
    yield forecast(folder)
    paths = sorted((folder / "uci").glob("*.csv"))
    yield Row("log density, UCI", ", ".join(f"{path.stem} {uci(path):.2f}" for path in paths))
