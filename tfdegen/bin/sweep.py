"""Scores many lesions, and writes results.csv, Table 1 and report.html. Run it again to resume."""

from pathlib import Path

from absl import flags

from tfdegen.bin import options


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_list(
        "workdir", None, "One run, or several with commas between.", values, required=True
    )
    flags.DEFINE_string(
        "lesions", "dropout", "A bundled list or a YAML file; by default the paper's rates.", values
    )
    options.define(values, "output_dir", "split", "count", "seed", "beam_size", "data_dir")


def run(values: flags.FlagValues, arguments: list[str]) -> None:
    from tfdegen.lesion import read_study

    study, output_dir = read_study(values.lesions), Path(values.output_dir)
    workdirs = [options.trained(workdir) for workdir in values.workdir or [""]]

    from tfdegen.jobs.sweep import sweep
    from tfdegen.reporting.sweep_report import summary_table

    rows = sweep(
        workdirs,
        output_dir,
        study,
        split=values.split,
        count=values.count,
        seed=values.seed or 0,
        beam_size=values.beam_size,
        data_dir=options.path(values.data_dir),
    )
    if rows:
        print(f"{summary_table(rows)}\n\nThe report is {output_dir / 'report.html'}")
