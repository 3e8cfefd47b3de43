"""Says whether each sentence is true, false, undefined or ungrammatical of its ShapeWorld scene,
and scores its content apart from its grammar.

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
    flags.DEFINE_bool(
        "free",
        False,
        "The speaker was never taught ShapeWorld's grammar: a caption needs no verb, and a "
        "sentence about other things is undefined.",
        values,
    )
    options.define(values, "columns", "json")


def run(values: flags.FlagValues, arguments: list[str]) -> None:
    from tfdegen.jobs import judge
    from tfdegen.reporting import tables

    data_dir, captions = Path(values.data_dir), options.path(values.captions)
    judgement = judge.judge(data_dir, captions, values.split, values.columns, values.free)
    summary = judgement.summary()
    if values.json:
        binary.print_json(judgement.details() | summary)
        return
    for verdict, sentence in zip(judgement.verdicts, judgement.sentences, strict=True):
        print(verdict, tables.label(sentence), sep="\t")
    totals = ", ".join(f"{count:,} {verdict}" for verdict, count in summary["counts"].items())
    if summary["label_agreement"] is not None:
        totals += f"; agrees with {summary['label_agreement']:.1%} of the labels"
    contents = [each.content for each in judgement.assessments]
    totals += f". Content units: {sum(each.correct for each in contents):,} correct, "
    totals += f"{sum(each.wrong for each in contents):,} wrong."
    print(totals, file=sys.stderr)
