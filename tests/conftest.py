import gc
import os
import signal
from pathlib import Path

import pytest

os.environ["MPLBACKEND"] = "Agg"
# Idle BLAS and OpenMP threads would spin, on cores that other tests are using.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
# At the default threshold, the collector takes a tenth of the time.
gc.set_threshold(20_000)
# Background jobs start with Ctrl-C ignored, and the tests of Ctrl-C would never end.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_modifyitems(items):
    """Put regression first. One worker starts there while another fills Numba's cache for both."""
    items.sort(key=lambda item: "regression" not in item.location[0])


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public reference sets named by MRF_BAYES_DATA, which cannot be shipped."""
    folder = os.environ.get("MRF_BAYES_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set MRF_BAYES_DATA to the folder of reference data")
    return Path(folder)
