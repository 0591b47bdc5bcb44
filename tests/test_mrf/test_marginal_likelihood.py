"""p(y) against its definition."""

import itertools

import numpy as np
import pytest
from scipy import stats
from scipy.special import logsumexp

import mrf
from tests.test_mrf.enumeration import enumerate_model

FLIPS = {"noise": mrf.Flip(0.2, 0.05), "levels": (0, 1), "coupling": 0.45}


def by_definition(log_likelihood, prior):
    """ln Σₓ p(y|x)·p(x)."""
    truth, inside = enumerate_model(prior), True if prior.mask is None else prior.mask
    picked = np.take_along_axis(log_likelihood[None], truth.states[..., None].clip(0), axis=-1)
    logs = np.where(inside, picked[..., 0], 0).reshape(len(picked), -1).sum(axis=1)
    return logsumexp(logs, b=truth.probabilities)


def test_it_sums_to_one_over_all_noisy_images():
    images = np.array(list(itertools.product([0, 1], repeat=6)), np.uint8).reshape(-1, 2, 3)
    total = sum(np.exp(mrf.marginal_likelihood(image, **FLIPS).log_p) for image in images)
    assert total == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("masked", [False, True])
def test_flips(masked):
    rng = np.random.default_rng(0)
    image, mask = rng.integers(2, size=(3, 4)), rng.random((3, 4)) < 0.8 if masked else None
    table = np.log([[0.8, 0.05], [0.2, 0.95]])  # [seen, clean]
    found = mrf.marginal_likelihood(image, mask=mask, **FLIPS)
    expected = by_definition(table[image], mrf.Ising(np.zeros((3, 4)), 0.45, mask=mask))
    assert found.log_p == pytest.approx(expected, abs=1e-5)
    assert (found.method, found.standard_error, found.converged) == ("exact", 0, True)


@pytest.mark.parametrize("spread", [60, 0])
def test_gaussian_noise_is_a_density_in_the_image_s_units(spread):
    image = np.random.default_rng(0).normal(110, spread, (3, 4))
    found = mrf.marginal_likelihood(image, noise=mrf.Gaussian(40), levels=(50, 200), coupling=0.3)
    densities = stats.norm.logpdf(image[..., None], [50, 200], 40)
    expected = by_definition(densities, mrf.Ising(np.zeros((3, 4)), 0.3))
    assert found.log_p == pytest.approx(expected, abs=1e-4)


def test_a_potts_model_brings_its_own_likelihood():
    logs = np.random.default_rng(0).normal(size=(2, 3, 3))
    logs[0, 0, 1] = -np.inf
    expected = by_definition(logs, mrf.Potts(np.zeros((2, 3, 3)), -0.7))
    assert mrf.marginal_likelihood(mrf.Potts(logs, -0.7)).log_p == pytest.approx(expected)


def test_the_estimate_agrees_with_the_exact_sum(monkeypatch):
    image = np.random.default_rng(0).random((10, 30)) < np.where(np.arange(30) < 15, 0.1, 0.9)
    options = {"noise": mrf.Flip(0.1), "coupling": 0.9}
    expected = mrf.marginal_likelihood(image, **options)

    def refuse(model):
        raise mrf.IntractableError

    monkeypatch.setattr(mrf, "exact", refuse)
    found = mrf.marginal_likelihood(image, sweeps=1000, **options)
    assert found.method == "annealed_importance"
    assert 0 < found.standard_error < 0.2
    assert found.log_p == pytest.approx(expected.log_p, abs=4 * found.standard_error)


def test_a_wide_image_prefers_what_was_learned_to_a_wrong_model():
    image = mrf.read_image(mrf.sample("horse_noisy"))[180:240, 40:100]
    learned = mrf.marginal_likelihood(image, sweeps=100)
    wrong = mrf.marginal_likelihood(image, noise=mrf.Flip(0.25), coupling=0.3, sweeps=100)
    assert learned.noise.rate == pytest.approx(0.1, abs=0.03)
    assert learned.log_p - wrong.log_p > 10 * np.hypot(learned.standard_error, wrong.standard_error)


def test_bad_input_is_named():
    with pytest.raises(TypeError, match="only ratios"):
        mrf.marginal_likelihood(mrf.Ising([0.0], 0.1))
    with pytest.raises(ValueError, match="coupling describes an image"):
        mrf.marginal_likelihood(mrf.Potts([[0.0, 1.0]], 0.1), coupling=0.2)
