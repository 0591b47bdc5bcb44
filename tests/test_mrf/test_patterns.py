"""The prior over 3×3 patterns, against its energy written out plainly."""

import itertools

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage
from skimage import data

import mrf
from mrf.learning.pattern_chain import PatternChain
from mrf.learning.specks import speck_costs

OFFSETS = ((0, 1), (1, -1), (2, 1))
BITS = (1 << np.arange(9)).reshape(3, 3)


@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize("exact", [False, True])
def test_marginals_match_enumeration(masked, exact):
    rng = np.random.default_rng(0)
    field, mask = rng.normal(0, 0.4, (4, 4)), np.ones((4, 4), bool)
    couplings, scores = np.array([0.2, -0.1, 0.15]), rng.normal(0, 0.4, 512)
    mask[0, 0] = not masked
    bits = (np.arange(1 << 16)[:, None] >> np.arange(16) & 1).reshape(-1, 4, 4)
    spins = np.pad((2 * bits - 1) * mask, [(0, 0), (2, 2), (2, 2)])
    log_odds = (spins[:, 2:-2, 2:-2] * field).sum(axis=(1, 2))
    for offset, coupling in zip(OFFSETS, couplings, strict=True):
        log_odds += coupling * (spins * np.roll(spins, offset, (1, 2))).sum(axis=(1, 2))
    patterns = (sliding_window_view(bits, (3, 3), (1, 2)) * BITS).sum(axis=(3, 4))
    log_odds += (scores[patterns] * sliding_window_view(mask, (3, 3)).all((2, 3))).sum(axis=(1, 2))
    expected = np.average(bits, axis=0, weights=np.exp(log_odds))

    chain = PatternChain(field, field > 0, mask, OFFSETS, rng, exact)
    chain.use(couplings, scores)
    runs = np.array([chain.run(2000) for _ in range(30)])
    errors = runs.std(axis=0) / np.sqrt(len(runs))
    assert (np.abs(runs.mean(axis=0) - expected) < 5 * errors)[mask].all()
    assert errors.max() < 0.005


@pytest.mark.parametrize(("is_exact", "least"), [(True, 1), (False, 0.965)])
def test_the_expected_errors_on_a_strip_are_the_exact_ones_or_3_percent_fewer(is_exact, least):
    rng = np.random.default_rng(0)
    field = np.sign(np.sin(np.arange(300) / 9)) + rng.normal(size=(10, 300))
    exact = mrf.exact(mrf.Ising(field, 0.8)).marginals
    chain = PatternChain(field, exact > 0.5, None, ((1, 0), (0, 1)), rng, is_exact)
    chain.use(np.full(2, 0.8), np.zeros(512))
    chain.run(200)
    runs = np.array([np.abs(chain.run(2000) - (exact > 0.5)).sum() for _ in range(20)])
    error = runs.std(ddof=1) / np.sqrt(len(runs))
    expected = np.minimum(exact, 1 - exact).sum()
    assert least * expected - 4 * error < runs.mean() < expected + 4 * error
    assert error < expected / 400


def test_a_speck_costs_what_it_takes_from_a_flat_image_s_score():
    rng, offsets = np.random.default_rng(0), ((0, 1), (1, -2), (3, 2))
    couplings, scores = rng.normal(size=3), rng.normal(size=512)

    def score(bits):
        pairs = [np.sum(bits == np.roll(bits, offset, (0, 1))) for offset in offsets]
        windows = sliding_window_view(bits, (3, 3))
        return 2 * np.dot(pairs, couplings) + scores[(windows * BITS).sum(axis=(2, 3))].sum()

    costs = speck_costs(offsets, np.arange(512)) @ np.append(couplings, scores)
    for ground, pattern in itertools.product((0, 1), rng.integers(1, 512, 20)):
        drawn = np.pad(pattern & BITS > 0, 6) ^ ground
        expected = score(np.full_like(drawn, ground)) - score(drawn)
        assert costs[511 * ground + pattern - 1] == pytest.approx(expected)


def test_flips_leave_few_specks_on_wide_flat_areas():
    truth = np.kron(data.horse(), np.ones((4, 4), bool))
    far = ndimage.maximum_filter(truth, 7) == ndimage.minimum_filter(truth, 7)
    specks = 0
    for seed in range(6):
        noisy = mrf.corrupt(truth, mrf.Flip(0.1), rng=seed)
        specks += ndimage.label(far & (mrf.denoise(noisy).image != truth), np.ones((3, 3)))[1]
    assert specks <= 12  # one in a megapixel


@pytest.mark.parametrize(
    ("options", "prior"),
    [
        ({}, "patterns"),
        ({"prior": "patterns", "method": "gibbs"}, "patterns"),
        ({"prior": "pairwise"}, "pairwise"),
        ({"coupling": 1}, "pairwise"),
        ({"neighbours": 44}, "pairwise"),
        ({"method": "gibbs"}, "pairwise"),
    ],
)
def test_the_summary_names_the_prior(options, prior):
    result = mrf.denoise(mrf.corrupt(data.horse()[::2, ::2], mrf.Flip(0.1)), **options)
    method = "gibbs" if options else "adaptive_scan"
    assert (result.summary()["prior"], result.summary()["method"]) == (prior, method)
    assert np.mean(result.image != data.horse()[::2, ::2]) < 0.01
    assert (result.learned.patterns is None) == (prior == "pairwise")


def test_patterns_that_are_asked_for_are_learned_from_however_little_outline():
    truth = np.pad(np.ones((20, 20), bool), 20)
    noisy = mrf.corrupt(truth, mrf.Flip(0.1))
    assert mrf.denoise(noisy).summary()["prior"] == "pairwise"
    result = mrf.denoise(noisy, prior="patterns")
    assert result.summary()["prior"] == "patterns"
    assert np.mean(result.image != truth) < 0.01
