import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special, stats

import regression
from regression import ConjugateRegression, EvidenceRegression, VariationalRegression

from .reference import KERNEL, LINEAR, TEXTBOOK, table

pytestmark = pytest.mark.filterwarnings("ignore::regression.NoiseWarning")


def coverage(estimator, rows, columns, trials, relevant=None):
    """The share of new points inside the 95% intervals, and its standard error."""
    rng, shares = np.random.default_rng(0), []
    for _ in range(trials):
        X, weights = rng.normal(size=(rows + 20, columns)), rng.normal(size=relevant or columns)
        explained = rng.uniform(0.2, 0.9)
        noise = np.linalg.norm(weights) * np.sqrt(1 / explained - 1)
        y = X[:, : len(weights)] @ weights + noise * rng.normal(size=len(X))
        low, high = estimator.fit(X[:rows], y[:rows]).predict_interval(X[rows:])
        shares.append(np.mean((low < y[rows:]) & (y[rows:] < high)))
    return np.mean(shares), stats.sem(shares)


@pytest.mark.parametrize("shape", [(6, 1), (25, 60), (200, 8), (5, 2), (20, 50)])
def test_evidence_intervals_cover(shape):
    share, error = coverage(EvidenceRegression(), *shape, trials=200)
    assert 0.92 < share < 0.98 and error < 0.01


@pytest.mark.parametrize("relevant", [3, 50])
@pytest.mark.parametrize(("name", "trials"), [("ARD", 60), ("RelevanceVector", 40)])
def test_sparse_intervals_cover_with_more_columns_than_rows(name, trials, relevant):
    assert coverage(getattr(regression, f"{name}Regression")(), 20, 50, trials, relevant)[0] > 0.88


def test_a_length_for_each_of_many_inputs_does_not_soak_up_the_noise():
    assert coverage(regression.GaussianProcessRegression(per_input=True), 20, 50, 30, 3)[0] > 0.9


def test_least_squares_intervals_are_the_classical_ones():
    X, y = table(9, 2)
    model, design = ConjugateRegression(0).fit(X, y), np.column_stack([np.ones(9), X])
    weights, squares = np.linalg.lstsq(design, y)[:2]
    covariance = squares[0] / 6 * np.linalg.inv(design.T @ design)
    ends = np.array(stats.t.interval(0.9, 6, weights, np.sqrt(covariance.diagonal())))
    assert_allclose(model.intercept_interval(0.9), ends[:, 0])
    assert_allclose(model.coef_interval(0.9), ends[:, 1:])
    leverage = np.einsum("ij,jk,ik->i", design, covariance, design)
    for noise in (False, True):
        spread = np.sqrt(leverage + noise * squares[0] / 6)
        expected = stats.t.interval(0.9, 6, design @ weights, spread)
        assert_allclose(model.predict_interval(X, 0.9, noise=noise), expected)


@pytest.mark.parametrize("shape", [(6, 1), (8, 15), (60, 5), (400, 3)])
@pytest.mark.parametrize("level", [0.5, 0.95, 0.999])
def test_evidence_intervals_match_a_fine_dense_integral_over_r_squared(shape, level):
    (X, y), n, row = table(*shape), shape[0], np.full(shape[1], 0.7)
    model, x = EvidenceRegression(**TEXTBOOK).fit(X, y), np.linspace(-25, 25, 1001)
    fitted = model.weight_precision_ / model.noise_precision_
    ratios = np.append(np.exp(x) * np.sum(X**2) / n, fitted)
    prior = np.append(15 * stats.logistic.pdf(x) * (x[1] - x[0]), 1)
    precisions = X.T @ X + ratios[:, None, None] * np.eye(shape[1])
    means = np.linalg.solve(precisions, X.T @ y)
    squares = y @ y - means @ (X.T @ y)
    occam = np.linalg.slogdet(precisions / ratios[:, None, None])[1]
    mass = special.softmax(np.log(prior) - occam / 2 - n / 2 * np.log(squares))
    spreads = np.sqrt(squares / n * (1 + np.linalg.solve(precisions, row) @ row))
    low, high = model.predict_interval([row], level)
    assert mass @ stats.t.cdf(low, n, means @ row, spreads) == pytest.approx((1 - level) / 2, 5e-3)
    assert mass @ stats.t.sf(high, n, means @ row, spreads) == pytest.approx((1 - level) / 2, 5e-3)


@pytest.mark.parametrize(
    "model",
    [
        EvidenceRegression(),
        EvidenceRegression(standardize=False),
        regression.DualRegression(standardize=False),
        regression.GaussianProcessRegression(),
    ],
)
def test_a_mean_lies_inside_its_own_interval(model):
    for seed in range(30):
        rng = np.random.default_rng(seed)
        rows, columns = rng.choice([3, 6, 12, 30]), rng.choice([1, 2, 5, 20])
        X, y = table(rows + 10, columns, rng.choice([0, 1e-6, 0.1, 3]), seed)
        X, bars = X * 10 ** rng.uniform(-4, 4, columns), 10 ** rng.uniform(-6, 6, rows)
        mean = model.fit(X[:rows], y[:rows], y_std=bars if seed % 2 else None).predict(X)
        for noise in (True, False):
            low, high = model.predict_interval(X, noise=noise)
            assert np.maximum(low - mean, mean - high).max() <= 1e-12 * np.abs(y).max()


@pytest.mark.parametrize("rows", [3, 4, 5])
@pytest.mark.parametrize("estimator", LINEAR)
def test_an_exact_line_has_no_noise_no_spread_and_no_width(estimator, rows):
    x = np.arange(1.0, rows + 1)
    model = estimator().fit(x[:, None], 2 * x)
    assert max(model.noise_std_, model.coef_std_[0]) < 1e-12
    assert_allclose(model.coef_interval(), 2, rtol=1e-12)
    assert_allclose(model.predict_interval([[9]]), 18, rtol=1e-12)


def test_contrast_intervals_match_the_dense_covariance():
    (X, y), contrasts = table(4, 6), table(3, 6, seed=1)[0]
    model = ConjugateRegression(2, 9, prior_mean=0.3).fit(X + 5, y)
    centred = X - X.mean(axis=0)
    covariance = np.linalg.inv(2 * np.eye(6) + 9 * centred.T @ centred)
    mean = contrasts @ covariance @ (0.6 + 9 * centred.T @ y)
    expected = stats.norm.interval(
        0.9, mean, (contrasts @ covariance @ contrasts.T).diagonal() ** 0.5
    )
    assert_allclose(model.coef_interval(0.9, contrasts=contrasts), expected)


def test_variational_intervals_integrate_over_q_of_beta():
    X, y = table(6, 2)
    model = VariationalRegression(**TEXTBOOK).fit(X, y)
    mean, variance = X[0] @ model.coef_, X[0] @ model.covariance_ @ X[0]
    betas = model.noise_precision_posterior_.ppf((np.arange(20_000) + 0.5) / 20_000)
    spreads = np.sqrt(variance + 1 / betas)
    end = optimize.brentq(lambda t: stats.norm.cdf(t, 0, spreads).mean() - 0.975, 0, 100)
    assert_allclose(np.ravel(model.predict_interval(X[:1])) - mean, [-end, end], rtol=1e-3)


@pytest.mark.parametrize("shape", [(12, 2), (8, 14)])
@pytest.mark.parametrize("estimator", LINEAR + KERNEL)
def test_drawn_functions_fill_the_band_of_the_function(estimator, shape):
    X, y = table(*shape)
    model, new = estimator().fit(X + 2, y), table(3, shape[1], seed=1)[0] + 2
    draws = model.draw_functions(new, 20_000, random_state=0)
    low, high = model.predict_interval(new, 0.8, noise=False)
    for share in ((draws < low).mean(axis=0), (draws > high).mean(axis=0)):
        assert_allclose(share, 0.1, atol=4 * np.sqrt(0.09 / 20_000))


def test_drawn_weights_have_the_posterior_covariance():
    X, y = table(3, 5)
    model = ConjugateRegression(2, 9).fit(X, y)
    weights, _ = model.draw_weights(40_000, random_state=0)
    assert_allclose(np.cov(weights.T), model.covariance_, atol=4 * 0.5 * np.sqrt(2 / 40_000))


@pytest.mark.filterwarnings("ignore::regression.DuplicateRowsWarning")
@pytest.mark.parametrize("estimator", [EvidenceRegression, VariationalRegression, *KERNEL[:2]])
def test_sample_weights_count_rows_and_error_bars_do_not(estimator):
    X, y = table(25, 2)
    y, counts = y + np.sin(2 * X[:, 0]), np.random.default_rng(0).integers(0, 3, 25)
    counted, repeated = estimator().fit(X, y, counts), estimator()
    repeated.fit(X.repeat(counts, axis=0), y.repeat(counts))
    assert counted.log_evidence_ == pytest.approx(repeated.log_evidence_, abs=1e-3)
    assert_allclose(counted.predict_interval(X), repeated.predict_interval(X), atol=0.01)

    plain, barred = estimator().fit(X, y), estimator().fit(X, y, y_std=np.full(25, 0.01))
    assert barred.log_evidence_ == pytest.approx(plain.log_evidence_)
    assert barred.noise_std_ == pytest.approx(plain.noise_std_)
    assert_allclose(barred.predict_interval(X), plain.predict_interval(X), atol=1e-6)
    wider = barred.predict(X, True, y_std=0.02)[1] ** 2 - plain.predict(X, True)[1] ** 2
    assert_allclose(wider, 3 * plain.noise_std_**2, rtol=1e-5)


@pytest.mark.parametrize("estimator", [ConjugateRegression, EvidenceRegression, KERNEL[0]])
def test_a_warning_points_at_the_caller(estimator):
    with pytest.warns(regression.NoiseWarning) as caught:
        estimator().fit([[1, 0], [0, 0.1], [-1, 0]], [1, 0, -1])
    assert caught[0].filename == __file__


@pytest.mark.parametrize("name", ["Evidence", "Gibbs", "GaussianProcess", "RelevanceVector"])
def test_a_random_state_seeds_the_draws_and_moves_on(name):
    X, y = table(20, 2)

    def two_draws(seed):
        state = np.random.RandomState(seed)
        model = getattr(regression, f"{name}Regression")()
        if name == "Gibbs":
            model.set_params(random_state=state)
        model.fit(X, y)
        return [model.draw_functions(X, 3, random_state=state) for _ in range(2)]

    first, second = two_draws(0)
    np.testing.assert_array_equal(two_draws(0), [first, second])
    assert (first != second).all() and (first != two_draws(1)[0]).all()
