"""Measures of saved answers: for one run, over several, and as paired differences."""

import dataclasses
import functools
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from tfdegen.errors import UserError
from tfdegen.scoring import intervals as resampling
from tfdegen.scoring.answers import Answers, MissingColumnError
from tfdegen.scoring.intervals import Computation, Scores
from tfdegen.scoring.measures.measure import Estimate, Measure, PerAnswer, applicable

Estimates = dict[str, Estimate]
# The answers of one run, or of each of several.
Runs = Answers | Sequence[Answers]


def estimate(
    answers: Answers, measures: Sequence[Measure] | None = None, intervals: bool = True
) -> Estimates:
    """Each measure of some answers.

    Args:
        answers: If they name several `runs`, each measure is the mean over those, as in `pool`.
        measures: By default, all that are applicable.
        intervals: Whether to resample. Without it, each `low` and `high` is None.

    Returns:
        An estimate for each measure, by name and in order.

    >>> answers = Answers({"right": np.arange(8) < 6}, np.arange(8), np.zeros(8, int))
    >>> estimate(answers)["accuracy"].value
    0.75
    """
    return pool(_by_run(answers), measures, intervals)


def pool(
    runs: Sequence[Answers], measures: Sequence[Measure] | None = None, intervals: bool = True
) -> Estimates:
    """The mean of each measure over training runs that answered the same examples.

    The intervals cover the luck of training, as well as of the pictures and the patients.
    """
    measures = applicable(runs[0]) if measures is None else measures
    scores = resampling.score(_over_runs(runs, measures), *_labels(runs), intervals=intervals)
    return _typed(scores, measures)


def difference(ours: Runs, theirs: Runs, measures: Sequence[Measure] | None = None) -> Estimates:
    """Each measure of `ours` less that of `theirs`, with both resampled alike.

    Args:
        ours: The answers of one run, or of each of several.
        theirs: As many runs, each with answers about the same examples.
        measures: By default, all that are applicable.
    """
    ours, theirs = _by_run(ours), _by_run(theirs)
    measures = applicable(ours[0]) if measures is None else measures
    (rows, patients, runs), (their_rows, their_patients, their_runs) = map(_labels, (ours, theirs))
    order, their_order = np.lexsort((rows, runs)), np.lexsort((their_rows, their_runs))
    if not np.array_equal(
        [rows[order], runs[order]], [their_rows[their_order], their_runs[their_order]]
    ):
        raise UserError("a paired difference needs answers about the same examples, in each run")
    partner = order[np.argsort(their_order)]
    patients = patients * (their_patients.max() + 1) + their_patients[np.argsort(partner)]
    pairs = zip(_over_runs(ours, measures), _over_runs(theirs, measures), strict=True)
    computations = [_less(one, other, partner) for one, other in pairs]
    return _typed(resampling.infer(computations, rows, patients, runs), measures, counts=False)


def flatten(estimates: Mapping[str, Estimate], intervals: bool = True) -> Scores:
    """The keys of CSV and JSON: `name`, and with `intervals`, `name_low` and `name_high`."""
    ends = ("", "_low", "_high") if intervals else ("",)
    return {
        name + end: value
        for name, each in estimates.items()
        for end, value in zip(ends, each, strict=False)
    }


def unflatten(scores: Mapping[str, Any]) -> Estimates:
    """The inverse of `flatten`."""
    bounds = {name + end for name in scores for end in ("_low", "_high")}
    return {
        name: Estimate(value, scores.get(f"{name}_low"), scores.get(f"{name}_high"))
        for name, value in scores.items()
        if name not in bounds
    }


def _by_run(answers: Runs) -> Sequence[Answers]:
    if not isinstance(answers, Answers):
        return answers
    runs = answers.runs
    return [answers] if runs is None else [answers.take(runs == run) for run in np.unique(runs)]


def _labels(runs: Sequence[Answers]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The picture, the patient and the run of each answer."""
    return (
        np.concatenate([run.rows for run in runs]),
        np.concatenate([run.patients for run in runs]),
        np.repeat(np.arange(len(runs)), [len(run) for run in runs]),
    )


def _typed(scores: Scores, measures: Sequence[Measure], counts: bool = True) -> Estimates:
    found = unflatten(scores)
    for measure in measures:
        value = found.get(measure.name, Estimate(None)).value
        if counts and not measure.digits and value is not None and value.is_integer():
            found[measure.name] = found[measure.name]._replace(value=int(value))
    return {measure.name: found[measure.name] for measure in measures if measure.name in found}


def _prepare(answers: Answers, measures: Sequence[Measure]) -> list[Computation]:
    columns = {}
    for measure in measures:
        try:
            if measure.per_answer:
                columns[measure.name] = _column(measure.name, measure.per_answer, answers)
        except MissingColumnError as error:
            _warn_once(f"{measure.name} is left out: these answers have {error.args[0]}")
    families = dict.fromkeys(measure.statistic for measure in measures if measure.statistic)
    means = [resampling.averages(columns)] if columns else []
    return means + [each for family in families for each in family(answers)]


def _column(name: str, function: PerAnswer, answers: Answers) -> np.ndarray:
    values: Any = function(answers)
    try:
        column = np.array(list(values), float)
    except TypeError, ValueError:
        column = np.empty(0)
    if column.shape != (len(answers),) or np.isinf(column).any():
        raise UserError(
            f"measure {name} must return one finite number or flag for each of the {len(answers)} "
            "answers, or NaN to leave one out"
        )
    return column


@functools.cache
def _warn_once(text: str) -> None:
    print(text, file=sys.stderr)


def _over_runs(runs: Sequence[Answers], measures: Sequence[Measure]) -> list[Computation]:
    prepared = [_prepare(run, measures) for run in runs]
    if len(runs) == 1:
        return prepared[0]
    starts = np.cumsum([len(run) for run in runs])[:-1]
    return [_mean(parts, starts) for parts in zip(*prepared, strict=True)]


def _mean(parts: Sequence[Computation], starts: np.ndarray) -> Computation:
    """Each run is measured alone: two runs' vocabularies or codes are not one of twice the size."""

    def statistic(weights: np.ndarray) -> dict[str, np.ndarray]:
        tables: dict[str, np.ndarray] = {}
        for run, own in enumerate(np.split(weights, starts, axis=1)):
            if (present := own.any(axis=1)).any():
                for name, values in parts[run].statistic(own[present]).items():
                    empty = np.full((len(parts), len(weights)), np.nan)
                    tables.setdefault(name, empty)[run, present] = values
        return {
            name: np.nansum(t, axis=0) / (~np.isnan(t)).sum(axis=0) for name, t in tables.items()
        }

    def mean_margins(name: str) -> resampling.Pair:
        below, above = np.mean([part.least_margins.get(name, (0, 0)) for part in parts], axis=0)
        return below, above

    margins = {name: mean_margins(name) for part in parts for name in part.least_margins}
    return Computation(statistic, _widest_bounds(parts), margins, parts[0].jackknife_groups)


def _less(ours: Computation, theirs: Computation, partner: np.ndarray) -> Computation:
    def statistic(weights: np.ndarray) -> dict[str, np.ndarray]:
        other = theirs.statistic(weights[:, partner])
        return {name: values - other[name] for name, values in ours.statistic(weights).items()}

    known = _widest_bounds([ours, theirs])
    names = resampling.estimate(ours.statistic, len(partner))
    spans = {name: np.ptp(known.get(name, resampling.UNBOUNDED)) for name in names}
    # The two may differ on examples that the sample lacks, however alike they are on these.
    margins = {
        name: (min(max(ours.least_margins[name]), max(theirs.least_margins[name])),) * 2
        for name in ours.least_margins.keys() & theirs.least_margins.keys()
    }
    bounds = {name: (-span, span) for name, span in spans.items()}
    return dataclasses.replace(ours, statistic=statistic, bounds=bounds, least_margins=margins)


def _widest_bounds(parts: Iterable[Computation]) -> dict[str, resampling.Pair]:
    widest: dict[str, resampling.Pair] = {}
    for part in parts:
        for name, (low, high) in part.bounds.items():
            least, most = widest.get(name, (low, high))
            widest[name] = min(low, least), max(high, most)
    return widest
