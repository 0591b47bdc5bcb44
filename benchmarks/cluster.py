"""The local Dask cluster of the benchmarks."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from distributed import Client, LocalCluster

from benchmarks.harness import memory_status


@contextmanager
def two_workers() -> Iterator[Client]:
    """Two processes on loopback, each with one thread and a limit of 2 GB."""
    with (
        tempfile.TemporaryDirectory() as folder,
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            memory_limit="2GB",
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            local_directory=folder,
            env={"NUMBA_NUM_THREADS": "1"},
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def worker_peak(client: Client) -> int:
    """The highest resident size that any worker has reached."""
    return max(client.run(memory_status, "VmHWM").values())
