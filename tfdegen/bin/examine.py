"""Gives a run of clinic/speaker its battery: fluency, content, naming, comprehension and
repetition, each from 0 to 1 with its 95% interval. It diagnoses no one."""

from absl import flags

from tfdegen import binary
from tfdegen.bin import options
from tfdegen.errors import UserError


def define_flags(values: flags.FlagValues) -> None:
    options.define(values, "workdir", *options.LESION)
    flags.DEFINE_bool("syndromes", False, "Examine a patient with each bundled lesion.", values)
    flags.DEFINE_integer("count", 400, "The items in each test.", 4, 100_000, values)
    flags.DEFINE_string("output_dir", None, "Write a page and the answers here.", values)
    options.define(values, "split", "json")


def run(values: flags.FlagValues, arguments: list[str]) -> None:
    lesion, workdir = options.lesion(values), options.trained(values.workdir)
    if values.syndromes and not lesion.is_intact:
        raise UserError("give --syndromes or a lesion, not both")

    from tfdegen.jobs import examine
    from tfdegen.lesion import SYNDROMES
    from tfdegen.reporting import clinic_report

    output_dir = options.path(values.output_dir)
    asked = {"count": values.count, "split": values.split, "output_dir": output_dir}
    if values.syndromes:
        rows = examine.examine_syndromes(workdir, seed=lesion.first.seed, **asked)
    else:
        is_named = values.lesion and set(values.lesion) <= set(SYNDROMES)
        name = " + ".join(values.lesion) if is_named else "patient"
        rows = [examine.examine(workdir, lesion, name=name, **asked)]
    if values.json:
        binary.print_json({"patients": rows} if values.syndromes else rows[0])
        return
    print(*(f"{workdir} is {note}." for note in rows[0].get("notes", ())), sep="\n", end="")
    print(clinic_report.summary(rows))
    if output_dir:
        print(f"\nThe report is {output_dir / clinic_report.PAGE}")
