"""The image operations inside `binarize`, against SciPy and plain NumPy."""

import numpy as np
import pytest
from scipy import ndimage

from mrf.jobs.binarize.marks import Marks
from mrf.jobs.binarize.morphology import block_maxima, block_means, closing, highest
from mrf.jobs.binarize.paper import Paper
from mrf.jobs.binarize.pen import Pen
from mrf.jobs.binarize.relief import Relief, inner

SHAPES = [(1, 1), (1, 9), (9, 1), (2, 2), (13, 17), (400, 501)]


def noise(shape):
    return np.random.default_rng(0).random(shape, np.float32)


@pytest.mark.parametrize("reaches", [(0, 3), (2, 2), (5, 1), (9, 9)])
@pytest.mark.parametrize("shape", [(13, 17), (400, 1000)])
def test_closing(reaches, shape):
    plane = noise(shape)
    expected = ndimage.grey_closing(np.pad(plane, 20, "edge"), [2 * each + 1 for each in reaches])
    assert np.array_equal(closing(plane, reaches), expected[20:-20, 20:-20])


@pytest.mark.parametrize("shape", SHAPES)
def test_maxima_and_means(shape):
    plane = noise(shape)
    for reach in (1, 2, 5, 12):
        expected = ndimage.maximum_filter(plane, 2 * reach + 1, mode="nearest")
        assert np.array_equal(highest(plane, reach), expected)
    padded = np.pad(plane, [(0, -size % 5) for size in shape], constant_values=np.nan)
    blocks = padded.reshape(len(padded) // 5, 5, -1, 5)
    assert np.array_equal(block_maxima(plane, 5), np.nanmax(blocks, axis=(1, 3)))
    assert np.allclose(block_means(plane, 5), np.nanmean(blocks, axis=(1, 3)))


@pytest.mark.parametrize("share", [0, 0.2, 0.42, 0.7, 1])
@pytest.mark.parametrize("shape", SHAPES)
def test_marks(shape, share):
    ink = noise(shape) < share
    marks, (numbers, count) = Marks.of(ink), ndimage.label(ink, np.ones((3, 3)))
    assert np.array_equal(marks.image(np.arange(1, count + 1)), numbers)
    outline = ink & ~ndimage.binary_erosion(ink, border_value=1)
    assert np.array_equal(marks.outline, np.nonzero(outline))
    assert np.array_equal(marks.lengths, np.bincount(numbers[outline], minlength=count + 1)[1:])


@pytest.mark.parametrize("shape", SHAPES)
def test_the_relief_is_the_smoothed_darkness_and_its_gradient(shape):
    grey, levels = 200 * noise(shape), np.full(shape, 200, np.float32)
    whole = tuple(slice(0, size) for size in shape)
    relief = Relief.of(grey, Paper(levels, levels < 0, 2, 200.0), Pen(smoothing=1.2), whole)
    darkness = ndimage.gaussian_filter(
        np.pad(1 - grey / 200, 1, "edge"), 1.2, 0, mode="nearest", radius=3
    )
    assert np.allclose(relief.darkness, darkness, atol=1e-6)
    slope = np.hypot(ndimage.sobel(darkness, 0), ndimage.sobel(darkness, 1)) / 8
    assert np.allclose(inner(relief.slope), inner(slope), atol=1e-6)


def test_windows_on_the_paper_agree_with_the_whole():
    paper = Paper(noise((20, 30)), np.zeros((20, 30), bool), 3, 1.0)
    whole = paper.within(np.s_[0:59, 0:90])
    for window in (np.s_[0:7, 85:90], np.s_[31:59, 1:2], np.s_[12:13, 30:60]):
        assert np.allclose(paper.within(window), whole[window], atol=1e-5)
