"""Several chains: do they tell a stuck sampler from one that mixes?"""

import subprocess
import sys

import numpy as np
import pytest
from arviz_stats.base import array_stats

import mrf
from mrf.inference.common.diagnostics import Diagnostics
from mrf.runtime.threads import limit_threads
from tests.test_mrf.enumeration import enumerate_model, random_model

SAMPLERS = [mrf.gibbs, mrf.swendsen_wang]


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_one_chain_gives_no_verdict(sampler):
    result = sampler(mrf.Ising(np.zeros((4, 4)), 0.2), rng=0)
    assert (result.converged, result.r_hat, result.ess, result.site_r_hat) == (None,) * 4


def test_one_chain_does_not_load_arviz():
    code = (
        "import mrf, sys; mrf.gibbs(mrf.Ising([1., 0.], .2)); print('arviz_stats' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


@pytest.mark.parametrize("sampler", SAMPLERS)
@pytest.mark.parametrize("n_labels", [None, 2, 3])
@pytest.mark.parametrize("seed", range(1, 6))
def test_pooled_chains_match_enumeration(sampler, n_labels, seed):
    model = random_model(seed, n_labels, strength=0.3, attractive=True)
    result = sampler(model, sweeps=301, chains=3, rng=seed)
    assert result.converged is True
    assert result.sweeps == 301
    error = np.abs(result.marginals - enumerate_model(model).marginals).max()
    assert error < 4 * 0.5 / np.sqrt(result.ess)


@pytest.mark.parametrize("chains", [2, 4])
@pytest.mark.parametrize("coupling", [1.0, -1.0])
def test_frozen_lattice_is_not_converged(chains, coupling):
    result = mrf.gibbs(mrf.Ising(np.zeros((24, 24)), coupling), chains=chains, rng=0)
    assert result.converged is False
    assert result.r_hat > 2


@pytest.mark.parametrize("n_labels", [2, 4])
def test_a_small_stuck_region_is_found_and_clusters_free_it(n_labels):
    log_likelihood = np.random.default_rng(0).normal(size=(150, 150, n_labels))
    log_likelihood[70:72, 70:72] = 0
    down, across = np.full((2, 150, 150), 0.3)
    down[70, 70:72] = across[70:72, 70] = 20
    model = mrf.Potts(log_likelihood, [down, across])
    stuck = mrf.gibbs(model, sweeps=200, chains=4, rng=0)
    assert stuck.converged is False
    assert np.argwhere(stuck.site_r_hat > 1.1).tolist() == [[70, 70], [70, 71], [71, 70], [71, 71]]
    assert mrf.swendsen_wang(model, sweeps=100, burn_in=10, chains=2, rng=0).converged is True


def test_effective_sample_size_of_independent_draws_is_their_number():
    result = mrf.gibbs(mrf.Ising(np.zeros((10, 10)), 0.0), chains=4, rng=0)
    critical = mrf.gibbs(mrf.Ising(np.zeros((10, 10)), 0.44), chains=4, rng=0)
    assert result.ess == pytest.approx(2000, rel=0.25)
    assert critical.ess < 500


def test_a_model_with_no_doubt_is_converged():
    result = mrf.gibbs(mrf.Ising([np.inf, -np.inf, 90.0], 0.5), chains=2, rng=0)
    assert (result.converged, result.r_hat) == (True, 1.0)
    np.testing.assert_array_equal(result.marginals, [1, 0, 1])


def test_site_r_hat_matches_arviz_on_the_draws():
    rng = np.random.default_rng(0)
    draws = rng.random((4, 2000, 6)) < rng.uniform(0.1, 0.9, (4, 1, 6))
    diagnostics = Diagnostics(mrf.Ising(np.zeros(6), 0.0), 4)
    for half in draws.reshape(8, 1000, 6):
        for draw in half[:10]:
            diagnostics.record(draw)
        diagnostics.add_half(half.mean(axis=0), 1000)
    expected = array_stats.rhat(draws.transpose(2, 0, 1).astype(float), method="split")
    np.testing.assert_allclose(diagnostics.conclude()[2], expected, rtol=3e-3)


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_watching_and_threads_change_nothing(sampler):
    model, seen = mrf.Ising(np.random.default_rng(0).normal(size=(600, 500)), 0.5), []
    options = {"sweeps": 9, "burn_in": 3, "chains": 2, "rng": 1}
    with limit_threads(1):
        watched = sampler(model, trace=True, callback=seen.append, **options)
    with limit_threads(3):
        plain = sampler(model, **options)
    np.testing.assert_array_equal(plain.marginals, watched.marginals)
    assert plain.ess == watched.ess
    assert [(sweep.number, sweep.total) for sweep in seen] == [(n + 1, 24) for n in range(24)]
    assert len(watched.trace) == 1 + 3 + 9
    assert watched.trace[-1] == model.energy(watched.sample)


def test_long_chains_are_thinned_evenly():
    result = mrf.gibbs(mrf.Ising([0.3, -0.2], 0.2), sweeps=9001, burn_in=7, chains=2, rng=0)
    assert result.ess == pytest.approx(6000, rel=0.15)


@pytest.mark.parametrize(
    ("options", "error"),
    [({"chains": 0}, ValueError), ({"chains": 2.0}, TypeError), ({"sweeps": 7}, ValueError)],
)
def test_bad_options_are_named(options, error):
    with pytest.raises(error, match=next(iter(options))):
        mrf.gibbs(mrf.Ising([0.0], 0.0), **{"chains": 2, **options})
