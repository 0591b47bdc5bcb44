"""``mrf.segment`` with no hints, on images whose labels are known."""

import itertools
import json

import numpy as np
import pytest
from scipy import ndimage
from skimage import data

import mrf
from mrf.inference.methods import METHODS
from mrf.jobs.segment.unsupervised import fitting
from tests.test_mrf.scenes import ACROSS, COLUMNS, DOWN, SHAPES, cells, disc, error, iou, noisy

LARGE, SPOTS = SHAPES["large"], SHAPES["spots"]
VIGNETTE = 0.4 + 1.2 * np.exp(-4 * ((ACROSS - 0.4) ** 2 + (DOWN - 0.5) ** 2))
IMAGING = {
    "clean": lambda truth: truth,
    "noise": lambda truth: noisy(truth, 0.4),
    "ramp": lambda truth: noisy(truth + 3 * ACROSS + DOWN**2, 0.2),
    "vignette": lambda truth: noisy((1 + truth) * VIGNETTE, 0.08),
    "photons": lambda truth: np.random.default_rng(0).poisson(1 + 6 * truth),
    "blur": lambda truth: noisy(ndimage.gaussian_filter(1.0 * truth, 1), 0.1),
}


@pytest.mark.parametrize("imaging", IMAGING)
@pytest.mark.parametrize(
    ("shape", "dark"), [("large", 0), ("half", 0), *itertools.product(["spots", "tiny"], [0, 1])]
)
def test_objects_of_any_size_and_polarity_are_found(shape, imaging, dark):
    objects = SHAPES[shape]
    result = mrf.segment(IMAGING[imaging](objects ^ dark))
    assert iou(result.labels != dark, objects == 1) > (0.6 if shape == "tiny" else 0.93)


def test_noise_as_large_as_the_contrast():
    image = noisy(LARGE, 1.0)
    assert error(mrf.segment(image), LARGE) < 0.015
    assert error(mrf.segment(image, coupling=0), LARGE) > 0.2


@pytest.mark.parametrize("count", [3, 8, 32])
def test_many_classes_come_dark_to_bright(count):
    truth = cells(count)
    result = mrf.segment(noisy(10.0 * truth, 2.5), count)
    assert error(result, truth) < 0.005
    np.testing.assert_allclose(result.means, 10 * np.arange(count), atol=1)
    np.testing.assert_allclose(result.noise, 2.5, rtol=0.05)


@pytest.mark.parametrize("sigma", [0, 2])
@pytest.mark.parametrize(("count", "channels"), [(12, 1), (32, 3)])
@pytest.mark.parametrize("layout", ["cells", "spots"])
def test_any_palette_on_regions_of_any_size(layout, count, channels, sigma):
    rng = np.random.default_rng(count)
    spots = (disc(10 + 21 * (k // 6), 10 + 21 * (k % 6), 3 + k % 4) * k for k in range(count))
    truth = cells(count) if layout == "cells" else sum(spots)
    palette = np.array([4 * rng.permutation(64)[:count] for _ in range(channels)]).T
    result = mrf.segment(noisy(palette[truth], sigma), count, channel_axis=-1)
    assert np.mean(np.abs(result.means[result.labels] - palette[truth]) > 2) < 0.004
    assert result.background is None


def test_small_classes_on_a_large_shaded_ground():
    truth = np.kron(
        sum(k * disc(20 * k, 25 * k - 10, 4) for k in range(1, 6)), np.ones((3, 3), int)
    )
    image = noisy(truth + np.linspace(0, 3, len(truth)), 0.3)
    assert error(mrf.segment(image, 6), truth) < 0.001


def test_coins_on_a_ground_that_brightens_to_their_own_level():
    pieces, _ = ndimage.label(mrf.segment(data.coins()).labels)
    areas = np.bincount(pieces.ravel())[1:]
    assert np.count_nonzero(areas > 200) == 24
    assert areas.max() < 3500


def test_a_staircase_is_not_taken_for_a_ramp():
    assert error(mrf.segment(noisy(COLUMNS // 8, 0.25), 16), COLUMNS // 8) < 0.002


def test_a_rare_third_class_is_kept():
    truth = LARGE + disc(60, 66, 3)
    assert iou(mrf.segment(noisy(truth, 0.25), 3).labels == 2, truth == 2) > 0.8


def test_a_bias_field_is_learned():
    truth, field = cells(4), 0.7 + 0.4 * ACROSS * DOWN + 0.3 * ACROSS
    result = mrf.segment(noisy(30 * (truth + 2) * field, 5), 4)
    assert error(result, truth) < 0.002
    largest = np.bincount(truth.ravel()).argmax()
    misses = result.background / (30 * (largest + 2) * field) - 1
    assert np.abs(misses[truth == largest]).max() < 0.05
    assert mrf.segment(noisy(truth, 0.2), 4).background is None


@pytest.mark.parametrize(("count", "seed"), [(2, 0), (3, 1), (4, 2), (5, 3)])
def test_heavy_noise_under_light_that_outweighs_the_contrast(count, seed):
    truth = cells(count, seed=seed)
    light = 3 * np.exp(-3 * ((ACROSS - 0.4) ** 2 + (DOWN - 0.6) ** 2))
    assert error(mrf.segment(noisy(truth + light, 0.75, seed), count), truth) < 0.03


def test_fine_shapes_in_heavy_noise_are_not_smoothed_away():
    truth = ndimage.gaussian_filter(noisy(0.0 * LARGE, 1, 1), 4) > 0
    result = mrf.segment(noisy(truth, 1.0))
    assert error(result, truth) < 0.09
    assert 0.5 < result.summary()["expected_error"] / error(result, truth) < 2


def test_blur_between_two_classes_is_not_taken_for_a_third():
    truth = 2 * disc(40, 40, 25) + disc(90, 90, 25)
    result = mrf.segment(noisy(ndimage.gaussian_filter(1.0 * truth, 1.5), 0.1), 3)
    assert np.count_nonzero(result.labels[:68, :68] == 1) < 30  # a rim would have 300


def test_a_thin_class_between_two_others_is_kept():
    truth = disc(64, 64, 40) + disc(64, 64, 36)
    result = mrf.segment(noisy(ndimage.gaussian_filter(1.0 * truth, 0.7), 0.1), 3)
    assert iou(result.labels == 1, truth == 1) > 0.9


def test_texture_makes_a_blurred_outline_uncertain():
    texture = ndimage.gaussian_filter(noisy(0.0 * SPOTS, 1, 1), 1.5)
    image = noisy(ndimage.gaussian_filter(1.0 * SPOTS, 1.5) + 0.15 * texture / texture.std(), 0.02)
    result = mrf.segment(image)
    np.testing.assert_array_equal(result.labels, result.marginals.argmax(axis=-1))
    assert 0.6 < result.summary()["expected_error"] / error(result, SPOTS) < 2


def test_photon_noise_grows_with_brightness():
    truth, rates = cells(4), np.array([10, 40, 120, 400])
    result = mrf.segment(np.random.default_rng(0).poisson(rates[truth]), 4)
    assert error(result, truth) < 0.002
    np.testing.assert_allclose(result.noise, np.sqrt(rates), rtol=0.15)


def test_cells_on_a_glowing_tissue_are_found_and_not_the_tissue():
    glow = 1.5 * ndimage.gaussian_filter(1.0 * disc(40, 50, 35) + disc(110, 110, 20), 18)
    image = noisy(ndimage.gaussian_filter(1.0 * SPOTS, 0.7) + glow, 0.03)
    assert iou(mrf.segment(image).labels == 1, SPOTS == 1) > 0.9


def test_a_noisy_mosaic_whose_light_repeats():
    image, truth = (
        np.tile(mrf.read_image(mrf.sample(each))[::2, ::2], (3, 2))
        for each in ("nuclei", "nuclei_truth")
    )
    assert error(mrf.segment(image), truth > 0) < 0.03


def test_lines_one_pixel_wide_on_a_ramp():
    lines = COLUMNS % 16 == 3
    assert error(mrf.segment(noisy(lines + 3 * ACROSS, 0.25)), lines) < 0.015


def test_hot_pixels_do_not_become_a_class():
    image = noisy(500 + 50 * LARGE, 10)
    image[[3, 50, 120], [7, 60, 100]] = 65535
    assert error(mrf.segment(image), LARGE) < 0.002


def test_colours_of_equal_brightness():
    truth, colours = cells(3), np.array([[150, 50, 90], [50, 150, 100], [100, 50, 160]])
    result = mrf.segment(noisy(colours[truth], 25), 3, channel_axis=-1)
    assert error(result, truth) < 0.003
    np.testing.assert_allclose(result.means, colours, atol=2)


@pytest.mark.parametrize("imaging", ["noise", "ramp"])
def test_grey_stored_as_rgba(imaging):
    grey = IMAGING[imaging](SPOTS)
    result = mrf.segment(np.dstack([grey, grey, grey, np.ones_like(grey)]), channel_axis=-1)
    assert error(result, mrf.segment(grey).labels) < 0.003


def test_a_loud_or_constant_channel_does_not_hide_a_quiet_one():
    image = np.array([noisy(0.01 * LARGE, 0.003), noisy(0 * LARGE, 1e4, 1), 0 * LARGE + 7])
    labels = mrf.segment(image, channel_axis=0).labels
    assert min(np.mean(labels != LARGE), np.mean(labels == LARGE)) < 0.002


def test_a_volume_with_a_mask_and_spacing():
    truth = cells(3, (12, 48, 48))
    inside = np.ones(truth.shape, bool)
    inside[:, :10] = False
    result = mrf.segment(
        np.where(inside, noisy(truth, 0.4), np.nan), 3, mask=inside, spacing=(2, 0.5, 0.5)
    )
    assert error(result, np.where(inside, truth, -1)) < 0.01
    np.testing.assert_allclose(result.marginals.sum(axis=-1), inside, atol=1e-5)
    deep, down, across = result.model.coupling
    assert (4 * deep, down) == pytest.approx((across, across))


@pytest.mark.parametrize(
    ("truth", "image"),
    [
        (SPOTS, noisy(SPOTS, 0.6)),
        (SPOTS, np.random.default_rng(0).poisson(1 + 4 * SPOTS)),
        (cells(5), noisy(cells(5), 0.6)),
    ],
)
def test_the_marginals_foretell_the_errors(truth, image):
    result = mrf.segment(image, truth.max() + 1)
    assert 0.5 < result.summary()["expected_error"] / error(result, truth) < 2


@pytest.mark.parametrize("name", ["sample", "noise"])
def test_more_fitting_does_no_harm(name, monkeypatch):
    image, truth = noisy(SPOTS, 0.6), SPOTS
    if name == "sample":
        image, truth = (mrf.read_image(mrf.sample(each)) for each in ("nuclei", "nuclei_truth"))
    usual = error(mrf.segment(image), truth > 0)
    monkeypatch.setattr(fitting, "ROUNDS", 20)
    assert error(mrf.segment(image), truth > 0) < 1.15 * usual < 0.02


@pytest.mark.parametrize("method", METHODS)
def test_every_method_solves_the_same_field(method):
    result = mrf.segment(noisy(LARGE, 0.4), method=method, coupling=0.6)
    assert (result.method, result.coupling, result.model.coupling[0]) == (method, 0.6, 0.6)
    assert error(result, LARGE) < 0.004
    assert np.mean(result.marginals.argmax(axis=-1) != LARGE) < 0.004


def test_the_result_repeats_and_describes_itself():
    image, stages = noisy(cells(3), 0.5), set()
    first = mrf.segment(image, 3, progress=lambda stage, done, total: stages.add(stage))
    np.testing.assert_array_equal(first.marginals, mrf.segment(image, 3).marginals)
    np.testing.assert_array_equal(first.labels, first.marginals.argmax(axis=-1))
    assert json.loads(json.dumps(first.summary()))["classes"] == [0, 1, 2]
    assert stages == {"learning", "gibbs"}
    assert len(repr(first)) < 400
