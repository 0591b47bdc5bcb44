"""Is log Z right, and is its standard error honest?"""

import numpy as np
import pytest

import mrf
from mrf.inference.annealing_path import Path
from mrf.runtime.threads import limit_threads
from tests.test_mrf.enumeration import enumerate_model, random_model
from tests.test_mrf.test_exact import read_uai


def test_defaults_on_a_20_by_20_grid():
    model = mrf.Ising(np.zeros((20, 20)), 0.4)
    result = mrf.annealed_importance(model, rng=0)
    assert result.converged
    assert result.standard_error < 0.04
    assert result.log_z == pytest.approx(mrf.exact(model).log_z, abs=4 * result.standard_error)


@pytest.mark.parametrize("n_labels", [None, 3])
@pytest.mark.parametrize("start", ["plain", "hot", "cold"])
@pytest.mark.parametrize("seed", range(1, 8))
def test_each_path_is_unbiased_even_in_a_few_steps(seed, start, n_labels):
    model = random_model(seed, n_labels, strength=0.3, attractive=start == "cold")
    order = [mrf.mean_field(model).marginals] * (start == "cold")
    path = getattr(Path, start)(model, *order)
    logs = np.array([path.run(6, 100 * seed + run)[0] for run in range(60)])
    ratios = np.exp(logs - enumerate_model(model).log_z)
    assert ratios.mean() == pytest.approx(1, abs=4 * ratios.std() / np.sqrt(60) + 1e-5)


@pytest.mark.parametrize(
    ("shape", "coupling", "spread", "sweeps"),
    [((8, 8), 0.3, 0.5, 100), ((8, 8), 1.0, 0.02, 300), ((6, 300), -0.3, 0.3, 20)],
)
def test_errors_are_as_large_as_stated(shape, coupling, spread, sweeps):
    model = mrf.Ising(np.random.default_rng(0).normal(0, spread, shape), coupling)
    truth = mrf.exact(model).log_z
    results = [mrf.annealed_importance(model, runs=16, sweeps=sweeps, rng=s) for s in range(25)]
    scores = [(result.log_z - truth) / result.standard_error for result in results]
    assert 0.3 < np.sqrt(np.mean(np.square(scores))) < 1.7  # uneven weights get a cautious error


@pytest.mark.parametrize("start", ["hot", "cold"])
def test_a_pin_adds_no_weight_on_any_path(start):
    model = mrf.Ising([[np.inf, 0.3, -0.2], [0.1, 0.5, -np.inf]], 1.0)
    path = getattr(Path, start)(model, *[mrf.mean_field(model).marginals] * (start == "cold"))
    assert path.run(5000, 0)[0] == pytest.approx(enumerate_model(model).log_z, abs=0.3)


def test_the_walls_of_an_ordered_strip_are_counted():
    model = mrf.Ising(np.zeros((4, 1000)), 0.8)
    result = mrf.annealed_importance(model, runs=16, sweeps=2000, rng=0)
    assert result.standard_error < 1
    assert result.log_z == pytest.approx(mrf.exact(model).log_z, abs=4 * result.standard_error)


def test_marginals_weigh_both_phases_of_a_frozen_model():
    model = mrf.Ising(np.full((10, 10), 0.005), 1.0)
    result = mrf.annealed_importance(model, runs=200, sweeps=300, rng=0)
    assert np.abs(result.marginals - mrf.exact(model).marginals).max() < 2 / np.sqrt(result.ess)


@pytest.mark.parametrize("n_labels", [None, 3])
@pytest.mark.parametrize("coupling", [300.0, -300.0])
def test_strong_data_do_not_trap_the_runs_under_stronger_couplings(coupling, n_labels):
    # The first column is surest, and the other two outvote it only together.
    field = np.array([[100, -70, -70], [90, -70, -70]]) * np.sign(coupling) ** np.indices(
        (2, 3)
    ).sum(0)
    model = mrf.Ising(field, coupling)
    if n_labels:
        model = mrf.Potts(np.stack([-field, field, 0 * field - np.inf], -1), 2 * coupling)
    result, truth = mrf.annealed_importance(model, sweeps=500, rng=0), enumerate_model(model)
    assert result.log_z == pytest.approx(truth.log_z, abs=4 * result.standard_error + 1e-3)
    assert result.standard_error < 100


def test_a_hard_spin_glass_is_reported_as_hard(shared_data):
    model, _ = read_uai(shared_data / "uai/Grids_16.uai")
    result = mrf.annealed_importance(model, sweeps=10_000, rng=0)
    assert result.converged is False
    assert result.log_z == pytest.approx(mrf.exact(model).log_z, abs=3 * result.standard_error)


def test_runs_that_end_in_a_poor_phase_count_for_little():
    model = mrf.Ising(np.random.default_rng(2).normal(0, 4, (8, 8)), -3.0)
    result = mrf.annealed_importance(model, sweeps=3000, rng=0)
    assert np.abs(result.marginals - mrf.exact(model).marginals).mean() < 0.5 / np.sqrt(result.ess)


def test_too_few_steps_are_not_converged():
    model = mrf.Ising(np.zeros((100, 100)), -0.4)
    result = mrf.annealed_importance(model, sweeps=10, rng=0)
    assert result.converged is False
    assert result.standard_error > 5


def test_independent_sites_are_exact():
    result = mrf.annealed_importance(mrf.Ising([0.5, np.inf, -1e9], 0.0), sweeps=5, rng=0)
    assert result.log_z == pytest.approx(np.log(2 * np.cosh(0.5)) + 1e9, abs=1e-6)
    assert result.standard_error < 1e-6
    assert result.labels[1:].tolist() == [1, 0]


def test_a_seed_repeats_on_any_number_of_threads():
    model, seen = mrf.Ising(np.zeros((9, 9)), 0.6), []
    with limit_threads(1):
        one = mrf.annealed_importance(model, runs=5, sweeps=50, rng=3, callback=seen.append)
    with limit_threads(3):
        three = mrf.annealed_importance(model, runs=5, sweeps=50, rng=3)
    np.testing.assert_array_equal(one.log_weights, three.log_weights)
    np.testing.assert_array_equal(one.marginals, three.marginals)
    assert [(sweep.number, sweep.total) for sweep in seen] == [(n + 1, 5) for n in range(5)]


@pytest.mark.parametrize("options", [{"runs": 3}, {"sweeps": 0}])
def test_bad_options_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        mrf.annealed_importance(mrf.Ising([0.0], 0.0), **options)
