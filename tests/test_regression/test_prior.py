"""Weights and functions drawn from the prior."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.exceptions import NotFittedError
from sklearn.gaussian_process.kernels import RBF

import regression
from regression import ConjugateRegression, DualRegression

from .reference import LEARNERS, table, wave

DRAWS = 20_000


def assert_moments(draws, mean, covariance):
    """Within four standard errors."""
    variances = np.diag(covariance)
    assert (abs(draws.mean(axis=0) - mean) <= 4 * np.sqrt(variances / DRAWS) + 1e-12).all()
    errors = np.sqrt((np.outer(variances, variances) + covariance**2) / DRAWS)
    assert (abs(np.cov(draws.T) - covariance) <= 4 * errors + 1e-12).all()


def test_a_given_prior_needs_no_fit_and_is_not_fitted_by_drawing():
    covariance, X = np.array([[2, 0.6], [0.6, 0.5]]), table(3, 2)[0]
    model = ConjugateRegression(prior_mean=[1, -2], prior_covariance=covariance)
    weights, intercepts = model.draw_weights(DRAWS, 0, prior=True)
    assert_moments(weights, [1, -2], covariance)
    assert not intercepts.any() and not hasattr(model, "n_features_in_")
    assert_moments(ConjugateRegression(4).draw_functions(X, DRAWS, 0, prior=True), 0, X @ X.T / 4)


@pytest.mark.parametrize("estimator", LEARNERS)
def test_a_learned_prior_has_the_fitted_precision(estimator):
    X, y = table(30, 3)
    X = X * [1, 10, 0.1] + 5
    model = estimator().fit(X, y)
    weights, intercepts = model.draw_weights(DRAWS, 0, prior=True)
    assert_moments(weights, 0, np.diag(1 / (model.weight_precision_ * X.var(axis=0))))
    assert_allclose(weights @ X.mean(axis=0) + intercepts, y.mean())


def test_functions_from_a_kernel_have_its_covariance():
    (x, y), new = wave(40), np.array([[0.0], [0.5], [3.0]])
    for model in (DualRegression("rbf", length_scale=2), DualRegression(RBF(2))):
        assert_moments(model.draw_functions(new, DRAWS, 0, prior=True), 0, RBF(2)(new))
    model = regression.GaussianProcessRegression().fit(x, y)
    covariance = RBF(model.length_scale_)(new) / model.weight_precision_
    assert_moments(model.draw_functions(new, DRAWS, 0, prior=True), y.mean(), covariance)
    model = regression.RelevanceVectorRegression(fit_intercept=False).fit(x, y)
    design = RBF(model.length_scale_)(new, model.relevance_vectors_)
    covariance = design / model.weight_precision_ @ design.T
    assert_moments(model.draw_functions(new, DRAWS, 0, prior=True), 0, covariance)


@pytest.mark.parametrize(
    ("model", "error", "message"),
    [
        (regression.EvidenceRegression(), NotFittedError, "not fitted"),
        (ConjugateRegression(), NotFittedError, "give weight_precision"),
        (ConjugateRegression(1), ValueError, "how many weights"),
        (ConjugateRegression(0, prior_mean=[0]), ValueError, "flat prior"),
    ],
)
def test_a_prior_that_is_not_yet_known_or_flat_is_refused(model, error, message):
    with pytest.raises(error, match=message):
        model.draw_weights(1, prior=True)
