"""What can be lesioned and asked, behind one interface."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from tfdegen.models.model import Model, Outputs
from tfdegen.models.opening import open_model
from tfdegen.store import grids
from tfdegen.store.runs import Run

if TYPE_CHECKING:
    from tfdegen.models.run import RunModel

__all__ = ["Model", "Outputs", "load", "load_all", "load_run", "open_model"]


def load(source: Path | Model, data_dir: Path | None = None) -> Model:
    """A run's folder as a model. A model is returned as it is.

    Args:
        source: the run's folder.
        data_dir: other data than it was trained on, or the same in a new place.
    """
    return source if isinstance(source, Model) else load_run(source, data_dir)


def load_run(
    workdir: Path,
    data_dir: Path | None = None,
    precision: Literal["float32", "mixed_bfloat16"] = "float32",
) -> RunModel:
    """With its best weights. What a reader of its results must know goes to stderr.

    Args:
        workdir: the run's folder.
        data_dir: as for `load`.
        precision: `mixed_bfloat16` multiplies in bfloat16. That is faster where the processor has
            it, but changes a word wherever two nearly tie.
    """
    from tfdegen.models.run import RunModel
    from tfdegen.tasks import catalogue

    model = RunModel(catalogue.load(Path(workdir), data_dir, precision))
    for note in model.notes():
        print(f"{model.name} is {note}.", file=sys.stderr)
    return model


def load_all(
    workdirs: Sequence[Path | Model], data_dir: Path | None = None
) -> tuple[dict[str, Model], dict[str, list[str]]]:
    """The runs in or under these folders. Models are kept as they are, each in a group of its own.

    Returns:
        Each model, by the shortest end of its path that tells it from the others; and their names
        in groups that differ only in their training seed.
    """
    given_models = {each.name: each for each in workdirs if isinstance(each, Model)}
    folders = [each for each in workdirs if not isinstance(each, Model)]
    paths = {path.resolve(): path for path in grids.find(folders)}
    names = {path: path.name for path in paths}
    if len(set(names.values())) < len(paths):
        shared = os.path.commonpath([path.parent for path in paths])
        names = {path: path.relative_to(shared).as_posix() for path in paths}
    groups = {name: [name] for name in given_models}
    for group in grids.group(map(Run.open, paths)):
        members = [names[run.folder] for run in group.runs]
        groups[members[0] if len(members) == 1 else group.name or "all seeds"] = members
    runs = {names[path]: load(given, data_dir) for path, given in paths.items()}
    return given_models | runs, groups
