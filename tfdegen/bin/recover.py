"""Trains a copy of a run further with a lasting lesion in place, and plots what returns."""

from pathlib import Path

from absl import flags

from tfdegen import machine
from tfdegen.bin import options


def define_flags(values: flags.FlagValues) -> None:
    options.define(
        values, "workdir", "output_dir", "data_dir", "lesion", "seed", "set", "num_replicas"
    )
    flags.register_validator("lesion", bool, "give the lesion to recover from", values)


def run(values: flags.FlagValues, arguments: list[str]) -> None:
    from tfdegen.lesion import choose
    from tfdegen.store.runs import Run

    lesion, source = (
        choose(values.lesion, None, values.seed),
        Run.open_trained(Path(values.workdir)),
    )
    machine.start_tensorflow_with_onednn()

    from tfdegen.jobs.recover import recover

    recovered, progress = recover(
        source.folder,
        Path(values.output_dir),
        lesion,
        values.set,
        values.num_replicas,
        options.path(values.data_dir),
    )
    monitor = recovered.config.training.monitor
    lesioned = progress.history[0]["validation"][monitor]
    print(
        f"Validation {monitor} was {lesioned:.4g} with the lesion, and "
        f"{progress.best_value:.4g} after {progress.best_step:,} steps. See {recovered.curves}"
    )
