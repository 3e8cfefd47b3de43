"""Recovery: a new run that starts from a trained one, and keeps a lesion for good."""

from collections.abc import Iterable
from pathlib import Path

from tfdegen import config as configs
from tfdegen import models
from tfdegen.errors import UserError
from tfdegen.formats import schema
from tfdegen.jobs.train import train
from tfdegen.lesion import Lesions
from tfdegen.store.runs import Progress, Run
from tfdegen.training import strategies

_TRAINING = {"steps": 300, "evaluate_every": 30, "patience": None, "init_from": None}


def recover(
    workdir: Path,
    output_dir: Path,
    lesion: Lesions,
    assignments: Iterable[str] = (),
    num_replicas: int | None = None,
    data_dir: Path | None = None,
) -> tuple[Run, Progress]:
    """`assignments` change the training section, as with `--set`."""
    # The devices must be divided before the source's weights are loaded.
    strategies.create(num_replicas)
    model = models.load_run(workdir, data_dir)
    source = model.task
    if source.config.recovery:
        raise UserError(f"{workdir} already has a lesion; start from the intact run")
    document = schema.as_document(source.config)
    document["training"] |= _TRAINING
    schema.override(document, assignments)
    model.check(lesion)
    named = [schema.as_document(each) for each in model.with_units_named(lesion)]
    document["recovery"] = {
        "workdir": str(workdir.absolute()),
        "lesion": named if len(named) > 1 else named[0],
    }
    config = configs.from_document(document, "recover")
    progress = train(config, output_dir, data_dir, num_replicas)
    return Run.open(output_dir), progress
