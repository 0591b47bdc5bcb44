"""`binarize` where a page holds more than one ink, or next to none."""

import numpy as np
import pytest
from scipy import ndimage

import mrf
from tests.test_mrf.pages import f_measure, known_limit, scan, stain, writing

SHAPE = (400, 600)
COVER = writing(SHAPE, 28)
INK = COVER > 0.5
ROWS, COLUMNS = np.indices(SHAPE)


def heavy(shape, size, text="PAID ", border=10):
    return ndimage.grey_dilation(writing(shape, size, border, text), size // 10)


def two_inks(share):
    return COVER * np.where(ROWS < 240, 1, share)


def found(labels, ink):
    return np.mean(labels[ink] == 0)


@pytest.mark.parametrize("blur", [0, 0.5, 1])
@pytest.mark.parametrize("share", [0.2, 0.3, 0.4, 0.5])
def test_crisp_pale_ink_is_kept(share, blur):
    labels = mrf.binarize(scan(two_inks(share), contrast=0.9, blur=blur, noise=2)).labels
    assert found(labels[240:], INK[240:]) > 0.95
    assert f_measure(labels[240:], INK[240:]) > 80


def test_ink_as_pale_but_blurred_is_show_through():
    back = ndimage.gaussian_filter(np.roll(COVER, 21, 0)[:, ::-1], 3)
    labels = mrf.binarize(scan(two_inks(0), 220 * (1 - 0.3 * back), noise=2)).labels
    assert labels[245:].mean() > 0.995


@pytest.mark.parametrize(
    ("name", "contrast"),
    [
        *[("block", 0.15), ("block", 0.4), ("ring", 0.4), ("word", 0.4)],
        *[known_limit("ring", 0.15), known_limit("word", 0.15)],
    ],
)
def test_a_large_pasted_stamp_erases_no_writing(name, contrast):
    stamp = np.zeros(SHAPE, bool)
    stamp[40:240, 200:500] = {
        "block": True,
        "ring": abs(np.hypot(ROWS - 100, COLUMNS - 150) - 85)[:200, :300] < 8,
        "word": heavy((200, 300), 50) > 0.5,
    }[name]
    labels = mrf.binarize(np.where(stamp, 0, scan(COVER, contrast=contrast, noise=2))).labels
    assert found(labels, stamp) > 0.97
    assert found(labels, INK & ~ndimage.binary_dilation(stamp, iterations=12)) > 0.93


def test_the_steps_between_grey_levels_are_no_ink():
    light = 200.5 + (COLUMNS - 590) / 200
    labels = mrf.binarize(scan(COVER, light, noise=0.08)).labels
    assert labels[~ndimage.binary_dilation(INK, iterations=3)].all()


@pytest.mark.parametrize("palest", [0.2, known_limit(0.12)])
def test_three_inks(palest):
    cover = COVER * np.select([ROWS < 155, ROWS < 280], [1, 0.4], palest)
    labels = mrf.binarize(scan(cover, contrast=0.95, noise=1.5)).labels
    assert found(labels, INK & (ROWS > 155) & (ROWS < 280)) > 0.95
    assert found(labels, INK & (ROWS > 280)) > 0.95


@pytest.mark.parametrize("name", ["word", "table"])
def test_one_pale_mark_beside_print_is_kept(name):
    mark = np.zeros(SHAPE, bool)
    if name == "table":
        mark[260:380:30, 30:571] = mark[260:351, 30:571:90] = True
    else:
        mark[:, 300:380] = (abs(ROWS - 310 - 9 * np.sin(COLUMNS / 3)) < 3)[:, 300:380]
    labels = mrf.binarize(scan(two_inks(0) + 0.35 * mark, contrast=0.9, blur=0.5)).labels
    assert found(labels, mark) > 0.9


def test_a_lone_pale_letter_is_kept():
    cover = writing((40, 40), 18, 10, "o   ")
    assert found(mrf.binarize(scan(cover, contrast=0.4)).labels, cover > 0.5) > 0.95


@pytest.mark.parametrize(
    ("heading", "body", "stained"), [(0.2, 0.2, 0), known_limit(0.2, 0.8, 0), (0.45, 0.45, 0.3)]
)
def test_headings_that_are_pale_or_touch_a_stain_are_kept(heading, body, stained):
    shape = (500, 700)
    cover, letters = body * writing(shape, 24), heavy((280, 700), 190, "HEAD   ", 25)
    cover[:280] = heading * letters
    labels = mrf.binarize(scan(cover, 220 * stain(shape, 130, stained, 5), contrast=1)).labels
    assert found(labels[:280], ndimage.binary_erosion(letters > 0.5, iterations=2)) > 0.98


@pytest.mark.parametrize("contrast", [0.1, 0.25, 0.4])
def test_a_pale_word_among_specks_is_kept(contrast):
    specks = 1.0 * (np.hypot(ROWS % 130 - 40, COLUMNS % 140 - 50) < 3)
    word = np.zeros(SHAPE)
    word[215:260, 215:295] = writing((45, 80), 24, 5, "note   ")
    labels = mrf.binarize(scan(specks + word, contrast=contrast, noise=1)).labels
    assert found(labels, word > 0.5) > 0.9


def test_a_dense_matrix_code():
    code = (np.random.default_rng(0).random((100, 100)) > 0.5).repeat(3, 0).repeat(3, 1)
    code = np.pad(code, 20)
    assert f_measure(mrf.binarize(scan(1.0 * code)).labels, code) > 88


@pytest.mark.parametrize("least", [0.7, known_limit(0.8)])
def test_pale_ink_beside_pure_black_warns_of_nothing(least, recwarn):
    cover = np.where(COLUMNS // 40 % 3 == 0, 1, two_inks(0.2))
    assert found(mrf.binarize(1 - cover).labels, INK) > least
    assert not [each for each in recwarn if each.category is RuntimeWarning]
