"""Whether `denoise` takes an image for two levels or for a photograph."""

import numpy as np
import pytest
from scipy import ndimage
from skimage import data

import mrf
from tests.test_mrf.test_denoise import HORSE


@pytest.mark.parametrize("sigma", [0, 15, 50])
@pytest.mark.parametrize("picture", [data.camera, data.text, data.cell])
def test_a_photograph_stays_a_photograph(picture, sigma):
    noisy = mrf.corrupt(picture()[30:190, 150:310].astype(float), mrf.Gaussian(sigma))
    result = mrf.denoise(noisy)
    assert (result.kind, result.labels) == ("photo", None)


@pytest.mark.parametrize("sigma", [0, 3, 30])
@pytest.mark.parametrize("widths", [(40, 40, 40), (60, 60, 4), (60, 4, 60), (2, 2, 2)])
def test_three_levels_are_not_two(widths, sigma):
    clean = np.tile(np.repeat(np.uint8([30, 140, 255]), widths), (sum(widths), 1))
    assert mrf.denoise(mrf.corrupt(clean, mrf.Gaussian(sigma))).kind == "photo"


def test_a_small_image_is_binary_only_if_its_levels_lie_well_apart():
    ramp = np.tile(np.linspace(0, 35, 32), (32, 1))
    disc = 100.0 * (np.hypot(*(np.indices((32, 32)) - 15)) < 10)
    for seed in range(3):
        assert mrf.denoise(mrf.corrupt(ramp, mrf.Gaussian(25), rng=seed)).kind == "photo"
        for sigma in (10, 50):
            assert mrf.denoise(mrf.corrupt(disc, mrf.Gaussian(sigma), rng=seed)).kind == "binary"


@pytest.mark.parametrize("side", [64, 128])
@pytest.mark.parametrize("missing", [0, 0.3])
def test_a_small_noisy_image_is_binary_only_if_its_outlines_are_sharp(side, missing):
    sharp = data.binary_blobs(side, 24 / side, rng=0) * 100.0
    for seed in range(3):
        rng = np.random.default_rng(seed)
        noise = np.where(rng.random(sharp.shape) < missing, np.nan, rng.normal(0, 45, sharp.shape))
        assert mrf.denoise(sharp + noise).kind == "binary"
        assert mrf.denoise(ndimage.gaussian_filter(sharp, 2.5) + noise).kind == "photo"


def test_soft_edges_are_picture_and_not_noise():
    assert mrf.denoise(data.checkerboard()).kind == "photo"


def test_a_grey_patch_outside_the_sample_makes_a_photograph():
    clean = np.tile(HORSE * 200.0 + 20, (5, 5))
    clean[2:22, 2:22] = 120
    result = mrf.denoise(mrf.corrupt(clean, mrf.Gaussian(10)))
    assert result.image[4:20, 4:20].mean() == pytest.approx(120, abs=3)


def test_a_dark_photograph_with_salt_is_not_two_levels():
    noisy = mrf.corrupt(data.camera()[100:260, 150:310] // 5, mrf.Gaussian(2, salt_pepper=0.05))
    assert mrf.denoise(noisy).kind == "photo"


def test_fine_fringes_are_not_two_levels():
    fringes = np.sin(np.add.outer(np.arange(128) * 1.3, np.arange(128) * 0.7))
    assert mrf.denoise(mrf.corrupt(fringes, mrf.Gaussian(0.2))).kind == "photo"
