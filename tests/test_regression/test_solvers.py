import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats
from sklearn.exceptions import ConvergenceWarning

from regression import (
    ConjugateRegression,
    EMRegression,
    EvidenceRegression,
    GibbsRegression,
    NoiseWarning,
    VariationalRegression,
)

from .reference import TEXTBOOK, Quadrature, dense_log_evidence, dense_posterior, table

ITERATIVE = [EvidenceRegression, EMRegression, VariationalRegression]
PRIORS = {"weight_prior": (2.0, 1.5), "noise_prior": (1.5, 0.5)}
SHAPES = [(30, 4), (12, 25), (80, 20), (20, 50)]
pytestmark = pytest.mark.filterwarnings("ignore::regression.NoiseWarning")


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("estimator", ITERATIVE)
def test_the_posterior_and_the_evidence_are_the_dense_ones(estimator, shape):
    X, y = table(*shape, noise=4, seed=3)
    X = X * np.geomspace(0.3, 3, shape[1])
    model = estimator(**TEXTBOOK).fit(X, y)
    alpha, beta = model.weight_precision_, model.noise_precision_
    mean, covariance = dense_posterior(X, y, alpha, beta)
    assert_allclose(model.coef_, mean, atol=1e-9)
    assert_allclose(model.covariance_, covariance, atol=1e-9)
    assert_allclose(model.coef_std_**2, covariance.diagonal())
    assert model.log_evidence_ == pytest.approx(dense_log_evidence(X @ X.T / alpha, y, 1 / beta))
    assert model.effective_parameters_ == pytest.approx(shape[1] - alpha * covariance.trace())
    new = table(5, shape[1], seed=1)[0]
    spread = np.sqrt(1 / beta + np.einsum("ij,jk,ik->i", new, covariance, new))
    assert_allclose(model.predict(new, return_std=True), (new @ mean, spread), atol=1e-8)


@pytest.mark.parametrize("shape", SHAPES)
def test_the_evidence_with_an_intercept_and_error_bars_is_that_of_the_contrasts(shape):
    X, y = table(*shape)
    std = np.linspace(0.5, 2, len(y))
    model = EvidenceRegression(standardize=False).fit(X + 3, y + 7, y_std=std)
    expected = dense_log_evidence(X @ X.T / 0.7, y, std**2 / 2.5, intercept=True)
    assert model.log_evidence(0.7, 2.5) == pytest.approx(expected)


@pytest.mark.parametrize("shape", [(30, 4), (12, 25)])
@pytest.mark.parametrize("estimator", ITERATIVE)
def test_each_iteration_is_the_textbook_update(estimator, shape):
    (X, y), (n, m) = table(*shape), shape
    options = PRIORS if estimator is VariationalRegression else {}
    with pytest.warns(ConvergenceWarning, match="in 3 iterations"):
        model = estimator(init=(2, 0.1), max_iter=3, **options, **TEXTBOOK).fit(X, y)
    path = [(2, 0.1)]
    for _ in range(3):
        mean, covariance = dense_posterior(X, y, *path[-1])
        misfit, gamma = np.sum((y - X @ mean) ** 2), m - path[-1][0] * covariance.trace()
        weights, errors = mean @ mean + covariance.trace(), misfit + np.sum(X.T @ X * covariance)
        updates = {
            EvidenceRegression: (gamma / (mean @ mean), (n - gamma) / misfit),
            EMRegression: (m / weights, n / errors),
            VariationalRegression: ((4 + m) / (3 + weights), (3 + n) / (1 + errors)),
        }
        path.append(updates[estimator])
    assert_allclose(model.precision_trace_, path)
    assert (model.converged_, model.n_iter_, len(model.trace_)) == (False, 3, 4)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("estimator", [EMRegression, VariationalRegression])
def test_the_objective_never_falls(estimator, seed):
    rng = np.random.default_rng(seed)
    X, y = table(*rng.integers(3, 30, 2), seed=seed)
    trace = estimator(init=np.exp(rng.normal(0, 3, 2)), max_iter=200).fit(X, y).trace_
    assert np.diff(trace).min() > -1e-9 and trace[-1] > trace[0]


@pytest.mark.parametrize("seed", range(25))
def test_the_default_start_is_the_highest_maximum(seed):
    rng = np.random.default_rng(seed)
    X, y = table(*rng.integers(3, 20, 2), noise=np.exp(rng.normal()), seed=seed)
    X = X * np.exp(rng.normal(0, 3, X.shape[1]))
    evidence, em = (each(**TEXTBOOK).fit(X, y) for each in (EvidenceRegression, EMRegression))
    grid = np.exp(np.linspace(-20, 20, 150))
    assert evidence.log_evidence_ >= evidence.log_evidence(grid, grid[:, None]).max() - 1e-7
    assert em.log_evidence_ == pytest.approx(evidence.log_evidence_, abs=1e-7)
    bound = VariationalRegression(**TEXTBOOK).fit(X, y)
    top = bound.weight_precision_, bound.noise_precision_
    heights = bound.log_joint(grid, grid[:, None]) + np.log(grid * grid[:, None])
    assert bound.log_joint(*top) + np.log(top).sum() >= heights.max() - 1e-7
    assert evidence.converged_ and em.converged_ and bound.converged_


def test_a_given_start_can_end_on_a_lower_maximum():
    X, y = table(40, 2, noise=0.1)
    y, X = y + 10 * X[:, 0], X * [1e4, 1]
    near = EvidenceRegression(init=(1e6, 1), **TEXTBOOK).fit(X, y)
    assert near.converged_
    assert EvidenceRegression(**TEXTBOOK).fit(X, y).log_evidence_ > near.log_evidence_ + 1


@pytest.mark.parametrize("estimator", [EvidenceRegression, EMRegression])
def test_a_peak_at_zero_noise_is_announced_and_leaves_wide_intervals(estimator):
    X, y = table(10, 40)
    y = np.linalg.svd(X - X.mean(axis=0))[0][:, 0]
    with pytest.warns(NoiseWarning, match="zero noise"):
        model = estimator(standardize=False).fit(X, y)
    low, high = model.predict_interval(X)
    assert model.converged_ and (0.1 * y.std() < high - low).all() and (high - low < 10).all()


def test_the_elbo_is_the_sum_of_its_expectations():
    X, y = table(25, 4)
    model = VariationalRegression(**PRIORS, **TEXTBOOK).fit(X, y)
    mean, covariance = model.coef_, model.covariance_
    elbo = stats.multivariate_normal(mean, covariance).entropy()
    squares = mean @ mean + covariance.trace()
    errors = np.sum((y - X @ mean) ** 2) + np.sum(X.T @ X * covariance)
    for q, (shape, rate), count, total in (
        (model.weight_precision_posterior_, PRIORS["weight_prior"], 4, squares),
        (model.noise_precision_posterior_, PRIORS["noise_prior"], 25, errors),
    ):
        log_mean = q.expect(np.log)
        elbo += count / 2 * (log_mean - np.log(2 * np.pi)) - q.mean() * total / 2 + q.entropy()
        elbo += shape * np.log(rate) - special.gammaln(shape) + (shape - 1) * log_mean
        elbo -= rate * q.mean()
    assert model.elbo_ == pytest.approx(elbo, abs=1e-6)


def test_variational_moments_are_near_those_of_quadrature():
    X, y = table(200, 4)
    model, exact = VariationalRegression(**PRIORS, **TEXTBOOK).fit(X, y), Quadrature(X, y, **PRIORS)
    assert 0 < exact.log_marginal - model.elbo_ < 0.05
    alpha = model.weight_precision_, model.weight_precision_std_
    assert_allclose(alpha, exact.moments(exact.alpha), rtol=0.01)
    beta = model.noise_precision_, model.noise_precision_std_
    assert_allclose(beta, exact.moments(exact.beta), rtol=0.02)


@pytest.mark.parametrize("shape", [(15, 3), (8, 12)])
def test_gibbs_agrees_with_quadrature(shape):
    X, y = table(*shape)
    model = GibbsRegression(**PRIORS, n_samples=12_000, **TEXTBOOK).fit(X, y)
    exact, error = Quadrature(X, y, **PRIORS), 4 / np.sqrt(model.ess_.min())
    for values, mean, std in (
        (exact.alpha, model.weight_precision_, model.weight_precision_std_),
        (exact.beta, model.noise_precision_, model.noise_precision_std_),
    ):
        true_mean, true_std = exact.moments(values)
        assert abs(mean - true_mean) < error * true_std
        assert abs(std - true_std) < 1.5 * error * true_std
    mean, between = exact.moments(exact.means)
    variance = exact.mass @ np.einsum("kii->ki", exact.covariances) + between**2
    assert (np.abs(model.coef_ - mean) < error * between).all()
    assert_allclose(model.covariance_.diagonal(), variance, rtol=error)
    low, high = model.predict_interval(X[:1] + 1, level=0.9)
    tails = [exact.predictive_cdf(X[0] + 1, end[0]) for end in (low, high)]
    assert_allclose(tails, [0.05, 0.95], atol=0.05 * error)
    # The same tolerance rejects a sampler of a slightly different model.
    wrong = GibbsRegression((3.0, 1.5), PRIORS["noise_prior"], **TEXTBOOK).fit(X, y)
    true_mean, true_std = exact.moments(exact.alpha)
    assert abs(wrong.weight_precision_ - true_mean) > error * true_std


@pytest.mark.parametrize(("shape", "noise"), [((25, 60), 3), ((50, 5), 100), ((5, 2), 1)])
def test_gibbs_mixes_where_the_plain_conditionals_crawl(shape, noise):
    model = GibbsRegression().fit(*table(*shape, noise))
    assert model.ess_.min() > 400 and model.r_hat_.max() < 1.02


def test_gibbs_follows_its_seed_and_start_and_warns_of_a_short_run():
    X, y = table(20, 2)
    with pytest.warns(ConvergenceWarning, match="effective sample size"):
        runs = [
            GibbsRegression(n_samples=40, random_state=seed, init=(3, 4)).fit(X, y)
            for seed in (1, 1, 2)
        ]
    assert runs[0].precision_draws_.shape == (4, 10, 2) and not runs[0].converged_
    assert_allclose(runs[0].precision_trace_[0], (3, 4))
    assert runs[0].noise_precision_ == runs[1].noise_precision_ != runs[2].noise_precision_


@pytest.mark.parametrize("shape", [(20, 4), (3, 6), (40, 20)])
@pytest.mark.parametrize("diagonal", [False, True])
def test_any_gaussian_prior_gives_the_conjugate_update(shape, diagonal):
    X, y = table(*shape)
    root, start = table(shape[1], shape[1], seed=5)
    prior = root @ root.T + 0.1 * np.eye(shape[1])
    prior = np.diag(prior.diagonal()) if diagonal else prior
    model = ConjugateRegression(None, 4, start, prior, fit_intercept=False).fit(X, y)
    covariance = np.linalg.inv(np.linalg.inv(prior) + 4 * X.T @ X)
    assert_allclose(model.covariance_, covariance, atol=1e-10)
    assert_allclose(model.coef_, covariance @ (np.linalg.solve(prior, start) + 4 * X.T @ y))
    expected = dense_log_evidence(X @ prior @ X.T, y - X @ start, 1 / 4)
    assert model.log_evidence_ == pytest.approx(expected)
    spread = np.sqrt(1 / 4 + covariance.sum())
    assert_allclose(model.predict(np.ones((1, shape[1])), return_std=True)[1], spread)
