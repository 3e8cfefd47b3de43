"""One model, given one evaluation under any condition."""

import dataclasses
import functools
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from tfdegen.data.splits import Batch
from tfdegen.evaluations.evaluation import Evaluation
from tfdegen.lesion import Condition, Lesions
from tfdegen.models import Model, Outputs
from tfdegen.models.model import joined
from tfdegen.scoring import measures
from tfdegen.scoring.answers import Answers
from tfdegen.scoring.speech.patterns import NormalSpeech

_TRIED_ANSWERS_KEPT = 500_000


class _Turn(NamedTuple):
    """One patient's share of the examples."""

    condition: Condition
    places: np.ndarray


@dataclasses.dataclass(eq=False)
class Examination:
    """Asks, marks and measures.

    Attributes:
        patients: how many take the examples in turn, where damage differs between patients.
        speakers: among how many the speech measures divide the answers; 0 leaves those out.
        slow_measures: whether to compute METEOR.
    """

    model: Model
    evaluation: Evaluation
    beam_size: int = 1
    patients: int = 1
    speakers: int = 0
    slow_measures: bool = True
    _tried: dict[Condition, Answers] = dataclasses.field(default_factory=dict, init=False)

    def check(self, lesions: Lesions) -> None:
        self.model.check(lesions, self.beam_size, self.evaluation.abilities)

    def ask(self, lesions: Lesions = None) -> Answers:
        """One answer for each example, not yet marked."""
        return next(self.ask_each([Condition.of(lesions)]))

    def ask_each(self, conditions: Sequence[Condition]) -> Iterator[Answers]:
        """The same for each condition, as it is done. Only this runs the network.

        Neighbours that differ only in strength or patient share batches.
        """
        known = {each: self._tried[each] for each in conditions if each in self._tried}
        new = [each for each in conditions if each not in known]
        parts = self._outputs(turn for each in new for turn in self._turns(each))
        places = np.arange(len(self.evaluation.rows))
        for condition in conditions:
            if condition in known:
                yield known[condition]
                continue
            patients = places % self._patients(condition)
            outputs = joined(list(itertools.islice(parts, self._patients(condition))))
            order = np.argsort(np.argsort(patients, kind="stable"))
            yield Answers({name: each[order] for name, each in outputs.items()}, places, patients)

    def trial(self, condition: Condition) -> float | None:
        """The headline measure, for a search. Its latest answers are kept, and not asked again."""
        answers = self._tried[condition] = self.ask(condition)
        if len(self._tried) * len(answers) > _TRIED_ANSWERS_KEPT:
            del self._tried[next(iter(self._tried))]
        return self.headline(self.mark(answers, thorough=False))[1]

    def mark(self, answers: Answers, thorough: bool = True) -> Answers:
        """With the evaluation's marks, and ready to be measured."""
        outputs = dict(answers.columns)
        marks = self.evaluation.mark(outputs, answers.rows, self.model, thorough)
        return self.with_norms(dataclasses.replace(answers, columns=outputs | marks), thorough)

    def with_norms(self, answers: Answers, thorough: bool = True) -> Answers:
        norms: dict[str, Any] = {"chance": self.evaluation.chance_levels()}
        norms.update(self.evaluation.norms(thorough and self.slow_measures))
        if thorough and self.speakers and "caption" in answers:
            norms |= {"speakers": self.speakers, "normal_speech": self.normal_speech}
        return dataclasses.replace(answers, norms=norms)

    def answers(self, lesions: Lesions = None, thorough: bool = True) -> Answers:
        return self.mark(self.ask(lesions), thorough)

    def estimates(self, answers: Answers, intervals: bool = True) -> measures.Estimates:
        return measures.estimate(answers, self.evaluation.measures(answers), intervals)

    def headline(self, answers: Answers) -> tuple[measures.Measure, float | None]:
        """The measure that lesions are matched on, with its value for these marked answers."""
        name = self.evaluation.headline
        (measure,) = (each for each in self.evaluation.measures(answers) if each.name == name)
        return measure, measures.estimate(answers, [measure], intervals=False)[name].value

    def headline_measure(self) -> measures.Measure:
        """The same measure, where no answers are at hand."""
        measure = measures.describe(self.evaluation.headline)
        chance = self.evaluation.chance_levels()
        return dataclasses.replace(measure, chance=chance.get(measure.name, measure.chance))

    @functools.cached_property
    def normal_speech(self) -> NormalSpeech | None:
        """What tells a normal start from nonsense."""
        sentences = self.model.training_sentences()
        return NormalSpeech(sentences) if sentences else None

    def _patients(self, condition: Condition) -> int:
        return min(self.patients, len(self.evaluation.rows)) if condition.differs_by_patient else 1

    def _turns(self, condition: Condition) -> list[_Turn]:
        self.check(condition)
        places, patients = np.arange(len(self.evaluation.rows)), self._patients(condition)
        return [_Turn(condition.patient(n), places[n::patients]) for n in range(patients)]

    def _outputs(self, turns: Iterable[_Turn]) -> Iterator[Outputs]:
        """Those of each turn."""
        waiting: list[_Turn] = []
        for turn in turns:
            if waiting and not self.model.can_share(waiting[0].condition, turn.condition):
                yield from self._together(waiting)
                waiting = []
            waiting.append(turn)
            is_full = sum(len(each.places) for each in waiting) >= self.model.batch_size
            if is_full or not self.evaluation.asks_in_order:
                yield from self._together(waiting)
                waiting = []
        yield from self._together(waiting) if waiting else ()

    def _together(self, turns: Sequence[_Turn]) -> list[Outputs]:
        conditions, places = zip(*turns, strict=True)
        owners = np.repeat(np.arange(len(turns)), list(map(len, places)))

        def predict(ability: str, stimuli: Iterable[Batch]) -> Outputs:
            if len(turns) == 1:
                return self.model.predict(ability, stimuli, conditions[0], self.beam_size)
            return self.model.predict_together(ability, stimuli, conditions, owners, self.beam_size)

        outputs = self.evaluation.ask(predict, np.concatenate(places))
        return [
            {name: np.asarray(values)[owners == number] for name, values in outputs.items()}
            for number in range(len(turns))
        ]
