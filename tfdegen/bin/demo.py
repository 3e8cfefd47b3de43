"""Trains a small captioner on scenes of shapes, damages it, and judges every sentence it says.
Then trains the clinic's speaker, and examines a patient with each of five syndromes."""

import shlex
from pathlib import Path

from absl import flags

from tfdegen import machine
from tfdegen.bin import options


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string("workdir", "runs/demo", "The folder to write.", values)
    options.define(values, "set", "num_replicas")


def run(values: flags.FlagValues, arguments: list[str]) -> None:
    from tfdegen.config import load

    config, workdir = load("shapeworld/demo", values.set), Path(values.workdir)
    machine.start_tensorflow_with_onednn()

    from tfdegen.jobs.demo import demo
    from tfdegen.reporting import clinic_report
    from tfdegen.reporting.sweep_report import summary_table

    result = demo(config, workdir, values.num_replicas)
    print(
        f"\n{summary_table(result.rows)}\n\n"
        f"Report:       {result.report.absolute().as_uri()}\n"
        f"TensorBoard:  tensorboard --logdir={shlex.quote(str(workdir))}\n"
        f"SavedModel:   saved_model_cli show --all --dir={shlex.quote(str(result.saved_model))}\n"
        f"\n{clinic_report.summary(result.patients)}\n\n"
        f"Hear these simulated patients speak: {result.clinic.absolute().as_uri()}"
    )
