import os
import signal
from pathlib import Path

import pytest

os.environ["MPLBACKEND"] = "Agg"
# Background jobs start with Ctrl-C ignored, and the tests of Ctrl-C would never end.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public reference sets named by MRF_BAYES_DATA, which cannot be shipped."""
    folder = os.environ.get("MRF_BAYES_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set MRF_BAYES_DATA to the folder of reference data")
    return Path(folder)
