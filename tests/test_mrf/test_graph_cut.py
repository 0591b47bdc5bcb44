import itertools

import numpy as np
import pytest
from scipy import ndimage, sparse
from scipy.sparse.csgraph import maximum_flow

import mrf
from mrf.lattice import box_offsets
from mrf.maxflow import cut, diffusion, network
from mrf.runtime.threads import limit_threads
from tests.test_mrf.enumeration import energies, enumerate_model, random_model, sites


def lowest_energy(model):
    """From SciPy's max-flow on an explicit graph. The field and couplings must be whole numbers."""
    size = model.field.size
    numbers, field = np.arange(size).reshape(model.shape), model.field.ravel()
    pull = np.clip(field, -1e4, 1e4)
    arcs = [
        (np.full(size, size), numbers, pull.clip(min=0)),
        (numbers, np.full(size, size + 1), (-pull).clip(min=0)),
    ]
    agreeing = 0
    for edges in model.lattice.edges():
        one, other = numbers[edges.source], numbers[edges.target]
        coupling = np.broadcast_to(edges.coupling, one.shape)
        arcs += [(one, other, coupling), (other, one, coupling)]
        agreeing += coupling.sum(dtype=float)
    tails, heads, room = (
        np.concatenate([np.ravel(arc[part]) for arc in arcs]) for part in range(3)
    )
    graph = sparse.csr_matrix((room.astype(np.int32), (tails, heads)), shape=(size + 2,) * 2)
    flow = maximum_flow(graph, size, size + 1).flow_value
    return 2 * flow - agreeing - np.abs(field[np.isfinite(field)]).sum(dtype=float)


def blobs(seed, shape, offsets, strongest):
    """A whole-numbered model with structure at several scales, a mask and pins."""
    rng = np.random.default_rng(seed)
    signal = np.sign(ndimage.gaussian_filter(rng.normal(size=shape), 5))
    field = np.round(2 * signal + rng.normal(0, 8, shape))
    field[rng.random(shape) < 0.002] = np.inf
    field[rng.random(shape) < 0.002] = -np.inf
    coupling = [rng.integers(0, strongest, shape) for _ in offsets[1:]]
    mask = rng.random(shape) < 0.9 if seed % 2 else None
    return mrf.Ising(field, [strongest // 2, *coupling], offsets=offsets, mask=mask)


@pytest.mark.parametrize("n_labels", [None, 2])
def test_finds_the_lowest_energy_of_small_models(n_labels):
    for seed in range(130):
        model = random_model(seed, n_labels, strength=1.5, attractive=True)
        result = mrf.graph_cut(model)
        assert model.energy(result.labels) == pytest.approx(enumerate_model(model).energies.min())
        assert result.labels.dtype == np.int8
        assert np.count_nonzero(result.labels >= 0) == model.lattice.n_sites
        assert result.marginals is None


@pytest.mark.parametrize("strongest", [4, 12, 60])
@pytest.mark.parametrize(
    ("shape", "offsets"),
    [
        ((3000,), [(1,), (-3,)]),
        ((70, 90), [(1, 0), (0, 1)]),
        ((900, 3), [(1, -2), (0, -1), (-1, 0), (0, 2)]),
        ((50, 41), box_offsets(2, 2)),
        ((14, 19, 17), box_offsets(3, 1)),
    ],
)
def test_agrees_with_scipy_max_flow(shape, offsets, strongest):
    for seed in range(2):
        model = blobs(seed, shape, offsets, strongest)
        assert model.energy(mrf.graph_cut(model).labels) == lowest_energy(model)


@pytest.mark.parametrize("seed", range(6))
def test_pauses_bands_and_windows_change_nothing(monkeypatch, seed):
    small = {"ARCS_PER_CALL": 1000, "SECONDS_PER_TURN": 0, "WINDOW_NODES": 1, "MANY_CONFLICTS": 0}
    for name, value in (small | {"WINDOW_ROWS": 1 + 3 * seed}).items():
        monkeypatch.setattr(cut, name, value)
    monkeypatch.setattr(diffusion, "BAND", 300)
    model = blobs(seed, (60, 70), box_offsets(2, 1), 12)
    with limit_threads(3):
        assert model.energy(mrf.graph_cut(model).labels) == lowest_energy(model)


def test_threads_do_not_change_the_answer():
    model = blobs(1, (1200, 700), box_offsets(2, 1), 12)
    with limit_threads(1):
        alone = mrf.graph_cut(model).labels
    with limit_threads(3):
        assert np.array_equal(mrf.graph_cut(model).labels, alone)


@pytest.mark.parametrize("scale", [1e-200, 1e-30, 1e-15, 1e15, 1e28])
def test_the_scale_does_not_matter(scale):
    field = np.random.default_rng(0).normal(size=(30, 30))
    expected = mrf.graph_cut(mrf.Ising(field, 0.7)).labels
    assert np.array_equal(mrf.graph_cut(mrf.Ising(field * scale, 0.7 * scale)).labels, expected)


@pytest.mark.parametrize("strong", [1e2, 1e5, 1e9])
def test_weak_data_decide_where_a_strong_chain_breaks(strong):
    field = np.random.default_rng(0).normal(size=200)
    field[[0, -1]] = np.inf, -np.inf
    last_one = 1 + np.argmax(np.cumsum(field[1:-1]))
    labels = mrf.graph_cut(mrf.Ising(field, strong)).labels
    assert np.array_equal(labels, np.arange(200) <= last_one)


def test_couplings_of_every_scale_in_one_model():
    for seed in range(60):
        rng = np.random.default_rng(seed)
        coupling = [10.0 ** rng.choice([-40, -3, 0, 0, 0, 25], (3, 4)) for _ in range(2)]
        field = rng.normal(size=(3, 4))
        labels = mrf.graph_cut(mrf.Ising(field, coupling)).labels
        # An edge too strong to cut gives the same answer whatever its strength.
        tame = mrf.Ising(field, [each.clip(max=100) for each in coupling])
        assert tame.energy(labels) == pytest.approx(enumerate_model(tame).energies.min())


def test_huge_fields_act_as_pins():
    labels = mrf.graph_cut(mrf.Ising([1e308, -1, -1e308, 1, 1, 1, -0.1], 0.6)).labels
    assert labels.tolist() == [1, 0, 0, 1, 1, 1, 1]


def test_no_edges_and_no_sites():
    assert mrf.graph_cut(mrf.Ising([1e-300, -2], 0)).labels.tolist() == [1, 0]
    assert mrf.graph_cut(mrf.Ising([1, -2], 5, offsets=[])).labels.tolist() == [1, 0]
    assert mrf.graph_cut(mrf.Ising([1, -2], 5, mask=[0, 0])).labels.tolist() == [-1, -1]
    assert mrf.graph_cut(mrf.Potts(np.eye(3), 5, offsets=[])).labels.tolist() == [0, 1, 2]


def test_refuses_negative_couplings_only_on_real_edges():
    with pytest.raises(ValueError, match=r"negative one, -0\.5; use icm"):
        mrf.graph_cut(mrf.Ising(np.ones((2, 2)), [1, -0.5]))
    with pytest.raises(ValueError, match="negative"):
        mrf.graph_cut(mrf.Potts(np.eye(3), -1))
    assert mrf.graph_cut(mrf.Ising([2, -1], [[3, -1]])).labels.tolist() == [1, 1]


def test_refuses_too_many_sites(monkeypatch):
    monkeypatch.setattr(network, "MAX_SITES", 5)
    with pytest.raises(ValueError, match="up to 5 sites, not 6"):
        mrf.graph_cut(mrf.Ising(np.ones(6), 1))


@pytest.mark.parametrize("n_labels", [3, 5])
def test_no_expansion_improves_the_answer(n_labels):
    for seed in range(80):
        model = random_model(seed, n_labels, strength=2.0, attractive=True)
        init = np.random.default_rng(seed).integers(n_labels, size=model.shape)
        labels = mrf.graph_cut(model, init=init if seed % 3 else None).labels
        energy, free = model.energy(labels), sites(model)
        assert np.isfinite(energy)
        takers = np.array(list(itertools.product([False, True], repeat=len(free))))
        for label in range(n_labels):
            moved = np.repeat(labels[None], len(takers), axis=0)
            for column, site in enumerate(free):
                moved[takers[:, column], *site] = label
            assert energies(model, moved).min() > energy - 1e-6


def test_expansion_solves_two_allowed_labels_exactly():
    binary = blobs(1, (60, 70), box_offsets(2, 1), 8)
    scores = np.full((60, 70, 32), -np.inf)
    scores[..., 7], scores[..., 30] = (-binary.field).clip(max=0), binary.field.clip(max=0)
    model = mrf.Potts(scores, binary.coupling, offsets=binary.offsets, mask=binary.mask)
    labels = mrf.graph_cut(model).labels
    assert np.isin(labels, [-1, 7, 30]).all()
    assert binary.energy(labels == 30) == lowest_energy(binary)


def test_expansion_starts_from_init_and_keeps_it_on_ties():
    model = mrf.Potts(np.zeros((4, 5, 3)), 1.0)
    result = mrf.graph_cut(model, init=np.full((4, 5), 2))
    assert (result.labels == 2).all()
    assert (result.sweeps, result.converged) == (1, True)
    with pytest.raises(ValueError, match="init must hold whole numbers from 0 to 2"):
        mrf.graph_cut(model, init=np.full((4, 5), 3))


def test_expansion_ignores_a_large_common_score():
    scores = np.random.default_rng(0).normal(size=(20, 20, 4))
    plain, shifted = (mrf.graph_cut(mrf.Potts(scores + shift, 1.0)) for shift in (0, -1e9))
    assert np.array_equal(plain.labels, shifted.labels)
