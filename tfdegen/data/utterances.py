"""A folder of transcripts, as the utterances that a language model learns."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tfdegen.data.manifest import SPLITS
from tfdegen.data.splits import Batch, Data, Picture
from tfdegen.errors import UserError
from tfdegen.scoring.transcripts import read_transcripts
from tfdegen.store.folder import digest

# With fewer files than this, utterances are divided among the splits, not whole files.
_FILES_TO_DIVIDE = 10


class UtteranceData(Data):
    def __init__(self, folder: Path) -> None:
        self.name, self.utterances = str(folder), _divide(folder)

    def splits(self) -> Sequence[str]:
        return list(self.utterances)

    def size(self, split: str) -> int:
        return len(self.utterances[split])

    def identity(self, split: str) -> object:
        return digest(self.utterances[split])

    def stimuli(self, split: str, rows: np.ndarray) -> Batch:
        return {"keys": rows}

    def sentences(self, split: str, rows: np.ndarray) -> np.ndarray:
        return np.array([" ".join(self.utterances[split][row]) for row in rows], object)

    def names(self, split: str, rows: Sequence[int]) -> list[str]:
        return [f"utterance {row}" for row in rows]

    def pictures(self, split: str, rows: Sequence[int]) -> list[Picture]:
        return [Picture(name, None, ()) for name in self.names(split, rows)]


def _divide(folder: Path) -> dict[str, list[list[str]]]:
    """From the folders `train`, `validation` and `test` if they exist, or else divided here."""
    if (folder / "train").is_dir():
        groups = {
            split: [each.utterances for each in read_transcripts([folder / split])]
            for split in SPLITS
            if (folder / split).is_dir()
        }
    else:
        # By file where possible, so that no speaker is both trained and tested on.
        parts = [each.utterances for each in read_transcripts([folder]) if each.utterances]
        if len(parts) < _FILES_TO_DIVIDE:
            parts = [[words] for part in parts for words in part]
        parts = [parts[number] for number in np.random.default_rng(0).permutation(len(parts))]
        tenth = math.ceil(len(parts) / 10)
        held_out = parts[:tenth], parts[tenth : 2 * tenth]
        groups = dict(zip(SPLITS, (parts[2 * tenth :], *held_out), strict=True))
    splits = {name: [words for part in parts for words in part] for name, parts in groups.items()}
    for needed in ("train", "validation"):
        if not splits.get(needed):
            raise UserError(f"{folder} has no utterances for the '{needed}' split; add some")
    return {name: utterances for name, utterances in splits.items() if utterances}
