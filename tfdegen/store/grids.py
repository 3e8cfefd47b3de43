"""Many runs: those that a grid asks for, those under a folder, and their groups of seeds."""

import dataclasses
import itertools
import json
import math
import os
import urllib.parse
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from tfdegen import config as configs
from tfdegen.errors import UserError
from tfdegen.formats import schema
from tfdegen.store import runs
from tfdegen.store.folder import digest
from tfdegen.store.runs import Run

MOST_RUNS = 10_000
_LONGEST_VALUE = 40


@dataclasses.dataclass(frozen=True)
class Group:
    """Runs that differ only in their seed.

    Attributes:
        settings: its values of the keys, other than `seed`, in which the groups differ.
        runs: in the order of their seeds.
    """

    settings: Mapping[str, Any]
    runs: Sequence[Run]

    @property
    def name(self) -> str:
        """Such as `model.cell=gru model.units=64`; empty if it is the only group."""
        return " ".join(f"{key}={as_text(value)}" for key, value in self.settings.items())


def find(folders: Iterable[Path]) -> list[Path]:
    """The work directories that these name: each is a run, or has runs at any depth under it."""
    found: dict[Path, Path] = {}
    for folder in folders:
        if not (inner := _runs_under(folder)):
            raise UserError(f"{folder} holds no run; give the --workdir of a `tfdegen train`")
        for path in inner:
            found.setdefault(path.resolve(), path)
    return list(found.values())


def group(members: Iterable[Run]) -> list[Group]:
    """Groups runs by the config keys in which they differ, other than `seed`.

    Runs on different data differ in `data_dir`. Of several runs with the same settings and seed,
    only the first is kept, since copies would narrow an interval and add no evidence.
    """
    members = list(members)
    values = [_comparable(run) for run in members]
    if len({run.inputs.get("data") or digest(run.data_summary) for run in members}) > 1:
        for each, run in zip(values, members, strict=True):
            each["data_dir"] = run.data_dir and str(run.data_dir)
    keys = dict.fromkeys(key for each in values for key in each if key != "seed")
    differing = [key for key in keys if len({as_text(each.get(key)) for each in values}) > 1]
    groups: dict[str, tuple[dict[str, Any], dict[int, Run]]] = {}
    for each, run in zip(values, members, strict=True):
        own = {key: each.get(key) for key in differing}
        groups.setdefault(digest(own), (own, {}))[1].setdefault(run.config.seed, run)
    return [Group(own, [seeds[n] for n in sorted(seeds)]) for own, seeds in groups.values()]


def plan(
    document: Mapping[str, Any], axes: Sequence[str], workdir: Path, source: str | Path
) -> dict[Path, configs.Config]:
    """A work directory and a checked config for each combination.

    Args:
        document: the config that the axes change.
        axes: each is `KEY=V1,V2`.
        workdir: the grid's folder. A run that is there already keeps its name, so a grid can grow.
        source: names the config in errors.
    """
    if Run.exists(workdir):
        raise UserError(f"{workdir} is a run; give the grid a --workdir of its own")
    values: dict[str, list[Any]] = {}
    for axis in axes:
        key, _, listed = (part.strip() for part in axis.partition("="))
        if not listed or key in values:
            raise UserError(f"--grid={axis}: give each key once, as --grid=KEY=V1,V2")
        values[key] = schema.parse_yaml(f"[{listed}]", f"--grid={axis}")
    if (count := math.prod(map(len, values.values()))) > MOST_RUNS:
        raise UserError(f"the grid has {count:,} runs, and the limit is {MOST_RUNS:,}; divide it")
    keys = sorted(values, key=lambda key: (key == "seed", key))
    existing = {digest(runs.settings(Run.open(path).config)): path for path in _runs_under(workdir)}
    planned = {}
    for combination in itertools.product(*(values[key] for key in keys)):
        changed = json.loads(json.dumps(document, default=str))
        assignments = [f"{k}={as_text(v, True)}" for k, v in zip(keys, combination, strict=True)]
        schema.override(changed, assignments)
        config = configs.from_document(changed, source)
        # From the checked values, so that 1e-3 and 0.001 are one run.
        checked = runs.settings(config)
        name = "+".join(
            f"{key}={_in_a_name(checked.get(key, value))}"
            for key, value in zip(keys, combination, strict=True)
        )
        planned[existing.get(digest(checked), workdir / name)] = config
    return planned


def as_text(value: Any, quoted: bool = False) -> str:
    """A config's value, as `--set` takes it."""
    if isinstance(value, str) and not quoted:
        return value
    return json.dumps(value, ensure_ascii=False, default=str)


def _comparable(run: Run) -> dict[str, Any]:
    """Each seed's recovery starts from that seed's run, and is no other setting for that."""
    values = runs.settings(run.config)
    values.pop("recovery.workdir", None)
    return values


def _in_a_name(value: Any) -> str:
    """With no separator of paths or of a flag's list."""
    text = urllib.parse.quote(as_text(value), safe="")
    return text if len(text) <= _LONGEST_VALUE else f"{digest(value)[:8]}-{text[-30:]}"


def _runs_under(folder: Path) -> list[Path]:
    found, seen = [], set()
    for parent, children, names in os.walk(folder, followlinks=True):
        path = Path(parent)
        if runs.RECORD in names:
            found.append(path)
        is_end = runs.RECORD in names or path.resolve() in seen
        seen.add(path.resolve())
        children[:] = [] if is_end else sorted(name for name in children if name[0] != ".")
    return found
