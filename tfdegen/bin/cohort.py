"""Has simulated patients and controls describe the same pictures. Run it again to resume."""

import dataclasses
from pathlib import Path

from absl import flags

from tfdegen.bin import options


def define_flags(values: flags.FlagValues) -> None:
    options.define_model(values)
    options.define(values, "output_dir", "split", "seed")
    flags.DEFINE_string(
        "lesions",
        None,
        "A bundled list or a YAML file; by default `sites`, or for --model `pretrained`.",
        values,
    )
    flags.DEFINE_integer(
        "patients",
        None,
        "For each lesion, and as many controls; by default the list's.",
        1,
        10_000,
        values,
    )
    flags.DEFINE_integer("pictures", 50, "How many each speaker describes.", 1, 10**6, values)
    flags.DEFINE_float(
        "temperature",
        None,
        "At which everyone samples words, so that no two are alike; by default 0.3. With 0 they "
        "speak as in a sweep.",
        flag_values=values,
    )


def run(values: flags.FlagValues, arguments: list[str]) -> None:
    from tfdegen.lesion import read_study

    study = read_study(values.lesions or ("pretrained" if values.model else "sites"))
    workdir, output_dir = options.model(values, "describing"), Path(values.output_dir)

    from tfdegen.jobs.cohort import cohort
    from tfdegen.reporting import cohort_report

    speakers = cohort(
        workdir,
        output_dir,
        dataclasses.replace(study, patients=values.patients or study.patients),
        pictures=values.pictures,
        split=values.split,
        seed=values.seed or 0,
        temperature=values.temperature,
        data_dir=options.path(values.data_dir),
    )
    print(
        f"{cohort_report.summary_table(output_dir)}\n\nWrote {len(speakers)} synthetic transcripts "
        f"and cohort.csv in {output_dir}. The report is {output_dir / 'report.html'}"
    )
