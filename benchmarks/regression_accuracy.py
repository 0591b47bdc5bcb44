"""Honesty and accuracy of the textbook's estimators, with default settings.

Coverage is the share of new points inside the 95% intervals, over 400 tables (100 for Gibbs and
the kernel estimators) with standard normal X and weights and R² uniform from 0.2 to 0.9. Its
standard error is at most 1.1%. EM has the evidence's intervals. On scikit-learn's real tables, each
row is predicted from a random two thirds of the others, and the error is a share of the target's
standard deviation. The figures follow the order diabetes, iris, wine, breast cancer and 600 digits.

Beyond the data, a model is fitted to 30 to 500 rows in the unit interval or square, with noise of
3% to 30% of the function's standard deviation, and predicts up to half that range further. Each of
seven families has 20 random functions, none of which took part in the design. Width is the median
over functions of the mean width, in standard deviations of y.

Digits are those of the worst least-squares weight against NIST's certified values. The log score is
the mean log density of each row left out in turn, under `predict(return_std=True)`.
"""

import itertools
import re
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy import stats
from sklearn import datasets, linear_model
from sklearn.model_selection import KFold, LeaveOneOut

import regression
from benchmarks.harness import Row


def estimator(name):
    return getattr(regression, f"{name}Regression")()


def listed(values, spec):
    return ", ".join(format(value, spec) for value in values)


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
    return f"{np.mean(shares):.1%}"


def coverages():
    def each_shape(model, trials=400):
        return ", ".join(coverage(model, shape, trials) for shape in ((6, 1), (25, 60), (200, 8)))

    def each_sparsity(model, trials):
        return ", ".join(coverage(model, (20, 50), trials, relevant) for relevant in (3, 50))

    peer = f"BayesianRidge {each_shape(linear_model.BayesianRidge())}"
    for name, trials in (("Evidence", 400), ("Variational", 400), ("Gibbs", 100)):
        ours = each_shape(estimator(name), trials)
        yield Row(f"coverage, {name}; 6 × 1, 25 × 60, 200 × 8", ours, peer)
    peer = f"scikit-learn's ARD {each_sparsity(linear_model.ARDRegression(), 40)}"
    for name, trials in (("ARD", 400), ("RelevanceVector", 100), ("GaussianProcess", 100)):
        ours = each_sparsity(estimator(name), trials)
        yield Row(f"coverage, {name}; 20 × 50, of which 3 or 50 matter", ours, peer)


def held_out(model, X, y):
    """The error, and the share inside the intervals."""
    found = np.empty((3, len(y)))
    for train, test in KFold(3, shuffle=True, random_state=0).split(X):
        model.fit(X[train], y[train])
        found[:, test] = model.predict(X[test]), *model.predict_interval(X[test])
    return np.sqrt(np.mean((found[0] - y) ** 2)) / y.std(), np.mean((found[1] < y) & (y < found[2]))


def real_tables():
    wine, iris = datasets.load_wine().data, datasets.load_iris().data
    pixels, numbers = datasets.load_digits(return_X_y=True)
    cancer = datasets.load_breast_cancer().data
    tables = [
        datasets.load_diabetes(return_X_y=True),
        (iris[:, :-1], iris[:, -1]),
        (wine[:, 1:], wine[:, 0]),
        (cancer[:, 10:], cancer[:, 0]),
        (pixels[:600], numbers[:600]),
    ]
    for name in ("Evidence", "ARD", "GaussianProcess", "RelevanceVector"):
        errors, shares = np.transpose([held_out(estimator(name), *each) for each in tables])
        found = f"errors {listed(errors, '.3f')}; covers {shares.min():.0%} to {shares.max():.0%}"
        yield Row(f"real tables, {name}", found)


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
    found = {"rank_bases": [], "RelevanceVector": [], "GaussianProcess": []}
    for family, _ in itertools.product(families(rng), range(trials)):
        function, columns = families(rng)[family], 1 + (family == "two inputs")
        X, new = rng.random((rng.choice([30, 100, 500]), columns)), rng.random((50, columns))
        new[:, 0] = 1 + new[:, 0] / 2
        noise = function(X).std() * rng.uniform(0.03, 0.3)
        y, truth = (function(each) + rng.normal(0, noise, len(each)) for each in (X, new))
        for name, scores in found.items():
            if name == "rank_bases":
                best = regression.rank_bases(X, y)[0].model
                low, high = best[-1].predict_interval(best[0].transform(new))
            else:
                low, high = estimator(name).fit(X, y).predict_interval(new)
            scores.append((np.mean((low < truth) & (truth < high)), np.mean(high - low) / y.std()))
    for name, scores in found.items():
        shares, widths = np.transpose(scores)
        worst = shares.reshape(-1, trials).mean(axis=1).min()
        result = f"covers {shares.mean():.0%}, {worst:.0%} in the worst family"
        yield Row(f"beyond the data, {name}", f"{result}; width {np.median(widths):.1f}")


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
        return max(0, -np.log10(max(np.abs(found / truth - 1).max(), 1e-15)))

    return correct(regression.ConjugateRegression(0)), correct(linear_model.LinearRegression())


def log_score(model, path):
    X, y = np.split(np.loadtxt(path, delimiter=",", skiprows=1), [-1], axis=1)
    scores = []
    for train, test in LeaveOneOut().split(X):
        mean, std = model.fit(X[train], y[train, 0]).predict(X[test], return_std=True)
        scores.append(stats.norm.logpdf(y[test, 0], mean, std))
    return np.mean(scores)


def co2(path):
    time, _, y = np.loadtxt(path, delimiter=",", skiprows=1).T
    model = estimator("GaussianProcess").fit(time[:-60, None], y[:-60])
    low, high = model.predict_interval(time[-60:, None])
    covered, half = np.mean((low < y[-60:]) & (y[-60:] < high)), np.mean(high - low) / 2
    return Row("five years beyond co2, GaussianProcess", f"covers {covered:.0%} at ±{half:.0f} ppm")


def rows(data: Path | None) -> Iterator[Row]:
    warnings.simplefilter("ignore", regression.NoiseWarning)
    yield from coverages()
    yield from real_tables()
    yield from beyond_the_data()
    if data is None:
        return
    yield co2(data / "tables" / "co2.csv")
    found = np.transpose([digits(path) for path in sorted((data / "strd").glob("*.dat"))])
    ours, peer = (f"least {each.min():.1f}, median {np.median(each):.1f}" for each in found)
    yield Row(f"digits, {found.shape[1]} NIST tables", ours, f"LinearRegression {peer}")
    names = ("concrete", "energy", "yacht")
    ours, peer = (
        listed([log_score(model, data / "tables" / f"{name}.csv") for name in names], ".4f")
        for model in (estimator("Evidence"), linear_model.BayesianRidge())
    )
    yield Row(f"log score, {', '.join(names)}", ours, f"BayesianRidge {peer}")
