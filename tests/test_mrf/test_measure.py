"""`mrf.measure`, against scikit-image's region properties and against drawn shapes."""

import numpy as np
import pytest
from scipy import ndimage
from skimage.measure import label, regionprops_table

import mrf


@pytest.mark.parametrize("spacing", [(0.5, 2.0), (3.0, 0.5, 0.7)])
def test_the_columns_are_scikit_images(spacing):
    rng, shape = np.random.default_rng(0), (20, 30, 25)[: len(spacing)]
    smooth = ndimage.gaussian_filter(rng.normal(size=shape), 1.2)
    labels = np.digitize(smooth / smooth.std(), [0.9, 1.5])
    image = rng.normal(size=(*shape, 2))
    table = mrf.measure(labels, spacing=spacing, image=image)
    names = ("area", "centroid", "intensity_mean", "equivalent_diameter_area", "bbox")
    peer = regionprops_table(label(labels), image, names, spacing=spacing)
    order = np.argsort(
        regionprops_table(label(labels), labels, ["intensity_max"])["intensity_max"], kind="stable"
    )
    pairs = {"size": "area", "diameter": "equivalent_diameter_area"}
    pairs |= {"centre_x": f"centroid-{len(shape) - 1}", "mean_intensity_2": "intensity_mean-1"}
    for ours, theirs in pairs.items():
        np.testing.assert_allclose(table[ours], peer[theirs][order])
    boxes = np.array([peer[f"bbox-{n}"] for n in range(2 * len(shape))]).T
    touches = (boxes == (0,) * len(shape) + shape).any(axis=1)
    np.testing.assert_array_equal(table["touches_border"], touches[order])


def balls(shape, centres, radius, spacing=1):
    places = np.moveaxis(np.indices(shape), 0, -1) * spacing
    return np.any([np.linalg.norm(places - each, axis=-1) < radius for each in centres], axis=0)


@pytest.mark.parametrize("radius", [5, 12, 40])
def test_touching_discs_are_parted_and_an_ellipse_is_not(radius):
    centres = radius * np.array([[1.5, 1.5], [1.9, 3.1], [3.4, 2.4]])
    labels = balls((10 * radius, 8 * radius), centres, radius)
    rows, columns = np.indices(labels.shape) / radius - np.array([7.5, 4])[:, None, None]
    labels |= np.hypot((rows + 0.4 * columns) / 0.9, columns / 2.8) < 1
    assert len(mrf.measure(labels)["size"]) == 2
    table = mrf.measure(labels, split=True)
    assert len(table["size"]) == 4
    assert table["size"].sum() == labels.sum()
    found = np.column_stack([table["centre_y"], table["centre_x"]])
    assert np.linalg.norm(found[:, None] - centres, axis=-1).min(axis=0).max() < 0.2 * radius


def test_touching_balls_in_thick_slices_are_parted():
    labels = balls((20, 30, 30), [(16, 15, 15), (34, 15, 15)], 10, np.array([3, 1, 1]))
    table = mrf.measure(labels, spacing=(3, 1, 1), split=True)
    np.testing.assert_allclose(table["size"], [4 / 3 * np.pi * 1000] * 2, rtol=0.1)


def test_a_result_brings_its_objects_even_if_they_are_dark():
    truth = balls((80, 80), [(20, 20), (55, 50)], 9)
    image = 200 - 100 * truth + np.random.default_rng(0).normal(0, 10, truth.shape)
    result = mrf.segment(image, spacing=(0.5, 0.5))
    table = mrf.measure(result)
    assert table["class"].tolist() == [0, 0]
    np.testing.assert_allclose(table["diameter"], 9, rtol=0.05)
    np.testing.assert_allclose(table["mean_intensity"], 100, atol=5)
    mean = np.average(table["mean_probability"], weights=table["pixels"])
    assert mean == pytest.approx(result.marginals[result.labels == 0, 0].mean())
    with pytest.raises(ValueError, match="no label 5"):
        mrf.measure(result, classes=[5])


def test_no_objects_and_an_object_beside_missing_pixels():
    assert {len(column) for column in mrf.measure(np.zeros((4, 4)), split=True).values()} == {0}
    labels = np.zeros((5, 9))
    labels[2, [2, 3, 6]] = 300, np.nan, 300
    assert mrf.measure(labels)["touches_border"].tolist() == [True, False]
    with pytest.raises(ValueError, match="whole numbers"):
        mrf.measure(labels / 7)


def test_a_palette_s_colours_are_not_measured_as_a_volume():
    colours = np.ones((5, 6, 3), np.uint8)
    with pytest.raises(ValueError, match="read_strokes"):
        mrf.measure(colours)
    assert mrf.measure(colours, spacing=(1, 1, 1))["pixels"].tolist() == [90]
