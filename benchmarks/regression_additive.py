"""Speed and prediction of the additive model, on one thread.

The million rows have eight uniform inputs, a sine of each, and Gaussian noise; both programs use
ten B-splines for each input. Our time includes the fit's checks. R's time is that of the fitting
call alone, after a small fit has loaded its libraries, and a peer is left out if `Rscript` or its
package is absent. The log density is the mean over the test rows of the five standard splits (one
for naval and protein), under the automatic model; higher is better. The forecast is of the last
five years of `co2`. The classifier is trained on four rows in five of the Wisconsin breast cancer
table, which comes with scikit-learn, and scored on the others.
"""

import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer
from threadpoolctl import threadpool_limits

from benchmarks.harness import Row, duration, peak_bytes, race, seconds
from regression import AdditiveClassifier, AdditiveRegression

SMOOTHS = " + ".join(f"s(x{column}, k=10)" for column in range(8))
BAM = """
library(mgcv); d <- as.data.frame(matrix(runif(8e6), ncol=8)); d$y <- rowSums(sin(6*d)) + rnorm(1e6)
f <- reformulate(sprintf("s(V%d, bs='ps', k=10)", 1:8), "y")
fit <- function(rows) bam(f, data=rows, discrete=TRUE)
"""
LMER = """
library(lme4); d <- InstEval
fit <- function(rows) lmer(y ~ service + (1|s) + (1|d) + (1|dept), rows)
"""


def against_r(case: str, ours: float, name: str, setup: str) -> Row:
    if shutil.which("Rscript"):
        script = setup + "small <- fit(d[1:2000, ]); cat(system.time(fit(d))[['elapsed']])"
        command = ["env", "OPENBLAS_NUM_THREADS=1", "OMP_NUM_THREADS=1", "Rscript", "-"]
        done = subprocess.run(command, input=script, capture_output=True, text=True, check=False)
        if done.returncode == 0:
            return race(case, ours, name, float(done.stdout.split()[-1]))
    return Row(case, duration(ours))


def million_rows() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    X = rng.random((1_000_000, 8))
    y = np.sin(6 * X).sum(axis=1) + rng.normal(size=len(X))
    model = AdditiveRegression(SMOOTHS, noise="gaussian")
    yield Row("8 smooths, 1,000 rows", duration(seconds(lambda: model.fit(X[:1000], y[:1000]))))
    memory = peak_bytes(lambda: model.fit(X, y))
    yield against_r("8 smooths, a million rows", seconds(lambda: model.fit(X, y)), "bam", BAM)
    yield Row("its memory beyond the input", f"{memory / 1e6:.0f} MB")
    model = AdditiveRegression(SMOOTHS)
    yield Row('the same with `noise="auto"`', duration(seconds(lambda: model.fit(X, y), 0)))


def insteval(folder: Path) -> Row:
    table = pd.read_csv(folder / "insteval.csv")
    model = AdditiveRegression("service + (1|s) + (1|d) + (1|dept)", noise="gaussian")
    return against_r("insteval", seconds(lambda: model.fit(table, table.y)), "lmer", LMER)


def forecast(folder: Path) -> Row:
    y = pd.read_csv(folder / "co2.csv").co2.to_numpy()
    dates = pd.date_range("1959", periods=len(y), freq="MS")
    model, new = AdditiveRegression().fit({"date": dates[:-60]}, y[:-60]), {"date": dates[-60:]}
    low, high = model.predict_interval(new)
    error = np.sqrt(np.mean((model.predict(new) - y[-60:]) ** 2))
    covered = np.mean((low < y[-60:]) & (y[-60:] < high))
    return Row("co2 forecast", f"error {error:.2f} ppm, {covered:.0%} inside the 95% intervals")


def uci(path: Path) -> Row:
    table, scores, times = pd.read_csv(path), [], []
    X, model = table.filter(regex="^x"), AdditiveRegression()
    for split in range(5 if len(table) < 10_000 else 1):
        test = table[f"test{split}"] == 1
        times.append(seconds(lambda rows=~test: model.fit(X[rows], table.y[rows]), 0))
        scores.append(model.log_density(X[test], table.y[test]).mean())
    found = f"log density {np.mean(scores):.2f} in {duration(np.mean(times))}"
    return Row(f"{path.stem}, {len(table):,} rows", found)


def classifier(terms: str | None) -> Row:
    X, y = load_breast_cancer(return_X_y=True)
    model, test = AdditiveClassifier(terms), np.arange(len(y)) % 5 == 0
    time = seconds(lambda: model.fit(X[~test], y[~test]), 0)
    found = f"log density {model.log_density(X[test], y[test]).mean():.3f} in {duration(time)}"
    return Row(f"classifier of 30 columns, {'slopes' if terms else 'automatic'}", found)


def rows(data: Path | None) -> Iterator[Row]:
    with threadpool_limits(1):
        yield from million_rows()
        yield from map(classifier, (".", None))
        if data:
            yield insteval(data / "tables")
            yield forecast(data / "tables")
            yield from map(uci, sorted((data / "tables" / "uci").glob("*.csv")))
