import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.datasets import load_digits, make_friedman1
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process.kernels import RBF

from regression import (
    ARDRegression,
    DualRegression,
    GaussianProcessRegression,
    RelevanceVectorRegression,
)

from .reference import TEXTBOOK, dense_log_evidence, dense_prediction, seasons, table, wave

pytestmark = pytest.mark.filterwarnings("ignore::regression.DuplicateRowsWarning")


def sparse_table(rows, columns, seed=0):
    X, _ = table(rows, columns, seed=seed)
    return X, X[:, :3] @ [2, -3, 1.5] + np.random.default_rng(99).normal(0, 0.3, rows)


@pytest.mark.parametrize("shape", [(200, 20), (60, 40), (40, 300)])
def test_the_relevant_columns_are_found(shape):
    model = ARDRegression().fit(*sparse_table(*shape))
    assert list(model.active_[:3]) == [0, 1, 2] and len(model.active_) <= 4
    assert_allclose(model.coef_[:3], [2, -3, 1.5], atol=0.2)
    assert np.count_nonzero(model.coef_) == np.isfinite(model.weight_precision_).sum() <= 4
    assert (np.diff(model.trace_) > 0).all()


@pytest.mark.parametrize(("shape", "cost"), [((50, 8), 0), ((30, 20), 0), ((25, 40), 3)])
def test_no_change_of_one_precision_raises_the_dense_objective(shape, cost):
    X, y = sparse_table(*shape)
    X = X + 0.5 * np.roll(X, 1, axis=1)
    model = ARDRegression(admission_cost=cost, tol=1e-8, **TEXTBOOK).fit(X, y)
    alphas, beta = model.weight_precision_, model.noise_precision_

    def objective(alphas, beta):
        paid = cost * np.isfinite(alphas).sum()
        return dense_log_evidence(X / alphas @ X.T, y, 1 / beta) - paid

    best = objective(alphas, beta)
    assert best == pytest.approx(model.trace_[-1])
    assert best == pytest.approx(model.log_evidence_ - cost * len(model.active_))
    assert max(objective(alphas, beta * factor) for factor in (0.99, 1.01)) < best
    for column, alpha in enumerate(alphas):
        for other in (np.inf, 1, 100, 1e4, 0.9 * alpha, 1.1 * alpha):
            changed = np.where(np.arange(shape[1]) == column, other, alphas)
            assert objective(changed, beta) < best + 1e-6


def test_standardizing_changes_only_the_units_of_the_precisions():
    X, y = sparse_table(60, 5)
    X = X * [1e-3, 1, 1e3, 1, 1]
    standard, raw = (ARDRegression(standardize=each).fit(X, y) for each in (True, False))
    assert_allclose(standard.coef_, raw.coef_)
    assert_allclose(standard.weight_precision_ * X.var(axis=0), raw.weight_precision_)


def test_a_dense_model_is_kept_when_rows_are_plentiful():
    assert len(ARDRegression().fit(*table(400, 30)).active_) >= 27


def test_columns_that_matter_only_together_are_found():
    X, _ = table(40, 30)
    X[:, 1] = X[:, 0] + 0.3 * X[:, 1]
    y = X[:, 1] - X[:, 0] + np.random.default_rng(1).normal(0, 0.01, 40)
    assert {0, 1} <= set(ARDRegression().fit(X, y).active_)


def test_many_equal_weights_are_found_though_none_earns_its_cost_alone():
    X, _ = table(200, 400)
    y = X[:, :45].sum(axis=1) + np.random.default_rng(1).normal(0, 0.1, 200)
    assert list(ARDRegression().fit(X, y).active_) == list(range(45))


def test_relevance_vectors_follow_a_wave_of_many_periods():
    x, grid = np.random.default_rng(0).uniform(0, 90, (200, 1)), np.linspace(1, 89, 500)[:, None]
    y = np.sin(x[:, 0]) + np.random.default_rng(1).normal(0, 0.1, 200)
    assert RelevanceVectorRegression().fit(x, y).score(grid, np.sin(grid[:, 0])) > 0.95


def test_relevance_vectors_follow_the_seasons_on_a_trend():
    years, y, truth = seasons()
    assert np.std(RelevanceVectorRegression().fit(years, y).predict(years) - truth) < 0.3


def test_relevance_vectors_find_detail_too_fine_for_their_sample(monkeypatch):
    monkeypatch.setattr("regression.estimators.relevance._SAMPLE_ROWS", 50)
    x = np.random.default_rng(0).uniform(0, 180, (500, 1))
    y = np.sin(x[:, 0]) + np.random.default_rng(1).normal(0, 0.1, 500)
    assert RelevanceVectorRegression().fit(x, y).score(x, np.sin(x[:, 0])) > 0.95


@pytest.mark.parametrize("estimator", [ARDRegression, RelevanceVectorRegression])
def test_a_bootstrap_sample_of_a_wide_table_keeps_its_noise(estimator):
    X, y = sparse_table(60, 80)
    counts = np.random.default_rng(0).multinomial(60, np.full(60, 1 / 60))
    counted, repeated = estimator().fit(X, y, counts), estimator()
    repeated.fit(X.repeat(counts, axis=0), y.repeat(counts))
    assert counted.noise_std_ > 0.2
    assert repeated.noise_std_ == pytest.approx(counted.noise_std_, rel=1e-3)


@pytest.mark.parametrize(
    ("rows", "columns", "literal"), [(30, 100, True), (30, 100, False), (30, 40, False)]
)
def test_many_copies_of_a_wide_table_keep_its_noise(rows, columns, literal):
    X, y = sparse_table(rows, columns)
    copies = (X.repeat(5, axis=0), y.repeat(5)) if literal else (X, y, np.full(rows, 5))
    model = ARDRegression().fit(*copies)
    assert list(model.active_) == list(ARDRegression().fit(X, y).active_)
    assert model.noise_std_ == pytest.approx(np.std(y - X[:, :3] @ [2, -3, 1.5]), rel=0.25)


def test_exact_effects_of_categories_are_not_taken_for_copies():
    rng = np.random.default_rng(0)
    X = np.eye(3)[rng.integers(0, 3, (200, 8))].reshape(200, -1)
    y = X @ rng.normal(size=24)
    assert_allclose(ARDRegression().fit(X, y).predict(X), y, atol=1e-6)


def test_a_wide_table_of_a_few_exact_factors_is_not_taken_for_copies():
    (factors, y), loadings = table(40, 4, noise=0), table(4, 100, seed=1)[0]
    assert ARDRegression().fit(factors @ loadings, y).score(factors @ loadings, y) > 0.999999


def test_repeated_columns_without_noise():
    X, y = table(50, 3, noise=0)
    model = ARDRegression().fit(np.tile(X, 2), y)
    assert np.abs(model.coef_).max() < 3 and np.isfinite(model.coef_std_).all()
    assert_allclose(model.predict(np.tile(X, 2)), y, atol=1e-8)


@pytest.mark.parametrize("estimator", [ARDRegression, RelevanceVectorRegression])
def test_everything_can_be_pruned(estimator):
    X, y = table(30, 4)
    model = estimator(admission_cost=1e3).fit(X, y)
    mean, std = model.predict(X, return_std=True)
    assert_allclose(mean, y.mean())
    assert_allclose(std, y.std(ddof=1) * np.sqrt(31 / 30))
    assert np.ptp(model.draw_functions(X, 2), axis=1).max() == 0


@pytest.mark.parametrize("estimator", [ARDRegression, RelevanceVectorRegression])
@pytest.mark.parametrize(("rows", "count"), [(1, 4), (5000, 1)])
def test_rows_that_are_all_alike_give_their_target(estimator, rows, count):
    model = estimator().fit(np.ones((rows, 3)), np.full(rows, 7.0), np.full(rows, count))
    assert_allclose(model.predict([[1, 2, 3]]), 7)


def test_stopping_early_warns():
    with pytest.warns(ConvergenceWarning, match="raise max_iter"):
        assert not ARDRegression(max_iter=1).fit(*sparse_table(60, 40)).converged_


def test_relevance_vectors_are_a_linear_model_on_their_kernel():
    (x, y), (new, _), std = wave(80), wave(7, seed=1), np.linspace(1, 2, 80)
    model = RelevanceVectorRegression(length_scale=1.5).fit(x, y, y_std=std)
    assert 3 <= len(model.relevance_) <= 10
    assert_allclose(model.relevance_vectors_, x[model.relevance_])
    old, fresh = (RBF(1.5)(a, x[model.relevance_]) / model.weight_precision_**0.5 for a in (x, new))
    noise = std**2 / model.noise_precision_
    mean, variance = dense_prediction(old @ old.T, fresh @ old.T, (fresh**2).sum(axis=1), y, noise)
    assert_allclose(model.predict(new, True, y_std=0), (mean, np.sqrt(variance)), rtol=1e-6)
    assert model.log_evidence_ == pytest.approx(dense_log_evidence(old @ old.T, y, noise, True))


def test_relevance_intervals_cover_on_the_digits():
    X, y = load_digits(return_X_y=True)
    low, high = RelevanceVectorRegression().fit(X[::6], y[::6]).predict_interval(X[1::2])
    assert 0.9 < np.mean((low < y[1::2]) & (y[1::2] < high)) < 0.99


def test_relevance_intervals_widen_beyond_the_data_and_follow_a_new_fit():
    (x, y), new, model = wave(600), [[3.0], [100.0]], RelevanceVectorRegression()
    model.fit(x, 100 * y).predict_interval(new)
    near, far = np.ptp(model.fit(x, y).predict_interval(new), axis=0) / (2 * 1.96)
    assert near == pytest.approx(model.noise_std_, rel=0.05) and far > y.std()


@pytest.mark.parametrize(
    "model", [GaussianProcessRegression(), RelevanceVectorRegression(), DualRegression("matern")]
)
def test_copies_of_every_row_change_no_interval(model):
    x, y = wave(30)
    once, often = (clone(model).fit(x, y, np.full(30, count)) for count in (1, 100))
    assert_allclose(often.predict_interval(x + 1), once.predict_interval(x + 1), atol=1e-3)


@pytest.mark.parametrize("estimator", [GaussianProcessRegression, RelevanceVectorRegression])
def test_a_level_whose_counts_are_all_zero_is_not_taken_for_copies(estimator):
    x = np.repeat([[0.0], [1.0]], 100, axis=0)
    y = x[:, 0] * (np.arange(200) % 10 < 3)
    assert_allclose(estimator().fit(x, y).predict([[0], [1]]), [0, 0.3], atol=0.02)


def test_relevance_vectors_reach_the_noise_on_friedmans_surface():
    X, y = make_friedman1(1300, noise=1, random_state=0)
    model = RelevanceVectorRegression().fit(X[:300], y[:300])
    assert len(model.relevance_) < 40 and np.std(model.predict(X[300:]) - y[300:]) < 1.25


def test_rows_beyond_the_candidates_still_inform_the_fit(monkeypatch):
    monkeypatch.setattr("regression.estimators.relevance.MAX_CANDIDATES", 60)
    x, y = wave(20_000, noise=0.5)
    assert np.std(RelevanceVectorRegression().fit(x, y).predict(x) - np.sin(x[:, 0])) < 0.025


def test_columns_that_repeat_each_other_share_their_weight():
    X = np.random.default_rng(0).normal(size=(100, 3))
    model = ARDRegression().fit(np.column_stack([X, -2 * X[:, 0]]) * 1e4, X @ [1, 2, 3] * 1e4)
    assert_allclose(model.coef_, [0.5, 2, 3, -0.25])
    assert model.coef_std_[3] > 0.1  # the data cannot say which of the two it is
