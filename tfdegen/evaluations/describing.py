"""The model says what it sees."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tfdegen import shapeworld
from tfdegen.data.photographs import PhotographData
from tfdegen.data.sources import PhotographFiles
from tfdegen.data.splits import Data
from tfdegen.evaluations.evaluation import Evaluation, Predict, SceneEvaluation, Statement, register
from tfdegen.models import Model, Outputs
from tfdegen.scoring.answers import Answers
from tfdegen.scoring.captions import CaptionScorer
from tfdegen.scoring.captions.concepts import against_references
from tfdegen.scoring.content import Content
from tfdegen.shapeworld.judging import breakdown, content, diagnosis


class Describing(Evaluation):
    name = "describing"
    abilities = ("describe",)

    def ask(self, predict: Predict, places: np.ndarray) -> Outputs:
        return predict("describe", self.stimuli(places))

    def statements(self, answers: Answers) -> list[Statement]:
        return spoken_statements(answers)


def spoken_statements(answers: Answers) -> list[Statement]:
    verdicts = answers["verdict"].tolist() if "verdict" in answers else [None] * len(answers)
    columns = answers["caption"], answers["over_length"], verdicts
    return [
        (f"{caption} …" if is_cut else caption, verdict)
        for caption, is_cut, verdict in zip(*columns, strict=True)
    ]


@register
class DescribingPhotographs(Describing):
    """Against the captions that people wrote."""

    data_type = PhotographData | PhotographFiles
    headline = "bleu_4"

    def __init__(self, data: Data, split: str, rows: np.ndarray) -> None:
        super().__init__(data, split, rows)
        self._scorer = functools.cache(
            lambda meteor: self.resources.enter_context(
                CaptionScorer(self.human_sentences(), meteor=meteor)
            )
        )

    def mark(self, outputs: Outputs, places: np.ndarray, model: Model, thorough: bool) -> Outputs:
        if not thorough:
            return {}
        references, pairs = self.human_sentences(), zip(outputs["caption"], places, strict=True)
        return Content.columns([against_references(said, references[at]) for said, at in pairs])

    def norms(self, slow: bool) -> Mapping[str, Any]:
        return {"references": self._scorer(slow)}

    def human_sentences(self) -> Sequence[Sequence[str]]:
        return self.data.references(self.split, self.rows)


@register
class DescribingScenes(Describing, SceneEvaluation):
    """Each sentence is judged against its world."""

    headline = "true_rate"

    def mark(self, outputs: Outputs, places: np.ndarray, model: Model, thorough: bool) -> Outputs:
        captions, grammar = outputs["caption"].tolist(), self.data.dataset.grammar
        worlds, free = self.examples.worlds[places], model.vocabulary is None
        verdicts = shapeworld.judge(captions, worlds, grammar, free)
        # A sentence that never ended is not a sentence, whatever its first words say.
        is_broken = outputs["over_length"].astype(bool)
        if not free:
            # From a network that learnt the grammar, other words are jargon and not free English.
            is_broken = is_broken | [grammar.parse(caption) is None for caption in captions]
        verdict = np.where(is_broken, "ungrammatical", np.array(verdicts, object))
        marks = {"verdict": verdict, "complete": diagnosis.are_complete(captions, grammar)}
        if not thorough:
            return marks
        marks |= content.columns(shapeworld.assess(captions, worlds, grammar, free))
        marks["failure"][outputs["over_length"] & (marks["failure"] == "")] = "unfinished"
        marks["failure"][is_broken & (marks["failure"] == "")] = "unclassified"
        errors = self._errors(captions, verdict, places, model)
        kinds = [errors[entry].kind if entry in errors else "" for entry in range(len(places))]
        pairs = zip(captions, verdict == "true", strict=True)
        bits = [self._bits(caption) if is_true else np.nan for caption, is_true in pairs]
        return marks | {"error": np.array(kinds, object), "bits": np.array(bits)}

    def corrections(self, answers: Answers, model: Model) -> list[dict[int, str]]:
        errors = self._errors(answers["caption"].tolist(), answers["verdict"], answers.rows, model)
        return [errors[entry].targets if entry in errors else {} for entry in range(len(answers))]

    def human_sentences(self) -> Sequence[Sequence[str]]:
        examples = self.examples
        return [
            list(said[true]) for said, true in zip(examples.captions, examples.labels, strict=True)
        ]

    def _errors(
        self, captions: list[str], verdicts: np.ndarray, places: np.ndarray, model: Model
    ) -> dict[int, diagnosis.Error]:
        false, grammar = np.flatnonzero(verdicts == "false"), self.data.dataset.grammar
        errors = diagnosis.diagnose(
            [captions[entry] for entry in false],
            self.examples.worlds[places[false]],
            _trained_words(model) or set(grammar.words),
            grammar,
        )
        return dict(zip(false.tolist(), errors, strict=True))

    @functools.cached_property
    def _bits(self) -> diagnosis.Informativeness:
        others = self.data.training_sample.worlds
        return diagnosis.Informativeness(others, self.data.dataset.grammar)


@functools.lru_cache(2)
def _trained_words(model: Model) -> set[str]:
    sentences = set(model.training_sentences())
    return {word for sentence in sentences for word in breakdown.free_words(sentence)}
