"""The suite that every exported inference method joins, judged by plain enumeration.

What is checked follows from what a result holds, so a new method needs no entry here unless it is
exact or an estimate with a standard error.
"""

import functools
import inspect

import numpy as np
import pytest
from scipy import stats

import mrf
from mrf.inference.methods import ATTRACTIVE_ONLY, METHODS, solve
from tests.test_mrf.enumeration import enumerate_model, random_model

NAMES = [
    name
    for name in mrf.__all__
    if inspect.isfunction(found := getattr(mrf, name))
    and found.__module__.startswith("mrf.inference.")
    and "model" in inspect.signature(found).parameters
]
EXACT = {"brute_force", "exact"}
SAMPLERS = ["gibbs", "swendsen_wang"]
LABELS = [None, 2, 3]  # None is an Ising model
SEEDS = range(16)

every_method = pytest.mark.parametrize("name", NAMES)
# The marginals of perturb-and-MAP are those of a model with errors added, and have their own tests.
every_method_for_the_model = pytest.mark.parametrize("name", sorted({*NAMES} - {"perturb_and_map"}))
every_kind = pytest.mark.parametrize("n_labels", LABELS)


@functools.cache
def case(seed, n_labels, attractive, strength=0.4):
    model = random_model(seed, n_labels, strength, attractive)
    return model, enumerate_model(model)


def run(name, model, **options):
    method = getattr(mrf, name)
    if "rng" in inspect.signature(method).parameters:
        options.setdefault("rng", 0)
    return method(model, **options)


def answers(name, n_labels, strength=0.4):
    for seed in SEEDS:
        model, truth = case(seed, n_labels, name in ATTRACTIVE_ONLY, strength)
        yield model, truth, run(name, model)


def by_label(model, marginals):
    inside = True if model.mask is None else model.mask
    is_ising = isinstance(model, mrf.Ising)
    return np.stack([inside - marginals, marginals], axis=-1) if is_ising else marginals


def test_the_suite_finds_the_methods():
    assert set(NAMES) >= {*METHODS, *EXACT, "annealed_importance"}


@every_method
@every_kind
def test_results_are_well_formed(name, n_labels):
    for model, truth, result in answers(name, n_labels):
        inside = np.ones(model.shape, bool) if model.mask is None else model.mask
        assert result.labels.dtype == np.int8
        assert np.array_equal(result.labels >= 0, inside)
        assert np.isfinite(model.energy(result.labels)), "a pin or an exclusion was broken"
        if result.marginals is not None:
            assert result.marginals.shape == truth.marginals.shape
            owner = result.marginals if result.marginals.base is None else result.marginals.base
            assert owner.size <= 2 * result.marginals.size, "it keeps a larger array alive"
            chances = by_label(model, result.marginals)
            assert chances.min() >= 0
            np.testing.assert_allclose(chances.sum(axis=-1), inside, atol=1e-5)
            chosen = np.take_along_axis(chances, result.labels[..., None].clip(0), axis=-1)
            np.testing.assert_allclose(chosen[..., 0], chances.max(axis=-1), atol=1e-6)
            assert result.marginals[truth.marginals == 0].max(initial=0) < 1e-12


@every_method_for_the_model
@every_kind
def test_every_method_is_exact_without_coupling(name, n_labels):
    for model, truth, result in answers(name, n_labels, strength=0.0):
        assert model.energy(result.labels) == pytest.approx(truth.energies.min())
        if result.marginals is not None:
            np.testing.assert_allclose(result.marginals, truth.marginals, atol=1e-4)
        if result.log_z is not None:
            assert result.log_z == pytest.approx(truth.log_z, abs=1e-4)


@every_method_for_the_model
@every_kind
def test_every_method_beats_ignoring_the_coupling(name, n_labels):
    errors, ignoring = [], []
    for model, truth, result in answers(name, n_labels):
        values = model.field if n_labels is None else model.log_likelihood
        alone = mrf.brute_force(type(model)(values, 0.0, mask=model.mask))
        for found, each in ((errors, result), (ignoring, alone)):
            if result.marginals is None:
                found.append(model.energy(each.labels) - truth.energies.min())
            else:
                found.append(np.abs(each.marginals - truth.marginals).max())
    assert sum(errors) < 0.6 * sum(ignoring)


@pytest.mark.parametrize("name", sorted(EXACT))
@every_kind
def test_exact_methods_match_enumeration(name, n_labels):
    for _, truth, result in answers(name, n_labels):
        assert result.log_z == pytest.approx(truth.log_z, abs=1e-9)
        np.testing.assert_allclose(result.marginals, truth.marginals, atol=1e-7)


@every_kind
def test_icm_ends_where_no_single_change_helps(n_labels):
    for model, truth, result in answers("icm", n_labels, strength=1.0):
        changes = (truth.states != result.labels).reshape(len(truth.states), -1).sum(axis=1)
        assert result.converged
        assert truth.energies[changes <= 1].min() >= model.energy(result.labels) - 1e-12


@every_kind
def test_mean_field_reports_the_bound_of_its_own_marginals(n_labels):
    for model, truth, result in answers("mean_field", n_labels, strength=1.0):
        chances = by_label(model, result.marginals.astype(float)).reshape(-1, model.n_labels)
        states = truth.states.reshape(len(truth.states), -1)
        q = np.where(states < 0, 1, chances[np.arange(len(chances)), states]).prod(axis=1)
        q /= q.sum()
        bound = -np.sum(q[q > 0] * (truth.energies[q > 0] + np.log(q[q > 0])))
        assert result.log_z == pytest.approx(bound, abs=1e-5)
        assert result.log_z <= truth.log_z + 1e-9


def sampler_p_value(name, sampled, truth, runs=24):
    """The least p-value over the sites, from the spread of independent runs, with Bonferroni."""
    errors = np.array(
        [
            run(name, sampled, sweeps=1500, rng=seed).marginals - truth.marginals
            for seed in range(runs)
        ]
    ).reshape(runs, -1)
    standard_error = np.hypot(errors.std(axis=0, ddof=1) / np.sqrt(runs), 1e-6)
    worst = np.abs(errors.mean(axis=0) / standard_error).max()
    return 2 * stats.t.sf(worst, runs - 1) * errors.shape[1]


@pytest.mark.parametrize("name", SAMPLERS)
@pytest.mark.parametrize(("seed", "n_labels"), [(8, None), (9, None), (11, None), (5, 3), (6, 3)])
def test_samplers_are_unbiased(name, seed, n_labels):
    assert sampler_p_value(name, *case(seed, n_labels, name in ATTRACTIVE_ONLY)) > 1e-4


@pytest.mark.parametrize("name", SAMPLERS)
def test_that_check_rejects_a_sampler_whose_coupling_is_five_percent_off(name):
    field = np.random.default_rng(0).normal(0.1, 0.5, (3, 4))
    truth = enumerate_model(mrf.Ising(field, 0.3))
    assert sampler_p_value(name, mrf.Ising(field, 0.3), truth) > 1e-4
    assert sampler_p_value(name, mrf.Ising(field, 0.315), truth) < 1e-4


@every_method
@pytest.mark.parametrize(
    "disguise",
    [
        np.asfortranarray,
        lambda a: np.repeat(a, 2, axis=1)[:, ::2],
        lambda a: np.broadcast_to(a, a.shape),
        lambda a: a.astype(">f8"),
        lambda a: a.astype(np.float16),
        np.ndarray.tolist,
    ],
    ids=["transposed", "strided", "read-only", "big-endian", "float16", "list"],
)
def test_the_array_s_storage_does_not_matter(name, disguise):
    field = np.random.default_rng(1).normal(size=(3, 4)).astype(np.float16).astype(float)
    plain, other = (run(name, mrf.Ising(each, 0.5)) for each in (field, disguise(field)))
    assert np.array_equal(plain.labels, other.labels)
    if plain.marginals is not None:
        np.testing.assert_allclose(plain.marginals, other.marginals, atol=1e-6)


@every_method
def test_an_image_in_place_of_a_model_is_refused(name):
    with pytest.raises(TypeError, match=r"mrf\.denoise"):
        run(name, np.zeros((3, 3)))


@pytest.mark.parametrize("name", [name for name in METHODS if name != "graph_cut"])
def test_watching_changes_nothing(name):
    model = mrf.Ising(np.random.default_rng(2).normal(size=(9, 11)), 0.3)
    seen = []
    watched = solve(
        model, name, rng=0, burn_in=0, trace=True, callback=lambda s: seen.append(s.labels)
    )
    plain = solve(model, name, rng=0, burn_in=0)
    assert len(seen) == len(watched.trace) - 1 == watched.sweeps == plain.sweeps
    assert np.array_equal(watched.labels, plain.labels)
    assert np.array_equal(seen[-1], getattr(plain, "sample", plain.labels))
