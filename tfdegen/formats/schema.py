"""YAML to frozen dataclasses, with errors that name the key and suggest the nearest one."""

import dataclasses
import difflib
import importlib.resources
import reprlib
import typing
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pydantic

from tfdegen.errors import UserError
from tfdegen.formats.text import read_text
from tfdegen.formats.yaml_text import MAX_YAML_BYTES, parse_yaml

BUNDLED = Path(str(importlib.resources.files("tfdegen.experiments")))


class Settings:
    """Base of the frozen dataclasses that YAML fills.

    Put limits in `Annotated[..., pydantic.Field(...)]`, and raise `ValueError` from
    `__post_init__` for rules that span fields.
    """

    __pydantic_config__ = pydantic.ConfigDict(extra="forbid", allow_inf_nan=False)


def read_yaml(name_or_path: str | Path, *folders: str) -> dict[str, Any]:
    """Reads a YAML file, or the bundled one of that name.

    With one folder of `experiments/`, bundled names are bare (`oneshape`); with several they
    start with the folder (`captioning/coco_gru`).
    """
    bundled = {
        (path.stem if len(folders) == 1 else f"{folder}/{path.stem}"): path
        for folder in folders
        for path in sorted((BUNDLED / folder).glob("*.yaml"))
    }
    path = bundled.get(str(name_or_path), Path(name_or_path))
    if not path.is_file():
        choices = f"; the bundled names are {', '.join(bundled)}" if bundled else ""
        raise UserError(f"there is no YAML file '{name_or_path}'{choices}")
    document = parse_yaml(read_text(path, MAX_YAML_BYTES), str(path))
    if not isinstance(document, dict):
        raise UserError(f"{path} must hold `key: value` lines")
    return document


def override(document: dict[str, Any], assignments: Iterable[str]) -> None:
    """Applies `section.key=value` assignments in place."""
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise UserError(f"--set={assignment} has no value; write --set=KEY=VALUE")
        *sections, last = key.strip().split(".")
        target = document
        for section in sections:
            target = target.setdefault(section, {})
            if not isinstance(target, dict):
                raise UserError(f"--set={assignment}: '{section}' is a value, not a section")
        target[last] = parse_yaml(value, f"--set={assignment}")


def build[T](kind: type[T], document: Any, source: str | Path) -> T:
    """Checks `document` against a dataclass; `source` names it in errors."""
    try:
        return pydantic.TypeAdapter(kind).validate_python(document)
    except pydantic.ValidationError as error:
        problem = error.errors()[0]
    key = ".".join(str(part) for part in problem["loc"])
    if problem["type"] == "unexpected_keyword_argument":
        known = sorted(set(_keys(kind)))
        nearest = difflib.get_close_matches(key, known, n=1, cutoff=0)
        raise UserError(f"{source}: unknown key '{key}'; did you mean '{nearest[0]}'?")
    reason = problem["msg"].removeprefix("Value error, ")
    if problem["type"] not in ("missing", "value_error"):
        reason += f", not {reprlib.repr(problem['input'])}"
    raise UserError(f"{source}: {key}: {reason}" if key else f"{source}: {reason}")


def as_document(settings: Any) -> dict[str, Any]:
    """The plain, JSON-ready form that `build` reads back."""
    return pydantic.TypeAdapter(type(settings)).dump_python(settings, mode="json")


def _keys(kind: Any, prefix: str = "") -> Iterator[str]:
    if dataclasses.is_dataclass(kind):
        for name, hint in typing.get_type_hints(kind).items():
            yield prefix + name
            if prefix.count(".") < 4:
                yield from _keys(hint, f"{prefix}{name}.")
    else:
        for argument in typing.get_args(kind):
            yield from _keys(argument, prefix)
