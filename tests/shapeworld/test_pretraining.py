"""What a data set withholds is withheld from the run that training starts from too."""

import pytest

from tfdegen import config
from tfdegen.errors import UserError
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


def test_a_run_that_saw_the_withheld_combination_is_refused(tmp_path):
    train(config.load("shapeworld/recognition", BRIEF), tmp_path / "all")
    for name, key in [
        ("pretrained", "model.pretrained_vision"),
        ("pretraining", "training.init_from"),
    ]:
        chosen = config.load(f"shapeworld/{name}", [*BRIEF, f"{key}={tmp_path / 'all'}"])
        with pytest.raises(UserError, match=r"withholds \(red triangle\)"):
            train(chosen, tmp_path / name)
        assert not (tmp_path / name / "run.json").exists()
