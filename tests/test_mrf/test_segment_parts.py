"""The kernels under segmentation, each against an independent answer."""

import numpy as np
import pytest
from scipy import ndimage, optimize, sparse, special, stats
from skimage.measure import block_reduce

from mrf import grids
from mrf.fields.cut_out.geodesic import distance, edge_exists, squared_steps
from mrf.imaging import filters
from mrf.imaging.crop import Crop
from mrf.jobs.scores import scores_beside_otsu
from mrf.lattice import edge_ends
from mrf.learning.clusters import k_means, squared_distances
from mrf.learning.mixtures import Mixture
from mrf.learning.potts_scale import potts_scale

SHAPES = [(17,), (9, 14), (1, 11), (11, 1), (5, 7, 6), (4, 1, 5)]


def planes(shape):
    return np.random.default_rng(0).random((2, *shape), np.float32)


@pytest.mark.parametrize("shape", [*SHAPES, (3, 70, 80)])
def test_grids_agree_with_scipy(shape):
    values, factors = planes(shape), (3, 2, 4)[: len(shape)]
    sums = grids.block_sums(values, factors)
    np.testing.assert_allclose(sums, block_reduce(values, (1, *factors)), rtol=1e-5)

    places = [(np.arange(n) + 0.5) / f - 0.5 for n, f in zip(shape, factors, strict=True)]
    grid = np.meshgrid(*places, indexing="ij")
    expected = [ndimage.map_coordinates(each, grid, order=1, mode="nearest") for each in sums]
    np.testing.assert_allclose(grids.enlarge(sums, factors, shape), expected, rtol=1e-5)

    window = tuple(slice(n // 3, n) for n in shape)
    np.testing.assert_allclose(
        grids.enlarge(sums, factors, window), np.array(expected)[:, *window], 1e-5
    )


@pytest.mark.parametrize("shape", SHAPES)
def test_filters_agree_with_scipy_and_read_nothing_outside_the_mask(shape):
    values, spacing = planes(shape), (2.0, 1.0, 1.3)[: len(shape)]

    def blurred(array, mode):
        sigmas = (0, *(1.5 / step for step in spacing))
        return ndimage.gaussian_filter(array.astype(float), sigmas, mode=mode, truncate=2.5)

    found = filters.gaussian_filter(values, None, 1.5, spacing)
    np.testing.assert_allclose(found, blurred(values, "nearest"), rtol=1e-5)
    inside = values[0] > 0.3
    expected = blurred(values * inside, "constant") / blurred(inside[None], "constant")
    np.testing.assert_allclose(filters.local_mean(values, inside, 1.5, spacing), expected, 1e-5)
    expected = ndimage.maximum_filter(values, (1, 1, 3, 3)[: values.ndim])
    np.testing.assert_array_equal(filters.maximum_filter(values, None, spacing), expected)


@pytest.mark.parametrize("shape", SHAPES)
def test_geodesic_distance_agrees_with_dijkstra(shape):
    values = planes(shape)
    crop = Crop(values, values[0] > 0.15, (1.0,) * len(shape))
    costs = np.where(edge_exists(crop), squared_steps(crop) + 0.1, np.inf)
    index = np.arange(values[0].size).reshape(shape)
    graph = np.zeros((index.size, index.size))
    for offset in crop.offsets:
        source, target = edge_ends(offset, shape)
        weights = np.sum((values[:, *source] - values[:, *target]) ** 2, axis=0) + 0.1
        graph[index[source], index[target]] = weights * crop.inside[source] * crop.inside[target]
    seed = values[0].argmax()
    expected = sparse.csgraph.dijkstra(sparse.csr_array(graph), directed=False, indices=seed)
    np.testing.assert_allclose(distance(crop, costs, index == seed).ravel(), expected, rtol=0.02)


def test_a_mixture_keeps_its_points_moments_and_has_scipy_s_density():
    rng = np.random.default_rng(0)
    points = (rng.normal(size=(3, 3)) @ rng.gamma(2, size=(3, 1500))).astype(np.float32)
    mixture = Mixture.by_splitting(points, 5, 0.1)
    np.testing.assert_allclose(mixture.weights @ mixture.means, points.mean(axis=1), rtol=1e-4)
    terms = [
        np.log(weight) + stats.multivariate_normal(mean, covariance).logpdf(3 * points.T)
        for weight, mean, covariance in zip(
            mixture.weights, mixture.means, mixture.covariances, strict=True
        )
    ]
    expected = special.logsumexp(terms, 0) + 1.5 * np.log(2 * np.pi)
    np.testing.assert_allclose(mixture.log_density(3 * points), expected, atol=1e-3, rtol=1e-4)


def test_distances_agree_with_numpy():
    points, centres = planes((30, 40)), np.array([[0.1, 0.7], [0.5, 0.2], [1, 1]])
    expected = np.square(points - centres[..., None, None]).sum(axis=1)
    np.testing.assert_allclose(squared_distances(points, centres), expected, atol=1e-6)


@pytest.mark.parametrize("seed", range(10))
def test_k_means_finds_every_one_of_many_unequal_clusters(seed):
    rng = np.random.default_rng(seed)
    centres = np.indices((5, 5)).reshape(2, -1)
    points = np.repeat(centres, rng.integers(30, 300, 25), axis=1)
    found = k_means(points + rng.normal(0, 0.15, points.shape), 25)
    assert np.linalg.norm(found[:, None] - centres.T, axis=-1).min(axis=0).max() < 0.15


def test_the_potts_scale_maximises_the_pseudo_likelihood():
    labels = ndimage.median_filter(np.random.default_rng(0).integers(0, 3, (20, 30)), 2)
    votes = [
        ndimage.convolve(1.0 * (labels == k), [[0, 2, 0], [1, 0, 1], [0, 2, 0]], mode="constant")
        for k in range(3)
    ]

    def loss(scale):
        logs = special.log_softmax(scale * np.array(votes), axis=0)
        return -np.take_along_axis(logs, labels[None], axis=0).sum()

    members, sites = np.float32([labels == k for k in range(3)]), np.argwhere(labels >= 0).T
    found = potts_scale(members, sites, {(1, 0): 2.0, (0, 1): 1.0}, 3.0)
    assert found == pytest.approx(optimize.minimize_scalar(loss, bounds=(0, 3)).x, abs=3e-3)


def test_scores_by_hand():
    truth = np.array([0, 0, 0, 255, 255, 255, 128, 0])
    labels = np.array([1, 1, 0, 0, 0, 1, 0, -1])
    found = scores_beside_otsu(labels, 2, np.array([1, 1, 1, 9, 9, 9, 1, 9]), truth)
    assert found["score"] == pytest.approx({"accuracy": 4 / 6, "dice": 4 / 6, "iou": 2 / 4})
    assert found["otsu_score"] == {"accuracy": 1, "dice": 1, "iou": 1}
