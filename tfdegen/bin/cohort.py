"""Has simulated patients and intact controls describe the same pictures, and writes CHAT files."""

import dataclasses
from pathlib import Path

from absl import flags

from tfdegen.bin import options


def define_flags(values: flags.FlagValues) -> None:
    options.define(values, "workdir", "output_dir", "split", "seed", "data_dir")
    flags.DEFINE_string("lesions", "sites", "A bundled list or a YAML file.", values)
    flags.DEFINE_integer(
        "patients",
        None,
        "For each lesion, and as many controls; by default the list's.",
        1,
        None,
        values,
    )
    flags.DEFINE_integer("pictures", 50, "How many each speaker describes.", 1, None, values)
    flags.DEFINE_float(
        "temperature",
        0,
        "Above 0 every speaker samples words, so that controls differ.",
        0,
        100,
        values,
    )


def run(values: flags.FlagValues, arguments: list[str]) -> None:
    from tfdegen.lesion import read_study

    study, workdir = read_study(values.lesions), options.trained(values.workdir)

    from tfdegen.jobs.cohort import cohort

    speakers = cohort(
        workdir,
        Path(values.output_dir),
        dataclasses.replace(study, patients=values.patients or study.patients),
        pictures=values.pictures,
        split=values.split,
        seed=values.seed or 0,
        temperature=values.temperature,
        data_dir=options.path(values.data_dir),
    )
    print(f"Wrote {len(speakers)} synthetic transcripts and cohort.csv in {values.output_dir}")
