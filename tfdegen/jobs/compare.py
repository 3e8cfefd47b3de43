"""Ranks groups of runs on their validation examples, with paired differences from the best."""

import dataclasses
import math
import statistics
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from tfdegen import evaluations, models, progress
from tfdegen.errors import UserError
from tfdegen.scoring import measures
from tfdegen.scoring.answers import Answers
from tfdegen.store import grids
from tfdegen.store.runs import Run

_SPLIT = "validation"


@dataclasses.dataclass(frozen=True)
class Standing:
    """A group's place in a comparison.

    Attributes:
        scores: each measure's mean over its runs.
        loss: the mean validation loss of their best checkpoints, as training recorded it.
        difference: its scores less the best group's; empty for that group.
        pairs: how many runs of each the difference is over.
    """

    group: grids.Group
    scores: measures.Estimates
    loss: float
    difference: measures.Estimates = dataclasses.field(default_factory=dict)
    pairs: int = 0


@dataclasses.dataclass(frozen=True)
class Comparison:
    """`standings` are in the order of `measure` on `count` validation examples, the best first."""

    measure: measures.Measure
    count: int
    standings: list[Standing]


def compare(
    folders: Sequence[Path],
    measure: str | None = None,
    count: int | None = None,
    data_dir: Path | None = None,
) -> Comparison:
    """Gives each run's best checkpoint the same validation examples.

    Args:
        folders: runs, or folders of them such as a grid's.
        measure: what to rank by. By default the runs' `training.monitor`, or the task's main
            measure if that is the loss or they differ in it.
        count: how many examples; by default, as many as training validated on.
        data_dir: the runs' data, if it has moved.
    """
    groups = grids.group(_trained(folders))
    members = [run for group in groups for run in group.runs]
    loaded = {run.folder: models.load(run.folder, data_dir) for run in members}
    count = count or min(run.config.training.validation_examples for run in members)
    with evaluations.choose(list(loaded.values()), None, _SPLIT, count) as evaluation:
        answers, ranked_by = {}, None
        for run in progress.bar(members, "compare", unit="run", delay=1):
            model = loaded.pop(run.folder)
            examination = evaluations.Examination(model, evaluation, slow_measures=False)
            answers[run.folder] = examination.answers(thorough=False)
            if not ranked_by:
                offered = {each.name: each for each in evaluation.measures(answers[run.folder])}
                ranked_by = _ranking_measure(measure, offered, evaluation.headline, members)
        assert ranked_by
        chosen = list(offered.values())
        standings = [
            Standing(
                group,
                measures.pool([answers[run.folder] for run in group.runs], chosen),
                statistics.fmean(run.progress().best_scores["loss"] or 0 for run in group.runs),
            )
            for group in groups
        ]

        def place(standing: Standing) -> tuple[float, float]:
            value = standing.scores[ranked_by.name].value
            return math.inf if value is None else -ranked_by.direction * value, standing.loss

        best, *rest = sorted(standings, key=place)
        rest = [_against(each, best.group, answers, chosen) for each in rest]
        return Comparison(ranked_by, len(evaluation.rows), [best, *rest])


def _trained(folders: Sequence[Path]) -> list[Run]:
    """A grid may hold runs that failed, or that have only begun."""
    found = [Run.open(path) for path in grids.find(folders)]
    trained = [run for run in found if run.best_checkpoint.is_file()]
    for run in found if trained else ():
        if not run.best_checkpoint.is_file():
            print(f"Left out {run.folder}, which has no validated checkpoint.", file=sys.stderr)
    return trained or [Run.open_trained(found[0].folder)]


def _ranking_measure(
    asked: str | None, offered: Mapping[str, measures.Measure], headline: str, runs: Sequence[Run]
) -> measures.Measure:
    directed = [name for name, each in offered.items() if each.direction]
    monitors = {run.config.training.monitor for run in runs}
    shared = monitors.pop() if len(monitors) == 1 else None
    name = asked or (shared if shared in directed else headline)
    if name not in directed:
        raise UserError(f"--measure must be one of {', '.join(directed)}, not '{name}'")
    if name == "perplexity" and len({frozenset(run.data_summary["words"]) for run in runs}) > 1:
        raise UserError(
            "the runs have different vocabularies, and a smaller one has a lower perplexity "
            "whatever it has learnt; compare runs with the same `data` settings"
        )
    return offered[name]


def _against(
    standing: Standing,
    best: grids.Group,
    answers: Mapping[Path, Answers],
    chosen: Sequence[measures.Measure],
) -> Standing:
    """Runs of one seed saw the same batches, so they are paired first, and any others in turn."""
    sides = (standing.group.runs, best.runs)
    shared = set.intersection(*({run.config.seed for run in side} for side in sides))
    pairs = min(map(len, sides))
    ours, theirs = (
        [answers[run.folder] for run in sorted(side, key=lambda r: r.config.seed not in shared)]
        for side in sides
    )
    difference = measures.difference(ours[:pairs], theirs[:pairs], chosen)
    return dataclasses.replace(standing, difference=difference, pairs=pairs)
