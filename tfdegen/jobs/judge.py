"""Says whether sentences are true of the scenes in a data set's folder."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tfdegen import shapeworld
from tfdegen.errors import UserError
from tfdegen.formats.results import read_sentences
from tfdegen.formats.tables import Choice
from tfdegen.shapeworld.generation import folders
from tfdegen.shapeworld.language import english
from tfdegen.shapeworld.language.grammar import Grammar


@dataclasses.dataclass(frozen=True)
class Judgement:
    sentences: list[str]
    verdicts: list[str]
    labels: list[bool] | None  # the data's own, when its own captions were judged

    def summary(self) -> dict[str, Any]:
        """The count of each verdict, and the share of the labels that the verdicts agree with."""
        agreement = None
        if self.labels:
            pairs = zip(self.verdicts, self.labels, strict=True)
            agreed = sum(verdict == ("true" if label else "false") for verdict, label in pairs)
            agreement = agreed / len(self.labels)
        counts = {verdict: self.verdicts.count(verdict) for verdict in shapeworld.VERDICTS}
        return {"counts": counts, "label_agreement": agreement}


def judge(
    data_dir: Path,
    captions: Path | None = None,
    split: str | None = None,
    columns: Sequence[str] = (),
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
    verdicts = shapeworld.judge(sentences.texts, data.worlds[sentences.rows], _grammar(folder))
    return Judgement(sentences.texts, verdicts, None if captions else data.labels)


def _grammar(folder: Path) -> Grammar:
    """That of the data set's own captions."""
    path = folder / folders.MANIFEST
    if not path.is_file() or "dataset" not in (manifest := folders.read_manifest(folder)):
        return english.ENGLISH
    return shapeworld.Dataset.from_document(manifest["dataset"], str(path)).grammar
