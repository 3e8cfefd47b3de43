import os
import sys
from pathlib import Path

import pytest

from tfdegen import machine

machine.prepare()

pytest_plugins = ["tests.toys"]


def pytest_collection_finish():
    # The CPU can be divided into replicas only before TensorFlow's first op.
    if "tensorflow" in sys.modules:
        from tfdegen.training import strategies

        strategies.create(2)


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("TFDEGEN_REAL_DATA")
    if not folder:
        pytest.skip("TFDEGEN_REAL_DATA does not name the folder of real data (see BUILD.md)")
    return Path(folder).resolve()
