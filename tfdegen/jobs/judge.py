"""Says whether sentences are true of the scenes in a data set's folder."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tfdegen import shapeworld
from tfdegen.errors import UserError
from tfdegen.formats.results import read_sentences
from tfdegen.formats.tables import Choice
from tfdegen.scoring.content import CONCEPT_SCORES
from tfdegen.shapeworld.generation import folders
from tfdegen.shapeworld.judging.content import Assessment
from tfdegen.shapeworld.language import english
from tfdegen.shapeworld.language.grammar import Grammar


@dataclasses.dataclass(frozen=True)
class Judgement:
    sentences: list[str]
    assessments: list[Assessment]
    labels: list[bool] | None  # the data's own, when its own captions were judged

    @property
    def verdicts(self) -> list[str]:
        return [each.verdict for each in self.assessments]

    def summary(self) -> dict[str, Any]:
        """The count of each verdict, the share of the labels that the verdicts agree with, and
        the share of the failures that are of no known kind."""
        verdicts, agreement = self.verdicts, None
        if self.labels:
            pairs = zip(verdicts, self.labels, strict=True)
            agreed = sum(verdict == ("true" if label else "false") for verdict, label in pairs)
            agreement = agreed / len(self.labels)
        failures = [each.failure for each in self.assessments if each.failure]
        return {
            "counts": {verdict: verdicts.count(verdict) for verdict in shapeworld.VERDICTS},
            "label_agreement": agreement,
            "unclassified_rate": failures.count("unclassified") / len(failures)
            if failures
            else None,
        }

    def details(self) -> dict[str, list[Any]]:
        """An entry for each sentence, under each key."""
        contents = [each.content for each in self.assessments]
        return {
            "verdicts": self.verdicts,
            "content": [{"correct": each.correct, "wrong": each.wrong} for each in contents],
            "missing_function_words": [each.missing_function_words for each in self.assessments],
            "main_concepts": [
                {score: each.concepts.count(score) for score in CONCEPT_SCORES} for each in contents
            ],
            "failures": [each.failure for each in self.assessments],
        }


def judge(
    data_dir: Path,
    captions: Path | None = None,
    split: str | None = None,
    columns: Sequence[str] = (),
    free: bool = False,
) -> Judgement:
    """Judges the sentences in the file `captions`, or else the data's own."""
    folder = folders.find_split(data_dir, split)
    data = folders.read_folder(folder)
    sentences = data.captions
    if captions:
        orders = [list(range(len(data.worlds))), *([sentences.rows] if sentences else [])]
        sentences = read_sentences(captions, data.names, orders, Choice.parse("--columns", columns))
    if sentences is None:
        raise UserError(f"{folder} has no caption.txt; give sentences with --captions")
    worlds = data.worlds[sentences.rows]
    assessments = shapeworld.assess(sentences.texts, worlds, _grammar(folder), free)
    return Judgement(sentences.texts, assessments, None if captions else data.labels)


def _grammar(folder: Path) -> Grammar:
    """That of the data set's own captions."""
    path = folder / folders.MANIFEST
    if not path.is_file() or "dataset" not in (manifest := folders.read_manifest(folder)):
        return english.ENGLISH
    return shapeworld.Dataset.from_document(manifest["dataset"], str(path)).grammar
