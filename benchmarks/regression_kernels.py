"""Kernel and sparse regression with default settings, beside the peers' fits, which run once.

Each case gives the root mean square error on held-out noisy rows: ours, then the peer's. The sinc
has noise 0.1 and Friedman's 10-D surface noise 1. scikit-learn's Gaussian process has the kernel
constant · RBF + white. fastrvm runs in its own process, with its AVX-512 kernels switched on and a
fixed length scale; ours learns its lengths, except in the rows that give it fastrvm's. Our Gaussian
process factorises its kernel matrix again for the first spreads, so one row includes 500 spreads on
both sides. The ARD tables are standard normal with unit noise.

Rows with three times are for 50, 200 and 2,000 rows of Friedman's surface, unless they say
otherwise. An exact fit with an RBF or Matérn kernel cannot be linear in the rows: it forms N²
kernel values and factorises them in N³ steps, so ten times the rows cost 100 to 1,000 times as much
once N is large. A linear kernel needs no such matrix, and relevance vectors are chosen among at
most about 2,000 candidates, so those fits are linear, as predictions are in the new rows.
"""

import warnings
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from sklearn import linear_model
from sklearn.datasets import make_friedman1
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

import regression
from benchmarks.harness import Row, race
from benchmarks.regression_linear import apart, grow, rested

HELD_OUT = 2000


def sinc(rows):
    rng = np.random.default_rng(0)
    x = rng.uniform(-10, 10, (rows, 1))
    return x, np.sinc(x[:, 0] / np.pi) + rng.normal(0, 0.1, rows)


def friedman(rows):
    return make_friedman1(rows, noise=1, random_state=0)


SURFACES = {"sinc": sinc, "Friedman": friedman}


def plane(rows, columns, relevant):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((rows, columns))
    return X, X[:, :relevant] @ rng.standard_normal(relevant) + rng.standard_normal(rows)


def measure(model, table, budget=0.8):
    """The time of a fit, its held-out error, and the time of the first 500 spreads after it."""
    (new, X), (truth, y) = (np.split(each, [HELD_OUT]) for each in table)
    taken = rested(lambda: model.fit(X, y), budget)
    error = float(np.sqrt(np.mean((model.predict(new) - truth) ** 2)))
    return taken, error, rested(lambda: model.predict(new[:500], return_std=True), 0)


def measure_fastrvm(name):
    from fastrvm import RVR

    return measure(RVR(fit_intercept=True), SURFACES[name](2000 + HELD_OUT))


def contest(case, ours, peer_name, peer):
    return race(f"{case}: error {ours[1]:.4f}, {peer[1]:.4f}", ours[0], peer_name, peer[0])


def widths():
    tables = [friedman(rows) for rows in (50, 200, 2000)]
    for model in (
        regression.DualRegression(),
        regression.DualRegression("rbf"),
        regression.GaussianProcessRegression("matern"),
        regression.GaussianProcessRegression(per_input=True),
        regression.RelevanceVectorRegression(),
    ):
        yield grow(f"`{model}.fit`", model.fit, tables)
    longer = [friedman(rows) for rows in (50, 2000, 20_000)]
    yield grow("the same, 50, 2,000 and 20,000 rows", model.fit, longer)
    for kind in (regression.GaussianProcessRegression, regression.RelevanceVectorRegression):
        model = kind().fit(*tables[1])
        for name, call in (
            ("`predict` with spreads", partial(model.predict, return_std=True)),
            ("`predict_interval`", model.predict_interval),
        ):
            case = f"{name} of a `{kind.__name__}`, 50, 2,000 and 20,000 new rows"
            yield grow(case, call, [each[:1] for each in longer])
    coins = [(np.arange(size) % 2,) for size in (10, 100_000, 1_000_000)]
    for update in (regression.beta_bernoulli, regression.beta_bernoulli_log_evidence):
        yield grow(f"`{update.__name__}`, 10, 100,000 and 1,000,000 tosses", update, coins)
    joints = [(np.zeros(size), np.eye(size) + 1) for size in (2, 100, 316)]
    for update, known in (
        (regression.gaussian_marginal, {"keep": [0]}),
        (regression.gaussian_conditional, {"given": {0: 1.0}}),
    ):
        case = f"`{update.__name__}`, 2, 100 and 316 variables"
        yield grow(case, partial(update, **known), joints)


def rows(data: Path | None) -> Iterator[Row]:
    warnings.simplefilter("ignore")
    for name, draw in SURFACES.items():
        table, kernel = draw(2000 + HELD_OUT), 1.0 * kernels.RBF() + kernels.WhiteKernel()
        ours = measure(regression.GaussianProcessRegression(), table)
        peer = measure(GaussianProcessRegressor(kernel, normalize_y=True), table, 0)
        yield contest(f"Gaussian process, {name}, 2,000 rows", ours, "scikit-learn", peer)
        yield race("the same with spreads", ours[0] + ours[2], "scikit-learn", peer[0] + peer[2])
        if find_spec("fastrvm"):
            peer = apart(measure_fastrvm, name)
            ours = measure(regression.RelevanceVectorRegression(), table)
            yield contest(f"relevance vectors, {name}, 2,000 rows", ours, "fastrvm", peer)
            X = table[0][HELD_OUT:]
            length = np.sqrt(X.shape[1] * X.var() / 2)  # its default, gamma="scale"
            ours = measure(regression.RelevanceVectorRegression(length_scale=length), table)
            yield contest("the same at fastrvm's length", ours, "fastrvm", peer)
    for size, columns, relevant in (
        (100_000, 500, 20),
        (100_000, 500, 500),
        (500, 5000, 20),
        (500, 5000, 70),
    ):
        table = plane(size + HELD_OUT, columns, relevant)
        ours = measure(regression.ARDRegression(), table)
        peer = measure(linear_model.ARDRegression(), table, 0)
        case = f"ARD, {size:,} × {columns:,}, {relevant} columns matter"
        yield contest(case, ours, "scikit-learn", peer)
    yield from widths()
