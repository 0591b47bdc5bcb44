"""``mrf.segment`` from strokes and from a box."""

import numpy as np
import pytest
from scipy import ndimage
from skimage import data

import mrf
from mrf.inference.methods import CUT_OUT_METHODS, WITHOUT_MARGINALS
from tests.test_mrf.scenes import COLUMNS, ROWS, cells, disc, error, iou, noisy

OBJECT, TWIN = disc(64, 44, 28) == 1, disc(30, 105, 12) == 1
STRIPES = np.where((ROWS // 8 % 2)[..., None], [200, 40, 40], [230, 200, 30])
GROUND = np.where((COLUMNS // 16 % 2)[..., None], [40, 120, 60], [60, 80, 170])
PHOTO = noisy(np.where((OBJECT | TWIN)[..., None], STRIPES, GROUND), 12).clip(0, 255).astype("u1")
STROKES = np.zeros(OBJECT.shape, np.uint8)
STROKES[48:80, 44], STROKES[115, 5:120], STROKES[5, 5:60] = 1, 2, 2
BOX = np.s_[30:98, 10:78]


def cut(image=PHOTO, **options):
    return mrf.segment(image, channel_axis=-1, **options)


@pytest.mark.parametrize("method", CUT_OUT_METHODS)
def test_strokes_select_an_object_and_not_its_twin(method):
    result = cut(scribbles=STROKES, method=method)
    assert iou(result.labels == 1, OBJECT) > 0.99
    if method in WITHOUT_MARGINALS:
        assert result.marginals is None
        return
    np.testing.assert_array_equal(result.classes[result.marginals.argmax(axis=-1)], result.labels)
    np.testing.assert_allclose(result.marginals.sum(axis=-1), 1, atol=1e-5)


def test_labels_are_the_strokes_values_whichever_is_the_object():
    values = np.array([0, 60000, 7], np.uint16)
    result = cut(scribbles=values[STROKES])
    assert result.classes.tolist() == [7, 60000]
    np.testing.assert_array_equal(result.labels, values[cut(scribbles=STROKES).labels])
    direct = mrf.perturb_and_map(result.model, rng=0)
    np.testing.assert_array_equal(direct.labels, result.indices)
    np.testing.assert_array_equal(direct.marginals, result.marginals[..., 1])


def test_marked_pixels_keep_their_labels_against_all_evidence():
    strokes = STROKES.copy()
    strokes[64, 30], strokes[100, 100] = 2, 1
    result = cut(np.kron(PHOTO, np.ones((3, 3, 1), "u1")), scribbles=np.kron(strokes, np.eye(3)))
    marked = np.kron(strokes, np.eye(3, dtype=int))
    np.testing.assert_array_equal(result.labels[marked > 0], marked[marked > 0])
    assert (result.marginals[marked > 0].max(axis=-1) == 1).all()


def test_a_hole_shows_the_ground():
    ring = OBJECT & (disc(64, 30, 8) == 0)
    result = cut(noisy(np.where(ring[..., None], STRIPES, GROUND), 12), scribbles=STROKES)
    assert iou(result.labels == 1, ring) > 0.99


@pytest.mark.parametrize("sigma", [300, 3000])
def test_grey_sixteen_bits(sigma):
    image = noisy(20000 + 4000 * OBJECT, sigma).astype(np.uint16)
    assert iou(mrf.segment(image, scribbles=STROKES).labels == 1, OBJECT) > 0.9


def test_grey_regions_that_differ_only_in_texture():
    rough = ndimage.gaussian_filter(noisy(np.zeros(OBJECT.shape), 1, 1), 0.7)
    clouds = ndimage.gaussian_filter(noisy(np.zeros(OBJECT.shape), 1, 2), 5)
    image = np.where(OBJECT, rough / rough.std(), clouds / clouds.std())
    assert iou(mrf.segment(image, scribbles=STROKES).labels == 1, OBJECT) > 0.9


def test_a_short_stroke_selects_one_coin():
    strokes = np.zeros(data.coins().shape, np.uint8)
    strokes[50, 35:55], strokes[195, 340:360], strokes[90, 20:360] = 200, 200, 7
    chosen = mrf.segment(data.coins(), scribbles=strokes).labels == 200
    assert 1000 < np.count_nonzero(chosen[:90]) < 1600  # a disc of radius 20


def test_a_click_in_the_middle_is_not_taken_for_the_ground():
    truth = np.kron(disc(64, 64, 38), np.ones((3, 3), int))
    strokes = np.zeros_like(truth)
    strokes[189:195, 189:195], strokes[12:18, 12:18] = 1, 2
    for seed in range(4):
        assert error(mrf.segment(noisy(truth, 0.8, seed), scribbles=strokes), 2 - truth) < 0.03


@pytest.mark.parametrize("shape", [(128, 128), (24, 48, 48)])
def test_many_labels(shape):
    truth = cells(6, shape)
    strokes = (truth + 1) * (ndimage.maximum_filter(truth, 5) == ndimage.minimum_filter(truth, 5))
    strokes *= np.random.default_rng(0).random(shape) < 0.05
    colours = np.random.default_rng(1).random((6, 3))
    assert error(cut(noisy(colours[truth], 0.05), scribbles=strokes), truth + 1) < 0.02


def test_a_box_alone():
    result = cut(box=BOX)
    assert result.classes.tolist() == [0, 1]
    assert iou(result.labels == 1, OBJECT) > 0.99


def test_a_box_with_strokes():
    assert set(np.unique(cut(box=BOX, scribbles=5 * (STROKES == 1)).labels)) == {0, 5}
    result = cut(box=BOX, scribbles=STROKES)
    assert error(result, 2 - OBJECT) < 0.002


def test_a_small_thin_object_in_a_large_image():
    truth = np.zeros((1200, 1200), bool)
    truth[600:630, 500:530] = truth[613:616, 530:560] = True
    strokes = np.zeros(truth.shape, np.uint8)
    strokes[615, 508:522], strokes[100, 100:1100] = 1, 2
    result = mrf.segment(noisy(truth, 0.1), scribbles=strokes)
    assert iou(result.labels == 1, truth) > 0.97


def test_with_no_edge_to_follow_the_marginals_are_unsure():
    strokes = np.zeros((64, 64), np.uint8)
    strokes[:, 5], strokes[:, 58] = 1, 2
    flat = mrf.segment(noisy(np.zeros((64, 64)), 1), scribbles=strokes)
    split = mrf.segment(noisy(COLUMNS[:64, :64] > 31, 0.05), scribbles=strokes)
    assert flat.summary()["expected_error"] > 0.015 > 5 * split.summary()["expected_error"]
