import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize
from sklearn.base import clone
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

from regression import (
    DualRegression,
    EvidenceRegression,
    GaussianProcessRegression,
    RelevanceVectorRegression,
    save,
)
from regression.solvers.kernel_evidence import Point, along_ratios

from .reference import KERNEL, dense_log_evidence, dense_prediction, peak_bytes, table, wave

pytestmark = pytest.mark.filterwarnings("ignore::regression.NoiseWarning")
STATIONARY = [{"kernel": "rbf"}] + [{"kernel": "matern", "nu": nu} for nu in (0.5, 1.5, 2.5)]


def peer_kernel(lengths, kernel, nu=None):
    if kernel == "polynomial":
        return lambda A, B: (1 + (A / lengths) @ (B / lengths).T) ** 3
    return kernels.RBF(lengths) if kernel == "rbf" else kernels.Matern(lengths, nu=nu)


def surface(rows, seed=0):
    X, _ = table(rows, 2, seed=seed)
    return X, np.sin(2 * X[:, 0]) + X[:, 1] / 2 + np.random.default_rng(9).normal(0, 0.2, rows)


@pytest.mark.parametrize("shape", [(40, 3), (15, 30)])
@pytest.mark.parametrize("fit_intercept", [False, True])
@pytest.mark.parametrize("standardize", [False, True])
def test_the_linear_kernel_equals_the_primal(shape, fit_intercept, standardize):
    X, y = table(*shape, noise=3)
    X, new = X * np.linspace(1, 3, shape[1]) + 1, table(5, shape[1], seed=1)[0]
    options = {"fit_intercept": fit_intercept, "standardize": standardize}
    std = np.linspace(1, 2, len(y))
    dual = DualRegression(**options).fit(X, y, y_std=std)
    primal = EvidenceRegression(**options).fit(X, y, y_std=std)
    assert dual.log_evidence_ == pytest.approx(primal.log_evidence_)
    assert_allclose(dual.predict(new, True), primal.predict(new, True), rtol=1e-6)
    assert_allclose(dual.predict_interval(new), primal.predict_interval(new), rtol=1e-6)


@pytest.mark.parametrize("options", [*STATIONARY, {"kernel": "polynomial"}])
def test_a_given_lambda_gives_the_textbook_coefficients(options):
    (X, y), new = surface(70), surface(6, seed=1)[0]
    model = DualRegression(
        **options, regularization=0.3, length_scale=[2, 3], fit_intercept=False, standardize=False
    ).fit(X, y)
    kernel = peer_kernel(np.array([2.0, 3.0]), **options)
    expected = np.linalg.solve(kernel(X, X) + 0.3 * np.eye(70), y)
    assert_allclose(model.dual_coef_, expected, atol=1e-9)
    assert_allclose(model.predict(new), kernel(new, X) @ expected, atol=1e-9)


@pytest.mark.parametrize("options", STATIONARY)
@pytest.mark.parametrize("estimator", [DualRegression, GaussianProcessRegression])
def test_predictions_and_evidence_are_the_dense_ones(estimator, options):
    (X, y), new, std = surface(70), 1.5 * surface(6, seed=1)[0], np.linspace(1, 2, 70)
    model = estimator(**options).fit(X, y + 5, y_std=std)
    kernel, height = peer_kernel(model.length_scale_, **options), 1 / model.weight_precision_
    noise = std**2 / model.noise_precision_
    signal = height * kernel(X)
    mean, variance = dense_prediction(signal, height * kernel(new, X), height, y + 5, noise)
    assert_allclose(model.predict(new, True, y_std=0), (mean, np.sqrt(variance)), rtol=1e-5)
    assert model.log_evidence_ == pytest.approx(dense_log_evidence(signal, y, noise, True))


@pytest.mark.parametrize("options", STATIONARY)
@pytest.mark.parametrize("x", [[-2, 0.3], [-2, 0.3, -0.4]])
def test_the_gradient_matches_differences(options, x):
    X, y = surface(90)
    model = DualRegression(**options).fit(X, y, np.arange(90) % 3, np.linspace(1, 2, 90))
    rows, kernel = model._axes.rows, model._axes.kernel
    gradient, _ = Point(rows, kernel, np.array(x)).derivatives()
    for step, slope in zip(1e-5 * np.eye(len(x)), gradient, strict=True):
        ahead, behind = (Point(rows, kernel, x + sign * step).objective for sign in (1, -1))
        assert slope == pytest.approx((ahead - behind) / 2e-5, rel=1e-5)


@pytest.mark.parametrize("fit_intercept", [False, True])
def test_the_scan_over_the_noise_follows_the_dense_evidence(fit_intercept):
    (X, y), std, ratios = surface(30), np.linspace(1, 2, 30), np.array([1e-3, 0.2, 50])
    axes = DualRegression("rbf", fit_intercept=fit_intercept).fit(X, y, y_std=std)._axes
    matrix = kernels.RBF(axes.kernel.lengths)(X)

    def best(ratio):
        def loss(x):
            signal, noise = np.exp(x) * matrix / ratio, np.exp(x) * std**2
            return -dense_log_evidence(signal, y, noise, fit_intercept)

        return -optimize.minimize_scalar(loss, bounds=(-12, 5)).fun

    found = along_ratios(axes.rows, kernels.RBF(axes.kernel.lengths)(axes.rows.inputs), ratios)
    assert_allclose(np.diff(found), np.diff([best(each) for each in ratios]), atol=1e-6)


def test_the_linear_kernel_forms_no_square_of_many_rows():
    X, y = table(3000, 4)
    assert peak_bytes(lambda: DualRegression().fit(X, y)) < 20 * X.nbytes


@pytest.mark.parametrize("rows", [40, 260])
def test_the_evidence_is_as_high_as_scikit_learns(rows):
    x, y = wave(rows)
    peer = GaussianProcessRegressor(1.0 * kernels.RBF() + kernels.WhiteKernel(0.1)).fit(x, y)
    model = GaussianProcessRegression(fit_intercept=False).fit(x, y)
    assert model.log_evidence_ == pytest.approx(peer.log_marginal_likelihood_value_, abs=2e-3)
    assert model.length_scale_[0] == pytest.approx(peer.kernel_.k1.k2.length_scale, rel=0.02)
    assert model.converged_ and (np.diff(model.trace_) > 0).all()


def test_a_length_for_each_input_finds_the_one_that_matters():
    X, _ = table(150, 4)
    y = np.sin(3 * X[:, 1]) + np.random.default_rng(1).normal(0, 0.1, 150)
    lengths = GaussianProcessRegression(per_input=True).fit(X, y).length_scale_
    assert lengths[1] < 1 and (np.delete(lengths, 1) > 20).all()


@pytest.mark.filterwarnings("ignore::regression.DuplicateRowsWarning")
@pytest.mark.parametrize("estimator", [GaussianProcessRegression, RelevanceVectorRegression])
def test_copied_rows_are_no_evidence_against_noise(estimator):
    X, y = surface(300)
    again = np.r_[:100, :30]
    once, twice = (estimator().fit(X[rows], y[rows]) for rows in (slice(100), again))
    assert_allclose(twice.length_scale_, once.length_scale_, rtol=0.1)
    assert twice.score(X[100:], y[100:]) > once.score(X[100:], y[100:]) - 0.05


def test_repeats_that_differ_still_show_the_noise():
    x = np.linspace(-3, 3, 13)
    chance = 1 / (1 + np.exp(-2 * x))
    heads = np.random.default_rng(0).binomial(40, chance)
    model = GaussianProcessRegression().fit(
        np.tile(x, 2)[:, None], np.repeat([1, 0], 13), np.r_[heads, 40 - heads]
    )
    assert np.abs(model.predict(x[:, None]) - chance).max() < 0.12
    assert model.noise_std_**2 == pytest.approx(np.mean(chance * (1 - chance)), rel=0.2)


def test_detail_too_fine_for_a_sample_of_the_rows_is_found():
    x = np.linspace(0, 1, 900)
    truth = np.sin(2 * np.pi * 60 * (x + x**2))
    y = truth + np.random.default_rng(0).normal(0, 0.1, 900)
    assert GaussianProcessRegression().fit(x[:, None], y).score(x[:, None], truth) > 0.97


@pytest.mark.parametrize("estimator", [GaussianProcessRegression, lambda: DualRegression("rbf")])
def test_data_without_noise_are_interpolated(estimator):
    (x, y), (new, truth) = wave(80, noise=0), wave(50, noise=0, seed=1)
    model = estimator().fit(x, y)
    mean, std = model.predict(new, return_std=True)
    assert model.converged_ and np.abs(mean - truth).max() < 1e-4 and std.max() < 1e-3


@pytest.mark.parametrize("estimator", [DualRegression, GaussianProcessRegression])
def test_too_many_rows_are_refused_with_advice(estimator):
    with pytest.raises(ValueError, match=r"limited to 10,000 rows.*GaussianBasis"):
        estimator().fit(*wave(10_001))


@pytest.mark.parametrize("estimator", KERNEL)
def test_the_order_of_the_rows_and_a_constant_column_change_nothing(estimator):
    X, y = surface(450)
    y = y.round(1)  # so that the inputs must break ties
    order = np.random.default_rng(0).permutation(450)
    options = {"per_input": True} if estimator is GaussianProcessRegression else {}
    plain = estimator(**options).fit(X, y)
    shuffled = estimator(**options).fit(X[order], y[order])
    assert_allclose(shuffled.predict_interval(2 * X), plain.predict_interval(2 * X), atol=1e-6)
    if estimator is RelevanceVectorRegression:
        assert_allclose(order[shuffled.relevance_], plain.relevance_)
    else:
        assert_allclose(shuffled.dual_coef_, plain.dual_coef_[order], rtol=1e-6)
    padded = np.insert(X, 1, 7.0, axis=1)
    assert_allclose(
        estimator(**options).fit(padded, y).predict(padded), plain.predict(X), atol=1e-5
    )


@pytest.mark.parametrize(
    "model",
    [
        GaussianProcessRegression(),
        GaussianProcessRegression("matern", per_input=True),
        DualRegression("rbf"),
        RelevanceVectorRegression(),
    ],
)
def test_one_far_input_leaves_the_length_scales_alone(model):
    X, y = surface(80)
    clean = clone(model).fit(X, y)
    fits = [
        clone(model).fit(np.vstack([X, [far, 0]]), np.append(y, y.mean()))
        for far in (-999, 1e7, 1e30)
    ]
    for fit in fits:
        assert_allclose(fit.length_scale_, fits[0].length_scale_, rtol=0.02)
        # The far row's target informs the height of the process, which trades against the lengths.
        assert_allclose(np.log(fit.length_scale_), np.log(clean.length_scale_), atol=1)
        assert np.std(fit.predict(X) - clean.predict(X)) < 0.1  # half the noise


@pytest.mark.parametrize("fit_intercept", [False, True])
@pytest.mark.parametrize("estimator", [DualRegression, RelevanceVectorRegression])
def test_a_linear_kernel_has_the_weights_of_its_plane(estimator, fit_intercept):
    X, y = table(60, 3, noise=0.05)
    X = np.column_stack([X * [1, 10, 0.1] + 3 * fit_intercept, np.zeros(60)])
    model = estimator("linear", fit_intercept=fit_intercept).fit(X, y)
    assert_allclose(X @ model.coef_ + model.intercept_, model.predict(X), atol=1e-8)
    primal = EvidenceRegression(fit_intercept=fit_intercept).fit(X, y)
    assert (abs(model.coef_ - primal.coef_) <= 3 * primal.coef_std_).all()
    assert not hasattr(estimator("linear"), "coef_")
    assert not hasattr(estimator("rbf").fit(X, y), "coef_")


def test_a_kernel_given_as_a_function_equals_the_named_one():
    (X, y), new = surface(70), 2 * surface(6, seed=1)[0]
    named = DualRegression("rbf", length_scale=[1, 3]).fit(X, y)
    for model in (
        DualRegression(kernels.RBF([1, 3])),
        DualRegression(lambda A, B: kernels.RBF()(A, B).tolist(), length_scale=[1, 3]),
    ):
        assert_allclose(model.fit(X, y).predict_interval(new), named.predict_interval(new), 1e-6)


@pytest.mark.parametrize("estimator", [DualRegression, RelevanceVectorRegression])
def test_a_periodic_function_forecasts_but_cannot_be_saved(estimator, tmp_path):
    x, y = wave(60)
    model = estimator(lambda A, B: np.exp(np.cos(A - B.T))).fit(x, y)
    low, high = model.predict_interval(x + 100)
    assert model.score(x + 100, np.sin(x[:, 0] + 100)) > 0.98 and (high - low).max() < 0.7
    with pytest.raises(TypeError, match="kernel is a function cannot be saved"):
        save(model, tmp_path / "model.npz")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda A, B: (A * B).sum(), "must return a row for each row of A"),
        (lambda A, B: A - B.T, "symmetric"),
        (lambda A, B: abs(A - B.T), "positive semi-definite"),
        (lambda A, B: A * B.T * np.nan, "contains NaN"),
    ],
)
def test_a_function_that_is_no_kernel_is_refused(function, message):
    with pytest.raises(ValueError, match=message):
        DualRegression(function).fit(*wave(20))
