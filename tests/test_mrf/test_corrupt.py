"""`mrf.corrupt`: the noise asked for, in the image's own dtype."""

import tracemalloc

import numpy as np
import pytest

import mrf
from tests.test_mrf.test_denoise import HORSE

NOISES = [mrf.Flip(0.3), mrf.Gaussian(1000), mrf.Gaussian(0, 0.3)]


def test_a_large_transposed_image_gets_the_generators_own_draws():
    clean = np.arange(300_000.0).reshape(500, 600).T
    draws = np.random.default_rng(4).normal(0, 2, clean.shape)
    np.testing.assert_array_equal(mrf.corrupt(clean, mrf.Gaussian(2), rng=4), clean + draws)


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.int64, np.uint64, np.float16])
def test_values_stop_at_the_top_of_their_dtype(dtype):
    top = (np.finfo if dtype == np.float16 else np.iinfo)(dtype).max
    noisy = mrf.corrupt(np.full(200, top, dtype), mrf.Gaussian(float(top) / 100))
    assert noisy.dtype == dtype
    assert 0.9 * float(top) < noisy.min() < noisy.max() <= top


@pytest.mark.parametrize("noise", NOISES, ids=repr)
def test_nan_and_infinity_do_not_spread(noise):
    noisy = mrf.corrupt(np.tile([0, 1, np.nan, np.inf], (50, 1)), noise)
    assert np.isfinite(noisy[:, :2]).all() and noisy[:, 0].any()


@pytest.mark.parametrize("noise", NOISES, ids=repr)
def test_memory_is_little_more_than_the_result(noise):
    clean = np.eye(2000, dtype=np.uint8)
    tracemalloc.start()
    mrf.corrupt(clean, noise)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * clean.nbytes


def test_corrupt_is_seeded_and_keeps_the_levels():
    clean = np.uint16([300, 40_000])[HORSE * 1]
    noisy = mrf.corrupt(clean, mrf.Flip(0.3, 0.1), rng=1)
    assert np.array_equal(noisy, mrf.corrupt(clean, mrf.Flip(0.3, 0.1), rng=1))
    assert set(np.unique(noisy)) == {300, 40_000}
    for level, rate in ((~HORSE, 0.3), (HORSE, 0.1)):
        assert abs(np.mean((noisy != clean)[level]) - rate) < 4 * np.sqrt(rate / level.sum())


def test_two_colours_swap_when_the_channel_axis_is_given():
    colours = np.uint8([[20, 30, 160], [250, 220, 10]])
    clean = np.moveaxis(colours[HORSE * 1], -1, 0)
    noisy = mrf.corrupt(clean, mrf.Flip(0.2, 0.1), channel_axis=0)
    expected = colours[mrf.corrupt(HORSE, mrf.Flip(0.2, 0.1)) * 1]
    np.testing.assert_array_equal(np.moveaxis(noisy, 0, -1), expected)
