"""Honesty and accuracy of the regression estimators, with default settings.

Coverage is the share of new points inside the 95% intervals, over 400 tables (100 for Gibbs and
the kernel estimators) with standard normal X and weights and R² uniform from 0.2 to 0.9; ± is one
standard error. Digits are those of the worst least-squares weight against NIST's certified values.
The log score is the mean held-out log density under `predict(return_std=True)`, over 50 random
90/10 splits and over every row left out in turn, which no seed affects; higher is better. On real
tables, whose noise is neither Gaussian nor even, each row is predicted from the other two thirds;
the error is a share of the target's spread. The thirds are random, except for digits in order,
which hold different writers. The real tables are scikit-learn's copies.

Beyond the data, a model is fitted to 30 to 500 rows in the unit interval or square, with noise of
3% to 30% of the function's standard deviation, and predicts up to half that range further. Each
family has 20 random functions, none of which took part in the design. Width is the median over
functions of the mean width, in standard deviations of y.
"""

import itertools
import re
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy import stats
from sklearn import datasets, linear_model
from sklearn.model_selection import KFold, LeaveOneOut, ShuffleSplit

import regression
from benchmarks.harness import Row


def interval(model, X):
    if hasattr(model, "predict_interval"):
        return model.predict_interval(X)
    return stats.norm.interval(0.95, *model.predict(X, return_std=True))


def coverage(model, shape, trials, relevant=None):
    (rows, columns), rng, shares = shape, np.random.default_rng(1), []
    for _ in range(trials):
        X, weights = rng.normal(size=(rows + 50, columns)), rng.normal(size=relevant or columns)
        noise = np.linalg.norm(weights) * np.sqrt(1 / rng.uniform(0.2, 0.9) - 1)
        y = X[:, : len(weights)] @ weights + noise * rng.normal(size=len(X))
        low, high = interval(model.fit(X[:rows], y[:rows]), X[rows:])
        shares.append(np.mean((low < y[rows:]) & (y[rows:] < high)))
    return f"{100 * np.mean(shares):.1f} ± {100 * stats.sem(shares):.1f}%"


def coverages():
    for shape in ((6, 1), (25, 60), (200, 8)):
        size = "{} × {}".format(*shape)
        peer = f"BayesianRidge {coverage(linear_model.BayesianRidge(), shape, 400)}"
        for name in ("Evidence", "EM", "Variational", "Gibbs"):
            model, trials = (
                getattr(regression, f"{name}Regression")(),
                100 if name == "Gibbs" else 400,
            )
            yield Row(f"coverage, {name}, {size}", coverage(model, shape, trials), peer)
    for relevant in (3, 50):
        case = f"20 × 50, {relevant} columns matter"
        peer = f"scikit-learn {coverage(linear_model.ARDRegression(), (20, 50), 40, relevant)}"
        ours = coverage(regression.ARDRegression(), (20, 50), 400, relevant)
        yield Row(f"coverage, ARD, {case}", ours, peer)
        for name in ("RelevanceVector", "GaussianProcess"):
            model = getattr(regression, f"{name}Regression")()
            yield Row(f"coverage, {name}, {case}", coverage(model, (20, 50), 100, relevant))


def real_tables():
    wine, iris = datasets.load_wine().data, datasets.load_iris().data
    pixels, numbers = datasets.load_digits(return_X_y=True)
    cancer = datasets.load_breast_cancer().data
    for name, (X, y) in {
        "diabetes": datasets.load_diabetes(return_X_y=True),
        "iris, petal width": (iris[:, :-1], iris[:, -1]),
        "wine, alcohol": (wine[:, 1:], wine[:, 0]),
        "breast cancer, radius": (cancer[:, 10:], cancer[:, 0]),
        "600 digits, the number": (pixels[:600], numbers[:600]),
        "600 digits in order": (pixels[:600], numbers[:600]),
    }.items():
        thirds = KFold(3) if name.endswith("in order") else KFold(3, shuffle=True, random_state=0)
        for kind in ("Evidence", "ARD", "GaussianProcess", "RelevanceVector"):
            found = np.empty((3, len(y)))
            for train, test in thirds.split(X):
                model = getattr(regression, f"{kind}Regression")().fit(X[train], y[train])
                found[:, test] = model.predict(X[test]), *model.predict_interval(X[test])
            error, inside = np.sqrt(np.mean((found[0] - y) ** 2)), (found[1] < y) & (y < found[2])
            yield Row(f"{name}, {kind}", f"error {error / y.std():.3f}, covers {inside.mean():.1%}")


def families(rng):
    """Random functions of one or two inputs, by the name of their family."""
    a, b = rng.uniform(0.5, 2, 2)
    waves, phases = rng.normal(0, 6, 50), rng.uniform(0, 2 * np.pi, 50)
    return {
        "a line": lambda x: a * x[:, 0],
        "saturation": lambda x: x[:, 0] / (0.2 * a + x[:, 0]),
        "a power": lambda x: x[:, 0] ** (a + b),
        "a damped wave": lambda x: np.exp(-a * x[:, 0]) * np.cos(10 * b * x[:, 0]),
        "a smooth random curve": lambda x: np.cos(x * waves + phases).sum(axis=1),
        "a rough random curve": lambda x: np.cos(x * waves**3 / 50 + phases).sum(axis=1),
        "two inputs": lambda x: np.sin(3 * a * x[:, 0]) + b * x[:, 0] * x[:, 1],
    }


def beyond_the_data(trials=20):
    rng = np.random.default_rng(2)
    for family in families(rng):
        found = {"rank_bases": [], "RelevanceVector": []}
        for _ in range(trials):
            function, columns = families(rng)[family], 1 + (family == "two inputs")
            X, new = rng.random((rng.choice([30, 100, 500]), columns)), rng.random((50, columns))
            new[:, 0] = 1 + new[:, 0] / 2
            noise = function(X).std() * rng.uniform(0.03, 0.3)
            y, truth = (function(each) + rng.normal(0, noise, len(each)) for each in (X, new))
            best = regression.rank_bases(X, y)[0].model
            vectors = regression.RelevanceVectorRegression().fit(X, y)
            ends = best[-1].predict_interval(best[0].transform(new)), vectors.predict_interval(new)
            for scores, (low, high) in zip(found.values(), ends, strict=True):
                inside = (low < truth) & (truth < high)
                scores.append((inside.mean(), np.mean(high - low) / y.std()))
        for name, scores in found.items():
            shares, widths = np.transpose(scores)
            result = f"covers {shares.mean():.0%}, width {np.median(widths):.1f}"
            yield Row(f"beyond the data, {family}, {name}", result)


def digits(path):
    lines = path.read_text().splitlines()
    truth = np.array([float(line.split()[1]) for line in lines if re.match(r"\s*B\d+ ", line)])
    y, X = np.split(np.loadtxt(lines[60:]), [1], axis=1)
    intercept = not path.stem.startswith("NoInt")
    if intercept and X.shape[1] == 1:
        X = X ** np.arange(1, len(truth))

    def correct(model):
        model.set_params(fit_intercept=intercept).fit(X, y[:, 0])
        found = np.append(model.intercept_, model.coef_)[-len(truth) :]
        return f"{max(0, -np.log10(max(np.abs(found / truth - 1).max(), 1e-15))):.1f}"

    peer = f"LinearRegression {correct(linear_model.LinearRegression())}"
    return Row(f"digits, {path.stem}", correct(regression.ConjugateRegression(0)), peer)


def log_score(model, X, y, splits):
    scores = []
    for train, test in splits.split(X):
        mean, std = model.fit(X[train], y[train]).predict(X[test], return_std=True)
        scores.append(stats.norm.logpdf(y[test], mean, std).mean())
    return np.array(scores)


def rows(data: Path | None) -> Iterator[Row]:
    warnings.simplefilter("ignore", regression.NoiseWarning)
    yield from coverages()
    yield from real_tables()
    yield from beyond_the_data()
    if data is None:
        return
    yield from map(digits, sorted((data / "strd").glob("*.dat")))
    splits = {"90/10": ShuffleSplit(50, test_size=0.1, random_state=0), "one out": LeaveOneOut()}
    for path, split in itertools.product(
        (data / "tables" / f"{name}.csv" for name in ("concrete", "energy", "yacht")), splits
    ):
        cells = np.loadtxt(path, delimiter=",", skiprows=1)
        ours, peer = (
            log_score(model, cells[:, :-1], cells[:, -1], splits[split])
            for model in (regression.EvidenceRegression(), linear_model.BayesianRidge())
        )
        gain = f"{(ours - peer).mean():+.5f} ± {stats.sem(ours - peer):.5f}"
        case = f"log score, {path.stem}, {split}"
        yield Row(case, f"{ours.mean():.4f}", f"BayesianRidge {peer.mean():.4f}", gain)
