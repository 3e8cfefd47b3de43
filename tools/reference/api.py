"""The public Python names, with their docstrings. griffe reads the source, and imports nothing."""

import re
from collections.abc import Iterator
from pathlib import Path

import griffe

from tools.reference.markdown import prose

_ROOT = Path(__file__).parents[2]
# With no names, those of the module's `__all__`.
_PUBLIC = {
    "lesion": "",
    "models": "",
    "evaluations": "",
    "scoring.measures": "",
    "scoring.answers": "Answers",
    "scoring.captions": "CaptionScorer",
    "scoring.speech": "measure_speech measure_condition",
    "scoring.transcripts": "read_transcripts",
    "scoring.transcript_measures": "measure_transcript",
    "fitting.profiles": "read_profiles",
    "reporting.chat": "Utterance write_chat",
    "shapeworld": "",
    "shapeworld.pytorch": "SceneDataset",
    "shapeworld.graphs": "to_dmrs to_mrs",
    "nn.cells": "GRUCell LSTMCell",
    "config": "load",
    "machine": "prepare start_tensorflow_with_onednn",
    "errors": "UserError",
}
_LINE = 100


def paragraphs() -> Iterator[str]:
    package = griffe.load("tfdegen", search_paths=[_ROOT], allow_inspection=False)
    yield "# Python API"
    yield "[From Python](../python.md) has examples. Names that are not here may change."
    modules = [f"tfdegen.{name}" for name in ("jobs", *_PUBLIC)]
    yield " · ".join(f"[`{name}`](#{name.replace('.', '')})" for name in modules)
    yield "## tfdegen.jobs"
    yield "Each command's work is in a module of its name."
    for name, module in sorted(package["jobs"].modules.items()):
        for member in module.members.values():
            if isinstance(member, griffe.Function) and member.is_public:
                yield from _entry(member, f"{name}.{member.name}")
    for path, names in _PUBLIC.items():
        module = package[path]
        yield f"## tfdegen.{path}"
        yield prose(module.docstring.value.split("\n\n")[0])
        for name in names.split() or map(str, module.exports):
            member = module.members[name]
            if member.is_function or member.is_class:
                yield from _entry(member.final_target if member.is_alias else member, name)


def _entry(member: griffe.Object, name: str, heading: str = "###") -> Iterator[str]:
    yield f"{heading} `{name}`"
    function = member.all_members.get("__init__") if member.is_class else member
    if isinstance(function, griffe.Alias):
        function = function.final_target
    if isinstance(function, griffe.Function) and "property" not in function.labels:
        yield f"```py\n{_signature(function, member.name)}\n```"
    if member.docstring:
        yield from map(_paragraph, re.split(r"\n\n(?! )", member.docstring.value))
    for method in member.members.values() if member.is_class else ():
        if isinstance(method, griffe.Object) and method.docstring and method.name[0] != "_":
            yield from _entry(method, f"{name}.{method.name}", "####")


def _signature(function: griffe.Function, name: str) -> str:
    parts, kinds = list[str](), griffe.ParameterKind
    for each in function.parameters:
        stars = "*" * (each.kind is kinds.var_positional) + "**" * (each.kind is kinds.var_keyword)
        if each.kind is kinds.keyword_only and not any(part[0] == "*" for part in parts):
            parts.append("*")
        if each.name not in ("self", "cls"):
            hint = f": {each.annotation}" if each.annotation else ""
            default = f" = {each.default}" if each.default and not stars else ""
            parts.append(f"{stars}{each.name}{hint}{default}")
    returns = f" -> {function.returns}" if function.returns and name == function.name else ""
    if len(line := f"{name}({', '.join(parts)}){returns}") <= _LINE:
        return line
    return "\n".join([f"{name}(", *(f"    {part}," for part in parts), f"){returns}"])


def _paragraph(text: str) -> str:
    """One of a docstring in Google's style."""
    title, _, body = text.partition(":\n")
    if text.startswith(">>> "):
        return f"```pycon\n{text}\n```"
    if title in ("Args", "Attributes", "Raises"):
        entries = re.findall(r"^    (\S.*?): (.*(?:\n        .*)*)", body, re.M)
        items = (f"- `{name}`: {prose(meaning)}" for name, meaning in entries)
        return "\n".join([f"**{title}:**\n", *items])
    if title in ("Returns", "Yields"):
        return f"**{title}:** {prose(body)}"
    # Equations and lists keep their lines.
    return text if re.search(r"^(    |- |\|)", text, re.M) else prose(text)
