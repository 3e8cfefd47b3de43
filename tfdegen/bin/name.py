"""Gives a network the picture-naming test, or scores the responses that people gave.

Each response is correct, semantic, formal, mixed, unrelated, a nonword or an omission."""

from pathlib import Path
from typing import Any

from absl import flags

from tfdegen import binary
from tfdegen.bin import options
from tfdegen.errors import UserError


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string("workdir", None, "A run of clinic/naming.", values)
    flags.DEFINE_string(
        "pictures",
        None,
        "A folder of pictures, each named after its target: cat.png, cat_2.svg. By default the "
        "network starts from the meanings of the 175 words of the Philadelphia Naming Test.",
        values,
    )
    flags.DEFINE_string(
        "responses", None, "A table of people's `target` and `response`, to score.", values
    )
    flags.DEFINE_bool("ipa", False, "Every response is in IPA, even with no /slashes/.", values)
    flags.DEFINE_string(
        "profiles", None, "Also write each sitting's counts to this new file, for fit.", values
    )
    options.define(values, *options.LESION, "columns", "json")


def run(values: flags.FlagValues, arguments: list[str]) -> None:
    from tfdegen.formats.tables import Choice
    from tfdegen.jobs import name

    if bool(values.workdir) == bool(values.responses):
        raise UserError("give --workdir to test a network, or else --responses to score a table")
    if values.profiles and Path(values.profiles).exists():
        raise UserError(f"{values.profiles} exists and would be lost; give --profiles a new file")
    lesion = options.lesion(values)
    if values.responses:
        if values.pictures or not lesion.is_intact:
            raise UserError("--pictures and --lesion are for a network; leave out --responses")
        choice = Choice.parse("--columns", values.columns)
        responses, notes = name.score_table(Path(values.responses), choice, values.ipa), []
    else:
        workdir = options.trained(values.workdir)

        from tfdegen import models

        model = models.load(workdir)
        responses, notes = name.examine(model, options.path(values.pictures), lesion), model.notes()
    summary = name.summarize(responses)
    if values.profiles:
        name.write_profiles(Path(values.profiles), summary)
    if values.json:
        binary.print_json(summary | ({"notes": notes} if notes else {}))
    else:
        _print(summary)


def _print(summary: dict[str, Any]) -> None:
    from tfdegen.reporting import tables

    responses = summary["responses"]
    headers = {key: key.capitalize() for key in responses[0]}
    counts = [
        {"category": category, "count": count, "share": summary["proportions"][category]}
        for category, count in summary["counts"].items()
    ]
    print(tables.as_text(tables.build(responses, headers, [])), end="\n\n")
    labels = {"category": "Category", "count": "Count"}
    print(tables.as_text(tables.build(counts, labels, ["share"])))
