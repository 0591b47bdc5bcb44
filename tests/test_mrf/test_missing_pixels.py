"""Padding, NaN and masked arrays, which are no data in any job."""

import dask.array as da
import numpy as np
import pytest
from scipy import ndimage

import mrf
from mrf.imaging.padding import without_padding
from tests.test_mrf.pages import scan, writing
from tests.test_mrf.scenes import COLUMNS, ROWS, SHAPES, cells, disc, noisy

TRUTH = SHAPES["spots"]
IMAGE = noisy(1000 + 500 * TRUTH, 60).round().astype(np.uint16)
KEPT = {
    "frame": (ROWS > 4) & (ROWS < 110) & (COLUMNS > 20) & (COLUMNS < 127),
    "strip": COLUMNS >= 2,
    "turned": ndimage.rotate(np.ones(TRUTH.shape), 5, reshape=False, order=0) > 0,
    "turned far": ndimage.rotate(np.ones(TRUTH.shape), 40, reshape=False, order=0) > 0,
    "round": disc(64, 64, 70) > 0,
    "round with margins": disc(60, 70, 50) > 0,
}
HOLES = (disc(30, 40, 12) > 0) | (np.random.default_rng(0).random(TRUTH.shape) < 0.03)


@pytest.mark.parametrize("fill", [0, 1250, 65535])
@pytest.mark.parametrize("name", KEPT)
def test_padding_is_found_and_is_as_good_as_a_mask(name, fill):
    kept = KEPT[name]
    result = mrf.segment(np.where(kept, IMAGE, np.uint16(fill)))
    np.testing.assert_array_equal(result.labels, mrf.segment(IMAGE, mask=kept).labels)
    assert result.summary()["padding_share"] == pytest.approx(1 - kept.mean())


def test_padding_of_colours_and_of_volumes():
    colour = np.where(KEPT["round"], noisy(np.zeros((3, 128, 128)), 1), [[[9]], [[0]], [[3]]])
    np.testing.assert_array_equal(without_padding(colour), KEPT["round"])
    cylinder = np.broadcast_to(KEPT["round"], (20, 128, 128))
    np.testing.assert_array_equal(without_padding(noisy(cylinder, 1)[None] * cylinder), cylinder)


FLAT_GROUNDS = {
    "a drawing": 1.0 * SHAPES["large"],
    "a soft drawing": ndimage.gaussian_filter(1.0 * SHAPES["large"], 1.5),
    "a smooth outline": np.clip(55 - np.hypot(ROWS - 64, COLUMNS - 64), 0, 1),
    "noisy spots on black": noisy(TRUTH, 0.2) * TRUTH,
    "one small noisy object": noisy(disc(64, 64, 18), 0.2) * disc(64, 64, 18),
    "a concave object": noisy(disc(64, 64, 62), 0.2) * (disc(64, 64, 62) > disc(64, 110, 40)),
    "clipped noise": noisy(3.0 * TRUTH, 1).clip(0).round(),
    "a clipped vignette": noisy(70 - np.hypot(ROWS - 64, COLUMNS - 64), 5).clip(0),
    "few photons": np.random.default_rng(0).poisson(0.02 + 5 * SHAPES["large"]),
    "saturated corners": np.where(disc(0, 0, 15) | disc(0, 127, 15), 4095, IMAGE),
    "print on clipped paper": scan(writing((128, 200), 20), 290.0),
    "a ramp": 1.0 * ROWS,
}


@pytest.mark.parametrize("name", FLAT_GROUNDS)
def test_a_flat_ground_is_no_padding(name):
    assert without_padding(FLAT_GROUNDS[name][None]) is None


def test_a_mask_replaces_the_search_for_padding():
    image = IMAGE * KEPT["frame"]
    assert (mrf.segment(image, 3, mask=np.ones(image.shape, bool)).labels[:4] == 0).all()


def test_a_stroke_makes_a_constant_ground_a_class():
    strokes = np.zeros(TRUTH.shape, int)
    strokes[60:68, 60:68], strokes[2, 2:20] = 1, 2
    kept = KEPT["round with margins"]
    assert np.mean(mrf.segment(IMAGE * kept, scribbles=strokes).labels != 2 - kept) < 0.002


def test_a_frame_changes_no_class_and_no_page():
    image = noisy(cells(3), 0.3)
    framed = mrf.segment(np.pad(image, 9, constant_values=7), 3, method="mean_field")
    np.testing.assert_allclose(framed.means, mrf.segment(image, 3, method="mean_field").means, 1e-4)
    page = scan(writing((120, 200), 20))
    labels = mrf.binarize(np.pad(page, 30)).labels
    assert np.mean(labels != np.pad(mrf.binarize(page).labels, 30, constant_values=1)) < 1e-4


@pytest.mark.parametrize("name", ["frame", "round"])
def test_denoising_leaves_padding_alone_and_learns_nothing_from_it(name):
    result = mrf.denoise(IMAGE * KEPT[name])
    assert (result.kind, round(result.noise.sigma, -1)) == ("binary", 60)
    assert not result.image[~KEPT[name]].any()
    assert np.mean((result.labels != TRUTH)[KEPT[name]]) < 0.002


def lazy(array):
    return da.ma.masked_array(da.from_array(array.data, 64), da.from_array(array.mask, 64))


@pytest.mark.parametrize("form", [lambda array: array, lazy], ids=["masked", "masked blocks"])
@pytest.mark.parametrize("job", [mrf.segment, mrf.binarize, mrf.denoise])
def test_a_masked_pixel_is_a_nan_pixel(job, form):
    image = scan(writing(TRUTH.shape, 24, 10)) if job is mrf.binarize else IMAGE
    with_nan = np.where(HOLES, np.float32("nan"), image)
    if job is mrf.denoise and form is lazy:
        with_nan = da.from_array(with_nan, 64)
    masked = np.ma.masked_array(np.where(HOLES, 3, image).astype(image.dtype), HOLES)
    labels = np.asarray(job(form(masked)).labels)
    np.testing.assert_array_equal(labels, job(with_nan).labels)
    assert np.mean((labels != job(image).labels)[~HOLES]) < 0.02
    if job is not mrf.denoise:
        assert (labels[HOLES] == (-1 if job is mrf.segment else 1)).all()
