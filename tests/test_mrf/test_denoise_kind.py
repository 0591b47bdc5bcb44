"""Whether `denoise` takes an image for two levels or for a photograph."""

import numpy as np
import pytest
from scipy import ndimage
from skimage import data, draw

import mrf
from tests.test_mrf.test_denoise import FLIPPED, HORSE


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
        for sigma in (10, 30):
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


MARKS = {"row": np.s_[4, 20:120], "slant": draw.line(2, 5, 25, 100), "patch": np.s_[2:10, 2:10]}


@pytest.mark.parametrize(("grey", "sigma"), [(125, 0), (125, 15), (180, 10), (250, 6)])
@pytest.mark.parametrize("mark", MARKS)
def test_a_mark_in_a_third_grey_stays(mark, grey, sigma):
    clean = np.uint8([30, 220])[HORSE * 1]
    clean[MARKS[mark]] = grey
    result = mrf.denoise(mrf.corrupt(clean, mrf.Gaussian(sigma)))
    assert abs(result.image[MARKS[mark]].mean() - grey) < abs(220 - grey) / 3


def test_a_grey_line_among_flips_is_no_noise():
    noisy = FLIPPED * np.uint8(255)
    noisy[MARKS["slant"]] = 128
    assert mrf.denoise(noisy).kind == "photo"


def test_a_third_colour_as_bright_as_a_level_is_no_noise():
    clean = np.uint8([[30] * 3, [200] * 3])[HORSE * 1]
    clean[MARKS["row"]] = 240, 180, 180
    assert mrf.denoise(mrf.corrupt(clean, mrf.Gaussian(8)), channel_axis=-1).kind == "photo"


@pytest.mark.parametrize(("count", "width"), [(5, 0.8), (20, 1), (10, 2)])
def test_small_bright_spots_keep_their_own_heights(count, width):
    rng, clean = np.random.default_rng(0), np.zeros((128, 128))
    places = tuple(rng.integers(5, 123, (2, count)))
    clean[places] = rng.uniform(30, 90, count) * 2 * np.pi * width**2
    clean = ndimage.gaussian_filter(clean, width)
    result = mrf.denoise(mrf.corrupt(clean, mrf.Gaussian(5)))
    assert result.kind == "photo"
    assert np.corrcoef(result.image[places], clean[places])[0, 1] > 0.8


@pytest.mark.parametrize("photons", [0.05, 0.1, 0.3, 1])
@pytest.mark.parametrize("picture", [data.camera, data.cell])
def test_a_few_photons_are_not_two_levels(picture, photons):
    light = picture()[::4, ::4]
    counts = np.random.default_rng(0).poisson(photons * light / light.mean()).astype(np.uint8)
    result = mrf.denoise(counts)
    assert result.kind == "photo"
    assert result.image.mean() == pytest.approx(counts.mean(), rel=0.05)


@pytest.mark.parametrize("value", [0, 1300, 1600, 65535])
@pytest.mark.parametrize("noise", [mrf.Flip(0.1), mrf.Gaussian(100)])
def test_one_odd_pixel_changes_neither_the_kind_nor_the_errors(noise, value):
    noisy = mrf.corrupt(np.uint16([1000, 1500])[HORSE * 1], noise)
    plain = np.sum(mrf.denoise(noisy).labels != HORSE)
    noisy[50, 60] = value
    result = mrf.denoise(noisy)
    assert result.kind == "binary"
    assert np.sum(result.labels != HORSE) < 1.25 * plain + 5


@pytest.mark.parametrize("fill", [0, 128, 255])
@pytest.mark.parametrize("widths", [((10, 0), (0, 0)), ((0, 0), (0, 60)), ((30, 30), (30, 30))])
@pytest.mark.parametrize("noise", [mrf.Flip(0.02), mrf.Flip(0.1), mrf.Gaussian(80)])
def test_a_clean_margin_stays_and_the_rest_is_restored(noise, widths, fill):
    noisy = mrf.corrupt(HORSE * np.uint8(255), noise)
    result = mrf.denoise(np.pad(noisy, widths, constant_values=fill))
    inside = np.pad(np.ones_like(HORSE), widths)
    assert np.mean(result.labels[inside] != HORSE.ravel()) < 0.01
    assert np.mean(result.image[~inside] != fill) < 0.02


@pytest.mark.parametrize("side", [34, 50, 90])
def test_clean_print_within_margins_comes_back_clean(side):
    text = mrf.read_image(mrf.sample("text"))
    for corner in range(0, 120, 15):
        page = np.pad(text[corner:, corner:][:side, :side], 20, constant_values=text.max())
        assert np.array_equal(mrf.denoise(page).image, page)
