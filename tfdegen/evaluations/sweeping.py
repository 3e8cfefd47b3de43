"""Fills a sweep's folder with answers, and derives its tables from them."""

import collections
import dataclasses
import itertools
import json
import operator
from collections.abc import Iterator, Mapping, Sequence
from concurrent import futures
from typing import Any

import numpy as np

from tfdegen import plugins, progress
from tfdegen.evaluations import matching
from tfdegen.evaluations.examination import Examination
from tfdegen.formats.text import read_json
from tfdegen.lesion import Condition
from tfdegen.scoring import measures
from tfdegen.scoring.answers import Answers
from tfdegen.store.folder import OutputFolder, require_same
from tfdegen.store.sweeps import Result, Sweep

SHARES_OF_INTACT = (0.75, 0.5)
_EXAMPLES_SHOWN = 12
_MOST_UNSCORED = 2


@dataclasses.dataclass(frozen=True)
class ResultRow:
    """A line of a table of results. `leading` and `trailing` are its other columns."""

    leading: Mapping[str, Any]
    condition: Condition
    estimates: measures.Estimates
    trailing: Mapping[str, Any] = dataclasses.field(default_factory=dict)

    def flat(self) -> dict[str, Any]:
        crossed = {}
        for other in self.condition.lesions[len(self.condition.varied) :]:
            crossed = {"crossed_lesion": other.label, "crossed_strength": other.strength}
        return {
            **self.leading,
            **self.condition.columns(),
            **measures.flatten(self.estimates),
            **crossed,
            **self.trailing,
        }


class Sweeper:
    """`examinations` are by the name of their run, and share one evaluation."""

    def __init__(
        self, sweep: Sweep, folder: OutputFolder, examinations: Mapping[str, Examination]
    ) -> None:
        self.sweep, self._folder, self._examinations = sweep, folder, examinations
        count = len(next(iter(examinations.values())).evaluation.rows)
        order = np.random.default_rng(sweep.seed % 2**64).permutation(count)
        self.shown = np.sort(order[:_EXAMPLES_SHOWN])

    def is_done(self, pair: tuple[str, Condition]) -> bool:
        return self._folder.has(self.sweep.file_of(*pair))

    def run(self, pairs: Sequence[tuple[str, Condition]], title: str = "sweep") -> None:
        """Those that are not done yet. Each is scored while the next ones are answered."""
        remaining = [pair for pair in pairs if not self.is_done(pair)]
        if not remaining:
            return
        # METEOR takes seconds to start, and does so meanwhile.
        first = self._examinations[remaining[0][0]]
        first.evaluation.norms(first.slow_measures)
        answered = (
            answers
            for run, own in itertools.groupby(remaining, operator.itemgetter(0))
            for answers in self._examinations[run].ask_each([each for _, each in own])
        )
        done, pending = len(pairs) - len(remaining), collections.deque[futures.Future[Answers]]()
        with futures.ThreadPoolExecutor(1) as scoring:
            for run, condition in progress.bar(
                remaining, title, total=len(pairs), initial=done, unit="condition"
            ):
                answers = next(answered)
                if first.slow_measures:
                    first.evaluation.expect(answers)
                pending.append(scoring.submit(self._save, run, condition, answers))
                if len(pending) > _MOST_UNSCORED:
                    pending.popleft().result()
            for each in pending:
                each.result()

    def rows(self) -> Iterator[tuple[ResultRow, Sequence[Sequence[Any]]]]:
        """Each with its statements about the examples `shown`."""
        for run, examination in self._examinations.items():
            model = examination.model
            traits, note = model.traits(), self._note([run])
            leading = {"run": run, "train_dropout": traits.pop("train_dropout")}
            for condition in self.sweep.study.conditions(self.sweep.seed):
                result = self.sweep.read(run, condition)
                estimates = self._estimates(run, condition, result)
                yield ResultRow(leading, condition, estimates, traits | note), result.statements

    def matched(self, rows: Sequence[ResultRow]) -> tuple[list[ResultRow], list[str]]:
        """Each lesion, run at the strengths that keep `SHARES_OF_INTACT`; and why any is not."""
        matched, reasons = [], []
        single = [row for row in rows if row.condition.varied == row.condition.lesions]
        for run in self._examinations:
            own = [r for r in single if r.leading["run"] == run and not r.condition.first.units]
            found, why = self._matched(run, own)
            matched += found
            reasons += why
        return sorted(matched, key=lambda row: -row.leading["share_of_intact"]), reasons

    def pooled(self, groups: Mapping[str, Sequence[str]]) -> list[ResultRow]:
        """A row for each group of training seeds and each condition."""
        pairs = list(
            itertools.product(groups.items(), self.sweep.study.conditions(self.sweep.seed))
        )
        rows = []
        for (name, runs), condition in progress.bar(pairs, "pooling", unit="condition", delay=1):
            answers = [self._answers(run, condition) for run in runs]
            examination = self._examinations[runs[0]]
            estimates = measures.pool(answers, examination.evaluation.measures(answers[0]))
            traits = examination.model.traits()
            leading = {"run": name, "runs": len(runs), "train_dropout": traits.pop("train_dropout")}
            rows.append(ResultRow(leading, condition, estimates, traits | self._note(runs)))
        return rows

    def differences(
        self, groups: Mapping[str, Sequence[str]], pairs: Sequence[tuple[Condition, Condition]]
    ) -> list[ResultRow]:
        """Each pair's first condition less its second, over the same examples and runs."""
        rows = []
        for (name, runs), pair in itertools.product(groups.items(), pairs):
            ours, theirs = ([self._answers(run, each) for run in runs] for each in pair)
            measured = self._examinations[runs[0]].evaluation.measures(ours[0])
            leading = {
                "run": name,
                "runs": len(runs),
                "condition": str(pair[0]),
                "less": str(pair[1]),
            }
            estimates = measures.difference(ours, theirs, measured)
            rows.append(ResultRow(leading, pair[0], estimates, self._note(runs)))
        return rows

    def _save(self, run: str, condition: Condition, unmarked: Answers) -> Answers:
        examination = self._examinations[run]
        answers, evaluation = examination.mark(unmarked), examination.evaluation
        # A user's measures may change or go, so they are computed afresh for each report.
        ours = [each for each in evaluation.measures(answers) if not _is_users(each)]
        statements = evaluation.statements(answers.take(self.shown))
        result = Result(answers, measures.estimate(answers, ours), statements)
        self._folder.write_text(self.sweep.file_of(run, condition), json.dumps(result.to_json()))
        return answers

    def _answers(self, run: str, condition: Condition) -> Answers:
        examination, result = self._examinations[run], self.sweep.read(run, condition)
        if result.is_whole:
            return examination.with_norms(result.answers)
        return self._save(run, condition, examination.ask(self.sweep.plain(condition)))

    def _estimates(self, run: str, condition: Condition, result: Result) -> measures.Estimates:
        if not any(map(_is_users, measures.registered())):
            return result.estimates
        answers = self._answers(run, condition)
        added = filter(_is_users, self._examinations[run].evaluation.measures(answers))
        return result.estimates | measures.estimate(answers, list(added))

    def _matched(self, run: str, rows: list[ResultRow]) -> tuple[list[ResultRow], list[str]]:
        record = self.sweep.file_of(run, "matched")
        if not self._folder.has(record):
            self._folder.write_json(record, self._search(run, rows))
        search = read_json(self.sweep.folder / record)
        lesions = {row.condition.label: row.condition for row in rows}
        found = [
            (share, lesions[label].at(strength), kept)
            for share, label, strength, kept in search["found"]
        ]
        self.run([(run, self.sweep.plain(each)) for _, each, _ in found], "matched strengths")
        return [
            ResultRow(
                {"share_of_intact": share, "run": run},
                condition,
                self._estimates(run, condition, self.sweep.read(run, condition)),
                {"measured_share": kept} | self._note([run]),
            )
            for share, condition, kept in found
        ], search["reasons"]

    def _search(self, run: str, rows: list[ResultRow]) -> dict[str, list[Any]]:
        examination = self._examinations[run]
        name = examination.evaluation.headline
        values = {self.sweep.plain(row.condition): row.estimates[name].value for row in rows}
        severity = matching.Severity(examination, self.sweep.seed, values)
        if severity.obstacle:
            return {
                "found": [],
                "reasons": [f"{run} has no matched strengths: {severity.obstacle}."],
            }
        known: dict[Condition, list[float]] = {}
        for row in rows:
            known.setdefault(row.condition.at(0.0), []).append(row.condition.strength)
        found, reasons = [], []
        searches = list(itertools.product(known, SHARES_OF_INTACT))
        for lesion, share in progress.bar(searches, "matching", unit="strength", delay=1):
            strength = severity.strength_for(lesion, 1 - share, known[lesion])
            if strength is None:
                reasons.append(
                    f"No strength of {lesion.label} brings {run} down to {share:.0%} of its "
                    f"{severity.measure.label}."
                )
            else:
                kept = 1 - severity(lesion.at(strength))
                found.append([share, lesion.label, strength, kept])
        return {"found": found, "reasons": reasons}

    def _note(self, runs: Sequence[str]) -> dict[str, str]:
        notes = [note for run in runs for note in self._examinations[run].model.notes()]
        return {"note": "; ".join(dict.fromkeys(notes))} if notes else {}


def require_same_answers(sweep: Sweep, examinations: Mapping[str, Examination]) -> None:
    """Format 1 kept no digest of its data, so one of its conditions is asked again."""
    for run, condition in [pair for pair in sweep.distinct() if sweep.has(*pair)][:1]:
        examination = examinations[run]
        measure, now = examination.headline(examination.answers(condition, thorough=False))
        before = sweep.read(run, condition).estimates.get(measure.name, measures.Estimate(None))
        require_same(sweep.folder, {"data": before.value}, {"data": now}, _are_close)


def _are_close(before: float | None, now: float | None) -> bool:
    return before is not None and now is not None and bool(np.isclose(now, before, rtol=1e-4))


def _is_users(measure: measures.Measure) -> bool:
    code = measure.per_answer or measure.statistic
    return bool(code) and plugins.is_users(code)
