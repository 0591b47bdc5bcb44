"""What is particular to cluster sampling."""

import numpy as np
import pytest
from scipy.stats import chisquare

import mrf
from mrf.engine import clusters
from mrf.engine.layout import TILE
from tests.test_mrf.enumeration import enumerate_model, random_model


def assert_within_monte_carlo_error(model, expected, sweeps):
    runs = [mrf.swendsen_wang(model, sweeps=sweeps, burn_in=20, rng=seed) for seed in range(12)]
    marginals = np.array([run.marginals for run in runs])
    error = marginals.std(axis=0, ddof=1) / np.sqrt(len(runs))
    # A label that is rarer than one draw in a run shows no spread.
    assert np.all(np.abs(marginals.mean(axis=0) - expected) < 6 * error + 1 / sweeps)


@pytest.mark.parametrize("n_labels", [None, 3])
@pytest.mark.parametrize("seed", range(13))
def test_strong_couplings_on_any_stencil(seed, n_labels):
    model = random_model(seed, n_labels, strength=2.0, attractive=True)
    assert_within_monte_carlo_error(model, enumerate_model(model).marginals, 150)


def test_it_mixes_where_gibbs_stalls():
    model = mrf.Ising(np.random.default_rng(0).normal(0, 0.03, (14, 14)), 1.0)
    expected = mrf.exact(model).marginals
    assert_within_monte_carlo_error(model, expected, 200)
    assert np.abs(mrf.gibbs(model, rng=0).marginals - expected).mean() > 0.1


def test_draws_follow_the_joint_distribution():
    model = mrf.Ising([[0.3, -0.2], [0.1, -0.4]], [0.7, 0.3], offsets=[(1, 0), (-1, 1)])
    truth, draws = enumerate_model(model), []
    mrf.swendsen_wang(model, sweeps=12_000, rng=0, callback=lambda s: draws.append(s.labels))
    kept = np.array(draws[50::4])
    counts = [(kept == state).all(axis=(1, 2)).sum() for state in truth.states]
    assert chisquare(counts, len(kept) * truth.probabilities).pvalue > 1e-3


def test_clusters_cross_the_spans_of_a_large_image(monkeypatch):
    model = mrf.Ising(np.random.default_rng(0).normal(0, 0.01, (90, 80)), 0.5)
    whole = mrf.swendsen_wang(model, sweeps=5, burn_in=0, rng=0)
    monkeypatch.setattr(clusters, "_SPAN", TILE)
    cut = mrf.swendsen_wang(model, sweeps=5, burn_in=0, rng=0)
    np.testing.assert_array_equal(whole.sample, cut.sample)


def test_a_start_that_breaks_the_pins_is_mended():
    model = mrf.Ising([np.inf, 0.0, -np.inf], 50.0)
    result = mrf.swendsen_wang(model, init=[0, 0, 0], burn_in=0, rng=0)
    assert result.marginals[[0, 2]].tolist() == [1, 0]
    assert result.marginals[1] == pytest.approx(0.5, abs=4 * 0.5 / np.sqrt(result.sweeps))


def test_negative_couplings_are_refused():
    with pytest.raises(ValueError, match="at least 0"):
        mrf.swendsen_wang(mrf.Ising([0.0, 0.0], -0.1))


def test_strong_data_do_not_trap_a_lone_chain():
    model = mrf.Ising([[100, 100, -90, -90, -90]] * 2, 150.0)
    np.testing.assert_allclose(
        mrf.swendsen_wang(model, rng=0).marginals, mrf.exact(model).marginals, atol=1e-6
    )
