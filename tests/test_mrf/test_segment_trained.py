"""``mrf.segment`` into two classes, on drawn images that the training script does not make."""

import itertools

import numpy as np
import pytest
from scipy import ndimage
from skimage import data

import mrf
from mrf.inference.methods import METHODS
from tests.test_mrf.scenes import ACROSS, COLUMNS, DOWN, ROWS, SHAPES, error, iou, noisy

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
    ("shape", "dark"), [("half", 0), *itertools.product(["large", "spots", "tiny"], [0, 1])]
)
def test_objects_of_any_size_and_polarity_are_found(shape, imaging, dark):
    objects = SHAPES[shape]
    result = mrf.segment(IMAGING[imaging](objects ^ dark))
    assert iou(result.labels != dark, objects == 1) > {"tiny": 0.6, "half": 0.85}.get(shape, 0.9)


@pytest.mark.parametrize("width", [3, 12, 100, 400])
@pytest.mark.parametrize("contrast", [1, -1])
def test_objects_from_3_to_400_pixels_wide_are_solid(width, contrast):
    period = max(2 * width, 40)
    down, across = np.indices((max(period, 200), 2 * max(period, 200))) % period - period // 2
    truth = np.hypot(down, across) <= width / 2
    image = noisy(contrast * truth + np.linspace(0, 1, truth.shape[1]), min(width / 30, 0.7))
    assert iou(mrf.segment(image).labels == (contrast > 0), truth) > (0.8 if width < 20 else 0.97)


def test_noise_as_large_as_the_contrast():
    assert error(mrf.segment(noisy(LARGE, 1.0)), LARGE) < 0.015


NUISANCES = {
    "shadow": lambda image: image * np.where(ROWS + COLUMNS // 3 > 85, 0.6, 1),
    "glare": lambda image: image + 80 * np.exp(-((ROWS - 40) ** 2 + (COLUMNS - 70) ** 2) / 900),
    "speck": lambda image: np.where((ROWS // 3 == 10) & (COLUMNS // 3 == 10), 9000, image),
    "scale bar": lambda image: np.where((ROWS // 3 == 41) & (abs(COLUMNS - 95) < 20), 9000, image),
}


@pytest.mark.parametrize("name", NUISANCES)
def test_what_is_no_object_takes_no_class(name):
    assert error(mrf.segment(NUISANCES[name](noisy(100 + 50 * SPOTS, 4))), SPOTS) < 0.05


@pytest.mark.parametrize("seed", range(4))
def test_an_empty_field_is_one_class(seed):
    rng = np.random.default_rng(seed)
    for image in (
        rng.normal(size=(90, 200)),
        rng.poisson(3, (300, 300)),
        noisy(VIGNETTE, 0.05, seed),
    ):
        result = mrf.segment(image)
        assert not result.labels.any()
        assert result.summary()["classes_found"] == 1
        assert not mrf.belief_propagation(result.model).labels.any()


def test_coins_on_a_ground_that_brightens_to_their_own_level():
    pieces, _ = ndimage.label(mrf.segment(data.coins()).labels)
    areas = np.bincount(pieces.ravel())[1:]
    assert np.count_nonzero(areas > 200) == 24
    assert areas.max() < 3500


def test_the_sample_and_a_trimmed_copy():
    image, truth = (mrf.read_image(mrf.sample(each)) for each in ("nuclei", "nuclei_truth"))
    result = mrf.segment(image)
    assert error(result, truth > 0) < 0.015
    assert 0.4 < error(result, truth > 0) / result.summary()["expected_error"] < 1.6
    assert error(mrf.segment(image[5:, 8:]), result.labels[5:, 8:]) < 0.01


def test_the_classes_and_the_background_are_measured():
    even = mrf.segment(noisy(100 + 50 * SPOTS, 5))
    np.testing.assert_allclose(even.means, [100, 150], atol=1.5)
    assert even.background is None
    assert mrf.segment(mrf.read_image(mrf.sample("nuclei"))).summary()["uneven_light"]
    light = 40 * ACROSS * DOWN
    result = mrf.segment(noisy(100 + 50 * SPOTS + light, 5))
    np.testing.assert_allclose(result.background, 100 + light, atol=4)
    assert result.noise[0] == pytest.approx(5, rel=0.15)


def test_colours_of_equal_brightness_under_a_grey_texture():
    texture = 400 * ndimage.gaussian_filter(noisy(0.0 * SPOTS, 1, 1), 3)
    image = np.array([[120, 100, 100], [100, 125, 100]])[SPOTS] + texture[..., None]
    assert error(mrf.segment(noisy(image, 4), channel_axis=-1), SPOTS) < 0.015


@pytest.mark.parametrize("imaging", ["noise", "ramp"])
def test_grey_stored_as_rgba(imaging):
    grey = IMAGING[imaging](SPOTS)
    result = mrf.segment(np.dstack([grey, grey, grey, np.ones_like(grey)]), channel_axis=-1)
    assert error(result, mrf.segment(grey).labels) < 0.001


def test_loud_or_constant_channels_do_not_hide_a_quiet_one():
    loud = noisy(np.zeros((10, *LARGE.shape)), 1e4, 1)
    image = np.array([noisy(0.01 * LARGE, 0.003), *loud, 0 * LARGE + 7])
    assert error(mrf.segment(image, channel_axis=0), LARGE) < 0.01


@pytest.mark.parametrize("axis", range(3))
def test_a_volume_is_read_across_its_thickest_axis(axis):
    truth = np.array([SPOTS * (depth > 1) for depth in range(20)])
    spacing = np.where(np.arange(3) == axis, 4, 1)
    result = mrf.segment(np.moveaxis(noisy(truth, 0.3), 0, axis), spacing=spacing)
    assert error(result, np.moveaxis(truth, 0, axis)) < 0.015
    means = [np.mean(each) for each in result.model.coupling]
    assert means[axis] == pytest.approx(np.mean(np.delete(means, axis)) / 4, rel=1e-3)


@pytest.mark.parametrize("method", METHODS)
def test_the_answer_is_that_of_the_model_under_the_method(method):
    image = noisy(SPOTS, 0.6)
    result = mrf.segment(image, method=method)
    np.testing.assert_array_equal(result.model.field, mrf.segment(image).model.field)
    is_sampler = method in ("gibbs", "swendsen_wang")
    direct = getattr(mrf, method)(result.model, **({"rng": 1} if is_sampler else {}))
    if direct.marginals is None:
        assert result.marginals is result.summary()["expected_error"] is None
        np.testing.assert_array_equal(result.labels, direct.labels)
    else:
        # Sixty draws leave a standard error of at most 0.5 / √60 at a pixel.
        misses = result.marginals[..., 1] - direct.marginals
        assert np.sqrt(np.mean(misses**2)) < (0.065 / 2 if is_sampler else 1e-3)
    assert (result.method, result.converged) == (method, direct.converged)


def test_sweeps_and_the_coupling_can_be_set():
    image = noisy(SPOTS, 0.6)
    short, off = mrf.segment(image, sweeps=1), mrf.segment(image, coupling=0)
    assert (short.sweeps, short.converged) == (1, False)
    assert mrf.segment(image, method="gibbs", sweeps=7).summary()["sweeps"] == 7
    assert (off.coupling, off.model.coupling) == (0, (0, 0))
    np.testing.assert_array_equal(off.labels, off.model.field > 0)


def test_a_drawing_with_no_noise_comes_back_exactly():
    horse = data.horse()
    np.testing.assert_array_equal(mrf.segment(horse).labels, horse)
    soft = ndimage.uniform_filter(255 * horse.astype(np.uint8), 3)
    assert error(mrf.segment(soft), soft > 127) < 0.002
    assert mrf.segment(np.random.default_rng(0).poisson(0.05 + 0.5 * horse)).likelihood == "trained"
