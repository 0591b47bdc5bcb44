"""The additive classifier against its mode, its curvature and known truths."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special

from regression import AdditiveClassifier

from .test_additive import numbers


def test_laplace_is_the_mode_and_its_curvature_even_under_separation():
    x = np.linspace(-1, 1, 21)
    design, signs = np.column_stack([np.ones(21), x]), np.where(x > 0.25, 1, -1)
    found = numbers(AdditiveClassifier("x").fit({"x": x}, x > 0.25))
    # Under a Cauchy prior of scale s, a weight's expected precision is 2 / (s² + E[w²]).
    prior = 2 / (np.array([10, 2.5 * 3.29 / 1.8]) ** 2 + found[:, 0] ** 2 + found[:, 1] ** 2)

    def cost(w):
        return prior @ w**2 / 2 - special.log_expit(signs * (design @ w)).sum()

    mode = optimize.minimize(cost, [0, 0]).x
    p = special.expit(design @ mode)
    covariance = np.linalg.inv(np.diag(prior) + (design.T * p * (1 - p)) @ design)
    assert_allclose(found[:, :2], np.column_stack([mode, covariance.diagonal() ** 0.5]), rtol=2e-3)


def test_a_strong_effect_of_a_skewed_input_is_not_shrunk():
    rng = np.random.default_rng(0)
    x = rng.lognormal(0, 2, 500)
    y = rng.random(500) < special.expit(2 * x - 2)
    free = optimize.minimize(
        lambda w: -special.log_expit(np.where(y, 1, -1) * (w[0] + w[1] * x)).sum(), [0, 0]
    ).x
    slope = AdditiveClassifier("x").fit({"x": x}, y).coefficients()["x"]
    assert abs(slope.mean - free[1]) < slope.std / 3


@pytest.mark.parametrize("terms", [None, "s(x0) + s(x1)"])
def test_curves_that_separate_the_classes_settle(terms):
    X = np.random.default_rng(0).normal(size=(600, 2))
    y = (X**2).sum(axis=1) > 1
    model = AdditiveClassifier(terms).fit(X[:150], y[:150])
    assert model.converged_ and not model.checks_.findings
    assert np.all(np.diff(model.trace_) > 0) and model.trace_[-1] == model.log_evidence_
    assert model.log_density(X[150:], y[150:]).mean() > -0.15


@pytest.mark.parametrize("solver", ["evidence", "em", "variational"])
def test_the_classifier_recovers_a_curve(solver):
    rng = np.random.default_rng(0)
    X = {"x": rng.uniform(-3, 3, 1000)}
    truth = special.expit(2 * np.sin(X["x"]))
    model = AdditiveClassifier("s(x)", solver=solver).fit(
        X, np.where(rng.random(1000) < truth, "b", "a")
    )
    assert np.abs(model.predict_proba(X)[:, 1] - truth).mean() < 0.04
