"""Trains a network from a config. The same command again resumes."""

import shlex
from pathlib import Path

from absl import flags

from tfdegen import machine
from tfdegen.bin import options


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string("config", None, "A bundled name or a YAML file.", values, required=True)
    flags.DEFINE_string("data_dir", None, "Records, for a task that reads them.", values)
    options.define(values, "workdir", "set", "num_replicas")


def run(values: flags.FlagValues, arguments: list[str]) -> None:
    from tfdegen.config import load

    config = load(values.config, values.set)
    machine.start_tensorflow_with_onednn()

    from tfdegen.jobs.train import train

    workdir = Path(values.workdir)
    progress = train(config, workdir, options.path(values.data_dir), values.num_replicas)
    print(
        f"Trained {progress.step:,} steps in {progress.seconds:.0f} s. The best validation "
        f"{config.training.monitor} is {progress.best_value:.4g}, at step {progress.best_step:,}.\n"
        f"See the curves with: tensorboard --logdir={shlex.quote(str(workdir))}"
    )
