"""Inputs on which other libraries go wrong, and inputs that must be refused."""

import re

import mpmath
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.exceptions import NotFittedError

import regression
from regression import ConjugateRegression, EvidenceRegression

from .reference import KERNEL, LEARNERS, LINEAR, SHARED_PRECISION, table

pytestmark = [
    pytest.mark.filterwarnings("error"),
    pytest.mark.filterwarnings("ignore::regression.NoiseWarning"),
]
STEPS, LINE = np.arange(5.0)[:, None], np.array([0.1, 0.9, 2.2, 2.8, 4.1])


def plane(rows=100, noise=0.1):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, 3))
    return X, X @ [1, 2, 3] + noise * rng.normal(size=rows)


@pytest.mark.parametrize("estimator", LINEAR)
def test_a_line_in_any_units(estimator):
    for unit in (1e6, 1e-3, 1e-6, 1e-60, 1e60):
        model = estimator().fit(STEPS, LINE * unit)
        assert model.coef_[0] / unit == pytest.approx(0.98, abs=0.03)
        assert model.noise_std_ / unit == pytest.approx(0.19, abs=0.02)
    slope = estimator().fit(1.7e9 + 86_400 * STEPS, LINE).coef_[0]
    assert slope * 86_400 == pytest.approx(0.98, abs=0.03)


@pytest.mark.parametrize("estimator", LINEAR + KERNEL)
def test_units_and_origins_change_only_the_units_of_the_answer(estimator):
    X, y = plane()
    y = y + 0.2 * np.sin(3 * X[:, 0])
    plain = estimator().fit(X, y)
    assert plain.score(X, y) > 0.997
    for units in (1e-6, 1e3, np.array([1e-3, -1, 1e3])):
        moved = (X + np.array([5, -300, 1e4])) * units
        model = estimator().fit(moved, 1e-4 * y + 7)
        ends = (np.array(model.predict_interval(moved)) - 7) / 1e-4
        assert_allclose(ends, plain.predict_interval(X), atol=1e-3)


@pytest.mark.parametrize("rows", [100, 10_000])
@pytest.mark.parametrize("estimator", [*SHARED_PRECISION, lambda: ConjugateRegression(0)])
def test_a_repeated_column_shares_its_weight(estimator, rows):
    X, y = plane(rows, noise=0)
    X = 1e4 * np.column_stack([X, X[:, 2]])
    model = estimator().fit(X, 1e4 * y)
    assert_allclose(model.coef_, [1, 2, 1.5, 1.5])
    assert (model.predict(X, return_std=True)[1] < 1e-6).all()
    assert model.coef_std_[0] < 1e-9 < 0.1 < model.coef_std_[3]


def test_a_million_float32_rows_far_from_the_origin():
    X, y = plane(1_000_000)
    X, y = (X + 1000).astype(np.float32), y.astype(np.float32)
    assert_allclose(EvidenceRegression().fit(X, y).coef_, [1, 2, 3], atol=1e-3)


@pytest.mark.parametrize("estimator", LINEAR)
def test_monomials_of_high_degree(estimator):
    x = np.linspace(0, 10, 100)
    X, y = x[:, None] ** np.arange(1, 16), np.sin(x) + np.random.default_rng(0).normal(0, 0.1, 100)
    model = estimator().fit(X, y)
    assert model.score(X, y) > 0.97 and (model.predict(X, return_std=True)[1] < 0.25).all()


def test_the_textbook_model_on_columns_of_very_unlike_size():
    x = np.linspace(0, 10, 30)
    X, y = x[:, None] ** np.arange(13), np.sin(x)
    model = ConjugateRegression(0.01, 100, fit_intercept=False).fit(X, y)
    with mpmath.workdps(80):
        design = mpmath.matrix(X.tolist())
        covariance = (mpmath.eye(13) / 100 + 100 * design.T * design) ** -1
        mean = 100 * covariance * design.T * mpmath.matrix(y.tolist())
        variances = [float((design * covariance * design.T)[i, i]) for i in (0, 29)]
    assert_allclose(model.coef_, [float(each) for each in mean], rtol=1e-5)
    assert_allclose(model.predict(X[[0, 29]], True)[1] ** 2, np.add(variances, 0.01), rtol=1e-5)


@pytest.mark.parametrize("value", [0.0, 0.1, -3e9])
@pytest.mark.parametrize("estimator", LINEAR + KERNEL)
def test_a_constant_target(estimator, value):
    X, _ = table(12, 3)
    model = estimator().fit(X, np.full(12, value))
    for end in model.predict_interval(X + 1):
        assert_allclose(end, value, rtol=1e-12, atol=1e-12)


@pytest.mark.parametrize("estimator", [*LEARNERS, regression.DualRegression])
def test_a_perfect_fit(estimator):
    X, y = plane(noise=0)
    for end in estimator().fit(X, y).predict_interval(2 * X):
        assert_allclose(end, 2 * y, atol=1e-8)


@pytest.mark.parametrize("estimator", LINEAR + KERNEL)
def test_constant_columns_leave_the_mean_and_its_spread(estimator):
    X, y = np.full((30, 2), [0.1, 0]), table(30, 1)[1]
    mean, std = estimator().fit(X, y).predict(X, return_std=True)
    assert_allclose(mean, y.mean())
    assert_allclose(std, y.std(ddof=1) * np.sqrt(31 / 30), rtol=0.06)


@pytest.mark.parametrize("shape", [(2, 1), (2, 5), (3, 2), (4, 3), (3, 40)])
@pytest.mark.parametrize("estimator", LEARNERS + KERNEL)
def test_very_few_rows_give_finite_answers(estimator, shape):
    X, y = table(*shape)
    low, high = estimator().fit(X, y).predict_interval(X + 0.5)
    assert np.isfinite([low, high]).all() and (low < high).all()


def test_one_row_is_enough_when_the_noise_is_known():
    model = ConjugateRegression(4, 25).fit([[2.0]], [3.0])
    assert_allclose(model.predict([[3.0]], return_std=True), [[3], [np.sqrt(2 / 25 + 1 / 4)]])


@pytest.mark.parametrize("estimator", LEARNERS + KERNEL)
def test_sample_weights_that_add_up_to_fewer_rows_than_columns(estimator):
    X, y = table(30, 8)
    low, high = estimator().fit(X, y, np.full(30, 0.1)).predict_interval(X)
    assert np.isfinite([low, high]).all() and (low < y).all() and (y < high).all()


@pytest.mark.parametrize(
    ("name", "digits"), [("Longley", 11), ("Pontius", 11), ("Wampler1", 8), ("Filip", 7)]
)
@pytest.mark.parametrize("ones", [False, True])
def test_nist_certified_digits(shared_data, name, digits, ones):
    lines = (shared_data / "strd" / f"{name}.dat").read_text().splitlines()
    truth = [float(line.split()[1]) for line in lines if re.match(r"\s*B\d+ ", line)]
    y, X = np.split(np.loadtxt(lines[60:]), [1], axis=1)
    X = X if name == "Longley" else X ** np.arange(1, len(truth))
    model = ConjugateRegression(0, fit_intercept=not ones)
    model.fit(np.column_stack([np.ones(len(X)), X]) if ones else X, y[:, 0])
    assert_allclose(model.coef_ if ones else [model.intercept_, *model.coef_], truth, 10.0**-digits)


@pytest.mark.parametrize("rows", [10, 5000])
@pytest.mark.parametrize("estimator", [EvidenceRegression, regression.DualRegression])
def test_bad_cells_are_named_and_leave_no_fit(estimator, rows):
    X, y = table(rows, 3)
    model = estimator().fit(X[:10], y[:10])
    hole, spike = X.copy(), y.copy()
    hole[7, 2], spike[4] = np.nan, np.inf
    for arguments, message in [
        ((hole, y), r"X contains NaN, first at X\[7, 2\]"),
        ((X, spike), r"y contains infinity, first at y\[4\]"),
        ((np.ma.masked_invalid(hole), y), "X has masked cells"),
        ((X * 1e200, y), "change its units"),
        ((X * [1, 1e-200, 1], y), "change its units"),
        ((X, y * 1e-200), "change its units"),
        ((X, y, -np.ones(rows)), r"sample_weight\[0\] is -1"),
        ((X, y, np.full(rows, 1 / rows)), "sample_weight counts rows"),
        ((X, y, None, np.zeros(rows)), "y_std must be positive"),
        ((X, y, None, [1, 2]), "y_std has shape"),
        ((X[:1], y[:1]), "1 sample"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.fit(*arguments)
        with pytest.raises(NotFittedError):
            model.predict(X)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (ConjugateRegression(-1), "weight_precision"),
        (ConjugateRegression(1, 0), "noise_precision"),
        (ConjugateRegression(prior_mean=[1, 2, 3]), "prior_mean"),
        (ConjugateRegression(prior_covariance=[[1, 2], [2, 1]]), "positive semi-definite"),
        (ConjugateRegression(prior_covariance=[[1, 0.5], [0, 1]]), "symmetric"),
        (EvidenceRegression(init=(1, np.nan)), "init"),
        (EvidenceRegression(max_iter=2.5), "max_iter"),
        (regression.VariationalRegression(noise_prior=3), "noise_prior"),
        (regression.GibbsRegression(n_samples=1), "n_samples"),
        (regression.ARDRegression(admission_cost="high"), "admission_cost"),
        (regression.DualRegression("cosine"), "kernel must be one of"),
        (regression.DualRegression("matern", nu=2), "nu must be"),
        (regression.DualRegression("rbf", length_scale=[1, 2, 3]), "length_scale"),
        (regression.GaussianProcessRegression("linear"), "rbf, matern"),
    ],
)
def test_bad_options_are_named(model, message):
    with pytest.raises((ValueError, TypeError), match=message):
        model.fit(*table(10, 2))


@pytest.mark.parametrize("estimator", [EvidenceRegression, regression.DualRegression])
def test_data_frames_keep_their_column_names(estimator):
    X, y = table(20, 2)
    frame = pd.DataFrame({"mass": X[:, 0], "lit": X[:, 1] > 0})
    model = estimator().fit(frame, pd.Series(y))
    assert list(model.feature_names_in_) == ["mass", "lit"]
    plain = frame.to_numpy(float)
    assert_allclose(model.predict(frame), estimator().fit(plain, y).predict(plain))
    with pytest.raises(ValueError, match="same order"):
        model.predict_interval(frame[["lit", "mass"]])
    with pytest.raises(ValueError, match="level must lie between"):
        model.predict_interval(frame, level=95)
