"""What the patch field learns about the noise, and how it undoes clipping and fills gaps."""

import io

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont
from scipy import integrate, ndimage, stats
from skimage import data, draw

from mrf.arrays import box_sum, interpolate
from mrf.imaging.sample import Piece
from mrf.photo.field import learn_patch_field
from mrf.photo.noise.model import learn_noise
from mrf.photo.noise.variance import clipped_variance
from mrf.photo.sample import draw_sample
from tests.test_mrf.test_patch_field import denoised, piece

CAMERA = data.camera()[::2, ::2].astype(float)
RAMP = np.linspace(0, 255, 256) * np.ones((256, 1))


def sensor_of(plane, sigma=None, mask=None):
    rng = np.random.default_rng(0)
    sample, windows = draw_sample(Piece(plane[None], mask))
    return learn_noise(sample, windows, sigma, rng).sensors[0]


def with_noise(clean, sigma):
    return clean + np.random.default_rng(1).normal(0, sigma, clean.shape)


def as_bytes(values):
    return np.clip(np.rint(values), 0, 255).astype(np.uint8)


def with_impulses(values, rate):
    draws = np.random.default_rng(2).random(values.shape)
    return np.where(draws < rate / 2, 0, np.where(draws < rate, 255, values))


@pytest.mark.parametrize("sigma", [5, 25, 60])
@pytest.mark.parametrize("store", [np.asarray, as_bytes])
def test_gaussian_level_is_found_with_or_without_clipping(sigma, store):
    sensor = sensor_of(store(with_noise(CAMERA, sigma)))
    # The photograph has a noise of its own, of about 1.5. Over seeds the estimate varies by 2%.
    assert sensor.sigma == pytest.approx(np.hypot(sigma, 1.5), rel=4 * 0.02)
    assert not sensor.curve.varies
    assert not sensor.histogram.outliers


@pytest.mark.parametrize("shape", [(20_000,), (3, 9000), (30, 30, 30), (700, 700)])
def test_level_of_pure_noise_in_any_shape(shape):
    assert sensor_of(with_noise(np.zeros(shape), 3)).sigma == pytest.approx(3, rel=0.05)


def test_stripes_padding_and_gaps_do_not_move_the_level():
    stripes = 60 * np.sin(2.5 * np.add.outer(np.arange(200), np.arange(200)))
    padded = np.pad(with_noise(CAMERA, 10), 100)
    gaps = np.where(np.random.default_rng(3).random(CAMERA.shape) < 0.4, np.nan, CAMERA)
    for plane in (with_noise(stripes, 10), padded, with_noise(gaps, 10)):
        assert sensor_of(plane).sigma == pytest.approx(10, rel=0.08)


def test_a_small_masked_region_of_a_large_image_is_found():
    image, mask = with_noise(np.zeros((1500, 1500)), 50), np.zeros((1500, 1500), bool)
    mask[700:800, 900:1000] = True
    image[mask] /= 10
    assert sensor_of(image, mask=mask).sigma == pytest.approx(5, rel=0.08)


@pytest.mark.parametrize(
    ("noisy", "deviation"),
    [
        (4.0 * np.random.default_rng(0).poisson(RAMP / 4), lambda x: np.sqrt(4 * x)),
        (RAMP * with_noise(np.ones_like(RAMP), 0.15), lambda x: 0.15 * x),
    ],
    ids=["photons", "speckle"],
)
def test_level_follows_brightness(noisy, deviation):
    brightness = np.array([30.0, 100.0, 200.0])
    np.testing.assert_allclose(
        sensor_of(noisy).curve.at(brightness), deviation(brightness), rtol=0.12
    )


@pytest.mark.parametrize("picture", [data.coins, data.astronaut, data.brick])
def test_white_noise_saved_as_jpeg_keeps_its_level(picture):
    clean = np.atleast_3d(picture())[:256, :256, 0] * 0.6 + 50
    saved = io.BytesIO()
    Image.fromarray(as_bytes(with_noise(clean, 20))).save(saved, "JPEG", quality=50)
    assert sensor_of(np.asarray(Image.open(saved))).sigma == pytest.approx(20, rel=0.15)


def test_a_drawing_has_no_noise_and_no_impulses():
    sensor = sensor_of(as_bytes(255 * data.shepp_logan_phantom()))
    assert (sensor.sigma, sensor.histogram.outliers) == (0, {})


def lettering(size):
    page = Image.new("L", (400, 300), 255)
    words = "The quick, brown fox jumps over 31.4 lazy dogs; it is in. " * 3
    for top in range(4, 300 - size, size * 7 // 5):
        ImageDraw.Draw(page).text((top % 7, top), words, 0, ImageFont.load_default(size))
    return np.array(page)


@pytest.mark.parametrize("size", [9, 12, 14, 20, 36])
@pytest.mark.parametrize(("ink", "paper"), [(0, 255), (230, 40)])
def test_clean_lettering_comes_back_as_it_was(size, ink, paper):
    page = as_bytes(ink + (paper - ink) / 255 * lettering(size))[..., None]
    np.testing.assert_array_equal(denoised(page), page)


@pytest.mark.parametrize("size", [10, 12, 20])
@pytest.mark.parametrize("sigma", [3, 10])
def test_small_print_is_not_taken_for_noise(size, sigma):
    for clean in (lettering(size), 50 + 0.6 * lettering(size)):
        field = learn_patch_field(piece(as_bytes(with_noise(clean, sigma))[..., None]))
        assert field.sigma == pytest.approx(sigma, rel=0.35)


def crossing_lines():
    page = np.full((300, 300), 255.0)
    for ends in np.random.default_rng(0).integers(0, 300, (110, 4)):
        *where, ink = draw.line_aa(*ends)
        page[*where] = np.minimum(page[*where], 255 * (1 - ink))
    return as_bytes(page)


def dotted_grid():
    page = np.full((200, 200), 255, np.uint8)
    page[::20, ::4] = page[::4, ::20] = 0
    page[90:100] = 128
    return page


def four_labels():
    smooth = ndimage.gaussian_filter(with_noise(np.zeros((200, 200)), 1), 1)
    return np.digitize(smooth, [-0.2, 0, 0.2])


@pytest.mark.parametrize(
    "make", [crossing_lines, dotted_grid, four_labels, lambda: lettering(12) // 85 * 85]
)
def test_a_clean_drawing_comes_back_as_it_was(make):
    drawing = make()[..., None]
    np.testing.assert_array_equal(denoised(drawing), drawing)


def test_noise_is_measured_between_crowded_lines():
    assert sensor_of(as_bytes(with_noise(crossing_lines(), 10))).sigma == pytest.approx(10, rel=0.2)


def test_pepper_is_counted_on_blank_paper():
    assert sensor_of(with_impulses(lettering(20), 0.04)).histogram.outliers[0] == pytest.approx(
        0.02, rel=0.3
    )


@pytest.mark.parametrize("rate", [0.002, 0.05, 0.5])
@pytest.mark.parametrize("store", [np.asarray, as_bytes])
def test_impulse_rates_and_the_noise_beneath_them(rate, store):
    sensor = sensor_of(with_impulses(store(with_noise(CAMERA, 10)), rate))
    assert set(sensor.histogram.outliers) == {0, 255}
    # At the highest rate some 2,500 trials have no impulse touching; at the lowest, 20,000 do.
    trials = 2500 if rate > 0.1 else 20_000
    assert sum(sensor.histogram.outliers.values()) == pytest.approx(
        rate, abs=4 * np.sqrt(rate / trials)
    )
    assert sensor.sigma == pytest.approx(10, rel=0.2 if rate > 0.1 else 0.1)


def test_saturated_regions_and_lines_are_not_taken_for_impulses():
    clean = np.clip(CAMERA, 5, 250)
    clean[0], clean[:, 40], clean[100:130, 100:130] = 0, 255, 255
    noisy = with_impulses(clean, 0.05)
    missing = np.isnan(sensor_of(noisy).stabilise(noisy))
    assert missing[noisy != clean].mean() > 0.98
    assert missing[(noisy == clean) & (clean % 255 == 0)].mean() < 0.01


@pytest.mark.parametrize("true", [0.0, 5.0, 20.0, 128.0, 250.0])
def test_the_mean_of_stabilised_values_leads_back_to_the_truth(true):
    sensor = sensor_of(as_bytes(with_noise(RAMP, 30)), sigma=30)
    seen = np.clip(true + 30 * stats.norm.ppf(np.linspace(0, 1, 20_001)[1:-1]), 0, 255)
    stable = sensor.stabilise(seen)
    assert np.interp(stable.mean(), sensor.stable_means, sensor.clean) == pytest.approx(
        true, abs=0.2
    )
    assert stable.std() == pytest.approx(1, abs=0.25)  # clipping alone leaves 0.58


@pytest.mark.parametrize("share", [0.01, 0.3, 0.8])
def test_clipped_variance_against_quadrature(share):
    bound = stats.norm.ppf(share)
    first, second = (
        share * bound**k + integrate.quad(lambda z, k=k: z**k * stats.norm.pdf(z), bound, 12)[0]
        for k in (1, 2)
    )
    assert clipped_variance(share) == pytest.approx(second - first**2)


@pytest.mark.parametrize("box", [(1, 3), (4, 5), (8, 11)])
def test_box_sum_against_scipy(box):
    values = with_noise(np.zeros((9, 7)), 1)
    expected = ndimage.uniform_filter(values, box, mode="constant") * np.prod(box)
    np.testing.assert_allclose(box_sum(values, box), expected, atol=1e-5)


def test_interpolation_keeps_known_pixels_and_bridges_a_hole():
    holed = RAMP.astype(np.float32)
    holed[100:140, 100:140] = holed[10, 10] = np.nan
    filled, known = interpolate(holed), ~np.isnan(holed)
    np.testing.assert_array_equal(filled[known], holed[known])
    assert filled[10, 10] == pytest.approx(RAMP[10, 10])
    assert np.abs(filled - RAMP).max() < 15  # the nearest known pixel is off by up to 20
