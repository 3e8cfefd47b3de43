"""Turns a filled-in sheet, from tfdegen generate --format=sheet, into OUTPUT_DIR/test.

Test an agreement run on it with: tfdegen evaluate --workdir=RUN --data_dir=OUTPUT_DIR"""

from pathlib import Path

from absl import flags

from tfdegen import binary
from tfdegen.bin import options

_REQUIRED = {
    "sheet": "A table (CSV, .xlsx, JSON) with file_name, agreement and caption.",
    "data_dir": "The scenes that the sheet is about.",
    "author": "Who or what wrote the sentences. It is stored with them.",
}
_WORDS_LISTED = 10


def define_flags(values: flags.FlagValues) -> None:
    for name, text in _REQUIRED.items():
        flags.DEFINE_string(name, None, text, values, required=True)
    flags.DEFINE_string("split", None, "Needed if --data_dir has several.", values)
    flags.DEFINE_bool("overwrite", False, "Replace a split that tfdegen wrote before.", values)
    options.define(values, "output_dir", "columns", "json")


def run(values: flags.FlagValues, arguments: list[str]) -> None:
    from tfdegen.jobs.collect import collect
    from tfdegen.reporting.tables import label

    sheet, data_dir, output_dir = map(Path, (values.sheet, values.data_dir, values.output_dir))
    summary = collect(
        sheet,
        data_dir,
        output_dir,
        values.author,
        split=values.split,
        overwrite=values.overwrite,
        columns=values.columns,
    )
    if values.json:
        binary.print_json(summary)
        return
    commonest = list(summary["unknown"].items())[:_WORDS_LISTED]
    print(
        f"{summary['sentences']:,} sentences are in {summary['folder']}; "
        f"{summary['skipped_rows']:,} rows were blank or rejected.\n"
        f"{summary['unknown_words']:,} of {summary['words']:,} words are unknown"
        + "".join(f"{',' if n else ':'} {word} ({k})" for n, (word, k) in enumerate(commonest))
        + ".\nThe judge finds "
        + ", ".join(f"{count:,} {verdict}" for verdict, count in summary["verdicts"].items())
        + "."
    )
    for each in summary["disputed"]:
        print(
            f"{each['image']}: against its label, '{label(each['caption'])}' is {each['verdict']}"
        )
