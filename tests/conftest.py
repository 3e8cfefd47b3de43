import os
import sys
from pathlib import Path

import pytest

from tfdegen import machine

if "PYTEST_XDIST_WORKER" in os.environ:
    # The workers fill the cores, and threads that spin while they wait would slow each other.
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "TF_NUM_INTRAOP_THREADS"):
        os.environ.setdefault(variable, "1")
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
