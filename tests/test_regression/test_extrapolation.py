"""Intervals beyond the training inputs, and the pipelines of `rank_bases` that give them."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import SplineTransformer

import regression
from regression import EvidenceRegression, FourierBasis, GaussianBasis, PolynomialBasis, rank_bases

from .reference import dense_prediction, table, wave


def interval(model, X, **options):
    return np.array(model[-1].predict_interval(model[0].transform(X), **options))


@pytest.fixture(scope="module")
def ranked():
    return rank_bases(*wave(60), [GaussianBasis(9)])[0].model


@pytest.mark.parametrize(
    "function", [np.sqrt, lambda x: np.cos(3 * x) - x, lambda x: x * np.sin(x)]
)
def test_intervals_hold_on_both_sides_of_the_data(function):
    shares = []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        X, new = rng.uniform(2, 6, (80, 1)), np.r_[0.5:2:20j, 6:7.5:20j][:, None]
        y, truth = (function(each[:, 0]) + rng.normal(0, 0.05, len(each)) for each in (X, new))
        vectors = regression.RelevanceVectorRegression().fit(X, y)
        ends = interval(rank_bases(X, y)[0].model, new), vectors.predict_interval(new)
        shares.append([np.mean((low < truth) & (truth < high)) for low, high in ends])
    assert (np.mean(shares, axis=0) > 0.85).all()


def test_a_straight_line_keeps_narrow_intervals():
    X, y = table(100, 1, noise=0.05)
    assert np.ptp(interval(rank_bases(X, y)[0].model, [[1.5 * X.max()]])) < 0.4


def test_the_added_variance_is_the_formula_and_is_zero_inside(ranked):
    (x, y), new = wave(60), np.array([[-2.0], [5], [11], [40]])
    plain = make_pipeline(GaussianBasis(9), EvidenceRegression()).fit(x, y)
    assert_allclose(interval(ranked, x), interval(plain, x))
    kernel, alpha, beta = ranked[-1]._extrapolation.process
    (mu, v), (_, at_edge) = (
        dense_prediction(kernel(x, x) / alpha, kernel(at, x) / alpha, 1 / alpha, y, 1 / beta)
        for at in (new, new.clip(x.min(), x.max()))
    )
    mean, std = plain.predict(new, return_std=True)
    expected = std**2 + (1 - at_edge / v) * ((mean - mu) ** 2 + 2 * v)
    assert_allclose(ranked.predict(new, return_std=True), (mean, np.sqrt(expected)))


def test_draws_fill_the_wider_band(ranked):
    new = np.array([[3.0], [13.0]])
    draws = ranked[-1].draw_functions(ranked[0].transform(new), 20_000, random_state=0)
    low, high = interval(ranked, new, level=0.8, noise=False)
    assert_allclose(np.mean((low < draws) & (draws < high), axis=0), 0.8, atol=0.015)


def test_the_pipeline_refits_saves_streams_and_takes_dask(ranked, tmp_path):
    (x, y), (more, targets), new = wave(60), wave(20, seed=1), np.array([[3.0], [13.0]])
    expected = interval(ranked, new)
    assert_allclose(interval(clone(ranked).fit(x, y), new), expected)
    lazy = ranked[-1].predict_interval(da.from_array(ranked[0].transform(new)))
    assert_allclose(np.array(lazy), expected)
    regression.save(ranked, tmp_path / "model.npz")
    loaded = regression.load(tmp_path / "model.npz")
    assert_allclose(interval(loaded, new), expected)
    loaded[-1].partial_fit(loaded[0].transform(more), targets)
    whole = EvidenceRegression().fit(loaded[0].basis_.transform(np.r_[x, more]), np.r_[y, targets])
    assert_allclose(loaded[-1].coef_, whole.coef_)


def test_the_basis_alone_gives_the_plain_intervals_with_a_warning():
    x, y = wave(40)
    frame = pd.DataFrame({"dose": x[:, 0]})
    best = rank_bases(frame, y, [PolynomialBasis(5)])[0]
    assert best.model[0].get_feature_names_out()[[0, -1]].tolist() == ["P1(dose)", "dose"]
    with pytest.warns(UserWarning, match="first step"):
        found = best.model[-1].predict_interval(best.basis.transform(frame))
    assert_allclose(found, interval(best.model, frame))


@pytest.mark.parametrize(
    "basis", [FourierBasis(1, period=2 * np.pi), SplineTransformer(extrapolation="periodic")]
)
def test_a_given_period_and_a_foreign_transformer_are_left_alone(basis):
    x, y = wave(40)
    plain = make_pipeline(basis, EvidenceRegression()).fit(x, y)
    assert_allclose(interval(rank_bases(x, y, [basis])[0].model, x + 50), interval(plain, x + 50))


def test_all_candidates_count_duplicate_rows_alike():
    (x, y), bases = wave(30), [PolynomialBasis(2), GaussianBasis(6), GaussianBasis(25)]
    with pytest.warns(regression.DuplicateRowsWarning, match="counts as 30 observations"):
        twice = rank_bases(np.tile(x, (2, 1)), np.tile(y, 2), bases)
    once = rank_bases(x, y, bases)
    assert_allclose([each.score for each in twice], [each.score for each in once])


@pytest.mark.parametrize("kernel", ["rbf", "matern"])
def test_a_process_that_follows_a_season_still_covers_the_trend(kernel):
    years = np.arange(200)[:, None] / 12
    y = 2 * years + 3 * np.sin(2 * np.pi * years) + np.sin(4 * np.pi * years)
    y = y.ravel() + np.random.default_rng(0).normal(0, 0.2, 200)
    model = regression.GaussianProcessRegression(kernel).fit(years[:170], y[:170])
    low, high = model.predict_interval(years[170:])
    assert np.mean((low < y[170:]) & (y[170:] < high)) > 0.9
    draws = model.draw_functions(years[-1:], 4000, random_state=0)
    assert np.mean((low[-1] < draws) & (draws < high[-1])) == pytest.approx(0.95, abs=0.014)
