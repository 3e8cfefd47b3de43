"""Draws a finished sweep again for a paper, with the panels and names that you choose."""

from pathlib import Path

from absl import flags

from tfdegen.bin import options
from tfdegen.errors import UserError


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string("sweep_dir", None, "The --output_dir of a sweep.", values, required=True)
    options.define(values, "output_dir")
    flags.DEFINE_list("measures", [], "The panels, as results.csv names them.", values)
    flags.DEFINE_multi_string("only", [], "A run or a lesion to keep. Repeat it for more.", values)
    flags.DEFINE_multi_string(
        "name",
        [],
        "Another name for a run or a lesion, as 'noise@features: Blurred sight'.",
        values,
    )
    flags.DEFINE_enum(
        "against",
        None,
        ["strength", "severity"],
        "The horizontal axis; by default severity, if the lesions are of several kinds.",
        values,
    )


def run(values: flags.FlagValues, arguments: list[str]) -> None:
    from tfdegen.jobs.plot import plot

    pairs = [[part.strip() for part in each.split(":", 1)] for each in values.name]
    if any(len(pair) != 2 for pair in pairs):
        raise UserError("write each name as --name='noise@features: Blurred sight'")
    written = plot(
        Path(values.sweep_dir),
        Path(values.output_dir),
        measures=values.measures,
        only=values.only,
        names=dict(pairs),
        against=values.against,
    )
    print(f"Wrote {', '.join(path.name for path in written)} in {values.output_dir}")
