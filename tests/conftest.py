import os
from pathlib import Path

import pytest

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("TFDEGEN_REAL_DATA")
    if not folder:
        pytest.skip("TFDEGEN_REAL_DATA does not name the folder of real data (see BUILD.md)")
    return Path(folder).resolve()
