"""Runs the "most" experiment on a run of shapeworld/most, intact and lesioned.

Writes psychometric curves, and a Weber fraction for each layout and condition."""

from pathlib import Path

from absl import flags

from tfdegen import binary
from tfdegen.bin import options


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string("lesions", "most", "A bundled list or a YAML file.", values)
    flags.DEFINE_integer("count", 1800, "Displays of each layout.", 1, 10**6, values)
    flags.DEFINE_float(
        "area_controlled", 1.0, "The share of displays with equal areas.", 0, 1, flag_values=values
    )
    flags.DEFINE_integer("seed", 0, "Of the displays and the lesions.", 0, 2**63 - 1, values)
    options.define(values, "workdir", "output_dir", "split", "json")


def run(values: flags.FlagValues, arguments: list[str]) -> None:
    from tfdegen.lesion import read_study

    study, workdir = read_study(values.lesions), options.trained(values.workdir)

    from tfdegen.jobs import most
    from tfdegen.probing.most_report import table
    from tfdegen.reporting import tables

    output_dir = Path(values.output_dir)
    rows = most.most(
        workdir,
        output_dir,
        study,
        count=values.count,
        split=values.split or "test",
        seed=values.seed,
        area_controlled=values.area_controlled,
    )
    if values.json:
        binary.print_json({"conditions": rows})
    else:
        print(f"{tables.as_text(table(rows))}\n\nThe report is {output_dir / 'report.html'}")
