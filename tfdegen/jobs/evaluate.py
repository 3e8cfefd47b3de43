"""Scores a trained network on a split, intact or lesioned."""

from pathlib import Path

from tfdegen.lesion import Lesion
from tfdegen.tasks import catalogue, examining
from tfdegen.training.step import Scores


def evaluate(
    workdir: Path,
    split: str | None = None,
    lesion: Lesion | None = None,
    *,
    beam_size: int = 1,
    count: int | None = None,
    data_dir: Path | None = None,
) -> tuple[str, Scores]:
    """The split that was scored, and each measure with its 95% interval."""
    task, lesion = catalogue.load(workdir, data_dir), lesion or Lesion()
    examining.check(task, lesion, beam_size)
    split = examining.choose_split(task, split)
    count = task.count(split, count)
    with task.scorer(split, count, thorough=True) as score:
        return split, score(examining.examine(task, split, count, lesion, beam_size))
