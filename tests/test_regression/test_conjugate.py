import numpy as np
import pytest
from scipy import integrate, stats

from regression import (
    beta_bernoulli,
    beta_bernoulli_log_evidence,
    gaussian_conditional,
    gaussian_marginal,
)


def test_the_coin_follows_bayes_rule():
    tosses, prior = [1, 0, 1, 1, 1, 0, 1], (2.5, 4)

    def joint(bias):
        return stats.beta.pdf(bias, *prior) * bias**5 * (1 - bias) ** 2

    evidence = integrate.quad(joint, 0, 1)[0]
    assert beta_bernoulli_log_evidence(tosses, prior) == pytest.approx(np.log(evidence))
    assert beta_bernoulli(tosses, prior).pdf(0.3) == pytest.approx(joint(0.3) / evidence)
    assert beta_bernoulli(tosses[3:], beta_bernoulli(tosses[:3], prior).args).args == (7.5, 6)
    assert beta_bernoulli([], prior).args == prior


@pytest.mark.parametrize("units", [np.ones(4), np.array([1e-8, 1e7, 1, 1e-3])])
def test_the_joint_is_the_marginal_times_the_conditional(units):
    rng = np.random.default_rng(0)
    root, mean, x = rng.normal(size=(4, 4)), rng.normal(size=4), rng.normal(size=4)
    joint = stats.multivariate_normal(mean, root @ root.T).logpdf(x) - np.log(units).sum()
    gaussian, x = (mean * units, root @ root.T * np.outer(units, units)), x * units
    marginal = gaussian_marginal(*gaussian, keep=[3, 1])
    conditional = gaussian_conditional(*gaussian, given={3: x[3], 1: x[1]})
    assert marginal.logpdf(x[[3, 1]]) + conditional.logpdf(x[[0, 2]]) == pytest.approx(joint)


def test_a_singular_gaussian_pins_its_other_variables():
    rest = gaussian_conditional([0, 0], [[0.1, 0.3], [0.3, 0.9]], {0: 1})
    assert (rest.mean[0], rest.cov[0, 0]) == (pytest.approx(3), 0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: beta_bernoulli([0, 2]), "0 or 1"),
        (lambda: beta_bernoulli([1], (0, 1)), "prior"),
        (lambda: gaussian_marginal([0, 0], [[1, 2], [2, 1]], [0]), "semi-definite"),
        (lambda: gaussian_marginal([0, 0], np.eye(3), [0]), "shape"),
        (lambda: gaussian_marginal([0, 0], np.eye(2), [2]), "from 0 to 1"),
        (lambda: gaussian_conditional([0], [[1]], {0: 1}), "no variable is left"),
        (lambda: gaussian_conditional([0] * 3, np.ones((3, 3)), {0: 1, 1: 2}), "impossible"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
