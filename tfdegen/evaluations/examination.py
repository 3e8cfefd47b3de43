"""One model, given one evaluation under any condition."""

import dataclasses
import functools
from typing import Any

import numpy as np

from tfdegen.evaluations.evaluation import Evaluation
from tfdegen.lesion import Condition, Lesions
from tfdegen.models import Model
from tfdegen.models.model import joined
from tfdegen.scoring import measures
from tfdegen.scoring.answers import Answers
from tfdegen.scoring.speech.patterns import NormalSpeech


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

    def check(self, lesions: Lesions) -> None:
        self.model.check(lesions, self.beam_size, self.evaluation.abilities)

    def ask(self, lesions: Lesions = None) -> Answers:
        """One answer for each example, not yet marked. Only this runs the network."""
        condition, places = Condition.of(lesions), np.arange(len(self.evaluation.rows))
        self.check(condition)
        patients = min(self.patients, len(places)) if condition.differs_by_patient else 1
        turns = [places[number::patients] for number in range(patients)]
        parts = []
        for number, turn in enumerate(turns):
            predict = functools.partial(
                self.model.predict, lesions=condition.patient(number), beam_size=self.beam_size
            )
            parts.append(self.evaluation.ask(predict, turn))
        order = np.argsort(np.concatenate(turns))
        outputs = {name: np.asarray(values)[order] for name, values in joined(parts).items()}
        return Answers(outputs, places, places % patients)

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
