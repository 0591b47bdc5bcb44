"""`brute_force` and `exact`."""

import _thread
import math
import threading
import tracemalloc

import numpy as np
import pytest
from scipy import stats
from scipy.special import logsumexp

import mrf
from mrf.lattice import box_offsets
from mrf.runtime.threads import limit_threads
from mrf.runtime.vector_math import exp64
from mrf.summation import enumeration, passes
from tests.test_mrf.enumeration import enumerate_model, random_model

both_methods = pytest.mark.parametrize("method", [mrf.brute_force, mrf.exact])


def assert_same(model, result, log_z, marginals, lowest_energy):
    assert result.log_z == pytest.approx(log_z, rel=1e-12, abs=1e-10)
    np.testing.assert_allclose(result.marginals, marginals, atol=1e-9)
    assert model.energy(result.most_probable) == pytest.approx(lowest_energy, rel=1e-12, abs=1e-10)


def spin_glass(shape, strength, offsets=None, labels=None, seed=0):
    rng = np.random.default_rng(seed)
    coupling = [rng.normal(0, strength, shape) for _ in offsets or shape]
    if labels:
        return mrf.Potts(rng.normal(size=(*shape, labels)), coupling, offsets=offsets)
    return mrf.Ising(rng.normal(size=shape), coupling, offsets=offsets)


def row_by_row(model):
    """Log Z and marginals of a nearest-neighbour strip, from dense matrices between whole rows."""
    (down, along), width = model.coupling, model.shape[1]
    rows = 2 * (np.arange(2**width)[:, None] >> np.arange(width) & 1) - 1.0
    within = model.field @ rows.T + along[:, :-1] @ (rows[:, 1:] * rows[:, :-1]).T
    ahead, behind = within.copy(), np.zeros_like(within)
    for row in range(1, len(within)):
        ahead[row] += logsumexp(ahead[row - 1] + rows * down[row - 1] @ rows.T, axis=1)
        later = behind[-row] + within[-row]
        behind[-row - 1] = logsumexp(later + rows * down[-row - 1] @ rows.T, axis=1)
    log_z = logsumexp(ahead[-1])
    return log_z, np.exp(ahead + behind - log_z) @ (rows > 0)


@both_methods
@pytest.mark.parametrize("n_labels", [None, 2, 3, 4])
@pytest.mark.parametrize("strength", [0.8, 500.0])
def test_small_models_match_enumeration(method, n_labels, strength):
    for seed in range(39 if n_labels != 4 else 12):
        model = random_model(seed, n_labels, strength)
        truth, result = enumerate_model(model), method(model)
        assert_same(model, result, truth.log_z, truth.marginals, truth.energies.min())
        by_site = truth.marginals.argmax(axis=-1) if n_labels else truth.marginals > 0.5
        assert np.array_equal(result.labels, np.where(truth.states[0] < 0, -1, by_site))
        assert np.array_equal(result.most_probable < 0, truth.states[0] < 0)


@pytest.mark.parametrize("strength", [0.5, 200.0])
@pytest.mark.parametrize(
    ("shape", "offsets", "labels"),
    [
        ((4, 6), None, None),
        ((4, 5), box_offsets(2, 2), None),
        ((2, 3, 4), box_offsets(3, 1), None),
        ((22,), [(step,) for step in range(1, 16)], None),
        ((3, 5), box_offsets(2, 2), 3),
        ((3, 3), box_offsets(2, 1), 6),
        ((2, 2), box_offsets(2, 1), 32),
        ((3,), [(1,), (2,)], 127),
    ],
)
def test_the_methods_agree_on_larger_models(shape, offsets, labels, strength):
    model = spin_glass(shape, strength, offsets, labels)
    summed = mrf.brute_force(model)
    lowest = model.energy(summed.most_probable)
    assert_same(model, mrf.exact(model), summed.log_z, summed.marginals, lowest)


@pytest.mark.parametrize("strength", [0.5, 12.0, 1000.0])
def test_a_long_strip_matches_dense_matrices(strength):
    model = spin_glass((400, 6), strength)
    log_z, marginals = row_by_row(model)
    turned = mrf.Ising(model.field.T, [each.T for each in model.coupling[::-1]])
    for result, expected in ((mrf.exact(model), marginals), (mrf.exact(turned), marginals.T)):
        assert result.log_z == pytest.approx(log_z, rel=1e-12)
        np.testing.assert_allclose(result.marginals, expected, atol=1e-7)


def test_a_wide_square_has_the_most_probable_image_of_a_graph_cut():
    model = mrf.Ising(np.random.default_rng(0).normal(size=(17, 16)), 0.5)
    assert np.array_equal(mrf.exact(model).most_probable, mrf.graph_cut(model).labels)


@pytest.mark.parametrize("tables", [1, 2, 3, 7])
def test_keeping_few_tables_changes_nothing(monkeypatch, tables):
    model = spin_glass((5, 13), 1.0)
    plenty = mrf.exact(model, samples=9, rng=1)
    monkeypatch.setattr(passes, "MAX_KEPT", 8 + tables * 2**5)
    monkeypatch.setattr(passes, "WORK_PER_CALL", 1500)
    scarce = mrf.exact(model, samples=9, rng=1)
    assert_same(model, scarce, plenty.log_z, plenty.marginals, model.energy(plenty.most_probable))
    assert np.array_equal(scarce.samples, plenty.samples)


def test_a_strip_keeps_a_small_share_of_its_tables():
    model = spin_glass((14, 100), 0.5)
    mrf.exact(model)
    tracemalloc.start()
    mrf.exact(model)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.15 * model.field.size * 8 * 2**14


@both_methods
@pytest.mark.parametrize("coupling", [15.0, 400.0, 1e30])
def test_locked_spins_still_feel_their_fields(method, coupling):
    field = np.random.default_rng(0).normal(0, 0.2, (4, 5))
    result = method(mrf.Ising(field, coupling))
    np.testing.assert_allclose(result.marginals, 1 / (1 + np.exp(-2 * field.sum())), rtol=1e-10)
    assert result.log_z == pytest.approx(31 * coupling + np.log(2 * np.cosh(field.sum())))


@both_methods
def test_a_strong_field_far_along_revives_an_image_that_had_underflowed(method):
    result = method(mrf.Ising([-600, -600, 0, 600, 600.25], 5000.0))
    np.testing.assert_allclose(result.marginals, 1 / (1 + np.exp(-0.5)), rtol=1e-10)


@both_methods
def test_opposed_pins_cancel(method):
    result = method(mrf.Ising([np.inf, 0.25, -np.inf], 1e30))
    np.testing.assert_allclose(result.marginals, [1, 1 / (1 + np.exp(-0.5)), 0])


@both_methods
def test_repulsion_counts_the_colourings_of_a_grid(method):
    assert method(mrf.Potts(np.zeros((3, 3, 3)), -1e30)).log_z == pytest.approx(math.log(246))


@both_methods
def test_models_with_nothing_to_choose(method):
    pinned = method(mrf.Ising([np.inf, -np.inf, -np.inf, -np.inf], 2.0))
    assert (pinned.log_z, pinned.marginals.tolist()) == (2.0, [1, 0, 0, 0])
    empty = method(mrf.Ising([1.0, 2.0], 2.0, mask=[False, False]))
    assert (empty.log_z, empty.labels.tolist()) == (0.0, [-1, -1])


@both_methods
def test_only_free_sites_count_toward_the_limit(method):
    field = np.full((200, 300), np.inf)
    field[100, ::30] = 0.1
    marginals = method(mrf.Ising(field, 0.1)).marginals
    assert marginals[100, 30] == pytest.approx(1 / (1 + np.exp(-1)))


def test_exact_follows_a_thin_winding_mask():
    radius = np.hypot(*(np.indices((120, 120)) - 59.5))
    ring = (radius % 20 < 2.5) & (radius > 10) & (radius < 60)
    model = mrf.Ising(np.random.default_rng(0).normal(size=ring.shape), 0.6, mask=ring)
    assert np.array_equal(mrf.exact(model).most_probable, mrf.graph_cut(model).labels)


@pytest.mark.parametrize(("n_labels", "strength"), [(None, 1.0), (3, 1.0), (None, 700.0)])
def test_samples_follow_the_joint_distribution(n_labels, strength):
    count = 20_000
    for seed in range(4, 10):
        model = random_model(seed, n_labels, strength)
        truth = enumerate_model(model)
        number = {state.tobytes(): index for index, state in enumerate(truth.states)}
        draws = mrf.exact(model, samples=count, rng=seed).samples
        seen = np.bincount([number[draw.tobytes()] for draw in draws], minlength=len(number))
        chances = truth.probabilities.clip(max=1)
        tails = np.minimum(
            stats.binom.cdf(seen, count, chances), stats.binom.sf(seen - 1, count, chances)
        )
        assert tails.min() > 1e-4 / len(seen)


def test_samples_are_optional_and_repeatable():
    model = spin_glass((3, 4), 0.3)
    assert mrf.exact(model).samples is None
    first, again, other = (mrf.exact(model, samples=20, rng=seed).samples for seed in (0, 0, 1))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
    for samples in (-1, 10**12):
        with pytest.raises(ValueError, match="samples must be at"):
            mrf.exact(model, samples=samples)


def test_threads_do_not_change_the_sum(monkeypatch):
    monkeypatch.setattr(enumeration, "TERMS_PER_CALL", 3000)
    model = spin_glass((4, 4), 1.0)
    with limit_threads(1):
        alone = mrf.brute_force(model)
    with limit_threads(3):
        shared = mrf.brute_force(model)
    assert shared.log_z == alone.log_z == pytest.approx(row_by_row(model)[0])
    assert np.array_equal(shared.marginals, alone.marginals)


@pytest.mark.parametrize(
    ("method", "shape", "message"),
    [
        (mrf.brute_force, (5, 7), r"2\^35 = 3\.4e10 terms.*Use exact"),
        (mrf.brute_force, (1536, 2048), r"2\^3145728 = 3\.1e946958 terms"),
        (mrf.exact, (24, 40), r"2\^24 terms, 1\.3 GB of memory.*23 across.*gibbs"),
        (mrf.exact, (6, 6, 6), r"GB of memory"),
        (mrf.exact, (1536, 2048), r"about 2\^1536 terms"),
        (mrf.exact, (23, 1000), r"3\.\de11 terms along this strip"),
        (mrf.exact, (3, 1_000_000), r"1 GB of memory, and this model has 3,000,000"),
    ],
)
def test_refusals_say_what_it_would_take(method, shape, message):
    with pytest.raises(mrf.IntractableError, match=message) as refusal:
        method(mrf.Ising(np.zeros(shape, np.float32), 0.4))
    assert isinstance(refusal.value, ValueError)


@pytest.mark.parametrize(("method", "shape"), [(mrf.brute_force, (2, 17)), (mrf.exact, (20, 2000))])
def test_ctrl_c_stops_a_long_sum(method, shape):
    method(spin_glass((2, 2), 0.5))
    model, ctrl_c = spin_glass(shape, 0.5), threading.Timer(0.2, _thread.interrupt_main)
    ctrl_c.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            method(model)
    finally:
        ctrl_c.cancel()


def test_exp64():
    for x in np.linspace(-699, 700, 2001):
        assert exp64(x) == pytest.approx(math.exp(x), rel=1e-13, abs=0)
    assert (exp64(0.0), exp64(-800.0)) == (1, 0)


def read_uai(path):
    """A UAI grid as an Ising model, and the constant that its log Z leaves out."""
    words = iter(path.read_text().split()[1:])
    side = math.isqrt(len([next(words) for _ in range(int(next(words)))]))
    scopes = [[int(next(words)) for _ in range(int(next(words)))] for _ in range(int(next(words)))]
    field, coupling, constant = np.zeros(side**2), np.zeros((2, side**2)), 0.0
    for scope in scopes:
        table = np.log([float(next(words)) for _ in range(int(next(words)))])
        spins = np.array([[-1, 1]] if len(scope) == 1 else [[-1, -1, 1, 1], [-1, 1, -1, 1]])
        constant += table.mean()
        field[scope] += (spins * table).mean(axis=1)
        if len(scope) == 2:
            direction = [side, 1].index(max(scope) - min(scope))
            coupling[direction, min(scope)] += (spins.prod(axis=0) * table).mean()
    return mrf.Ising(field.reshape(side, side), coupling.reshape(2, side, side)), constant


@pytest.mark.parametrize("name", ["Grids_12", "Grids_15", "Grids_16"])
def test_exact_reproduces_the_uai_answers(shared_data, name):
    model, constant = read_uai(shared_data / "uai" / f"{name}.uai")
    log10_z, marginals = (
        np.array((shared_data / "uai" / f"{name}.uai.{kind}").read_text().split()[1:], float)
        for kind in ("PR", "MAR")
    )
    result = mrf.exact(model)
    assert (result.log_z + constant) / math.log(10) == pytest.approx(log10_z[-1], abs=6e-4)
    np.testing.assert_allclose(result.marginals.ravel(), marginals[3::3], atol=2e-6)
