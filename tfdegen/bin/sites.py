"""Lists where a model can be damaged, with each site's size, and what the model can be asked."""

from absl import flags

from tfdegen import binary
from tfdegen.bin import options


def define_flags(values: flags.FlagValues) -> None:
    options.define_model(values)
    options.define(values, "json")


def run(values: flags.FlagValues, arguments: list[str]) -> None:
    workdir = options.model(values)

    from tfdegen.jobs.sites import sites
    from tfdegen.reporting import tables

    found = sites(workdir, options.path(values.data_dir))
    if values.json:
        binary.print_json(found)
        return
    cells = [
        [each["site"], f"{each['units']:,}" if each["units"] else "", f"{each['weights']:,}"]
        for each in found["sites"]
    ]
    print(tables.lines_as_text([["Site", "Units", "Weights"], *cells], 1))
    if found["evaluations"]:
        print(f"\nEvaluations, the default first: {', '.join(found['evaluations'])}")
