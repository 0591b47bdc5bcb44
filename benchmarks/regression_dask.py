"""`EvidenceRegression.fit` on a Dask array of 20 columns, on two local workers of one thread each.

Each worker draws its own 40 MB blocks of uniform numbers, so the floor is the time to draw and sum
them. Memory is the highest resident size that any worker has reached, under a limit of 2 GB.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.cluster import two_workers, worker_peak
from benchmarks.harness import Row, duration, seconds
from regression import EvidenceRegression

WEIGHTS = np.linspace(-1, 1, 20)


def measure(client, size):
    import dask.array as da

    cells = da.random.default_rng(0).random((size, 21), chunks=(250_000, 21))
    X, model = cells[:, :-1], EvidenceRegression()
    y = cells.map_blocks(np.dot, np.append(WEIGHTS, 1), drop_axis=1, dtype=float)
    taken, floor = seconds(lambda: model.fit(X, y), 0), seconds(y.sum().compute, 0)
    peak = worker_peak(client)
    error = np.abs((model.coef_ - WEIGHTS) / model.coef_std_).max()
    return Row(
        f"{size:,} rows: worst weight {error:.1f} standard deviations off",
        f"{duration(taken)}, {peak / 1e9:.2f} GB a worker",
        f"floor {duration(floor)}",
        f"{taken / floor:.2f}x floor",
    )


def rows(data: Path | None) -> Iterator[Row]:
    with two_workers() as client:
        measure(client, 1_000_000)  # the workers import the package
        for size in (1000, 10_000_000, 100_000_000):
            yield measure(client, size)
