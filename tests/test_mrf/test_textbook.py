"""The textbook methods against loops over single sites, and the engine against them."""

import numpy as np
import pytest

import mrf
from mrf import textbook
from mrf.textbook.graph import ORDERS
from tests.test_mrf.enumeration import edges, enumerate_model, random_model, sites

SEQUENTIAL = ORDERS[:3]


def grid(n_labels, shape=(14, 17)):
    rng = np.random.default_rng(0)
    mask = rng.random(shape) < 0.9
    if n_labels is None:
        return mrf.Ising(rng.normal(size=shape), 0.6, mask=mask)
    return mrf.Potts(rng.normal(size=(*shape, n_labels)), 0.9, mask=mask)


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("seed", range(13))
def test_a_sweep_is_the_loop_over_single_sites(seed, order):
    model = random_model(seed, strength=1.0)
    visited = sites(model)
    if order == "checkerboard":
        visited.sort(key=lambda site: sum(site) % 2)
    if order == "random":
        visited = [
            visited[i] for i in np.argsort(np.random.default_rng(1).permutation(len(visited)))
        ]
    start = np.random.default_rng(seed).random(model.shape).astype(np.float32).astype(float)
    means = 2 * start - 1
    seen = means.copy() if order == "synchronous" else means
    for site in visited:
        pairs = [(j, b if a == site else a) for a, b, j in edges(model) if site in (a, b)]
        means[site] = np.tanh(model.field[site] + sum(j * seen[other] for j, other in pairs))
    found = textbook.mean_field(model, order=order, init=start, sweeps=1, rng=1)
    inside = found.labels >= 0
    np.testing.assert_allclose(2 * found.marginals[inside] - 1, means[inside], atol=1e-12)


@pytest.mark.parametrize("n_labels", [None, 2, 4])
@pytest.mark.parametrize("shape", [(30,), (14, 17), (5, 6, 7)])
def test_the_engine_takes_the_textbook_s_steps(n_labels, shape):
    model = grid(n_labels, shape)
    for name, options in (("icm", {}), ("mean_field", {"sweeps": 6, "tol": 0})):
        ours, theirs = [], []
        options |= {"trace": True}
        slow = getattr(textbook, name)(model, order="checkerboard", callback=ours.append, **options)
        fast = getattr(mrf, name)(model, callback=theirs.append, **options)
        assert (fast.sweeps, fast.converged) == (slow.sweeps, slow.converged)
        np.testing.assert_allclose(fast.trace, slow.trace, rtol=1e-5)
        for one, other in zip(ours, theirs, strict=True):
            np.testing.assert_array_equal(one.labels, other.labels)
            if name == "mean_field":
                np.testing.assert_allclose(one.marginals, other.marginals, atol=1e-5)


@pytest.mark.parametrize("n_labels", [None, 3])
@pytest.mark.parametrize("seed", range(10))
def test_on_any_stencil_the_engine_ends_where_the_textbook_stays(seed, n_labels):
    model = random_model(seed, n_labels)
    assert textbook.icm(model, init=mrf.icm(model).labels).sweeps == 1
    fast = mrf.mean_field(model, tol=1e-6, trace=True)
    slow = textbook.mean_field(model, init=fast.marginals, sweeps=1)
    np.testing.assert_allclose(slow.marginals, fast.marginals, atol=1e-4)
    assert slow.log_z == pytest.approx(fast.log_z, abs=1e-5)
    assert slow.log_z <= enumerate_model(model).log_z + 1e-9
    assert fast.trace[0] == pytest.approx(textbook.mean_field(model, trace=True).trace[0])


def copies(scores, coupling, count):
    """A model of many separate copies of a 2×2 one, so that each sweep draws many images."""
    kind = mrf.Ising if scores.ndim == 2 else mrf.Potts
    stack = np.broadcast_to(scores, (count, *scores.shape))
    return kind(scores, coupling), kind(stack, coupling, offsets=[(0, 1, 0), (0, 0, 1)])


@pytest.mark.parametrize("order", [*ORDERS, "the engine's"])
@pytest.mark.parametrize("shape", [(2, 2), (2, 2, 3)])
def test_draws_follow_the_model_unless_they_are_synchronous(shape, order):
    count = 4000
    one, many = copies(np.random.default_rng(0).normal(0, 0.4, shape), 0.5, count)
    sampler, options = (textbook.gibbs, {"order": order}) if order in ORDERS else (mrf.gibbs, {})
    draws = sampler(many, sweeps=1, burn_in=25, rng=0, **options).sample
    truth = enumerate_model(one)
    counts = (draws[:, None] == truth.states).all(axis=(2, 3)).sum(axis=0)
    expected = count * truth.probabilities
    freedom = len(counts) - 1
    chi_squared = np.sum((counts - expected) ** 2 / expected)
    assert (chi_squared < freedom + 5 * np.sqrt(2 * freedom)) == (order != "synchronous")


def test_gibbs_averages_the_draws_after_the_burn_in():
    frames = []
    found = textbook.gibbs(grid(3), sweeps=5, burn_in=3, rng=0, callback=frames.append)
    draws = np.array([frame.labels for frame in frames[3:]])
    np.testing.assert_allclose(found.marginals, (draws[..., None] == np.arange(3)).mean(axis=0))


@pytest.mark.parametrize("order", SEQUENTIAL)
@pytest.mark.parametrize("n_labels", [None, 3])
def test_objectives_move_one_way_and_annealing_ends_lower(order, n_labels):
    model = grid(n_labels)
    descent = textbook.icm(model, order=order, rng=0, trace=True)
    assert np.diff(descent.trace)[:-1].max() < 0
    ascent = textbook.mean_field(model, order=order, rng=0, sweeps=20, trace=True)
    assert np.diff(ascent.trace).min() > -1e-9
    lowest = model.energy(mrf.graph_cut(model).labels)
    cooled = textbook.anneal(model, order=order, rng=0, sweeps=100, trace=True)
    assert cooled.trace[-1] - lowest < 0.4 * (descent.trace[-1] - lowest)


@pytest.mark.parametrize("n_labels", [None, 3])
def test_a_loop_of_one_s_own_can_take_single_sites(n_labels):
    graph = textbook.Graph(grid(n_labels))
    x = graph.start()
    singly = [graph.local_field(x, i) for i in graph.sites]
    np.testing.assert_allclose(singly, graph.local_field(x, graph.sites))
    with pytest.raises(TypeError, match="not ndarray"):
        textbook.Graph(x)


def test_synchronous_icm_can_oscillate():
    model, start = mrf.Ising(np.zeros((4, 4)), 1.0), np.indices((4, 4)).sum(axis=0) % 2
    found = textbook.icm(model, order="synchronous", init=start, sweeps=10)
    assert not found.converged
    np.testing.assert_array_equal(found.labels, start)


@pytest.mark.parametrize("name", ["icm", "gibbs", "mean_field", "anneal"])
def test_pins_hold_and_bad_options_are_named(name):
    method, model = getattr(textbook, name), mrf.Ising([-np.inf, 3.0, np.inf, -3.0], 1.0)
    assert method(model, init=[1, 1, 0, 0], sweeps=3).labels[[0, 2]].tolist() == [0, 1]
    for option, value in (("order", "spiral"), ("sweeps", 0), ("init", [2] * 4), ("rng", "a")):
        with pytest.raises((TypeError, ValueError), match=option):
            method(model, **{option: value})
