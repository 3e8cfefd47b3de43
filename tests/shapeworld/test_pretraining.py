"""What a data set withholds is withheld from the run that training starts from too."""

import pytest

from tfdegen import config, models
from tfdegen.errors import UserError
from tfdegen.jobs.generate import generate
from tfdegen.jobs.train import train
from tfdegen.shapeworld import Dataset

BRIEF = ["training.steps=1", "training.batch_size=2", "training.validation_examples=2"]


def dataset_of(name):
    return Dataset.load(config.load(name).data.dataset).config


def test_the_bundled_pretraining_never_shows_what_the_agreement_run_withholds():
    pretrained = dataset_of("shapeworld/pretrained")
    assert config.load("shapeworld/pretrained").model.pretrained_vision == "runs/pretraining"
    assert pretrained.withheld_but_shown_by(dataset_of("shapeworld/pretraining")) == []
    crowded = Dataset.load("existential").config
    assert pretrained.withheld_but_shown_by(crowded)[-1] == "5 objects"


@pytest.fixture(scope="module")
def saw_everything(tmp_path_factory):
    workdir = tmp_path_factory.mktemp("recognition")
    train(config.load("shapeworld/recognition", BRIEF), workdir)
    return workdir


def test_a_run_that_saw_the_withheld_combination_is_refused(saw_everything, tmp_path):
    for name, key in [
        ("pretrained", "model.pretrained_vision"),
        ("pretraining", "training.init_from"),
    ]:
        chosen = config.load(f"shapeworld/{name}", [*BRIEF, f"{key}={saw_everything}"])
        with pytest.raises(UserError, match=r"withholds \(red triangle\)"):
            train(chosen, tmp_path / name)
        assert not (tmp_path / name / "run.json").exists()


def test_each_stored_split_must_suit_the_run(saw_everything, tmp_path):
    for split, changes in [
        ("validation", []),
        ("withheld", []),
        ("test", ["captions.language=german"]),
    ]:
        generate(
            "oneshape",
            tmp_path,
            split=split,
            count=2,
            true_only=True,
            file_format="tfrecord",
            assignments=changes,
        )
    data = models.load_run(saw_everything, tmp_path).data
    assert data.size("validation") == 2
    for split, message in [("withheld", "red triangle"), ("test", "is in german")]:
        with pytest.raises(UserError, match=message):
            data.size(split)
