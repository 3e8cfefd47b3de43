"""Trains a copy of a run further with a lasting lesion in place, and plots what returns.

A run that has recovered can be lesioned again. With --treat, several patients relearn with lessons
in chosen words, and again without."""

from pathlib import Path
from typing import Any

from absl import flags

from tfdegen import binary, machine
from tfdegen.bin import options
from tfdegen.errors import UserError

_OF_THERAPY = ("untreated", "patients", "dose")


def define_flags(values: flags.FlagValues) -> None:
    options.define(
        values, "workdir", "output_dir", "data_dir", "lesion", "seed", "set", "num_replicas", "json"
    )
    flags.DEFINE_list("treat", None, "The words to treat, with commas between.", values)
    flags.DEFINE_list(
        "untreated",
        None,
        "The words to compare them with; by default, others of the same frequencies.",
        values,
    )
    flags.DEFINE_integer(
        "patients", None, "How many to treat; by default 5, if they differ.", 1, 1000, values
    )
    flags.DEFINE_float(
        "dose", None, "The share of examples that are lessons; by default 0.25.", 0, 1, values
    )


def run(values: flags.FlagValues, arguments: list[str]) -> None:
    from tfdegen.lesion import choose
    from tfdegen.store.runs import Run

    lesion, source = (
        choose(values.lesion, None, values.seed),
        Run.open_trained(Path(values.workdir)),
    )
    if not (values.lesion or (values.treat and source.config.recovery)):
        raise UserError("give the lesion to recover from, as --lesion")
    therapy: dict[str, Any] = {name: values[name].value for name in _OF_THERAPY}
    therapy = {name: value for name, value in therapy.items() if value is not None}
    if therapy and values.treat is None:
        raise UserError(f"--{next(iter(therapy))} goes with --treat; give the words to treat")
    machine.start_tensorflow_with_onednn()

    from tfdegen.jobs import recover
    from tfdegen.reporting.recovery_report import therapy_text
    from tfdegen.store.recoveries import trajectory

    output_dir = Path(values.output_dir)
    settings: dict[str, Any] = {"assignments": values.set, "num_replicas": values.num_replicas}
    settings["data_dir"] = options.path(values.data_dir)
    if values.treat is not None:
        result = recover.treat(
            source.folder, output_dir, lesion, values.treat, **therapy, **settings
        )
        text = f"{therapy_text(result)} See {output_dir / recover.THERAPY}.png"
    else:
        recovered, progress = recover.recover(source.folder, output_dir, lesion, **settings)
        monitor = recovered.config.training.monitor
        result = {"trajectory": trajectory(recovered)}
        text = (
            f"Validation {monitor} was {progress.history[0]['validation'][monitor]:.4g} with the "
            f"lesion, and {progress.best_value:.4g} after {progress.best_step:,} steps. See "
            f"{recovered.curves} and {output_dir / recover.TRAJECTORY}.png"
        )
    if values.json:
        binary.print_json(result)
    else:
        print(text)
