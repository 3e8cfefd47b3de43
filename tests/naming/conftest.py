import pytest

from tfdegen import config

SMALL = [
    "data.nouns=260",
    "data.other_words=300",
    "model.meaning_size=128",
    "model.neighbors=6",
    "model.units=32",
    "training.steps=300",
    "training.batch_size=64",
    "training.evaluate_every=300",
    "training.learning_rate=0.03",
]


@pytest.fixture(scope="session")
def naming_run(tmp_path_factory):
    from tfdegen.jobs.train import train

    workdir = tmp_path_factory.mktemp("runs") / "naming"
    train(config.load("clinic/naming", SMALL), workdir)
    return workdir


@pytest.fixture(scope="session")
def namer(naming_run):
    from tfdegen import models

    return models.load_run(naming_run)
