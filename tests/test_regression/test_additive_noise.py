"""The additive model's noise: outliers, skew, ties and varying variance."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, optimize, stats

from regression import AdditiveRegression
from regression.noise import skewed, student
from regression.noise.predictive import Predictive


@pytest.mark.parametrize("noise", ["student", "robust", "auto"])
@pytest.mark.parametrize("rows", [40, 3000])
def test_an_outlier_far_out_in_x_does_not_take_the_slope(noise, rows):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, rows)
    y = 2 * x + rng.normal(size=rows)
    x[7] = 1e4
    model = AdditiveRegression("x", noise=noise).fit({"x": x}, y)
    slope = model.coefficients()["x"]
    assert abs(slope.mean - 2) < 3 * slope.std < 0.3
    assert model.checks_.outliers[0] == 7


def test_auto_finds_the_noise_that_made_the_data():
    rng = np.random.default_rng(2)
    X = {"x": rng.random(600)}
    noises = rng.normal(size=600), rng.standard_t(3, 600), rng.normal(0, np.exp(2 * X["x"]))
    plain, heavy, uneven = (AdditiveRegression("x").fit(X, X["x"] + each) for each in noises)
    assert plain.summary().noise[1:] == (np.inf, False) and not plain.checks_.findings
    assert heavy.summary().noise[1:] == (pytest.approx(3, abs=1), False)
    assert uneven.summary().noise[1:] == (np.inf, True)
    assert_allclose(uneven.predict({"x": [0.2, 0.8]}, True)[1], np.exp([0.4, 1.6]), rtol=0.2)


def test_the_noise_does_not_shrink_onto_many_zeros():
    rng = np.random.default_rng(0)
    X = rng.random((900, 2))
    y = np.maximum(0, 3 * X[:, 0] - 2 + rng.normal(0, 0.5, 900))
    model = AdditiveRegression().fit(X[:300], y[:300])
    low, high = model.predict_interval(X[300:])
    assert (
        np.mean((low < y[300:]) & (y[300:] < high)) > 0.9 and model.score(X[300:], y[300:]) > 0.35
    )


def test_a_process_does_not_pass_through_the_few_rows_that_are_not_zero():
    for seed in (1, 2, 3):
        rng = np.random.default_rng(seed)
        X = rng.random((1800, 3))
        y = np.maximum(0, 3 * X[:, 0] - 3 + rng.normal(0, 0.6, 1800))
        assert AdditiveRegression().fit(X[:300], y[:300]).score(X[300:], y[300:]) > 0.05


@pytest.mark.parametrize("terms", [None, "s(x) + gp(x, z)"])
@pytest.mark.parametrize("column", ["x", "y"])
def test_one_typing_error_spoils_no_curve_and_makes_no_choice(terms, column):
    rng = np.random.default_rng(0)
    clean = pd.DataFrame({"x": rng.uniform(0, 10, 150), "z": rng.uniform(-1, 1, 150)})
    truth = 8 + np.sin(2 * clean.x) + clean.z * (clean.x - 5) / 2
    typed = clean.assign(y=truth + rng.normal(0, 0.2, 150))
    typed.loc[3, column] = 9999
    model = AdditiveRegression(terms).fit(typed[["x", "z"]], typed.y)
    assert model.summary().target == "y"
    assert np.sqrt(np.mean((model.predict(clean) - truth).drop(3) ** 2)) < 0.15


def test_student_noise_plus_an_uncertain_function_against_quadrature():
    one = Predictive(np.zeros(1), np.array([0.5]), np.array([2.0]), 1.5, np.array([1e9]))
    noise, function = stats.t(1.5, scale=2**0.5), stats.norm(scale=0.5**0.5)
    grid = np.linspace(-6, 6, 601)
    high = one.interval(0.9)[1][0]
    mass = integrate.trapezoid(function.pdf(grid) * noise.cdf(high - grid), grid)
    density = integrate.trapezoid(function.pdf(grid) * noise.pdf(30 - grid), grid)
    assert mass == pytest.approx(0.95, abs=1e-4)
    assert one.log_density(np.array([30.0]))[0] == pytest.approx(np.log(density), abs=1e-3)


@pytest.mark.parametrize("noise", ["robust", "auto"])
@pytest.mark.parametrize("typed", [False, True])
def test_skewed_noise_gives_the_difference_of_the_means(noise, typed):
    rng = np.random.default_rng(0)
    treated = np.arange(400) % 2
    for y in (rng.lognormal(0, 1, 400), rng.gamma(0.7, 1, 400), -rng.exponential(1, 400)):
        y *= 1 + treated
        difference = y[1::2].mean() - y[2::2].mean()
        y[0] = 1e4 if typed else y[0]
        model = AdditiveRegression("treated", noise=noise).fit({"treated": treated}, y)
        found = model.coefficients()["treated"]
        assert abs(found.mean - difference) < found.std / 2
        assert model.checks_.outliers.tolist() == [0] * typed
        assert "of averages" in model.checks_.findings["skew"]


def test_outliers_on_one_side_are_not_taken_for_skew():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, 200)
    y = x + rng.normal(size=200) + (x > 8) * (rng.random(200) < 0.5) * rng.uniform(8, 80, 200)
    slope = AdditiveRegression("x", noise="robust").fit({"x": x}, y).coefficients()["x"]
    assert abs(slope.mean - 1) < 3 * slope.std < 0.15


def test_the_skewed_mixture_is_scipy_s_density_and_has_its_gradient():
    residuals, at = np.random.default_rng(0).gamma(2, size=50), np.array([1, 0.2, -0.5, 0.3, 0.1])
    bulk = stats.johnsonsu.pdf(residuals, -0.5, np.exp(0.3), 1, np.exp(0.2))
    cost, gradient = skewed._cost(at, residuals)
    assert cost == pytest.approx(-np.log(0.9 * bulk + 0.1 / np.ptp(residuals)).sum())
    expected = optimize.approx_fprime(at, lambda x: skewed._cost(x, residuals)[0])
    assert_allclose(gradient, expected, rtol=1e-4)


@pytest.mark.parametrize("dof", [0.5, 3, 1000])
def test_the_tails_are_the_maximum_that_scipy_finds(dof):
    errors = np.random.default_rng(0).standard_t(dof, 80)

    def cost(x):
        dof, scale = np.exp(x)
        return 0.1 * dof - x[0] - stats.t.logpdf(errors, dof, scale=scale).sum()

    best = np.exp(optimize.minimize(cost, [1, 0], bounds=[(0, 4.6), (-5, 5)], tol=1e-12).x)
    assert student.learn(errors**2)[:2] == pytest.approx((best[0], best[1] ** 2), rel=1e-3)
