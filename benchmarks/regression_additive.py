"""Speed of the additive model, on one thread.

The inputs are eight uniform columns, and the target is the sum of a sine of each, with Gaussian
noise or as two labels. Three times are for 100, 100,000 and 1,000,000 rows. We and mgcv's `bam` use
ten B-splines for each input. Our times include the fit's checks. R's time is that of the fitting
call alone, after a small fit has loaded its libraries, and a peer is left out if `Rscript` or its
package is absent. scikit-learn's `LogisticRegression` gives no intervals and makes no checks.
"""

import shutil
import subprocess
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from benchmarks.harness import Row, duration, growth, peak_bytes, race, seconds
from regression import AdditiveClassifier, AdditiveRegression

#: The rows, and the seconds for which a call on them is repeated.
SIZES = ((100, 0.1), (100_000, 0.3), (1_000_000, 0))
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


def sized(case: str, call: Callable[..., object], X: np.ndarray, y: np.ndarray) -> Row:
    times = (seconds(partial(call, X[:size], y[:size]), budget) for size, budget in SIZES)
    return growth(case, *times)


def smooths(X: np.ndarray, y: np.ndarray) -> Iterator[Row]:
    model = AdditiveRegression(SMOOTHS, noise="gaussian")
    memory = peak_bytes(lambda: model.fit(X, y))
    yield against_r("8 smooths, a million rows", seconds(lambda: model.fit(X, y)), "bam", BAM)
    yield Row("its memory beyond the input", f"{memory / 1e6:.0f} MB")
    yield sized("`fit`, 8 smooths, default noise", AdditiveRegression(SMOOTHS).fit, X, y)
    yield sized("`partial_fit`", lambda *rows: clone(model).partial_fit(*rows), X, y)
    yield sized("`predict`", lambda X, _: model.predict(X), X, y)
    yield sized("`predict_interval`", lambda X, _: model.predict_interval(X), X, y)
    yield sized("`log_density`", model.log_density, X, y)
    yield sized("`partial_effect`", lambda X, _: model.partial_effect("s(x0)", X), X, y)


def classifier(X: np.ndarray, labels: np.ndarray) -> Iterator[Row]:
    model, some = AdditiveClassifier("."), (X[:100_000], labels[:100_000])
    ours, peer = (seconds(partial(each.fit, *some)) for each in (model, LogisticRegression()))
    yield race("classifier, 8 slopes, 100,000 rows", ours, "LogisticRegression", peer)
    yield sized("its `fit`", model.fit, X, labels)
    yield sized("its `predict_proba`", lambda X, _: model.predict_proba(X), X, labels)


def insteval(folder: Path) -> Row:
    table = pd.read_csv(folder / "insteval.csv")
    model = AdditiveRegression("service + (1|s) + (1|d) + (1|dept)", noise="gaussian")
    return against_r("insteval", seconds(lambda: model.fit(table, table.y)), "lmer", LMER)


def automatic(path: Path) -> Row:
    table = pd.read_csv(path).query("test0 == 0")
    taken = seconds(lambda: AdditiveRegression().fit(table.filter(regex="^x"), table.y), 0)
    return Row(f"the automatic model, UCI {path.stem}, {len(table):,} rows", duration(taken))


def rows(data: Path | None) -> Iterator[Row]:
    rng = np.random.default_rng(0)
    X = rng.random((1_000_000, 8))
    y = np.sin(6 * X).sum(axis=1) + rng.normal(size=len(X))
    with threadpool_limits(1):
        yield from smooths(X, y)
        yield from classifier(X, y > 0)
        if data:
            yield insteval(data / "tables")
            for name in ("concrete", "protein"):
                yield automatic(data / "tables" / "uci" / f"{name}.csv")
