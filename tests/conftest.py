import os
from pathlib import Path

import pytest

from tfdegen import machine

machine.prepare()


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("TFDEGEN_REAL_DATA")
    if not folder:
        pytest.skip("TFDEGEN_REAL_DATA does not name the folder of real data (see BUILD.md)")
    return Path(folder).resolve()
