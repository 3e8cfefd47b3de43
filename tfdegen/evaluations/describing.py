"""The model says what it sees."""

import collections
import functools
import itertools
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from tfdegen import shapeworld
from tfdegen.data.photographs import PhotographData
from tfdegen.data.sources import PhotographFiles
from tfdegen.data.splits import Batch, Data, chunks
from tfdegen.evaluations.evaluation import (
    BATCH_SIZE,
    Evaluation,
    Predict,
    SceneEvaluation,
    Statement,
    register,
)
from tfdegen.models import Model, Outputs
from tfdegen.models.model import joined
from tfdegen.scoring.answers import Answers
from tfdegen.scoring.captions import CaptionScorer
from tfdegen.scoring.captions.concepts import against_references
from tfdegen.scoring.content import Content
from tfdegen.shapeworld.judging import breakdown, content, diagnosis

_MARKS_KEPT, _PIXEL_BYTES_KEPT = 200_000, 2**28


class _Marked:
    """The marks of answers that have been given before, as a table with a row for each."""

    def __init__(self) -> None:
        self._rows: dict[Hashable, int] = {}
        self._table: Outputs = {}

    def marks(self, answers: Sequence[Hashable], mark: Callable[[np.ndarray], Outputs]) -> Outputs:
        """`mark` takes the indices of the new ones among `answers`."""
        if len(self._rows) > _MARKS_KEPT:
            self._rows, self._table = {}, {}
        if new := {each: entry for entry, each in enumerate(answers) if each not in self._rows}:
            marks = mark(np.array(list(new.values())))
            self._table = joined([self._table, marks]) if self._rows else marks
            self._rows.update(zip(new, itertools.count(len(self._rows))))
        rows = np.array([self._rows[each] for each in answers], int)
        return {name: values[rows] for name, values in self._table.items()}


class Describing(Evaluation):
    name = "describing"
    abilities = ("describe",)
    asks_in_order = True

    def __init__(self, data: Data, split: str, rows: np.ndarray) -> None:
        super().__init__(data, split, rows)
        self._marked: dict[tuple[Model, bool], _Marked] = collections.defaultdict(_Marked)
        self._batches: dict[bytes, Batch] = {}
        self._batch_bytes = 0

    def ask(self, predict: Predict, places: np.ndarray) -> Outputs:
        return predict("describe", map(self._shown, chunks(places, BATCH_SIZE)))

    def mark(self, outputs: Outputs, places: np.ndarray, model: Model, thorough: bool) -> Outputs:
        """Most lesions leave many descriptions as they were, and those are not marked again."""
        said = {name: np.asarray(outputs[name]) for name in ("caption", "over_length")}

        def mark_new(entries: np.ndarray) -> Outputs:
            chosen = {name: values[entries] for name, values in said.items()}
            return self.mark_descriptions(chosen, places[entries], model, thorough)

        keys = zip(places.tolist(), *(each.tolist() for each in said.values()), strict=True)
        return self._marked[model, thorough].marks(list(keys), mark_new)

    def mark_descriptions(
        self, outputs: Outputs, places: np.ndarray, model: Model, thorough: bool
    ) -> Outputs:
        """As `mark`. Each mark depends on only its own description and picture."""
        return {}

    def statements(self, answers: Answers) -> list[Statement]:
        return spoken_statements(answers)

    def _shown(self, places: np.ndarray) -> Batch:
        """One batch. Pixels are kept for the next condition, and are read-only."""
        if (batch := self._batches.get(places.tobytes())) is None:
            (batch,) = self.stimuli(places)
            if "images" in batch and self._batch_bytes < _PIXEL_BYTES_KEPT:
                batch["images"].flags.writeable = False
                self._batches[places.tobytes()] = batch
                self._batch_bytes += sum(image.nbytes for image in batch["images"])
        return batch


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

    def mark_descriptions(
        self, outputs: Outputs, places: np.ndarray, model: Model, thorough: bool
    ) -> Outputs:
        if not thorough:
            return {}
        references, pairs = self.human_sentences(), zip(outputs["caption"], places, strict=True)
        return Content.columns([against_references(said, references[at]) for said, at in pairs])

    def norms(self, slow: bool) -> Mapping[str, Any]:
        return {"references": self._scorer(slow)}

    def expect(self, answers: Answers) -> None:
        self._scorer(True).expect(answers["caption"].tolist(), answers.rows)

    def human_sentences(self) -> Sequence[Sequence[str]]:
        return self.data.references(self.split, self.rows)


@register
class DescribingScenes(Describing, SceneEvaluation):
    """Each sentence is judged against its world."""

    headline = "true_rate"

    def mark_descriptions(
        self, outputs: Outputs, places: np.ndarray, model: Model, thorough: bool
    ) -> Outputs:
        captions, grammar = outputs["caption"].tolist(), self.data.dataset.grammar
        worlds, free = self.examples.worlds[places], model.speaks_freely
        assessed = shapeworld.assess(captions, worlds, grammar, free) if thorough else []
        # From a network that learnt the grammar, other words are jargon and not free English.
        verdicts = shapeworld.judge(captions, worlds, grammar, free, strict=thorough or not free)
        verdict = np.array(verdicts, object)
        for entry in np.flatnonzero(verdict == "ungrammatical") if free and thorough else ():
            verdict[entry] = assessed[entry].verdict
        # A sentence that never ended is not a sentence, whatever its first words say.
        verdict[outputs["over_length"].astype(bool)] = "ungrammatical"
        marks = {"verdict": verdict, "complete": diagnosis.are_complete(captions, grammar)}
        if not thorough:
            return marks
        marks |= content.columns(assessed)
        marks["failure"][outputs["over_length"] & (marks["failure"] == "")] = "unfinished"
        marks["failure"][(verdict == "ungrammatical") & (marks["failure"] == "")] = "unclassified"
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
