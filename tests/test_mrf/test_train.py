"""`mrf.train` and its `Segmenter`, on drawn scenes whose truth is known."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage
from scipy.ndimage import gaussian_filter

import mrf
from mrf.fields.taught import features
from mrf.inference.methods import METHODS

ROCK, STROKES, TRUTH, OTHER, OTHER_TRUTH = (
    mrf.read_image(mrf.sample(f"rock{end}"))
    for end in ("", "_strokes", "_truth", "_other", "_other_truth")
)
MODELS = Path(__file__).parent / "models"


@pytest.fixture(scope="module")
def segmenter():
    return mrf.train(ROCK, STROKES)


def blobs(shape, seed, width=6):
    return ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), width) > 0


def noisy(values, deviation, seed=0):
    return values + np.random.default_rng(seed).normal(0, deviation, np.shape(values))


def strokes_on(truth, step=23):
    """1 and 2 on some lines, away from the outlines."""
    is_inner = ndimage.minimum_filter(truth, 3) == ndimage.maximum_filter(truth, 3)
    on_lines = np.indices(truth.shape)[max(truth.ndim - 2, 0)] % step == step // 2
    return (truth + 1) * (is_inner & on_lines)


def test_brightness_and_texture_are_found_in_another_image_under_other_light(segmenter):
    assert np.mean(segmenter.segment(ROCK).labels == TRUTH) > 0.92
    result = segmenter.segment(OTHER)
    wrong = np.mean(result.labels != OTHER_TRUTH)
    assert wrong < 0.08
    assert 0.5 < wrong / result.summary()["expected_error"] < 2
    assert result.summary()["exposure"]["gain"] == pytest.approx(1 / 0.7, rel=0.05)
    assert segmenter.summary()["strokes"] == [5, 4, 4]


def test_a_fixed_exposure_stays(segmenter):
    assert segmenter.segment(ROCK).summary()["exposure"] is None
    fixed = mrf.train(ROCK, STROKES, match_exposure=False).segment(OTHER)
    assert fixed.summary()["exposure"] is None
    assert np.mean(fixed.labels != OTHER_TRUTH) > 0.1


@pytest.mark.parametrize("level", [0, 1])
def test_a_field_of_one_class_stays_one_class(level):
    truth = blobs((128, 128), 0)
    taught = mrf.train(noisy(truth, 0.2), strokes_on(truth))
    assert (
        np.mean(taught.segment(noisy(np.full((128, 128), level), 0.2, 1)).labels == level + 1)
        > 0.99
    )


@pytest.mark.parametrize("method", METHODS)
def test_every_method_solves_the_field(segmenter, method):
    window = np.s_[:96, :96]
    result = segmenter.segment(ROCK[window], method=method)
    assert np.mean(result.labels == segmenter.segment(ROCK[window]).labels) > 0.97
    assert (result.marginals is None) == (method in ("icm", "graph_cut"))


def test_the_marginals_are_the_models_and_tiles_change_nothing(segmenter, monkeypatch):
    result = segmenter.segment(ROCK)
    np.testing.assert_allclose(result.marginals, mrf.mean_field(result.model).marginals, atol=5e-3)
    monkeypatch.setitem(features._TILE, 2, 5000)
    tiled = segmenter.segment(ROCK).model
    np.testing.assert_allclose(tiled.log_likelihood, result.model.log_likelihood, atol=1e-3)


@pytest.mark.parametrize(
    "stored",
    [lambda a: a.astype(">u2") * 257, lambda a: a * 1e-9 + 1, lambda a: np.asfortranarray(a, "f2")],
)
def test_the_type_and_the_unit_of_the_values_do_not_matter(segmenter, stored):
    labels = segmenter.segment(ROCK).labels
    assert np.mean(mrf.train(stored(ROCK), STROKES).segment(stored(ROCK)).labels == labels) > 0.999
    assert np.mean(segmenter.segment(stored(ROCK)).labels == labels) > 0.99


def test_one_telling_channel_among_thirty():
    def image(truth, seed):
        planes = [noisy(blobs(truth.shape, seed + n), 0.5, seed + n) for n in range(29)]
        return np.array([*planes, noisy(truth, 0.5, seed + 30)])

    first, second = blobs((96, 96), 0), blobs((96, 96), 1)
    taught = mrf.train(image(first, 100), strokes_on(first, 9), channel_axis=0)
    assert np.mean(taught.segment(image(second, 200)).labels == second + 1) > 0.9
    with pytest.raises(ValueError, match=r"for an image with 30 channels.*with 3 channels"):
        taught.segment(image(second, 200)[:3])


def test_a_volume_marked_on_one_slice_and_then_sliced_more_thinly():
    fine = blobs((48, 56, 56), 0, 5)
    thick, strokes = fine[::3], np.zeros((16, 56, 56), int)
    strokes[8] = strokes_on(thick[8], 9)
    taught = mrf.train(noisy(thick, 0.7), strokes, spacing=(3, 1, 1))
    assert np.mean(taught.segment(noisy(thick, 0.7, 1)).labels == thick + 1) > 0.9
    assert np.mean(taught.segment(noisy(fine, 0.7), spacing=(1, 1, 1)).labels == fine + 1) > 0.9
    with pytest.raises(ValueError, match="same unit"):
        taught.segment(noisy(fine, 0.7), spacing=(1000, 1000, 1000))


def test_the_spacing_carries_a_texture_to_another_magnification():
    taught = mrf.train(ROCK, STROKES, spacing=(1, 1))
    doubled, labels = ndimage.zoom(ROCK, 2), taught.segment(ROCK).labels.repeat(2, 0).repeat(2, 1)
    told, untold = (taught.segment(doubled, spacing=step).labels for step in (0.5, None))
    assert np.mean(told != labels) < min(0.04, np.mean(untold != labels))


def test_classes_marked_in_different_images_keep_their_values():
    first, second = np.where(STROKES == 3, 0, STROKES * 100), np.where(OTHER_TRUTH == 3, 7, 0)
    second[np.arange(len(second)) % 40 > 1] = 0
    result = mrf.train([ROCK, OTHER / 0.7], [first, second]).segment(ROCK)
    assert result.classes.tolist() == [7, 100, 200]
    assert np.mean(result.labels == np.array([0, 100, 200, 7])[TRUTH]) > 0.9


def test_full_masks_in_which_zero_is_a_class():
    taught = mrf.train([ROCK, OTHER], [TRUTH - 1, OTHER_TRUTH - 1], unmarked=None)
    assert np.mean(taught.segment(OTHER).labels == OTHER_TRUTH - 1) > 0.96
    assert taught.summary()["cross_validated_accuracy"] > 0.93
    shares = np.bincount(np.append(TRUTH, OTHER_TRUTH))[1:] / (2 * TRUTH.size)
    np.testing.assert_allclose(taught.summary()["shares"], shares, atol=0.003)


def test_a_small_full_mask_is_validated_in_blocks_and_not_as_one_stroke():
    rows, columns = np.indices((60, 120))
    distance = np.hypot(rows % 30 - 15, columns % 30 - 15)
    rings = ((distance > 1) & (distance < 9)).astype(int)  # their centres are background too
    image = gaussian_filter(1.0 * rings, 1) + np.random.default_rng(0).normal(0, 0.05, rings.shape)
    taught = mrf.train(image, rings, unmarked=None)
    assert taught.summary()["cross_validated_accuracy"] > 0.9


def test_a_lone_stroke_has_no_score_and_a_signal_is_an_image():
    truth = np.arange(400) // 50 % 2
    strokes = np.zeros(400, int)
    strokes[10:30], strokes[110:130], strokes[60:90] = 1, 1, 2
    taught = mrf.train(noisy(truth, 0.2), strokes)
    assert taught.summary()["accuracy_by_class"] == [1.0, None]
    assert np.mean(taught.segment(noisy(truth, 0.2, 1)).labels == truth + 1) > 0.95


def test_what_lies_outside_the_mask_has_no_say(segmenter):
    inside = np.hypot(*(np.indices(ROCK.shape).T - [128, 160]).T) < 120
    masked = segmenter.segment(np.where(inside, ROCK, 255), mask=inside)
    np.testing.assert_array_equal(masked.labels < 0, ~inside)
    missing = segmenter.segment(np.where(inside, ROCK, np.float32("nan")))
    np.testing.assert_allclose(masked.marginals, missing.marginals, atol=1e-4)
    assert np.mean(masked.labels[inside] == TRUTH[inside]) > 0.92


def test_padding_is_a_class_only_once_it_is_marked(segmenter):
    padded, strokes = np.pad(ROCK, 24), np.pad(STROKES, 24)
    assert segmenter.segment(padded).labels[0, 0] == -1
    strokes[8:11, 40:200] = 4
    assert mrf.train(padded, strokes).segment(padded).labels[-5, -5] == 4


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((ROCK, STROKES == 1), {}, "at least two classes"),
        ((ROCK, 0 * STROKES), {}, "they mark 0"),
        ((ROCK, STROKES[1:]), {}, "strokes has shape"),
        ((ROCK, STROKES / 2), {}, "whole numbers"),
        ((ROCK, ROCK), {}, "limit is 127"),
        ((0 * ROCK, STROKES), {}, "constant"),
        (([ROCK, OTHER], STROKES), {}, "list of 2"),
        (([ROCK, np.dstack([ROCK] * 2)], [STROKES] * 2), {}, "image 2: "),
        ((np.dstack([ROCK] * 5), STROKES), {}, "pass channel_axis"),
        ((ROCK, STROKES), {"mask": STROKES != 2}, "class 2 lies on masked"),
    ],
)
def test_a_fault_is_named(arguments, options, message):
    with pytest.raises(ValueError, match=message):
        mrf.train(*arguments, **options)


def test_a_dask_array_stays_lazy_and_gets_the_same_labels(segmenter):
    da = pytest.importorskip("dask.array")
    image, reads = np.tile(OTHER, (2, 2)).astype(np.float32), []
    image[:310, :320] = np.nan

    def counted(block):
        reads.append(1)
        return block

    lazy = da.from_array(image, (200, 210)).map_blocks(counted, meta=image[:0, :0])
    result, eager = segmenter.segment(lazy), segmenter.segment(image, mask=np.ones(image.shape))
    assert not reads
    assert np.mean(result.labels.compute() == eager.labels) > 0.9995
    np.testing.assert_allclose(result.marginals.compute(), eager.marginals, atol=0.05)
    np.testing.assert_allclose(result.summary()["shares"], eager.summary()["shares"], atol=1e-3)
    from_lazy = mrf.train(da.from_array(ROCK, 100), da.from_array(STROKES, 100))
    np.testing.assert_array_equal(from_lazy.segment(ROCK).labels, segmenter.segment(ROCK).labels)


def test_a_saved_or_pickled_model_is_the_same_model(segmenter, tmp_path):
    segmenter.save(tmp_path / "a.npz")
    for copy in (mrf.Segmenter.load(tmp_path / "a.npz"), pickle.loads(pickle.dumps(segmenter))):
        assert copy.summary() == segmenter.summary()
        np.testing.assert_array_equal(
            copy.segment(OTHER).marginals, segmenter.segment(OTHER).marginals
        )


def test_a_model_of_format_1_gives_what_it_gave_when_it_was_saved():
    """Never write these files again: a release must read what an earlier one saved."""
    marginals = mrf.Segmenter.load(MODELS / "rock_format_1.npz").segment(OTHER).marginals
    np.testing.assert_allclose(
        marginals[::16, ::16], np.load(MODELS / "rock_format_1.npy"), atol=0.02
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 2}, "format version 2"),
        ({"kind": "other"}, "not a model"),
        ({"weights": np.zeros((2, 3))}, "damaged"),
        ({"classes": np.array([None, 1], object)}, "not a model"),
    ],
)
def test_a_foreign_or_damaged_file_is_refused(tmp_path, change, message):
    with np.load(MODELS / "rock_format_1.npz") as arrays:
        np.savez(tmp_path / "a.npz", **(dict(arrays) | change))
    with pytest.raises(ValueError, match=message):
        mrf.Segmenter.load(tmp_path / "a.npz")
