"""The half of `tfdegen fit` that fits naming profiles and battery scores."""

import importlib
from pathlib import Path
from typing import Any

from absl import flags

from tfdegen import binary
from tfdegen.bin import options
from tfdegen.errors import UserError


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string("workdir", None, "A run of clinic/naming or clinic/speaker.", values)
    flags.DEFINE_string(
        "profiles",
        None,
        "A table with a row for each naming test, and counts or proportions under correct, "
        "semantic, formal, mixed, unrelated, nonword and, if known, omission. For clinic/speaker, "
        "with scores under fluency, content, naming, comprehension and repetition.",
        values,
    )
    flags.DEFINE_integer(
        "strengths", 2, "How many are free in naming. Omissions free one more.", 2, 3, values
    )
    flags.DEFINE_multi_string(
        "free",
        [],
        "A lesion whose strength is fitted, such as kind=dropout,site=state, in place of the usual "
        "ones. Repeat it for several. For clinic/speaker, a file's lesions grow together.",
        values,
    )
    flags.DEFINE_float(
        "out_of", None, "The best score of a battery; by default 10.", 1e-9, flag_values=values
    )
    flags.DEFINE_string("output_dir", None, "Write a report of the profiles' fits here.", values)
    options.define(values, "columns")


def run(values: flags.FlagValues) -> None:
    from tfdegen.store.runs import Run

    is_speaker = Run.open_trained(Path(values.workdir)).config.task == "speaker"
    if values[other := "strengths" if is_speaker else "out_of"].present:
        raise UserError(f"--{other} does not apply to the task of {values.workdir}; leave it out")
    (_fit_batteries if is_speaker else _fit_naming)(values)


def _fit_batteries(values: flags.FlagValues) -> None:
    from tfdegen.fitting.batteries import FREE, read_batteries
    from tfdegen.formats.tables import Choice
    from tfdegen.jobs.fit_batteries import fit_batteries

    choice, output_dir = Choice.parse("--columns", values.columns), options.path(values.output_dir)
    results = fit_batteries(
        Path(values.workdir),
        read_batteries(Path(values.profiles), choice, values.out_of),
        free=values.free or FREE,
        output_dir=output_dir,
    )
    _show(results, "battery_fits", values)


def _fit_naming(values: flags.FlagValues) -> None:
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
    _show(results, "naming_report", values)


def _show(results: dict[str, Any], report_name: str, values: flags.FlagValues) -> None:
    if values.json:
        binary.print_json(results)
        return

    from tfdegen.reporting import tables

    report = importlib.import_module(f"tfdegen.reporting.{report_name}")
    print(tables.as_text(report.fit_table(results["patients"])), end="\n\n")
    print(tables.as_text(report.mean_table(results)))
    if values.output_dir:
        print(f"\nThe report is {Path(values.output_dir) / report.PAGE}")
