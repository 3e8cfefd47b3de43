"""The keys of every YAML file. A key's meaning is the comment above its field, or its `Args`."""

import dataclasses
import inspect
import json
import re
import types
import typing
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal

import yaml

from tfdegen import config
from tfdegen.formats import schema
from tfdegen.lesion import Lesion, Series, Study, Syndrome
from tfdegen.shapeworld import DatasetConfig
from tfdegen.shapeworld.generation.suites import Suite
from tools.reference.markdown import capitalized, table

_PLAIN = {int: "integer", float: "number", str: "text", bool: "true or false", type(None): "null"}
_BOUNDS = {"ge": "≥", "gt": ">", "le": "≤", "lt": "<"}
# A seed's bounds are only those of its type.
_LARGEST_SHOWN = 2**32
# These have tables of their own.
_LINKED = {
    Lesion: "[lesion](#a-lesion)",
    Series: "[series](#a-list-of-lesions)",
    Syndrome: "name or file",
}
_OF_A_TASK = ("model", "data")


def paragraphs() -> Iterator[str]:
    yield "# Config keys"
    yield (
        "A dot is a level of YAML: `training.steps` is `training: {steps: 500}` in a file, and "
        "`--set=training.steps=500` on the command line. An unknown key is an error that suggests "
        "the nearest."
    )
    yield "## Training"
    yield "For [`tfdegen train --config`](../training.md). Every task has these keys."
    yield _table(config.Config, left_out=_OF_A_TASK)
    for kind in dict.fromkeys(config.TASKS.values()):
        tasks = [f"`{task}`" for task, each in config.TASKS.items() if each is kind]
        yield f"### Task {' or '.join(tasks)}"
        others = {field.name for field in dataclasses.fields(config.Config)} - set(_OF_A_TASK)
        yield _table(kind, left_out=tuple(others))
    for title, use, settings in (
        ("A lesion", "For [`--lesion`](../lesions.md), inline or in a file.", Lesion),
        ("A list of lesions", "For [`--lesions`](../lesions.md#sweeps).", Study),
        ("", "Each series has these keys.", Series),
        ("A data set", "For [`--dataset`](../datasets.md) and `data.dataset`.", DatasetConfig),
        ("A probe's suite", "For [`tfdegen probe --set`](../probe.md).", Suite),
    ):
        yield from (title and f"## {title}", use, _table(settings))
    yield "## Bundled files"
    yield "Data sets and lesions go by the part after the slash. Each is in `experiments/`."
    yield table(["Name", "What it is"], _bundled())


def _table(kind: type, left_out: tuple[str, ...] = ()) -> str:
    rows = [row for row in _rows(kind, "") if row[0].strip("`").split(".")[0] not in left_out]
    return table(["Key", "Type", "Default", "Meaning"], rows)


def _rows(kind: type, prefix: str) -> Iterator[tuple[str, str, str, str]]:
    hints = typing.get_type_hints(kind, include_extras=True)
    for field in dataclasses.fields(kind):
        hint, key = hints[field.name], prefix + field.name
        options = typing.get_args(hint) if isinstance(hint, types.UnionType) else [hint]
        sections = [each for each in options if _is_section(each)]
        if not sections:
            yield f"`{key}`", _type(hint), _default(field), _meaning(kind, field.name)
        elif sections[0] is not schema.Settings:
            yield from _rows(sections[0], f"{key}.")


def _is_section(hint: Any) -> bool:
    return isinstance(hint, type) and issubclass(hint, schema.Settings) and hint not in _LINKED


def _type(hint: Any) -> str:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin is Annotated:
        limits = [limit for each in arguments[1:] for limit in getattr(each, "metadata", ())]
        bounds = [
            f"{sign} {getattr(limit, name):,g}"
            for limit in limits
            for name, sign in _BOUNDS.items()
            if abs(getattr(limit, name, _LARGEST_SHOWN)) < _LARGEST_SHOWN
        ]
        return f"{_type(arguments[0])} {', '.join(bounds)}".strip()
    if origin is Literal:
        return ", ".join(f"`{each}`" for each in arguments)
    if origin in (types.UnionType, typing.Union):
        return " or ".join(map(_type, arguments))
    if origin is tuple:
        return f"{'list' if ... in arguments else 'pair'} ({_type(arguments[0])})"
    if origin in (Mapping, dict):
        return f"mapping ({_type(arguments[1])})"
    return (_PLAIN | _LINKED)[hint]


def _default(field: dataclasses.Field[Any]) -> str:
    value = field.default_factory() if callable(field.default_factory) else field.default
    if value is dataclasses.MISSING:
        return "required"
    plain = json.loads(json.dumps(value))
    text = yaml.safe_dump(plain, default_flow_style=True, width=1000).removesuffix("...\n").strip()
    return f"`{text}`"


def _meaning(kind: type, name: str) -> str:
    """Empty if there is none. A field that only changes a default has that of the one it hides."""
    for each in filter(dataclasses.is_dataclass, kind.__mro__):
        if found := re.search(rf"((?:^    # .*\n)+)    {name}:", inspect.getsource(each), re.M):
            return re.sub(r"^    # ", "", found[1], flags=re.M)
        entry = rf"^    (?:\w+, )*{name}(?:, \w+)*: (.*(?:\n        .*)*)"
        if found := re.search(entry, inspect.getdoc(each) or "", re.M):
            return capitalized(found[1])
    return ""


def _bundled() -> Iterator[tuple[str, str]]:
    """Each with the first paragraph of its opening comment."""
    for path in sorted(schema.BUNDLED.glob("*/*.yaml")):
        opening = re.match(r"(# .*\n)*", path.read_text(encoding="utf-8"))
        name = f"{path.parent.name}/{path.stem}"
        link = f"[`{name}`](../../experiments/{name}.yaml)"
        yield link, re.sub(r"^# ", "", opening[0] if opening else "", flags=re.M)
