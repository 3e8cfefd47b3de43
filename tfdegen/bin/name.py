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
    options.define(values, "model", "prompt", "dtype", *options.LESION, "columns", "json")


def run(values: flags.FlagValues, arguments: list[str]) -> None:
    from tfdegen.formats.tables import Choice
    from tfdegen.jobs import name
    from tfdegen.reporting import tables
    from tfdegen.store import files

    if sum(map(bool, (values.workdir, values.model, values.responses))) != 1:
        raise UserError("give --workdir or --model to test one, or --responses to score a table")
    files.require_new(options.path(values.profiles))
    lesion = options.lesion(values)
    if values.responses:
        if values.pictures or not lesion.is_intact:
            raise UserError("--pictures and --lesion are for a model; leave out --responses")
        choice = Choice.parse("--columns", values.columns)
        summary = name.score(Path(values.responses), choice, values.ipa)
    else:
        summary = name.name(
            options.model(values),
            lesion,
            pictures=options.path(values.pictures),
            prompt=values.prompt,
        )
    if values.profiles:
        files.write_text(Path(values.profiles), tables.as_csv(summary["profiles"]))
    if values.json:
        binary.print_json(summary)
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
