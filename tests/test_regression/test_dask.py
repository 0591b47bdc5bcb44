import os
import time

import numpy as np
import pytest
from numpy.testing import assert_allclose

from regression import EvidenceRegression

from .reference import LINEAR, table

da = pytest.importorskip("dask.array")
distributed = pytest.importorskip("distributed")


@pytest.mark.parametrize("estimator", LINEAR)
def test_blocks_give_the_answer_in_memory(estimator):
    X, y = table(500, 4)
    counts, std = np.arange(500) // 100, np.linspace(1, 2, 500)
    blocks = da.from_array(X + 1e3, chunks=((1, 0, 99, *[20] * 20), 4))
    model = estimator().fit(blocks, da.from_array(y, chunks=77), counts, da.from_array(std))
    plain = estimator().fit(X + 1e3, y, counts, std)
    assert_allclose(model.coef_, plain.coef_, rtol=1e-4 if hasattr(model, "ess_") else 1e-9)
    assert model.n_features_in_ == 4 and model.summary_.count == 1000


def test_split_columns_filtered_rows_and_partial_fit():
    X, y = table(300, 4)
    blocks, target = da.from_array(X, chunks=(50, 3)), da.from_array(y, chunks=50)
    model = EvidenceRegression().fit(blocks[target > 0], target[target > 0])
    model.partial_fit(da.from_array(X[y <= 0], chunks=(40, 2)), y[y <= 0])
    assert_allclose(model.coef_, EvidenceRegression().fit(X, y).coef_, rtol=1e-9)


def test_a_source_of_both_x_and_y_is_read_once():
    cells, reads = np.column_stack(table(100, 2)), []

    def read(block):
        reads.append(len(block))
        return block

    source = da.from_array(cells, chunks=(25, 3)).map_blocks(read, meta=np.empty((0, 0)))
    EvidenceRegression().fit(source[:, :-1], source[:, -1])
    assert reads == [25] * 4


def test_predictions_are_lazy_and_read_the_same():
    X, y = table(300, 4)
    model, blocks = EvidenceRegression().fit(X, y), da.from_array(X, chunks=((1, 0, 299), 3))
    std = np.linspace(1, 2, 300)
    lazy = [model.predict(blocks), *model.predict(blocks, True, y_std=std)]
    lazy += model.predict_interval(blocks, 0.9)
    assert all(isinstance(each, da.Array) for each in lazy)
    eager = [model.predict(X), *model.predict(X, True, y_std=std), *model.predict_interval(X, 0.9)]
    assert_allclose(da.compute(*lazy), eager)


def test_bad_blocks_are_named():
    X, y = table(100, 2)
    X[63, 1] = np.nan
    with pytest.raises(ValueError, match=r"X\[3, 1\], in the block that starts at row 60"):
        EvidenceRegression().fit(da.from_array(X, chunks=(20, 2)), y)
    with pytest.raises(ValueError, match="y has shape"):
        EvidenceRegression().fit(da.from_array(X), y[:50])
    with pytest.raises(ValueError, match="more than the limit"):
        EvidenceRegression().fit(da.zeros((10**5, 10**5)), da.zeros(10**5))


def test_a_fit_survives_the_death_of_a_worker(tmp_path):
    X, y = table(2400, 3)
    marker = tmp_path / "died"

    def read(block, block_id=None):
        time.sleep(0.02)
        if block_id[0] == 12 and not marker.exists():
            marker.touch()
            os._exit(1)
        return block

    blocks = da.from_array(X, chunks=(100, 3)).map_blocks(read, meta=np.empty((0, 0)))
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            local_directory=tmp_path,
        ) as cluster,
        distributed.Client(cluster),
    ):
        model = EvidenceRegression().fit(blocks, y)
    assert marker.exists() and model.summary_.count == 2400
    assert_allclose(model.coef_, EvidenceRegression().fit(X, y).coef_, rtol=1e-10)
