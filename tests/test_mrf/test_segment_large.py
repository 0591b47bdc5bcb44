"""Images too large to work on in one piece, made so here by small tiles and samples."""

import tracemalloc

import numpy as np
import pytest

import mrf
from mrf.fields.gaussian import field as gaussian_classes
from mrf.fields.trained import reader
from mrf.imaging import solve
from mrf.jobs.segment import limits
from mrf.plots.segmentation import overlay
from tests.test_mrf.scenes import SHAPES, cells, error, iou, noisy
from tests.test_mrf.test_segment_inputs import check_sound
from tests.test_mrf.test_segment_marked import BOX, PHOTO, STROKES


def in_tiles(monkeypatch, *arguments, side=70, **options):
    with monkeypatch.context() as patch:
        patch.setattr(limits, "WORKING_BYTES", 0)
        patch.setattr(solve, "_LARGEST_CUT", 0)
        patch.setitem(solve._TILE, 2, side**2)
        patch.setattr(gaussian_classes, "_SAMPLE_PIXELS", 30_000)
        return mrf.segment(*arguments, **options)


@pytest.mark.parametrize("count", [2, 4])
def test_tiles_keep_the_bias_field_the_noise_and_the_mask(count, monkeypatch):
    truth, inside = cells(count, (300, 400)), np.ones((300, 400), bool)
    inside[:130, :130] = False  # whole tiles take no part
    bias = np.linspace(0, 2, 400)
    image = noisy(truth + bias, 0.5)
    result = in_tiles(monkeypatch, image, count, likelihood="gaussian", mask=inside)
    check_sound(result, inside)
    assert error(result, np.where(inside, truth, -1)) < 0.004
    np.testing.assert_allclose(result.noise, 0.5, rtol=0.05)
    largest = np.bincount(truth[inside]).argmax()
    assert np.abs(result.background - largest - bias)[inside & (truth == largest)].max() < 0.2
    assert np.mean(mrf.graph_cut(result.model).labels != result.labels) < 0.003


def test_the_trained_field_in_tiles_is_that_of_the_whole(monkeypatch):
    image, steps = mrf.read_image(mrf.sample("nuclei"))[:200, :300], []
    tiled = in_tiles(monkeypatch, image, side=100, progress=lambda *step: steps.append(step))
    np.testing.assert_allclose(tiled.marginals, mrf.segment(image).marginals, atol=5e-3)
    assert steps == [("belief_propagation", done, 6) for done in range(1, 7)]
    assert tiled.converged


@pytest.mark.parametrize("likelihood", ["auto", "gaussian"])
@pytest.mark.parametrize("kept", [np.s_[5, 7], np.s_[1::2], np.s_[:40, :40], np.s_[::299, ::299]])
def test_a_mask_that_a_sample_could_miss(kept, likelihood, monkeypatch):
    inside = np.zeros((300, 1500), bool)
    inside[kept] = True
    image = noisy(cells(2, inside.shape), 0.2)
    check_sound(in_tiles(monkeypatch, image, likelihood=likelihood, mask=inside, side=300), inside)


@pytest.mark.parametrize("marks", [{"scribbles": STROKES}, {"box": BOX}], ids=["strokes", "box"])
def test_a_cut_in_tiles_is_the_cut_of_the_whole(marks, monkeypatch):
    whole = mrf.segment(PHOTO, channel_axis=-1, **marks)
    tiled = in_tiles(monkeypatch, PHOTO, channel_axis=-1, **marks)
    assert error(tiled, whole.labels) < 0.001
    np.testing.assert_allclose(tiled.model.field, whole.model.field, atol=1e-4)


def test_a_scan_of_200_megapixels_is_within_the_limit_of_an_ordinary_machine(monkeypatch):
    monkeypatch.setattr(limits, "available_memory", lambda: 8e9)
    limits.check_size(200_000_000, 3, 2, False, np.dtype(np.uint8))
    monkeypatch.setattr(limits, "available_memory", lambda: 4e9)
    with pytest.raises(ValueError, match="GB of memory"):
        mrf.segment(np.broadcast_to(np.uint8(0), (10000, 20000)))


@pytest.mark.parametrize(("channels", "count", "is_marked"), [(1, 2, 0), (1, 4, 0), (3, 2, 1)])
def test_the_memory_estimate_holds(channels, count, is_marked, monkeypatch):
    photo = np.tile(mrf.read_image(mrf.sample("coffee"))[..., :channels], (3, 3, 1))
    options = {"channel_axis": -1, "box": np.s_[20:90, 30:90] if is_marked else None}
    mrf.segment(photo[:128, :128], count, **options)  # compiling is not counted
    monkeypatch.setattr(reader, "_TILE", 128**2)
    monkeypatch.setattr("mrf.fields.cut_out.field._ONE_PIECE", 128**2)
    tracemalloc.start()
    in_tiles(monkeypatch, photo, count, side=128, **options)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    held = photo[..., 0].size * limits.held_bytes(channels, count, is_marked, photo.dtype)
    assert 0.5 < peak / held < 1


@pytest.mark.parametrize("contrast", [1, -1])
def test_a_few_objects_in_one_corner_of_a_large_image(contrast, monkeypatch):
    truth = np.pad(SHAPES["spots"][:64], ((700, 36), (650, 22)))
    monkeypatch.setattr(reader, "_TILE", 200**2)
    labels = mrf.segment(noisy(contrast * truth, 0.2)).labels
    assert iou(labels == (contrast > 0), truth == 1) > 0.9


def test_tiles_take_a_generator_that_cannot_spawn(monkeypatch):
    rng, truth = np.random.Generator(np.random.Philox(key=3)), cells(3)
    assert error(in_tiles(monkeypatch, noisy(truth, 0.2), 3, rng=rng), truth) < 0.002


def test_the_figure_of_a_scan_tints_only_what_it_can_show(monkeypatch):
    image = noisy(SHAPES["half"], 0.2)
    monkeypatch.setattr("mrf.plots.segmentation._MOST_PIXELS", 1500)
    figure = overlay(mrf.segment(image), image, strokes=SHAPES["tiny"])
    assert [axes.images[0].get_array().shape[:2] for axes in figure.axes] == [(32, 32)] * 3
