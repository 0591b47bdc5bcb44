"""Kernel and sparse regression with default settings, beside the peers' fits, which run once.

Each case gives the root mean square error on held-out noisy rows: ours, then the peer's. The sinc
has noise 0.1 and Friedman's 10-D surface noise 1. scikit-learn's Gaussian process has the kernel
constant · RBF + white. fastrvm runs in its own process, with AVX-512 if the processor has it, and
has a fixed length scale; ours learns its lengths. A Gaussian process's time includes 500 predictive
standard deviations on both sides. The ARD tables are standard normal with unit noise.

Three times are for 50, 200 and 2,000 rows of Friedman's surface, unless the row says otherwise.
A row for several functions shows the one that is slowest on the largest input.
An exact fit with an RBF or Matérn kernel cannot be linear in the rows: it forms N²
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
    """The time of a fit, its held-out error, and the time of 500 standard deviations after it."""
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
    tables, longer = ([friedman(rows) for rows in (50, n, 10 * n)] for n in (200, 2000))
    process = regression.GaussianProcessRegression(per_input=True)
    vectors = regression.RelevanceVectorRegression()
    yield grow("`fit`, a length for each input", [process.fit], tables)
    yield grow("`fit` of `DualRegression`, RBF", [regression.DualRegression("rbf").fit], tables)
    yield grow("`fit` of `DualRegression`, linear", [regression.DualRegression().fit], tables)
    yield grow("`fit`, relevance vectors, up to 20,000 rows", [vectors.fit], longer)
    calls = []
    for model in (process.fit(*tables[1]), vectors.fit(*tables[1])):
        calls += [partial(model.predict, return_std=True), model.predict_interval]
    case = "`return_std` and `predict_interval` of either, up to 20,000 new rows"
    yield grow(case, calls, [each[:1] for each in longer])
    calls = [regression.beta_bernoulli, regression.beta_bernoulli_log_evidence]
    coins = [(np.arange(size) % 2,) for size in (10, 100_000, 1_000_000)]
    yield grow("`beta_bernoulli` and its evidence, up to 1,000,000 tosses", calls, coins)
    calls = [
        partial(regression.gaussian_marginal, keep=[0]),
        partial(regression.gaussian_conditional, given={0: 1.0}),
    ]
    joints = [(np.zeros(size), np.eye(size) + 1) for size in (2, 100, 316)]
    yield grow("`gaussian_marginal` and `_conditional`; 2, 100 and 316 variables", calls, joints)


def rows(data: Path | None) -> Iterator[Row]:
    warnings.simplefilter("ignore")
    for name, draw in SURFACES.items():
        table, kernel = draw(2000 + HELD_OUT), 1.0 * kernels.RBF() + kernels.WhiteKernel()
        ours = measure(regression.GaussianProcessRegression(), table)
        peer = measure(GaussianProcessRegressor(kernel, normalize_y=True), table, 0)
        ours, peer = ((fit + stds, error) for fit, error, stds in (ours, peer))
        yield contest(f"Gaussian process, {name}, 2,000 rows", ours, "scikit-learn", peer)
        if find_spec("fastrvm"):
            peer = apart(measure_fastrvm, name)
            ours = measure(regression.RelevanceVectorRegression(), table)
            yield contest(f"relevance vectors, {name}, 2,000 rows", ours, "fastrvm", peer)
    for size, columns, relevant in ((100_000, 500, 20), (500, 5000, 70)):
        table = plane(size + HELD_OUT, columns, relevant)
        ours = measure(regression.ARDRegression(), table)
        peer = measure(linear_model.ARDRegression(), table, 0)
        case = f"ARD, {size:,} × {columns:,}, {relevant} columns matter"
        yield contest(case, ours, "scikit-learn", peer)
    yield from widths()
