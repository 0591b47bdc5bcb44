"""The additive estimators against dense formulas, quadrature and known truths."""

import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, optimize, special, stats
from sklearn.utils.estimator_checks import check_estimator

from regression import AdditiveClassifier, AdditiveRegression, DuplicateRowsWarning, load, save

TERMS = "x * sex + s(z, k=8) + (1 + x|g)"


def table(rows=120, groups=8, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"x": rng.normal(size=rows), "z": rng.uniform(0, 6, rows)})
    X["sex"], X["g"] = rng.choice(["F", "M"], rows), rng.permutation(np.arange(rows) % groups)
    own = rng.normal(size=(groups, 2))[X.g]
    y = X.x * (1 + (X.sex == "M")) + np.sin(X.z) + own[:, 0] + own[:, 1] * X.x / 2
    return X, y.to_numpy() + rng.normal(0, 0.3, rows)


def numbers(model):
    return np.array(list(model.coefficients().values()))


def test_slopes_categories_and_interactions_are_least_squares():
    X, y = table(30)
    X["x"] += 2000
    model = AdditiveRegression("x*sex + log(z)", noise="gaussian").fit(X, y)
    male = X.sex == "M"
    design = np.column_stack([np.ones(30), X.x, male, X.x * male, np.log(X.z)])
    inverse = np.linalg.pinv(design)
    means, hat = inverse @ y, np.diag(design @ inverse)
    errors = y - design @ means
    stds = np.sqrt(errors @ errors / 25 * (inverse**2).sum(axis=1))
    assert list(model.coefficients()) == ["intercept", "x", "sex=M", "x:sex=M", "log(z)"]
    expected = np.column_stack([means, stds, *stats.t.interval(0.95, 25, means, stds)])
    assert_allclose(numbers(model), expected, rtol=2e-3)
    assert model.checks_.loo_error == pytest.approx(
        np.sqrt(np.mean((errors / (1 - hat)) ** 2)), 1e-4
    )
    assert model.checks_.r_squared == pytest.approx(1 - errors.var() / y.var())


@pytest.mark.parametrize("groups", [8, 60], ids=["dense", "eliminated"])
def test_correlated_random_slopes_maximise_the_restricted_likelihood(groups):
    X, y = table(240, groups)
    fixed = np.column_stack([np.ones(240), X.x])
    same = np.equal.outer(X.g.to_numpy(), X.g.to_numpy())

    def reml(theta):
        lower = np.array([[theta[0], 0], [theta[1], theta[2]]])
        covariance = same * (fixed @ lower @ lower.T @ fixed.T) + theta[3] ** 2 * np.eye(240)
        solved = np.linalg.solve(covariance, np.column_stack([fixed, y]))
        information = fixed.T @ solved[:, :2]
        means = np.linalg.solve(information, fixed.T @ solved[:, 2])
        cost = (y - fixed @ means) @ solved[:, 2] + np.linalg.slogdet(covariance)[1]
        return cost + np.linalg.slogdet(information)[1], means, information

    best = optimize.minimize(lambda theta: reml(theta)[0], [1, 0, 0.5, 1]).x
    _, means, information = reml(best)
    model = AdditiveRegression("x + (x|g)", noise="gaussian", prior="flat").fit(X, y)
    stds = np.sqrt(np.linalg.inv(information).diagonal())
    assert_allclose(numbers(model)[:, :2], np.column_stack([means, stds]), atol=2e-4)
    between = model.summary().terms["(1 + x|g)"].stds
    assert_allclose(list(between.values()), [abs(best[0]), np.hypot(*best[1:3])], rtol=2e-3)


def test_the_solvers_make_their_own_way_to_one_fit():
    X, y = table()
    top = AdditiveRegression(TERMS, noise="gaussian").fit(X, y)
    for solver in ("evidence", "em", "variational"):
        model = AdditiveRegression(TERMS, noise="gaussian", solver=solver, init=(1, 1)).fit(X, y)
        assert model.n_iter_ > 3
        assert solver == "evidence" or np.diff(model.trace_).min() > -1e-8
        assert_allclose(numbers(model), numbers(top), atol=2e-3)


def test_gibbs_and_the_variational_bound_against_quadrature():
    rng = np.random.default_rng(1)
    g = np.repeat(range(6), 4)
    y = rng.normal(size=6)[g] * 0.7 + rng.normal(size=24)
    means, unit = y.reshape(6, 4).mean(axis=1), y.std()
    between, noise = np.meshgrid(np.geomspace(1e-3, 30, 400), np.geomspace(0.2, 5, 200))
    total = between**2 + noise**2 / 4
    logs = -18 * np.log(noise) - ((y - means[g]) ** 2).sum() / (2 * noise**2)
    logs += -2.5 * np.log(total) - 6 * means.var() / (2 * total)
    logs += np.log(between) + stats.halfcauchy.logpdf(between, scale=unit)
    shrinkage = (special.softmax(logs) * between**2 / total).sum()
    # ln β is −2 ln(noise), and the intercept has a prior 1,000 units wide.
    cell = 2 * np.log(between[0, 1] / between[0, 0]) * np.log(noise[1, 0] / noise[0, 0])
    constant = -12 * np.log(2 * np.pi) - 3 * np.log(4) - np.log(6**0.5 * 1e3 * unit)
    evidence = special.logsumexp(logs) + np.log(cell) + constant

    sampled = AdditiveRegression("(1|g)", solver="gibbs").fit({"g": g}, y)
    found = sampled.partial_effect("(1|g)").mean / (means - y.mean())
    assert sampled.n_iter_ == len(sampled.trace_) == 1600
    assert_allclose(found, shrinkage, atol=0.04)  # four Monte Carlo errors
    bound = AdditiveRegression("(1|g)", noise="gaussian", solver="variational").fit({"g": g}, y)
    assert evidence - 1.5 < bound.log_evidence_ < evidence


@pytest.mark.parametrize("terms", [TERMS, None])
def test_units_and_row_order_change_nothing(terms):
    X, y = table()
    y[3] += 20
    order = np.random.default_rng(0).permutation(len(y))
    other = X.assign(x=X.x * 1e6, z=X.z * 1e-6)
    first = AdditiveRegression(terms).fit(X, y)
    second = AdditiveRegression(terms).fit(other.iloc[order], 1e9 * y[order] - 1e12)
    expected = first.predict_interval(X)
    assert_allclose((np.array(second.predict_interval(other)) + 1e12) / 1e9, expected, atol=1e-4)
    assert order[second.checks_.outliers[0]] == first.checks_.outliers[0] == 3


def test_many_needless_curves_cost_the_automatic_model_little():
    rng, losses = np.random.default_rng(0), []
    for _ in range(10):
        X = rng.normal(size=(540, 8))
        y = X.sum(axis=1) + rng.normal(size=540)
        fits = (AdditiveRegression(t, noise="gaussian").fit(X[:40], y[:40]) for t in (None, "."))
        losses.append([np.mean((fit.predict(X[40:]) - y[40:]) ** 2) for fit in fits])
    automatic, true_model = np.mean(losses, axis=0)
    assert automatic < 1.25 * true_model


def test_new_groups_and_far_inputs_get_wider_intervals():
    X, y = table()
    model = AdditiveRegression("s(z) + (1|g)", noise="gaussian").fit(X, y)
    mean, std = model.predict({"z": [3, 3, 7, 8, 9], "g": ["0", "new", "0", "0", "0"]}, True)
    assert mean[0] - mean[1] == pytest.approx(model.partial_effect("(1|g)").mean[0])
    assert std[0] < std[1] and std[0] < std[2] < std[3] < std[4]
    assert mean[4] - mean[3] == pytest.approx(mean[3] - mean[2])
    assert model.partial_effect("s(z)", X).mean.mean() == pytest.approx(0, abs=1e-9)
    outside = model.outside_range({"z": [3, 7], "g": [99, 1.0]})
    assert {k: v.tolist() for k, v in outside.items()} == {"z": [False, True], "g": [True, False]}


def test_the_automatic_model_finds_a_log_a_season_and_an_interaction():
    rng = np.random.default_rng(0)
    dates, years = pd.date_range("2010", periods=120, freq="MS"), np.arange(120) / 12
    truth = np.exp(0.3 * years + 0.4 * np.sin(2 * np.pi * years))
    y = truth * np.exp(rng.normal(0, 0.03, 120))
    model = AdditiveRegression().fit({"the date": dates[:96]}, y[:96])
    assert model.summary().target == "log(y)" and "period=year" in model.terms_
    assert_allclose(model.predict({"the date": dates[96:].date}), truth[96:], rtol=0.1)
    grid = np.linspace(-1, 40, 4000)
    densities = np.exp(model.log_density({"the date": dates[[100] * 4000]}, grid))
    assert integrate.trapezoid(densities, grid) == pytest.approx(1, abs=1e-3)

    X = rng.uniform(-2, 2, (400, 2))
    model = AdditiveRegression().fit(X[:200], X[:200].prod(axis=1) + rng.normal(0, 0.1, 200))
    assert model.score(X[200:], X[200:].prod(axis=1)) > 0.99


def test_each_fault_gets_its_sentence():
    rng = np.random.default_rng(0)
    x, noise = rng.uniform(-1, 1, 300), rng.normal(size=300)
    drifting = np.convolve(noise, np.ones(5), "same")
    faults = {
        "curvature": 3 * x**2 + noise,
        "uneven noise": noise * np.exp(x),
        "correlation": drifting,
    }
    for name, y in faults.items():
        model = AdditiveRegression("x", noise="gaussian").fit({"x": x}, y)
        assert list(model.checks_.findings) == [name]
        assert model.checks_.findings[name] in str(model.summary())


def test_collinear_columns_and_skewed_noise_get_their_sentences():
    X, y = table(300)
    X = X.assign(inches=(X.z / 2.54).round(3), male=X.sex == "M")
    for terms, names in (("x + z + inches", "'z', 'inches'"), ("x + sex:male", "'sex=F:male'")):
        found = AdditiveRegression(terms, noise="gaussian").fit(X, y).checks_.findings
        assert f"weights of {names} cannot" in found["collinearity"]
    assert "collinearity" not in AdditiveRegression(TERMS).fit(X, y).checks_.findings
    rng = np.random.default_rng(1)
    skewed = AdditiveRegression("x", noise="student").fit(X, X.x + rng.lognormal(size=300))
    assert "below the average" in skewed.checks_.findings["skew"]
    assert "skew" not in AdditiveRegression("x").fit(X, rng.standard_t(2, 300)).checks_.findings


def test_a_stream_gives_the_fit_of_all_its_rows(monkeypatch, tmp_path):
    X, y = table(600, 60)
    whole, held = AdditiveRegression(TERMS, noise="gaussian").fit(X, y), AdditiveRegression(TERMS)
    for part in np.split(np.arange(600), [1, 3, 200]):
        held.partial_fit(X.iloc[part], y[part])
    assert_allclose(numbers(held), numbers(whole), atol=1e-6)

    # Sorted rows bring a wider range, new groups and a new level after the terms are fixed.
    monkeypatch.setattr("regression.additive.streaming.HELD_ROWS", 100)
    X.loc[X.z > 4, "g"] += 100
    X.loc[X.z > 5, "sex"] = "X"
    for terms, tolerance in (("x * sex + z + (1 + x|g)", 1e-3), (TERMS, 0.1)):
        model = AdditiveRegression(terms)
        for part in np.array_split(np.argsort(X.z.to_numpy()), 3):
            save(model.partial_fit(X.iloc[part], y[part]), tmp_path / "model.npz")
            model = load(tmp_path / "model.npz")
        whole = AdditiveRegression(terms, noise="gaussian").fit(X, y)
        gaps = np.subtract(model.predict(X, True), whole.predict(X, True))
        assert model.n_rows_ == 600 and np.sqrt(np.mean(gaps**2)) < tolerance


def test_a_dask_array_gives_the_same_fit(monkeypatch):
    da = pytest.importorskip("dask.array")
    monkeypatch.setattr("regression.additive.streaming.HELD_ROWS", 100)
    frame, y = table(600, 60)
    X, terms = frame[["x", "z", "g"]].to_numpy(), "x0 + s(x1) + (1|x2)"
    whole = AdditiveRegression(terms, noise="gaussian").fit(X, y)
    lazy = da.from_array(X, chunks=((250, 0, 350), 2))
    model = AdditiveRegression(terms).fit(lazy, y)
    assert_allclose(numbers(model), numbers(whole), atol=2e-3)
    assert_allclose(da.compute(*model.predict(lazy, True)), whole.predict(X, True), atol=2e-3)


def test_a_table_pasted_twice_counts_once():
    X, y = table(40)
    with pytest.warns(DuplicateRowsWarning, match="counts as 40"):
        twice = AdditiveRegression("x + s(z)").fit(pd.concat([X, X]), np.tile(y, 2))
    assert_allclose(numbers(twice), numbers(AdditiveRegression("x + s(z)").fit(X, y)))


@pytest.mark.parametrize("terms", [None, ".", "s(x0) + gp(x0, x1)"])
def test_exact_and_constant_targets_are_fitted(terms):
    X = np.random.default_rng(0).normal(size=(40, 2))
    for y in (np.full(40, 3.0), np.zeros(40), 1 + 2 * X[:, 0]):
        mean, std = AdditiveRegression(terms).fit(X, y).predict(X, True)
        assert_allclose(mean, y, atol=1e-4)
        assert std.max() < 1e-3


@pytest.mark.parametrize(("kind", "terms"), [(AdditiveRegression, None), (AdditiveClassifier, ".")])
def test_scikit_learn_checks(kind, terms):
    with warnings.catch_warnings(action="ignore"):
        results = check_estimator(kind(terms), on_fail=None)
    assert len(results) > 30
    assert not {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}


@pytest.mark.parametrize("product", [0, 1])
def test_a_long_table_keeps_a_process_only_if_its_sample_needs_one(monkeypatch, product):
    monkeypatch.setattr("regression.additive.building._SAMPLE_ROWS", 150)
    monkeypatch.setattr("regression.additive.building._SCREENED_ROWS", 300)
    x, z, noise = np.random.default_rng(0).normal(size=(3, 600))
    model = AdditiveRegression().fit({"x": x, "z": z}, x + product * x * z + noise / 4)
    assert ("gp(" in model.terms_) == product and model.n_rows_ == 600
    assert model.checks_.loo_error < 0.3
