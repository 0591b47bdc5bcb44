"""Kernel and sparse regression with default settings, beside the peers' fits, which run once.

Each case gives the root mean square error on held-out noisy rows: ours, then the peer's. The sinc
has noise 0.1 and Friedman's 10-D surface noise 1. scikit-learn's Gaussian process has the kernel
constant · RBF + white. fastrvm runs in its own process, with its AVX-512 kernels switched on and a
fixed length scale; ours learns its lengths. Our Gaussian process finds the eigenvectors behind its
spreads at their first use, so one row includes 500 spreads on both sides. The ARD tables are
standard normal with unit noise. Rows with three times are for 50, 200 and 2,000 rows of Friedman's
surface.
"""

import warnings
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from sklearn import linear_model
from sklearn.datasets import make_friedman1
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

import regression
from benchmarks.harness import Row, duration, growth, race, seconds
from benchmarks.regression_linear import apart, rested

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


def measure(model, table):
    """The time of a fit, its held-out error, and the time of the first 500 spreads after it."""
    (new, X), (truth, y) = (np.split(each, [HELD_OUT]) for each in table)
    taken = rested(lambda: model.fit(X, y), 0.8)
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
        times = [seconds(lambda m=model, t=table: m.fit(*t), 0.1) for table in tables]
        yield growth(f"`{model}.fit`", *times)
    large = friedman(20_000)
    taken = seconds(lambda: regression.RelevanceVectorRegression().fit(*large), 0)
    yield Row("relevance vectors, 20,000 rows", duration(taken))
    coins = [np.arange(size) % 2 for size in (10, 100_000, 1_000_000)]
    times = [seconds(lambda c=each: regression.beta_bernoulli(c), 0.05) for each in coins]
    yield growth("`beta_bernoulli`, 10, 100,000 and 1,000,000 tosses", *times)
    joints = [(np.zeros(size), np.eye(size) + 1, {0: 1.0}) for size in (2, 100, 316)]
    times = [seconds(lambda j=each: regression.gaussian_conditional(*j), 0.05) for each in joints]
    yield growth("`gaussian_conditional`, 2, 100 and 316 variables", *times)


def rows(data: Path | None) -> Iterator[Row]:
    warnings.simplefilter("ignore")
    for name, draw in SURFACES.items():
        table, kernel = draw(2000 + HELD_OUT), 1.0 * kernels.RBF() + kernels.WhiteKernel()
        ours = measure(regression.GaussianProcessRegression(), table)
        peer = measure(GaussianProcessRegressor(kernel, normalize_y=True), table)
        yield contest(f"Gaussian process, {name}, 2,000 rows", ours, "scikit-learn", peer)
        yield race("the same with spreads", ours[0] + ours[2], "scikit-learn", peer[0] + peer[2])
        if find_spec("fastrvm"):
            ours = measure(regression.RelevanceVectorRegression(), table)
            case = f"relevance vectors, {name}, 2,000 rows"
            yield contest(case, ours, "fastrvm", apart(measure_fastrvm, name))
    for size, columns, relevant in ((100_000, 500, 20), (100_000, 500, 500), (500, 5000, 20)):
        table = plane(size + HELD_OUT, columns, relevant)
        ours, peer = (measure(each.ARDRegression(), table) for each in (regression, linear_model))
        case = f"ARD, {size:,} × {columns:,}, {relevant} columns matter"
        yield contest(case, ours, "scikit-learn", peer)
    yield from widths()
