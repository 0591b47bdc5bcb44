"""Awkward and bad inputs to ``mrf.segment``, among them those that other libraries get wrong."""

import json

import numpy as np
import pytest

import mrf
from tests.test_mrf.scenes import SHAPES, noisy

TRUTH = SHAPES["large"][::2, :96:2]
IMAGE = noisy(60 + 80 * TRUTH, 20).clip(0, 255).round()
STROKES = np.zeros(TRUTH.shape, int)
STROKES[25:35, 30], STROKES[2, 2:40] = 1, 2


def check_sound(result, inside=True):
    inside = np.broadcast_to(inside, result.labels.shape)
    assert np.isin(result.labels[inside], result.classes).all()
    assert (result.labels[~inside] == -1).all()
    assert result.marginals.shape == (*inside.shape, len(result.classes))
    np.testing.assert_allclose(result.marginals.sum(axis=-1), inside, atol=1e-4)
    json.dumps(result.summary(), allow_nan=False)


@pytest.mark.parametrize("kept", [1, 2, 5, 40])
def test_a_volume_that_is_nearly_all_masked(kept):
    inside = np.zeros((20, 20, 20), bool)
    inside.flat[np.random.default_rng(0).choice(inside.size, kept, replace=False)] = True
    check_sound(mrf.segment(noisy(np.zeros(inside.shape), 1), 3, mask=inside), inside)


def test_a_large_image_masked_to_its_odd_rows():
    image = mrf.read_image(mrf.sample("coffee"))[..., 0]
    inside = np.indices(image.shape)[0] % 2 == 1
    check_sound(mrf.segment(image, 3, mask=inside), inside)


def test_a_volume_that_is_constant_or_nearly():
    volume = np.full((20, 20, 20), 7.0)
    result = mrf.segment(volume, 3)
    check_sound(result)
    assert not result.labels.any()
    volume[5:7, 5:7, 5:7] = 9
    result = mrf.segment(volume, 3)
    check_sound(result)
    np.testing.assert_array_equal(result.labels, volume > 7)
    np.testing.assert_allclose(result.means, [7, 9, np.nan])


@pytest.mark.parametrize("count", [2, 5, 12])
def test_skewed_intensities_give_labels_from_dark_to_bright(count):
    image = np.floor(np.random.default_rng(0).lognormal(-2, 1.5, (64, 64)))
    result = mrf.segment(image, count, likelihood="gaussian")
    check_sound(result)
    means = [image[result.labels == label].mean() for label in np.unique(result.labels)]
    assert len(means) > 1
    assert (np.diff(means) > 0).all()


def test_a_class_with_four_marked_pixels():
    strokes = np.where(STROKES == 2, 2, 0)
    strokes[30:32, 30:32] = 1
    assert np.mean(mrf.segment(IMAGE, scribbles=strokes).labels != 2 - TRUTH) < 0.02


def test_strokes_that_the_mask_isolates_or_hides():
    inside, strokes = np.ones(TRUTH.shape, bool), STROKES.copy()
    inside[50:53], inside[53:, 10:12] = False, False  # a part with one stroke, and one with none
    strokes[60, 3], strokes[51, 20] = 3, 4
    result = mrf.segment(IMAGE, scribbles=strokes, mask=inside)
    check_sound(result, inside)
    assert result.labels[60, 3] == 3
    assert 4 not in result.labels
    assert np.mean(result.labels[:50] != 2 - TRUTH[:50]) < 0.02
    assert np.mean(result.labels[53:, 12:] == 1) < 0.1


def read_only(array):
    copy = array.copy()
    copy.flags.writeable = False
    return copy


FORMS = {
    "transposed": np.asfortranarray,
    "strided": lambda array: np.repeat(array, 2, axis=1)[:, ::2],
    "read-only": read_only,
    "big-endian": lambda array: array.astype(">u2"),
    "float16": lambda array: array.astype(np.float16),
    "list": np.ndarray.tolist,
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_the_array_s_form_makes_no_difference(form):
    np.testing.assert_array_equal(mrf.segment(form(IMAGE)).labels, mrf.segment(IMAGE).labels)
    np.testing.assert_array_equal(
        mrf.segment(form(IMAGE), scribbles=form(STROKES)).labels,
        mrf.segment(IMAGE, scribbles=STROKES).labels,
    )


@pytest.mark.parametrize(("scale", "offset"), [(1e-30, 0), (1e200, 0), (1, 1e12), (3, -1000)])
def test_the_image_s_scale_makes_no_difference(scale, offset):
    plain, result = mrf.segment(IMAGE), mrf.segment(IMAGE * scale + offset)
    np.testing.assert_array_equal(result.labels, plain.labels)
    np.testing.assert_allclose((result.means - offset) / scale, plain.means, rtol=1e-4)


@pytest.mark.parametrize("seed", range(60))
def test_any_small_input_gives_a_sound_result(seed):
    rng = np.random.default_rng(seed)
    shape = tuple(rng.choice([1, 2, 3, 5, 9, 20], rng.integers(1, 4)))
    channels = rng.choice([1, 1, 3, 8])
    image = rng.integers(0, rng.choice([1, 2, 4, 1000]), (*shape, channels)) ** rng.integers(1, 4)
    inside = rng.random(shape) < rng.choice([0.2, 0.9, 1, 1])
    inside.flat[0] = True
    options = {"mask": inside, "spacing": rng.choice([1, 1, 3, 50], len(shape)), "channel_axis": -1}
    check_sound(mrf.segment(image, rng.choice([2, 2, 3, 9]), **options), inside)
    if inside.size > 1:
        strokes = rng.integers(1, 4, shape) * (rng.random(shape) < 0.1)
        strokes.flat[[0, -1]] = 1, 2
        result = mrf.segment(image, scribbles=strokes, **options)
        check_sound(result, inside)
        marked = inside & (strokes > 0)
        np.testing.assert_array_equal(result.labels[marked], strokes[marked])
    box = tuple(slice(0, (size + 1) // 2) for size in shape)
    if inside.sum() > inside[box].sum():
        check_sound(mrf.segment(image, box=box, **options), inside)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"image": np.zeros((8, 8, 3))}, "channel_axis"),
        ({"image": np.where(TRUTH, np.inf, 0)}, "infinity"),
        ({"image": np.full((20, 20), np.nan)}, "no pixel"),
        ({"likelihood": "normal"}, "auto, trained or gaussian"),
        ({"likelihood": "trained", "n_labels": 3}, "two classes"),
        ({"likelihood": "trained", "bias_field": True}, "no bias_field"),
        ({"likelihood": "trained", "image": IMAGE[:9]}, "16 pixels"),
        ({"likelihood": "gaussian", "scribbles": STROKES}, "do not apply"),
        ({"bias_field": "yes"}, "True or False"),
        ({"method": "perturb_and_map"}, "one of"),
        ({"sweeps": 0}, "at least 1"),
        ({"image": IMAGE + 1j}, "real numbers"),
        ({"image": np.broadcast_to(np.uint8(0), (40000, 40000))}, "limit"),
        ({"image": np.zeros((2, 2, 300)), "channel_axis": 2}, "limit"),
        ({"n_labels": 1}, "at least 2"),
        ({"n_labels": 128}, "at most 127"),
        ({"n_labels": 3, "scribbles": STROKES}, "marks give 2"),
        ({"mask": np.zeros(TRUTH.shape)}, "no pixel"),
        ({"mask": np.ones(3)}, "shape"),
        ({"spacing": (1, 0)}, "positive"),
        ({"spacing": (1, 1, 1)}, "2 positive"),
        ({"method": "magic"}, "one of"),
        ({"coupling": -1}, "at least 0"),
        ({"scribbles": STROKES == 1}, "two labels"),
        ({"scribbles": -STROKES}, "whole numbers"),
        ({"scribbles": STROKES / 3}, "whole numbers"),
        ({"scribbles": STROKES[1:]}, "shape"),
        ({"scribbles": STROKES, "mask": STROKES == 0}, "outside the mask"),
        ({"box": (1, 2, 3, 4)}, "slices"),
        ({"box": np.s_[1:5,]}, "2 axes"),
        ({"box": np.s_[500:600, 1:5]}, "no pixel"),
        ({"box": np.s_[:, :]}, "background"),
    ],
)
def test_bad_input_names_its_fault(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        mrf.segment(**{"image": IMAGE} | options)


def test_a_single_row_is_labelled_as_well_as_a_signal():
    truth = np.arange(6000) // 17 % 7 == 0
    signal = truth + np.random.default_rng(0).normal(0, 0.4, truth.shape)
    for image in (signal, signal[None], signal[:, None]):
        assert np.mean(mrf.segment(image).labels.ravel() != truth) < 0.01
