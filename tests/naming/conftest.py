import pytest


@pytest.fixture(scope="session")
def namer(naming_run):
    from tfdegen import models

    return models.load_run(naming_run)
