"""The one rule and the one warning for rows that repeat exactly."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import regression
from regression import DuplicateRowsWarning, EvidenceRegression, Summary
from regression.reduction.duplicates import Duplicates

from .reference import KERNEL, LINEAR, table

pytestmark = [
    pytest.mark.filterwarnings("error::regression.DuplicateRowsWarning"),
    pytest.mark.filterwarnings("ignore::regression.NoiseWarning"),
]


@pytest.mark.parametrize("estimator", LINEAR + KERNEL)
def test_a_wide_table_pasted_twice_warns_once_and_gives_the_fit_of_one(estimator):
    (X, y), new = table(20, 30, noise=3), table(5, 30, seed=1)[0]
    with pytest.warns(DuplicateRowsWarning, match="50% .* counts as 20 observations") as caught:
        twice = estimator().fit(np.tile(X, (2, 1)), np.tile(y, 2))
    assert [each.category for each in caught].count(DuplicateRowsWarning) == 1
    expected = estimator().fit(X, y).predict_interval(new)
    assert_allclose(twice.predict_interval(new), expected, atol=0.05 * y.std())


@pytest.mark.parametrize("estimator", [EvidenceRegression, regression.DualRegression])
def test_copies_in_a_tall_table_count_as_weights_do(estimator):
    X, y = table(40, 2)
    with pytest.warns(DuplicateRowsWarning, match="independent observations"):
        copied = estimator().fit(X.repeat(4, axis=0), y.repeat(4))
    weighted = estimator().fit(X, y, np.full(40, 4))
    assert_allclose(copied.predict_interval(X), weighted.predict_interval(X))
    widths = [
        np.ptp(model.predict_interval(X, noise=False), axis=0)
        for model in (copied, estimator().fit(X, y))
    ]
    assert_allclose(widths[0] / widths[1], 0.5, atol=0.05)


@pytest.mark.parametrize("seed", range(20))
def test_the_counts_are_those_of_a_dictionary(seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(-1, 1, (60, rng.integers(1, 9))) * rng.choice([1.0, -1.0], (60, 1))
    y, counts = rng.integers(0, 2, 60), rng.integers(0, 3, 60).astype(float)
    groups = {}
    for row, target, count in zip(X, y, counts, strict=True):
        groups.setdefault(tuple(row), []).extend([target] * int(count))
    found = Duplicates.of(X, y, counts)
    assert found.copies == sum(len(each) - 1 for each in groups.values() if len(set(each)) == 1)
    assert found.replicates == sum(len(each) - 1 for each in groups.values() if len(set(each)) > 1)


@pytest.mark.parametrize("rows", [50, 500, 30_000])
@pytest.mark.parametrize("target", ["rounded", "counts", "yes or no"])
def test_ties_that_chance_explains_raise_no_warning_until_the_table_is_pasted_twice(target, rows):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 5, (rows, 2))
    y = {
        "rounded": (X[:, 0] + rng.normal(size=rows)).round(1),
        "counts": rng.poisson(0.2 + X[:, 0]),
        "yes or no": rng.random(rows) < 0.1 + X[:, 0] / 5,
    }[target]
    EvidenceRegression().fit(X, y)
    if rows < 10_000:
        with pytest.warns(DuplicateRowsWarning):
            EvidenceRegression().fit(np.tile(X, (2, 1)), np.tile(y, 2))


def test_a_long_table_pasted_twice_is_noticed_from_a_sample():
    X, y = table(150_000, 2)
    with pytest.warns(DuplicateRowsWarning, match=r"about (4\d|50)%"):
        EvidenceRegression().fit_summary(Summary.of(np.tile(X, (2, 1)), np.tile(y, 2)))


@pytest.mark.parametrize("estimator", LINEAR + KERNEL)
def test_two_groups_without_noise_are_not_copies(estimator):
    x = np.repeat([[0.0], [1.0]], 30, axis=0)
    assert_allclose(estimator().fit(x, 1 + 3 * x[:, 0]).predict([[0], [1]]), [1, 4], atol=1e-3)


def test_weights_of_a_wide_table_give_the_same_fit_in_blocks():
    (X, y), counts = table(12, 20, noise=3), 1 + np.arange(12) % 3
    streamed = EvidenceRegression()
    for start in range(0, 12, 2):
        streamed.partial_fit(*(each[start : start + 2] for each in (X, y, counts)))
    whole = EvidenceRegression().fit(X, y, counts)
    assert_allclose(streamed.predict_interval(X + 1), whole.predict_interval(X + 1), rtol=1e-6)


def test_known_precisions_count_every_copy():
    model = regression.ConjugateRegression(1, 1, fit_intercept=False)
    assert_allclose(model.fit(np.eye(12), np.ones(12), np.full(12, 3)).coef_, 3 / 4)
