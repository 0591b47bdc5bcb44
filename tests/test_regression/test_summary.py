import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import threadpoolctl
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from regression import ConjugateRegression, EvidenceRegression, Summary

from .reference import LINEAR, peak_bytes, table


def assert_summarises(summary, X, y, weights):
    rows = np.column_stack([X, y])
    mean = weights @ rows / weights.sum()
    scatter = (rows - mean).T * weights @ (rows - mean)
    assert_allclose(summary.mean, mean, atol=1e-12)
    assert_allclose(summary.factor.T @ summary.factor, scatter, atol=1e-12 * (1 + scatter.max()))
    assert len(summary.factor) <= min(len(X) - 1, X.shape[1] + 1)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from([1, 2, 7, 40, 3000]), min_size=1, max_size=4), st.integers(1, 12))
def test_summaries_of_blocks_add_up_to_the_weighted_scatter(heights, columns):
    X, y = table(sum(heights), columns)
    rng = np.random.default_rng(1)
    counts, std = rng.integers(1, 4, len(y)), rng.uniform(0.5, 2, len(y))
    blocks = zip(*(np.split(a, np.cumsum(heights)[:-1]) for a in (X, y, counts, std)), strict=True)
    first, *rest = (Summary.of(*block) for block in blocks)
    total = sum(rest, first)
    assert_summarises(total, X, y, counts / std**2)
    assert total.count == counts.sum()


@pytest.mark.parametrize("rows", [20, 5000])
@pytest.mark.parametrize(
    "form",
    [
        np.asfortranarray,
        lambda X: np.repeat(X, 2, axis=1)[:, ::2],
        lambda X: X[::-1].copy()[::-1],
        lambda X: np.broadcast_to(X, X.shape),
        *(lambda X, t=t: X.astype(t) for t in (">f8", "f2", "f4", "i1", "u8", "O", np.longdouble)),
    ],
)
def test_any_layout_and_dtype_gives_the_answer_of_a_plain_copy(form, rows):
    X, y = table(rows, 9)
    X = np.abs(10 * X).round()
    plain, other = (EvidenceRegression().fit(each, y) for each in (X, form(X)))
    assert_allclose(other.coef_, plain.coef_, rtol=1e-9)
    assert_allclose(other.predict(form(X), True), plain.predict(X, True), rtol=1e-9)


def test_a_tall_table_keeps_the_digits_of_its_weak_directions():
    rng = np.random.default_rng(0)
    turn = np.linalg.qr(rng.normal(size=(8, 8)))[0]
    rows = rng.normal(size=(20_000, 8)) * np.geomspace(1, 1e-11, 8) @ turn
    found = np.linalg.svd(Summary.of(rows[:, :-1], rows[:, -1]).factor, compute_uv=False)
    assert_allclose(found, np.linalg.svd(rows - rows.mean(axis=0), compute_uv=False), rtol=1e-4)


def test_columns_that_vary_only_in_their_last_digits_explain_nothing():
    rng = np.random.default_rng(0)
    levels = np.eye(6)[rng.integers(0, 6, 600)]
    X = np.hstack([levels, 1 + 1e-15 * levels @ rng.normal(size=(6, 30))])
    y = levels @ np.arange(6) + rng.normal(size=600)
    expected = np.linalg.lstsq(levels, y)[1][0] / 594
    assert ConjugateRegression(0).fit(X, y).noise_std_ ** 2 == pytest.approx(expected, rel=0.06)
    assert EvidenceRegression().fit(X, y).noise_std_ ** 2 == pytest.approx(expected, rel=0.01)


def test_a_close_fit_keeps_its_noise():
    X, y = table(20_000, 5, noise=1e-11)
    assert EvidenceRegression().fit(X, y).noise_std_ == pytest.approx(1e-11, rel=0.02)


@pytest.mark.parametrize("rows", [30, 9000])
def test_a_wild_row_of_no_weight_changes_nothing(rows):
    X, y = table(rows, 2)
    X[:, 1], weights = 0.1, np.ones(rows)
    X[0], y[0], weights[0] = 1e18, -1e18, 0
    weighted, clean = (
        EvidenceRegression().fit(X, y, weights),
        EvidenceRegression().fit(X[1:], y[1:]),
    )
    assert_allclose(weighted.coef_, clean.coef_, rtol=1e-9, atol=1e-12)


def test_fits_on_several_threads_agree_and_leave_blas_as_it_was():
    X, y = table(56_000, 20)
    with threadpoolctl.threadpool_limits(2, "blas"), ThreadPoolExecutor(3) as pool:
        before = threadpoolctl.threadpool_info()
        for summary in pool.map(Summary.of, [X] * 3, [y] * 3):
            assert_summarises(summary, X, y, np.ones(len(y)))
        assert threadpoolctl.threadpool_info() == before


def test_predictions_on_several_threads_keep_their_rows_and_name_a_bad_cell(monkeypatch):
    X, y = table(5000, 3)
    model, bars = EvidenceRegression().fit(X[:40], y[:40]), np.linspace(1, 2, 5000)
    whole = model.predict_interval(X, y_std=bars)
    monkeypatch.setattr("regression.threads._BLOCK_CELLS", 64)
    with threadpoolctl.threadpool_limits(2, "blas"):
        assert_allclose(model.predict_interval(X, y_std=bars), whole, rtol=1e-12)
        X[4321, 1] = np.inf
        with pytest.raises(ValueError, match=r"infinity, first at X\[4321, 1\]"):
            model.predict(X)


@pytest.mark.parametrize("estimator", LINEAR)
def test_partial_fit_equals_one_fit(estimator):
    X, y = table(60, 3)
    model = estimator()
    with pytest.warns() if estimator is ConjugateRegression else np.errstate():
        for rows in np.split(np.arange(60), [1, 3 if estimator is ConjugateRegression else 20]):
            model.partial_fit(X[rows], y[rows])
    whole = estimator().fit(X, y)
    assert_allclose(model.predict_interval(X), whole.predict_interval(X), atol=0.01)
    exact = "Gibbs" not in estimator.__name__
    assert_allclose(model.coef_, whole.coef_, rtol=1e-9 if exact else 1e-2)


def test_partial_fit_does_not_grow():
    model, sizes = EvidenceRegression(), []
    for seed in range(30):
        sizes.append(len(pickle.dumps(model.partial_fit(*table(100, 4, seed=seed)))))
    assert max(sizes) < sizes[0] + 100


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("shape", [(200_000, 1), (40_000, 50)])
def test_a_tall_fit_takes_little_memory(shape, dtype):
    X, y = (each.astype(dtype) for each in table(*shape))
    size = X.nbytes + y.nbytes
    assert peak_bytes(lambda: EvidenceRegression().fit(X, y)) < 0.25 * size


@pytest.mark.filterwarnings("ignore::regression.NoiseWarning")
def test_a_wide_fit_forms_no_square_of_its_columns():
    X, y = table(20, 20_000)

    def work():
        model = EvidenceRegression().fit(X, y)
        return model.predict_interval(X), model.coef_std_, model.draw_weights(3)

    assert peak_bytes(work) < 20 * X.nbytes


@pytest.mark.parametrize("shape", [(20_000, 10_001), (2, 1_000_001)])
def test_too_many_columns_are_refused_before_allocating(shape):
    X, y = np.broadcast_to(1.0, shape), np.ones(shape[0])

    def refuse():
        with pytest.raises(ValueError, match="columns are more than the limit"):
            EvidenceRegression().fit(X, y)

    assert peak_bytes(refuse) < 1e6
