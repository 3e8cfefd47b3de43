"""The half of `tfdegen fit` that fits naming profiles."""

from pathlib import Path

from absl import flags

from tfdegen import binary
from tfdegen.bin import options
from tfdegen.errors import UserError


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string("workdir", None, "A run of clinic/naming.", values)
    flags.DEFINE_string(
        "profiles",
        None,
        "A table with a row for each naming test, and counts or proportions under correct, "
        "semantic, formal, mixed, unrelated, nonword and, if known, omission.",
        values,
    )
    flags.DEFINE_integer(
        "strengths", 2, "How many are free. A table with omissions frees one more.", 2, 3, values
    )
    flags.DEFINE_multi_string(
        "free",
        [],
        "A lesion whose strength is fitted, such as kind=dropout,site=state, in place of the usual "
        "ones. Repeat it for several.",
        values,
    )
    flags.DEFINE_string("output_dir", None, "Write a report of the profiles' fits here.", values)
    options.define(values, "columns")


def run(values: flags.FlagValues) -> None:
    from tfdegen.fitting.profiles import read_profiles
    from tfdegen.formats.tables import Choice
    from tfdegen.jobs.fit_profiles import fit_profiles
    from tfdegen.lesion import choose

    if values.free and values["strengths"].present:
        raise UserError("give --strengths or --free, not both")
    output_dir = options.path(values.output_dir)
    results = fit_profiles(
        Path(values.workdir),
        read_profiles(Path(values.profiles), Choice.parse("--columns", values.columns)),
        strengths=values.strengths,
        free=choose(values.free, None, None).lesions if values.free else (),
        output_dir=output_dir,
    )
    if values.json:
        binary.print_json(results)
        return

    from tfdegen.reporting import naming_report, tables

    print(tables.as_text(naming_report.fit_table(results["patients"])), end="\n\n")
    print(tables.as_text(naming_report.mean_table(results)))
    if output_dir:
        print(f"\nThe report is {output_dir / naming_report.PAGE}")
