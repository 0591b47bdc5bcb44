"""Belief propagation against exact answers on trees, and against a plain version on loops."""

import numpy as np
import pytest
from scipy.special import logsumexp, softmax, xlogy

import mrf
from mrf.runtime.threads import limit_threads
from tests.test_mrf.enumeration import edges, enumerate_model, random_model, site_terms, sites


def plain_propagation(model):
    """Marginals, and minus the Bethe free energy from its definition by energy and entropy."""
    terms, count = site_terms(model), model.n_labels
    pattern = 2 * np.eye(2) - 1 if isinstance(model, mrf.Ising) else np.eye(count)
    links = {(i, j): coupling * pattern for i, j, coupling in edges(model)}
    both = links | {(j, i): table for (i, j), table in links.items()}
    sent = {pair: np.zeros(count) for pair in both}

    def belief(site, without=None):
        return terms[site] + sum(m for (i, j), m in sent.items() if j == site and i != without)

    for _ in range(40):
        for (i, j), table in both.items():
            message = np.logaddexp.reduce(belief(i, j)[:, None] + table)
            sent[i, j] = message - message.max()
    marginals, bethe = np.zeros(terms.shape), 0.0
    for site in sites(model):
        p = marginals[site] = softmax(belief(site))
        degree = sum(j == site for _, j in both)
        bethe += p[p > 0] @ terms[site][p > 0] + (degree - 1) * xlogy(p, p).sum()
    for (i, j), table in links.items():
        p = softmax(belief(i, j)[:, None] + table + belief(j, i))
        bethe += np.sum(p * table - xlogy(p, p))
    return marginals[..., 1] if isinstance(model, mrf.Ising) else marginals, bethe


@pytest.mark.parametrize("n_labels", [None, 2, 3])
@pytest.mark.parametrize("seed", range(13))
def test_loopy_fixed_point_on_any_stencil(seed, n_labels):
    model = random_model(seed, n_labels, strength=0.3)
    marginals, bethe = plain_propagation(model)
    for tol, error in ((1e-5, 1e-4), (1e-10, 2e-7)):
        result = mrf.belief_propagation(model, tol=tol)
        assert result.converged
        np.testing.assert_allclose(result.marginals, marginals, atol=error)
        assert result.log_z == pytest.approx(bethe, abs=error)


@pytest.mark.parametrize("strength", [0.5, 2.4, 7.9, 30, 2000])
@pytest.mark.parametrize("n_labels", [None, 4])
@pytest.mark.parametrize(("shape", "step"), [((300,), (1,)), ((1, 90), (0, -2)), ((5, 9), (1, -1))])
def test_exact_on_chains_of_any_strength_in_one_sweep(shape, step, n_labels, strength):
    rng = np.random.default_rng(0)
    lattice = {"offsets": [step], "mask": rng.random(shape) < 0.97}
    coupling = [rng.uniform(-strength, strength, shape)]
    values = rng.normal(size=(*shape, n_labels or 1)) * rng.choice([0.1, strength], (*shape, 1))
    values[rng.random(shape) < 0.05, 0] *= np.inf
    if n_labels:
        model = mrf.Potts(-np.abs(values), coupling, **lattice)
    else:
        model = mrf.Ising(values[..., 0], coupling, **lattice)
    result, truth = mrf.belief_propagation(model), mrf.exact(model)
    assert (result.sweeps, result.converged) == (1, True)
    np.testing.assert_allclose(result.marginals, truth.marginals, atol=2e-7)
    assert result.log_z == pytest.approx(truth.log_z, rel=1e-9)


def test_a_long_stiff_chain_carries_one_pin_to_its_end():
    field = np.zeros(100_000)
    field[-1] = np.inf
    expected = 0.5 + 0.5 * np.tanh(6.0) ** np.arange(len(field))[::-1]
    result = mrf.belief_propagation(mrf.Ising(field, 6.0))
    np.testing.assert_allclose(result.marginals, expected, atol=1e-6)


@pytest.mark.parametrize("coupling", [-1.0, 2.4, 7.0, -40.0, 1e30])
def test_exact_on_a_tree_cut_from_a_grid(coupling):
    comb = np.ones((4, 5), bool)
    comb[1:, 1::2] = False
    model = mrf.Ising(np.random.default_rng(0).normal(0, 0.4, comb.shape), coupling, mask=comb)
    result = mrf.belief_propagation(model)
    if coupling > 1e3:  # one block, whose odds the oracle would round away
        total = model.field.sum() * np.array([-1, 1])
        expected, log_z = comb * softmax(total)[1], 13 * coupling + logsumexp(total)
    else:
        _, _, log_z, expected = enumerate_model(model)
    np.testing.assert_allclose(result.marginals, expected, atol=2e-4)
    assert result.log_z == pytest.approx(log_z, rel=1e-5)


def test_damping_settles_a_frustrated_model():
    rng = np.random.default_rng(1)
    model = mrf.Ising(rng.normal(0, 0.1, (8, 8)), -0.45, offsets=[(1, 0), (0, 1), (1, 1), (1, -1)])
    assert not mrf.belief_propagation(model, damping=0).converged
    assert mrf.belief_propagation(model).converged


@pytest.mark.parametrize("coupling", [0.6, 9.0])
def test_watching_and_threads_change_nothing(coupling):
    model, seen = mrf.Ising(np.random.default_rng(0).normal(size=(600, 500)), coupling), []
    with limit_threads(1):
        watched = mrf.belief_propagation(model, sweeps=4, tol=0, trace=True, callback=seen.append)
    with limit_threads(3):
        plain = mrf.belief_propagation(model, sweeps=4, tol=0)
    np.testing.assert_array_equal(plain.marginals, watched.marginals)
    assert (plain.sweeps, plain.converged, len(seen)) == (4, False, 4)
    assert watched.trace[-1] == plain.log_z


@pytest.mark.parametrize("shape", [(30, 30), (700, 900)])
def test_it_stops_at_the_same_sweep_whether_or_not_it_is_watched(shape):
    model = mrf.Ising(np.random.default_rng(0).normal(1, 1, shape), 0.5)
    plain, watched = (mrf.belief_propagation(model, callback=each) for each in (None, id))
    assert plain.converged
    assert plain.sweeps == watched.sweeps
    np.testing.assert_array_equal(plain.marginals, watched.marginals)


@pytest.mark.parametrize("coupling", [-2.4, -11.0, 1.5, 14.9, 70.0])
def test_factors_agree_with_logarithms_up_to_their_limits(coupling, monkeypatch):
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(9, 11, 5)) * rng.choice([1, 4 * coupling], (9, 11, 1))
    scores[rng.random(scores.shape) < [0, 0.2, 0.2, 0.2, 0.2]] = -np.inf
    model = mrf.Potts(scores, [coupling, coupling * rng.random((9, 11))])
    quick = mrf.belief_propagation(model, sweeps=6, tol=0, damping=0)
    monkeypatch.setattr("mrf.messages.odds.OddsMessages.LIMITS", ())
    sound = mrf.belief_propagation(model, sweeps=6, tol=0, damping=0)
    np.testing.assert_allclose(quick.marginals, sound.marginals, atol=1e-4)
    assert quick.log_z == pytest.approx(sound.log_z, abs=1e-3)


@pytest.mark.parametrize("damping", [-0.1, 1, np.nan])
def test_bad_damping_is_refused(damping):
    with pytest.raises(ValueError, match="damping"):
        mrf.belief_propagation(mrf.Ising([0.0, 0.0], 0.1), damping=damping)
