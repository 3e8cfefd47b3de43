"""Trains a network from a config. The same command again resumes, and more steps train on."""

import json
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

from absl import flags

from tfdegen import machine
from tfdegen.bin import options
from tfdegen.errors import UserError

if TYPE_CHECKING:
    from tfdegen.config import Config


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string(
        "config",
        None,
        "A bundled name or a YAML file. By default, that of --init_from or of the run itself.",
        values,
    )
    flags.DEFINE_string("data_dir", None, "Records, for a task that reads them.", values)
    flags.DEFINE_multi_string(
        "grid", [], "KEY=V1,V2: a run for each combination, under --workdir.", values
    )
    flags.DEFINE_string("init_from", None, "A run whose weights to fine-tune.", values)
    options.define(values, "workdir", "set", "num_replicas")


def run(values: flags.FlagValues, arguments: list[str]) -> None:
    from tfdegen import config as configs
    from tfdegen.store import grids

    workdir, data_dir = Path(values.workdir), options.path(values.data_dir)
    document, source = _document(values)
    if values.grid:
        planned = grids.plan(document, values.grid, workdir, source)
        _run_grid(planned, data_dir, values.num_replicas)
        print(f"Compare the runs with: tfdegen compare {shlex.quote(str(workdir))}")
        return
    config = configs.from_document(document, source)
    machine.start_tensorflow_with_onednn()

    from tfdegen.jobs.train import train

    progress = train(config, workdir, data_dir, values.num_replicas)
    print(progress.summary(config.training))
    print(f"See the curves with: tensorboard --logdir={shlex.quote(str(workdir))}")


def _document(values: flags.FlagValues) -> tuple[dict[str, Any], str]:
    """The config as the flags give it, and what to call it in errors."""
    from tfdegen import config as configs
    from tfdegen.formats import schema
    from tfdegen.store.runs import Run

    if values.config:
        document, source = configs.read(values.config), values.config
    elif source := values.init_from or (Run.exists(Path(values.workdir)) and values.workdir):
        document = schema.as_document(Run.open(Path(source)).config)
        if values.init_from:
            document["recovery"] = None
    else:
        raise UserError("give --config, a bundled name or a YAML file; see tfdegen train --help")
    assignments = list(values.set)
    if values.init_from:
        folder = options.trained(values.init_from).resolve()
        if folder == Path(values.workdir).resolve():
            raise UserError("--init_from is the --workdir; to train on, raise training.steps")
        assignments.append(f"training.init_from={json.dumps(str(folder))}")
    schema.override(document, assignments)
    return document, source


def _run_grid(planned: dict[Path, Config], data_dir: Path | None, replicas: int | None) -> None:
    machine.start_tensorflow_with_onednn()

    from tfdegen.jobs.train import train_grid

    failures = []
    for workdir, result in train_grid(planned, data_dir, replicas):
        if isinstance(result, UserError):
            failures.append(f"{workdir}: {result}")
            print(failures[-1], flush=True)
        else:
            print(f"{workdir}: {result.summary(planned[workdir].training)}", flush=True)
    if failures:
        raise UserError(f"{len(failures)} of the grid's runs failed, first {failures[0]}")
