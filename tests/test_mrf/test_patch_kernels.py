"""The kernels of the patch field, each against a dense or brute-force answer."""

import numba
import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, linalg
from scipy.stats import multivariate_normal

from mrf.photo.filters import groups
from mrf.photo.filters.classify import AXES, classify, scores_of
from mrf.photo.filters.matching import match, search_of
from mrf.photo.filters.mixture_fitting import learn_mixture
from mrf.photo.kernels.cliques import cliques_of, corner_axes, flat, flat_grid, gather
from mrf.photo.kernels.matrices import AS_IS, TRANSPOSED, holes_for, invert, multiply
from mrf.runtime.vectors import aligned_copy, aligned_zeros, whole_lanes

GEOMETRIES = [((90,), (32,)), ((21, 37), (6, 8)), ((5, 9), (3, 5)), ((7, 8, 19), (3, 4, 4))]
compiled_invert = numba.njit(invert)


def random_image(channels, shape, scale=1.0, seed=0):
    return aligned_copy(scale * np.random.default_rng(seed).normal(size=(channels, *shape)))


def every_corner(patch, shape):
    return flat_grid(corner_axes(patch, shape, (1,) * len(shape)), shape)


def every_patch(image, patch):
    """Patches, channels, pixels."""
    windows = sliding_window_view(image.astype(float), patch, range(1, image.ndim))
    return windows.reshape(len(image), -1, np.prod(patch)).swapaxes(0, 1)


def mean_of_patches(image, patch, corners, rows, weights):
    taper = np.outer(*(np.kaiser(side, 2) for side in patch))
    sums, totals = np.zeros(image.shape), np.zeros(image.shape)
    for corner, row, weight in zip(corners, rows, weights, strict=True):
        top, left = divmod(corner, image.shape[-1])
        where = np.s_[..., top : top + patch[0], left : left + patch[1]]
        sums[where] += weight * taper * row.reshape(-1, *patch)
        totals[where] += weight * taper
    return sums / totals


@pytest.mark.parametrize(("rows", "depth", "columns"), [(8, 1, 16), (24, 37, 48), (64, 64, 64)])
def test_products_match_numpy(rows, depth, columns):
    left, right = random_image(rows, (depth,)), random_image(depth, (columns,), seed=1)
    out = aligned_zeros(rows, columns)
    multiply(left, AS_IS, right, out)
    np.testing.assert_allclose(out, left.astype(float) @ right, atol=1e-4)
    out[:] = np.nan
    multiply(aligned_copy(left.T), TRANSPOSED, right, out)
    np.testing.assert_allclose(out, left.astype(float) @ right, atol=1e-4)


@pytest.mark.parametrize("size", [16, 32, 48, 64])
@pytest.mark.parametrize(("scale", "tolerance"), [(1, 1e-5), (30, 1e-2)])
def test_inverse_matches_numpy_even_when_badly_conditioned(size, scale, tolerance):
    factor = random_image(size // 2, (size,), scale)
    matrix = aligned_copy(factor.T @ factor + np.eye(size))
    expected = np.linalg.inv(matrix.astype(float))
    compiled_invert(matrix, size, holes_for(size))
    np.testing.assert_allclose(matrix, expected, atol=tolerance)


@pytest.mark.parametrize(("shape", "patch"), GEOMETRIES)
def test_gather_reads_sliding_windows_and_pads_with_zeros(shape, patch):
    image, corners = random_image(3, shape), every_corner(patch, shape)
    size = 3 * np.prod(patch)
    rows = aligned_zeros(len(corners), whole_lanes(size))
    gather(flat(image), corners, cliques_of(patch, shape), rows)
    np.testing.assert_array_equal(rows[:, :size], every_patch(image, patch).reshape(-1, size))
    assert not rows[:, size:].any()


@pytest.mark.parametrize(("shape", "patch"), GEOMETRIES)
def test_matching_finds_the_nearest_patches_on_a_checkerboard_of_pixels(shape, patch):
    image, corners = random_image(1, shape), every_corner(patch, shape)
    window = tuple(length - side + 1 for length, side in zip(shape, patch, strict=True))
    search = search_of(window, patch, shape)
    found = match(image.ravel(), corners, np.zeros_like(corners), search, 7)
    patches = every_patch(image, patch)[:, 0, np.indices(patch).sum(axis=0).ravel() % 2 == 0]
    for leader, group in zip(patches, found, strict=True):
        distances = np.square(patches - leader).sum(axis=1)
        assert len(set(group) & set(corners)) == 7
        chosen = np.sort(distances[np.searchsorted(corners, group)])
        np.testing.assert_allclose(chosen, np.sort(distances)[:7], rtol=2**-12)


def test_a_leader_comes_first_in_its_group_even_when_everything_ties():
    shape, patch = (20, 20), (4, 4)
    corners, search = every_corner(patch, shape), search_of((17, 17), patch, shape)
    found = match(aligned_zeros(400), corners, np.zeros_like(corners), search, 5)
    np.testing.assert_array_equal(found[:, 0], corners)


def noise_of(patch, correlated):
    """Spectra of two channels, and their covariances over a patch by SciPy's cosine transform."""
    spectra = np.array([1.0, 2.0])[:, None, None] * np.ones(patch)
    if correlated:
        spectra *= 3 / (1 + np.add.outer(np.arange(patch[0]), 2 * np.arange(patch[1])))
    basis = fft.dctn(np.eye(spectra[0].size).reshape(-1, *patch), axes=(1, 2), norm="ortho")
    return spectra, np.einsum("iuv,cuv,juv->cij", basis, spectra, basis)


def test_each_patch_goes_to_its_most_probable_component():
    rng = np.random.default_rng(0)
    shape, patch = (30, 41), (4, 4)
    image, corners = random_image(2, shape), every_corner(patch, shape)
    axes = np.linalg.qr(rng.normal(size=(32, AXES)))[0]
    factors = rng.normal(size=(5, 200, AXES))
    moments, counts = factors.swapaxes(1, 2) @ factors / 200, np.array([5, 1, 2, 9, 3])
    patches = every_patch(image, patch)
    points = (patches - patches.mean(axis=2, keepdims=True)).reshape(-1, 32) @ axes
    scores = np.log(counts) + np.transpose(
        [multivariate_normal(cov=m).logpdf(points) for m in moments]
    )
    labels = classify(
        flat(image), corners, cliques_of(patch, shape), scores_of(axes, counts, moments)
    )
    assert len(set(labels)) == 5
    np.testing.assert_allclose(
        scores[np.arange(len(labels)), labels], scores.max(axis=1), atol=1e-3
    )


@pytest.mark.parametrize("noise", [1.0, 6.0])
@pytest.mark.parametrize("correlated", [False, True])
def test_mixture_filter_averages_dense_wiener_estimates(noise, correlated):
    shape, patch = (40, 45), (5, 5)
    image = aligned_copy(random_image(2, shape).cumsum(axis=2) + random_image(2, shape, seed=1))
    corners = every_corner(patch, shape)
    spectra, covariances = noise_of(patch, correlated)
    mixture = learn_mixture(image, spectra, corners, patch, np.random.default_rng(0))
    scores = scores_of(mixture.axes, mixture.counts, mixture.moments + (noise - 1) * np.eye(AXES))
    labels = classify(flat(image), corners, cliques_of(patch, shape), scores)
    clean = (mixture.directions * mixture.variances[:, None]) @ mixture.directions.swapaxes(1, 2)
    whitened = np.linalg.solve(clean[:, :50, :50] + noise * np.eye(50), clean[:, :50, :50])
    covariance = linalg.block_diag(*covariances)
    root = linalg.sqrtm(covariance)
    clean = root @ clean[:, :50, :50] @ root
    wiener = np.linalg.solve(clean + noise * covariance, clean).swapaxes(1, 2)[labels]
    patches = every_patch(image, patch)
    levels = np.repeat(patches.mean(axis=2), 25, axis=1)
    rows = levels + np.einsum("pij,pj->pi", wiener, patches.reshape(-1, 50) - levels)
    weights = 1 / (2 + np.square(whitened).sum(axis=(1, 2)))[labels]
    expected = mean_of_patches(image, patch, corners, rows, weights)
    np.testing.assert_allclose(mixture.filter(image, 1, noise), expected, atol=1e-3)


@pytest.mark.parametrize("correlated", [False, True])
def test_group_filter_matches_the_dense_posterior(correlated):
    shape, patch = (8, 11), (4, 6)  # 30 corners, so every group holds them all
    pilot = random_image(2, shape, 2.0)
    noisy = aligned_copy(pilot + random_image(2, shape, seed=1))
    corners = every_corner(patch, shape)
    spectra, noises = noise_of(patch, correlated)
    variance = np.empty_like(noisy)
    filtered = groups.filter_groups(noisy, pilot, spectra, patch, variance)
    for channel, noise in zip((np.s_[:1], np.s_[1:]), noises, strict=True):
        seen, earlier = (every_patch(each[channel], patch)[:, 0] for each in (noisy, pilot))
        mean = earlier.mean(axis=0) + groups._NOISY_SHARE * (seen - earlier).mean(axis=0)
        covariance = np.cov(earlier.T, bias=True)
        rows = mean + (seen - mean) @ np.linalg.solve(covariance + noise, covariance)
        expected = mean_of_patches(noisy[channel], patch, corners, rows, np.ones(30))
        np.testing.assert_allclose(filtered[channel], expected, atol=3e-3)
        # Only the first leader covers the first pixel, and the second channel's error is halved.
        level = np.diag(noise).mean()
        share = np.linalg.inv(np.linalg.inv(covariance) + np.linalg.inv(noise))[0, 0] / level
        error = (groups._LEAST_ERROR + groups._ERROR * share**groups._ERROR_POWER) / (
            1 if channel.stop else 2
        )
        assert variance[channel][0, 0, 0] == pytest.approx(level * min(error, 1), rel=0.01)


def test_groups_stay_within_the_noise_where_the_signal_is_far_stronger():
    pilot = random_image(1, (40, 40), 1e4)
    noisy = aligned_copy(pilot + random_image(1, (40, 40), seed=1))
    variance = np.empty_like(noisy)
    filtered = groups.filter_groups(noisy, pilot, np.ones((1, 1, 1)), (8, 8), variance)
    assert np.std(filtered - noisy) < 1
    np.testing.assert_allclose(variance, 1)


def test_em_recovers_two_textures_and_no_signal_in_pure_noise():
    rng = np.random.default_rng(0)
    shape, patch = (128, 192), (6, 6)
    clean = np.zeros(shape)
    clean[:, :64], clean[:, 64:128] = 3 * rng.normal(size=64), 3 * rng.normal(size=(128, 1))
    image = aligned_copy(clean[None] + rng.normal(size=shape))
    mixture = learn_mixture(image, np.ones((1, 1, 1)), every_corner(patch, shape), patch, rng)
    estimate = mixture.filter(image, 1)[0]
    # Knowing the stripes' direction leaves the mean of 6 pixels, and flatness that of 36.
    error = np.square(estimate - clean)
    assert error[:, :58].mean() < 1 / 6
    assert error[:, 70:122].mean() < 1 / 6
    assert error[:, 134:].mean() < 1 / 36
