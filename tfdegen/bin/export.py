"""Writes a SavedModel into the next numbered folder, as TensorFlow Serving expects."""

from pathlib import Path

from absl import flags

from tfdegen.bin import options


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string("export_dir", None, "Holds the numbered versions.", values, required=True)
    options.define(values, "workdir", "beam_size", "weights", *options.LESION)


def run(values: flags.FlagValues, arguments: list[str]) -> None:
    lesion, workdir = options.lesion(values), options.trained(values.workdir)

    from tfdegen.jobs.export import export

    export_dir = Path(values.export_dir)
    print(export(workdir, export_dir, lesion, beam_size=values.beam_size, weights=values.weights))
