"""The engine on images large enough for tiles, waves and threads."""

import numpy as np
import pytest
from scipy import special

import mrf
from mrf.engine import ranks
from mrf.engine.layout import Layout
from mrf.lattice import box_offsets
from mrf.runtime.threads import limit_threads

STENCILS = {
    "1-D": ((70_001,), [(1,), (3,)]),
    "4 neighbours": ((701, 903), None),
    "24 neighbours": ((500, 333), box_offsets(2, 2)),
    "strip": ((30_000, 5), box_offsets(2, 1)),
    "volume": ((60, 70, 81), None),
    "26 neighbours": ((40, 30, 31), box_offsets(3, 1)),
    "lopsided": ((300, 400), [(0, 7), (-5, 1), (400, 0)]),
}


def large_model(name, seed=0):
    shape, offsets = STENCILS[name]
    rng = np.random.default_rng(seed)
    count = len(offsets or shape)
    coupling = [
        rng.uniform(-0.5, 1.0, shape if edge == 1 else None) / count for edge in range(count)
    ]
    return mrf.Ising(
        rng.normal(size=shape), coupling, offsets=offsets, mask=rng.random(shape) < 0.9
    )


def local_field(model, spins):
    """field + Σ J·spin[neighbour], by shifting whole arrays."""
    spins, total = spins * model.mask, model.field.copy()
    for offset, coupling in zip(model.offsets, model.coupling, strict=True):
        here = tuple(
            slice(max(-d, 0), max(n - max(d, 0), 0))
            for d, n in zip(offset, model.shape, strict=True)
        )
        there = tuple(
            slice(max(d, 0), max(n - max(-d, 0), 0))
            for d, n in zip(offset, model.shape, strict=True)
        )
        weight = np.broadcast_to(coupling, model.shape)[here]
        total[here] += weight * spins[there]
        total[there] += weight * spins[here]
    return total


@pytest.mark.parametrize("name", STENCILS)
def test_icm_leaves_no_site_that_would_rather_flip(name):
    model = large_model(name)
    result = mrf.icm(model)
    spins = 2.0 * result.labels - 1
    assert result.converged
    assert (spins * local_field(model, spins))[model.mask].min() >= 0


@pytest.mark.parametrize("seed", range(12))
def test_icm_on_ranks_moves_as_it_does_on_the_field_itself(seed):
    """Fields on and a rounding error beside the multiples of J, huge, tiny and infinite."""
    rng = np.random.default_rng(seed)
    shape, radius = [((400,), 15), ((40, 50), 1), ((40, 50), 2), ((9, 10, 11), 1)][seed % 4]
    offsets, size = box_offsets(len(shape), radius), 2.0 ** rng.integers(-40, 40)
    field = size * rng.integers(-2 * len(offsets) - 2, 2 * len(offsets) + 3, shape) / 2
    field *= rng.choice([1, 1, 1 + 1e-12, 1 - 1e-12, 1.3, 1e-12, 1e200], shape)
    field.flat[:2] = np.inf, -np.inf
    signs, mask = rng.choice([-1, 0, 1, 1], len(offsets)), rng.random(shape) < 0.9
    signs[0] = 1
    ranked = mrf.Ising(field, size * signs, offsets=offsets, mask=mask)
    plain = mrf.Ising(field, [np.full(shape, j) for j in size * signs], offsets=offsets, mask=mask)
    assert ranks.can_rank(ranked) and not ranks.can_rank(plain)
    for init in (None, rng.integers(2, size=shape)):
        assert np.array_equal(mrf.icm(ranked, init=init).labels, mrf.icm(plain, init=init).labels)


@pytest.mark.parametrize("odds", [2.0**-19, 3 * 2.0**-17])
@pytest.mark.parametrize("side", [1, -1])
def test_gibbs_draws_events_finer_than_its_16_leading_random_bits(odds, side):
    """With 16 bits alone the first would never happen, and the second a third too seldom."""
    model, rare = mrf.Ising(np.full(1 << 20, side * np.log(odds) / 2), 0.0), []
    count = lambda sweep: rare.append(np.count_nonzero(sweep.labels == (side > 0)))  # noqa: E731
    mrf.gibbs(model, sweeps=64, burn_in=0, rng=0, callback=count)
    expected = 64 * odds * model.field.size
    assert abs(sum(rare) - expected) < 4.5 * np.sqrt(expected)


@pytest.mark.parametrize("name", STENCILS)
def test_mean_field_ends_at_a_fixed_point(name):
    model = large_model(name)
    result = mrf.mean_field(model, tol=1e-5)
    means = 2.0 * result.marginals - 1
    assert result.converged
    assert np.abs(means - np.tanh(local_field(model, means)))[model.mask].max() < 1e-4


@pytest.mark.parametrize("name", [*STENCILS, "past the cache"])
def test_threads_and_waves_do_not_change_the_answer(name):
    if name in STENCILS:
        model = large_model(name)
    else:
        model = mrf.Ising(np.random.default_rng(0).normal(size=(90, 140, 130)), 0.4)

    def answers(threads, callback):
        with limit_threads(threads):
            return (
                mrf.gibbs(model, sweeps=11, burn_in=2, rng=3, callback=callback).marginals,
                mrf.mean_field(model, sweeps=9, tol=0, callback=callback).marginals,
                mrf.icm(model, callback=callback).labels,
            )

    one_sweep_at_a_time = answers(1, lambda sweep: None)
    for threads in (1, 2, 5):
        for expected, found in zip(one_sweep_at_a_time, answers(threads, None), strict=True):
            assert np.array_equal(expected, found)


def test_potts_with_a_hopeless_third_label_is_the_ising_model():
    field = np.random.default_rng(0).normal(size=(300, 400))
    potts = mrf.Potts(np.stack([-field, field, np.full_like(field, -np.inf)], -1) + 1e9, 0.4)
    expected, found = (mrf.mean_field(m, tol=1e-6) for m in (mrf.Ising(field, 0.2), potts))
    np.testing.assert_allclose(found.marginals[..., 1], expected.marginals, atol=1e-5)
    assert np.array_equal(mrf.icm(potts).labels, mrf.icm(mrf.Ising(field, 0.2)).labels)


@pytest.mark.parametrize("method", [mrf.icm, mrf.mean_field, mrf.gibbs])
def test_many_labels(method):
    rng = np.random.default_rng(0)
    truth = rng.integers(40, size=(8, 8)).repeat(10, 0).repeat(10, 1)
    scores = 3.0 * (truth[..., None] == np.arange(40)) + rng.normal(size=(80, 80, 40))
    alone = np.mean(scores.argmax(-1) != truth)
    assert np.mean(method(mrf.Potts(scores, 1.5)).labels != truth) < alone / 10


@pytest.mark.parametrize("n_labels", [2, 4])
def test_objectives_move_one_way(n_labels):
    model = mrf.Potts(np.random.default_rng(0).normal(size=(60, 70, n_labels)), [1.5, -0.7])
    bound = mrf.mean_field(model, sweeps=60, tol=0, trace=True)
    assert bound.sweeps == len(bound.trace) - 1 == 60
    assert np.diff(bound.trace).min() > -1e-8
    assert bound.trace[-1] == pytest.approx(bound.log_z)
    descent = mrf.icm(model, trace=True)
    assert np.diff(descent.trace)[:-1].max() < 0
    assert descent.trace[-1] == pytest.approx(model.energy(descent.labels))


def test_results_say_whether_they_converged():
    model = mrf.Ising(np.random.default_rng(0).normal(size=(50, 50)), 0.8)
    assert mrf.icm(model, sweeps=1).converged is False
    assert mrf.mean_field(model, sweeps=2).converged is False
    assert mrf.gibbs(model, sweeps=2).converged is None
    again = mrf.icm(model, init=mrf.icm(model).labels)
    assert (again.converged, again.sweeps) == (True, 1)


@pytest.mark.parametrize("scale", [1e-60, 1e25])
def test_icm_does_not_depend_on_the_scale(scale):
    field = np.random.default_rng(0).normal(size=(30, 30))
    scaled = mrf.icm(mrf.Ising(field * scale, 0.7 * scale))
    assert np.array_equal(scaled.labels, mrf.icm(mrf.Ising(field, 0.7)).labels)


@pytest.mark.parametrize("coupling", [0.3, 0.55])
def test_gibbs_finds_onsager_s_energy(coupling):
    modulus = 2 * np.sinh(2 * coupling) / np.cosh(2 * coupling) ** 2
    elliptic = 2 / np.pi * special.ellipk(modulus**2)
    exact = (1 + (2 * np.tanh(2 * coupling) ** 2 - 1) * elliptic) / np.tanh(2 * coupling) / 2
    agreement = []

    def measure(sweep):
        if sweep.number > 200:
            spins = 2 * sweep.labels[24:-24, 24:-24] - 1  # away from the free border
            agreement.append(
                np.mean(spins[1:] * spins[:-1]) + np.mean(spins[:, 1:] * spins[:, :-1])
            )

    mrf.gibbs(
        mrf.Ising(np.zeros((200, 200)), coupling), sweeps=2000, burn_in=200, rng=0, callback=measure
    )
    batches = np.reshape(agreement, (20, -1)).mean(axis=1) / 2
    error = batches.std(ddof=1) / np.sqrt(20)
    assert error < 5e-4
    assert abs(batches.mean() - exact) < 5 * error


@pytest.mark.parametrize("seed", range(20))
def test_packing_round_trips_and_parts_every_edge(seed):
    rng = np.random.default_rng(seed)
    shape = tuple(rng.integers(1, 9, rng.integers(1, 4)).tolist())
    offsets = tuple(o for o in box_offsets(len(shape), 2) if rng.random() < 0.3)
    layout = Layout(shape, offsets)
    places = layout.unpack(np.arange(layout.size, dtype=np.float32), np.empty(shape, np.float32))
    packed = layout.pack(places, layout.filled(-1, np.float32)[0])
    assert np.array_equal(np.flatnonzero(packed >= 0), np.sort(places, axis=None))
    colours = places // layout.plane
    for edges in mrf.Ising(places, 1.0, offsets=offsets).lattice.edges():
        assert (colours[edges.source] != colours[edges.target]).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: mrf.icm(m, sweeps=0), "sweeps must be at least 1"),
        (lambda m: mrf.gibbs(m, sweeps=2.5), "sweeps must be a whole number"),
        (lambda m: mrf.gibbs(m, burn_in=-1), "burn_in"),
        (lambda m: mrf.gibbs(m, rng="seed"), "rng must be"),
        (lambda m: mrf.mean_field(m, tol=np.nan), "tol must be finite"),
        (lambda m: mrf.mean_field(m, init=np.full((2, 2), 1.5)), "probabilities from 0 to 1"),
        (lambda m: mrf.icm(m, init=[[-1, 0], [1, 1]]), "from 0 to 1"),
        (lambda m: mrf.icm(m, init=np.zeros(4)), "init has shape"),
        (lambda m: mrf.icm(m, callback=True), "callback"),
    ],
)
def test_bad_options_are_named(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call(mrf.Ising(np.zeros((2, 2)), 1.0))


def test_mean_field_can_leave_out_its_bound():
    model = mrf.Ising([1.0, -0.5, 1.0], 0.4)
    short = mrf.mean_field(model, log_z=False)
    assert short.log_z is None
    assert np.array_equal(short.marginals, mrf.mean_field(model).marginals)
