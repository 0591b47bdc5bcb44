"""``mrf.segment`` with Gaussian classes, on images whose labels are known."""

import json
from functools import partial

import numpy as np
import pytest
from scipy import ndimage, stats

import mrf
from mrf.fields.gaussian.classes import DEGREES_OF_FREEDOM, Classes
from mrf.inference.methods import METHODS
from mrf.learning import loop
from tests.test_mrf.scenes import (
    ACROSS,
    COLUMNS,
    DOWN,
    ROWS,
    SHAPES,
    cells,
    disc,
    error,
    iou,
    noisy,
)

LARGE, SPOTS = SHAPES["large"], SHAPES["spots"]
segment = partial(mrf.segment, likelihood="gaussian")


def test_noise_as_large_as_the_contrast():
    image = noisy(LARGE, 1.0)
    assert error(segment(image), LARGE) < 0.015
    assert error(segment(image, coupling=0), LARGE) > 0.2


@pytest.mark.parametrize("count", [3, 8, 32])
def test_many_classes_come_dark_to_bright(count):
    truth = cells(count)
    result = segment(noisy(10.0 * truth, 2.5), count)
    assert error(result, truth) < 0.005
    np.testing.assert_allclose(result.means, 10 * np.arange(count), atol=1)
    np.testing.assert_allclose(
        result.noise, 2.5, rtol=4 / np.sqrt(2 * np.bincount(truth.ravel()).min())
    )


@pytest.mark.parametrize("sigma", [0, 2])
@pytest.mark.parametrize(("count", "channels"), [(12, 1), (32, 3)])
@pytest.mark.parametrize("layout", ["cells", "spots"])
def test_any_palette_on_regions_of_any_size(layout, count, channels, sigma):
    rng = np.random.default_rng(count)
    spots = (disc(10 + 21 * (k // 6), 10 + 21 * (k % 6), 3 + k % 4) * k for k in range(count))
    truth = cells(count) if layout == "cells" else sum(spots)
    palette = np.array([4 * rng.permutation(64)[:count] for _ in range(channels)]).T
    result = segment(noisy(palette[truth], sigma), count, channel_axis=-1)
    # Under noise two small spots whose values are two standard deviations apart may share a class.
    assert np.mean(np.abs(result.means[result.labels] - palette[truth]) > 2) < 0.007
    assert result.background is None


def test_a_staircase_is_not_taken_for_a_ramp():
    assert error(segment(noisy(COLUMNS // 8, 0.25), 16), COLUMNS // 8) < 0.002


def test_a_rare_third_class_is_kept():
    truth = LARGE + disc(60, 66, 3)
    assert iou(segment(noisy(truth, 0.25), 3).labels == 2, truth == 2) > 0.8


def test_a_bias_field_is_learned():
    truth, field = cells(4), 0.7 + 0.4 * ACROSS * DOWN + 0.3 * ACROSS
    result = segment(noisy(30 * (truth + 2) * field, 5), 4)
    assert error(result, truth) < 0.002
    largest = np.bincount(truth.ravel()).argmax()
    misses = result.background / (30 * (largest + 2) * field) - 1
    assert np.abs(misses[truth == largest]).max() < 0.05
    assert segment(noisy(truth, 0.2), 4).background is None


@pytest.mark.parametrize(("count", "seed"), [(2, 0), (3, 1), (4, 2), (5, 3)])
def test_heavy_noise_under_light_that_outweighs_the_contrast(count, seed):
    truth = cells(count, seed=seed)
    light = 3 * np.exp(-3 * ((ACROSS - 0.4) ** 2 + (DOWN - 0.6) ** 2))
    assert error(segment(noisy(truth + light, 0.75, seed), count), truth) < 0.03


@pytest.mark.parametrize("count", [2, 3, 4])
@pytest.mark.parametrize("corner", [(0, 0), (0.1, 0.9), (1, 0.5)])
def test_heavy_noise_does_not_hide_strong_shading(count, corner):
    truth = cells(count, seed=count)
    light = 3 * np.exp(-3 * ((ACROSS - corner[0]) ** 2 + (DOWN - corner[1]) ** 2))
    assert error(segment(noisy(truth + light, 0.75), count, sweeps=10), truth) < 0.05


@pytest.mark.parametrize("radius", [7, 9])
def test_small_classes_under_light_that_multiplies_them(radius):
    is_spot = np.hypot(ROWS % 32 - 16, COLUMNS % 32 - 16) < radius
    truth = is_spot * (1 + (ROWS // 32 + COLUMNS // 32) % 3)
    result = segment(noisy((truth + 1) * (0.7 + 0.6 * ACROSS), 0.25), 4, sweeps=10)
    assert min(iou(result.labels == k, truth == k) for k in range(4)) > 0.7


def test_fine_shapes_in_heavy_noise_are_not_smoothed_away():
    truth = ndimage.gaussian_filter(noisy(0.0 * LARGE, 1, 1), 4) > 0
    result = segment(noisy(truth, 1.0))
    assert error(result, truth) < 0.09
    assert 0.5 < result.summary()["expected_error"] / error(result, truth) < 2


def test_a_thin_class_between_two_others_is_kept():
    truth = disc(64, 64, 40) + disc(64, 64, 36)
    result = segment(noisy(ndimage.gaussian_filter(1.0 * truth, 0.7), 0.1), 3)
    assert iou(result.labels == 1, truth == 1) > 0.9


def test_lines_one_pixel_wide_on_a_ramp():
    lines = COLUMNS % 16 == 3
    assert error(segment(noisy(lines + 3 * ACROSS, 0.25)), lines) < 0.015


def test_hot_pixels_do_not_become_a_class():
    image = noisy(500 + 50 * LARGE, 10)
    image[[3, 50, 120], [7, 60, 100]] = 65535
    assert error(segment(image), LARGE) < 0.002


def test_colours_of_equal_brightness():
    truth, colours = cells(3), np.array([[150, 50, 90], [50, 150, 100], [100, 50, 160]])
    result = segment(noisy(colours[truth], 25), 3, channel_axis=-1)
    assert error(result, truth) < 0.003
    np.testing.assert_allclose(result.means, colours, atol=2)


def test_a_loud_or_constant_channel_does_not_hide_a_quiet_one():
    image = np.array([noisy(0.01 * LARGE, 0.003), noisy(0 * LARGE, 1e4, 1), 0 * LARGE + 7])
    labels = segment(image, channel_axis=0).labels
    assert min(np.mean(labels != LARGE), np.mean(labels == LARGE)) < 0.002


def test_a_volume_with_a_mask_and_spacing():
    truth = cells(3, (12, 48, 48))
    inside = np.ones(truth.shape, bool)
    inside[:, :10] = False
    result = segment(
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
    result = segment(image, truth.max() + 1)
    assert 0.5 < result.summary()["expected_error"] / error(result, truth) < 2


def test_the_result_repeats_and_describes_itself():
    image, stages = noisy(cells(3), 0.5), set()
    first = segment(image, 3, progress=lambda stage, done, total: stages.add(stage))
    np.testing.assert_array_equal(first.marginals, segment(image, 3).marginals)
    np.testing.assert_array_equal(first.labels, first.marginals.argmax(axis=-1))
    assert json.loads(json.dumps(first.summary()))["classes"] == [0, 1, 2]
    assert stages == {"learning", "gibbs"}
    assert len(repr(first)) < 400


def test_the_likelihood_is_student_s_t():
    rng = np.random.default_rng(0)
    root, means, points = rng.normal(size=(3, 3)), rng.normal(size=(2, 3)), rng.normal(size=(3, 50))
    covariance = root @ root.T + 0.1 * np.eye(3)
    found = Classes(np.ones(2) / 2, means, covariance, DEGREES_OF_FREEDOM).log_likelihoods(points)
    dense = [
        stats.multivariate_t(m, covariance, DEGREES_OF_FREEDOM).logpdf(points.T) for m in means
    ]
    assert np.ptp(found - dense) < 1e-4


def test_small_classes_on_a_large_ground():
    spots = sum(k * disc(20 * k, 25 * k - 10, 4) for k in range(1, 6))
    truth = np.kron(spots, np.ones((3, 3), int))
    assert error(segment(noisy(truth, 0.3), 6), truth) < 0.001


@pytest.mark.parametrize("size", [1, 4, 9])
def test_a_speck_takes_no_class(size):
    truth = cells(3)
    image = noisy(truth, 0.2)
    image[60 : 60 + size, 60 : 60 + size] = 500
    result = segment(image, 3)
    assert error(result, truth) < 0.002 + size**2 / truth.size
    np.testing.assert_allclose(result.means, [0, 1, 2], atol=0.02)


def test_the_bias_field_can_be_switched():
    truth = cells(3)
    flat, sloped = noisy(truth, 0.2), noisy(truth + 2 * ACROSS, 0.2)
    assert mrf.segment(sloped, 3, bias_field=False).background is None
    forced = mrf.segment(flat, 3, bias_field=True)
    assert error(forced, truth) < 0.002
    assert np.ptp(forced.background) < 0.15
    assert mrf.segment(flat, bias_field=False).likelihood == "gaussian"


@pytest.mark.parametrize("seed", range(5))
def test_texture_is_not_taken_for_a_bias_field(seed):
    texture = ndimage.gaussian_filter(noisy(0.0 * LARGE, 1, seed), 3)
    assert segment(cells(3, seed=seed) + 0.2 * texture / texture.std(), 3).background is None


@pytest.mark.parametrize("method", METHODS)
def test_the_method_is_the_e_step_and_solves_the_field(method, monkeypatch):
    solve, used = loop.solve, set()

    def recorded(model, name, **options):
        used.add(name)
        return solve(model, name, **options)

    monkeypatch.setattr(loop, "solve", recorded)
    truth = cells(3)
    result = segment(noisy(truth, 0.4), 3, method=method, coupling=0.6)
    assert used == {method}
    assert (result.method, result.coupling, result.model.coupling[0]) == (method, 0.6, 1.2)
    assert error(result, truth) < 0.005
    assert (result.marginals is None) == (method in ("icm", "graph_cut"))
    if method in ("mean_field", "belief_propagation"):
        direct = getattr(mrf, method)(result.model).marginals
        assert np.abs(result.marginals - direct).mean() < 1e-3
