"""Says whether each sentence is true, false, undefined or ungrammatical of its ShapeWorld scene.

Reads the folders that `tfdegen generate` writes, and those of the original ShapeWorld."""

import sys
from pathlib import Path

from absl import flags

from tfdegen import binary
from tfdegen.bin import options


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string(
        "data_dir", None, "A data set, or one split of it.", required=True, flag_values=values
    )
    flags.DEFINE_string("split", None, "Needed if the data set has several.", flag_values=values)
    flags.DEFINE_string(
        "captions",
        None,
        "Sentences to judge in place of the data's own: a line for each world, the output of "
        "tfdegen caption, COCO results, or any table of images and captions.",
        flag_values=values,
    )
    options.define(values, "columns", "json")


def run(values: flags.FlagValues, arguments: list[str]) -> None:
    from tfdegen.jobs import judge

    judgement = judge.judge(
        Path(values.data_dir), options.path(values.captions), values.split, values.columns
    )
    summary = judgement.summary()
    if values.json:
        binary.print_json({"verdicts": judgement.verdicts, **summary})
        return
    for verdict, sentence in zip(judgement.verdicts, judgement.sentences, strict=True):
        print(verdict, "".join(c if c.isprintable() else " " for c in sentence), sep="\t")
    totals = ", ".join(f"{count:,} {verdict}" for verdict, count in summary["counts"].items())
    if summary["label_agreement"] is not None:
        totals += f"; agrees with {summary['label_agreement']:.1%} of the labels"
    print(totals, file=sys.stderr)
