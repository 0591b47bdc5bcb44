"""What a callback and a trace see, and spins in place of labels."""

import pickle

import numpy as np
import pytest

import mrf
from mrf.inference.common.watching import Watcher

RNG = np.random.default_rng(0)
MASK = RNG.random((9, 11)) < 0.9
ISING = mrf.Ising(RNG.normal(size=MASK.shape), 0.5, mask=MASK)
MODELS = [ISING, *(mrf.Potts(RNG.normal(size=(9, 11, k)), 1.0, mask=MASK) for k in (2, 3))]
SAMPLERS = [mrf.gibbs, mrf.swendsen_wang, mrf.textbook.gibbs]
VARIATIONAL = [mrf.mean_field, mrf.belief_propagation, mrf.textbook.mean_field]
SEARCHES = [mrf.icm, mrf.textbook.icm, mrf.textbook.anneal]


def seeded(method):
    return {"rng": 0} if method in (*SAMPLERS, mrf.textbook.anneal) else {}


@pytest.mark.parametrize("model", MODELS, ids=repr)
@pytest.mark.parametrize("method", SAMPLERS + VARIATIONAL + SEARCHES)
def test_a_kept_sweep_shows_what_it_showed_at_the_time(method, model):
    kept, read = [], []
    options = {"sweeps": 4, **seeded(method)}
    result = method(model, callback=kept.append, **options)
    method(model, callback=lambda sweep: read.append((sweep.labels, sweep.marginals)), **options)
    for sweep, (labels, marginals) in zip(pickle.loads(pickle.dumps(kept)), read, strict=True):
        np.testing.assert_array_equal(sweep.labels, labels)
        np.testing.assert_array_equal(sweep.marginals, marginals)
    if method in VARIATIONAL:
        np.testing.assert_array_equal(kept[-1].marginals, result.marginals)
        assert not np.allclose(kept[0].marginals, result.marginals)
    else:
        assert kept[0].means is None


def test_means_are_spins_and_zero_outside_the_mask():
    frames = []
    result = mrf.mean_field(ISING, callback=frames.append)
    np.testing.assert_allclose(frames[-1].means, (2 * result.marginals - 1) * MASK)


def test_a_callback_that_only_counts_copies_nothing():
    numbers = []
    watcher = Watcher(
        1, pytest.fail, pytest.fail, False, lambda sweep: numbers.append(sweep.number)
    )
    watcher.start()
    watcher.after_sweep()
    assert numbers == [1]


@pytest.mark.parametrize("model", MODELS, ids=repr)
@pytest.mark.parametrize("method", SAMPLERS + SEARCHES)
def test_a_trace_runs_from_the_start_through_every_sweep(method, model):
    frames, start = [], RNG.integers(model.n_labels, size=model.shape)
    found = method(
        model, init=start, sweeps=3, trace=True, callback=frames.append, **seeded(method)
    )
    images = [start, *(frame.labels for frame in frames)]
    np.testing.assert_allclose(found.trace, [model.energy(image) for image in images])


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_mean_field_s_first_bound_is_that_of_its_start(model):
    start = RNG.integers(model.n_labels, size=model.shape)
    found = mrf.mean_field(model, init=start, sweeps=1, trace=True)
    assert found.trace[0] == pytest.approx(-model.energy(start))


@pytest.mark.parametrize("dtype", [np.int8, int, float])
@pytest.mark.parametrize("method", [mrf.icm, mrf.gibbs, mrf.mean_field, mrf.textbook.mean_field])
def test_spins_stand_for_labels(method, dtype):
    labels = RNG.integers(2, size=MASK.shape)
    spins = ((2 * labels - 1) * MASK).astype(dtype)
    assert ISING.energy(spins) == ISING.energy(labels)
    runs = [method(ISING, init=x, sweeps=2, trace=True, **seeded(method)) for x in (spins, labels)]
    np.testing.assert_array_equal(runs[0].trace, runs[1].trace)


@pytest.mark.parametrize("values", [[-1, 0, 1], [-1, 0.5, 1], [-1, 1, np.nan], [-1, 1, 2]])
def test_a_mixture_of_spins_and_labels_is_refused(values):
    model = mrf.Ising(np.zeros(3), 1.0)
    with pytest.raises(ValueError, match="spins"):
        model.energy(values)
    with pytest.raises(ValueError, match="spins"):
        mrf.mean_field(model, init=values)
