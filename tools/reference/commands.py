"""Each command's help and flags."""

import importlib
import re
from collections.abc import Iterator
from typing import Any

from absl import flags

from tfdegen import binary, cli
from tools.reference.markdown import prose, table

_EVERYWHERE = "plugin"


def paragraphs() -> Iterator[str]:
    yield "# Commands"
    yield (
        "`tfdegen COMMAND --help` prints the same. A switch such as `--meteor` is turned off by "
        "`--nometeor`. Every command takes [`--plugin=FILE.py`](../extending.md). A mistake in a "
        "command or its files prints one line, and exits 2."
    )
    uses = [
        (title, f"[`{name}`](#tfdegen-{name})", use)
        for title, group in cli.GROUPS.items()
        for name, use in group.items()
    ]
    yield table(["Group", "Command", "Use"], uses)
    for name in cli.COMMANDS:
        yield from _command(f"tfdegen {name}", f"tfdegen.bin.{name}")
    yield from _command("tfrecords_builder", "tfrecords_builder.cli")


def _command(program: str, module_name: str) -> Iterator[str]:
    module: Any = importlib.import_module(module_name)
    values = binary.flags_of(module)
    yield f"## {program}"
    yield from map(_quoted, module.__doc__.split("\n\n"))
    if arguments := getattr(module, "ARGUMENTS", ""):
        yield f"After the flags: `{arguments}`"
    rows = [_flag(values[name]) for name in values if name != _EVERYWHERE]
    yield table(["Flag", "Default", "Meaning"], rows)


def _flag(flag: flags.Flag) -> tuple[str, str, str]:
    # absl adds its own words before an enumeration's help, and after that of a repeated flag.
    meaning = flag.help.partition(";\n    repeat this option")[0]
    if choices := re.match(r"<(.*?)>: (.*)", meaning, re.DOTALL):
        meaning = f"`{'`, `'.join(choices[1].split('|'))}`. {choices[2]}"
    if any("must have a value" in each.message for each in flag.validators):
        default = "required"
    elif flag.boolean and flag.default is not None:
        default = "on" if flag.default else "off"
    else:
        shown = ",".join(map(str, flag.default)) if isinstance(flag.default, list) else flag.default
        default = "" if shown in (None, "") else f"`{shown}`"
    return f"`--{flag.name}`", default, _quoted(meaning).replace("\\", "")


def _quoted(text: str) -> str:
    """Help is plain text, in which flags have no backticks."""
    parts = re.split(r"(`[^`]*`)", text)
    flag = re.compile(r"(?<![\w-])--\w+(=[^\s,;]*[^\s,;.])?")
    return prose("".join(part if part[:1] == "`" else flag.sub(r"`\g<0>`", part) for part in parts))
