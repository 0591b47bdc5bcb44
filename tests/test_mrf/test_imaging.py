"""The sampler, the tilers and the noise level that the jobs share."""

import numpy as np
import pytest
from scipy import ndimage

from mrf.arrays import tiles
from mrf.imaging.lazy import prepare_lazily
from mrf.imaging.noise_level import noise_level
from mrf.imaging.prepare import prepare
from mrf.imaging.sample import Piece, grids, pieces_with_data, window_grids
from mrf.imaging.tiling import over_blocks, over_tiles


@pytest.mark.parametrize("seed", range(20))
def test_grids_cover_the_bounds_and_nothing_else(seed):
    rng = np.random.default_rng(seed)
    bounds = tuple(slice(3, 3 + n) for n in rng.integers(1, 40, rng.integers(1, 4)).tolist())
    seen = np.zeros((45,) * len(bounds), bool)
    for grid in grids(bounds, int(rng.integers(200, 900)), int(rng.integers(1, 8))):
        seen[np.ix_(*grid)] = True
    assert seen[bounds].all()
    assert seen.sum() == seen[bounds].size


def test_a_grid_reaches_every_part_of_the_image():
    windows = next(window_grids((800, 800), 64, 100))
    cells = [(rows.start // 100, columns.start // 100) for rows, columns in windows]
    assert sorted(cells) == list(np.ndindex(8, 8))


def test_one_pixel_of_data_is_found():
    planes = np.full((1, 300, 300), np.nan)
    planes[0, 211, 17] = 5
    ((_, piece),) = pieces_with_data(Piece(planes, None), 4, 100)
    assert np.nansum(piece.planes) == 5


def test_the_noise_level_is_that_of_white_noise_despite_outlines():
    stripes = 100.0 * (np.indices((700, 600)).sum(axis=0) // 200 % 2)
    image = prepare(stripes + np.random.default_rng(0).normal(0, 7, stripes.shape))
    assert noise_level(image.sample(1 << 16, 2)) * image.units[1] == pytest.approx(7, rel=0.03)


def test_tiles_and_blocks_give_the_answer_of_the_whole():
    da = pytest.importorskip("dask.array")
    image = np.random.default_rng(0).random((61, 47))

    def answers(part):
        return ndimage.maximum_filter(part, 5), np.dstack([part, -part])

    tiled = over_tiles(lambda _, at: answers(image[at]), image.shape, tiles(image.shape, 400, 2), 2)
    lazy = over_blocks(
        lambda block, at, _: answers((block.planes[0] + image[at]) / 2),
        prepare_lazily(da.from_array(image, 20), None, None),
        outputs=[(float, ()), (float, (2,))],
        margins=2,
        rng=np.random.default_rng(0),
    )
    for expected, *found in zip(answers(image), tiled, da.compute(*lazy), strict=True):
        assert all(np.array_equal(each, expected) for each in found)
