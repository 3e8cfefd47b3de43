"""A folder of transcripts, as the utterances that a language model learns."""

import hashlib
import math
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tfdegen.data.manifest import SPLITS
from tfdegen.data.splits import Batch, Data, Picture
from tfdegen.errors import UserError
from tfdegen.scoring.transcripts import Transcript, read_transcripts
from tfdegen.store.folder import digest

# With fewer files than this, utterances are divided among the splits, not whole files.
_FILES_TO_DIVIDE = 10
# In place of a split, for files whose utterances are divided.
_DIVIDED = "divided"
_OTHER_DATA = "to test on other transcripts, give a --data_dir that has them in a folder `test`"


class UtteranceData(Data):
    """From the folders `train`, `validation` and `test` if there are any, or else divided here.

    Args:
        folder: of transcripts.
        data_summary: a trained run's. A folder that was divided for it is divided as it was then.
    """

    def __init__(self, folder: Path, data_summary: Mapping[str, Any] | None = None) -> None:
        self.name, kept = str(folder), (data_summary or {}).get("files", {})
        named = [split for split in SPLITS if (folder / split).is_dir()]
        # Training needs a `train`. A trained run can be given only a `test`, with no loose files.
        is_split = "train" in named or bool(data_summary and named and not _has_loose_files(folder))
        if is_split:
            self._files = {split: _read(folder / split) for split in named}
            _refuse_leaks(self._files, _trained_on(kept))
        elif kept:
            self._files = _find_again(folder, kept)
        else:
            # A run of format 1 was given any copies too.
            self._files = _divide_files(_read(folder), keep_copies=bool(data_summary))
        parts = {name: _utterances(files) for name, files in self._files.items()}
        splits = _divide(parts[_DIVIDED]) if _DIVIDED in parts else parts
        self.utterances = {name: utterances for name, utterances in splits.items() if utterances}
        if (
            data_summary
            and not (is_split or kept)
            and data_summary["transcripts"] != self.data_summary()["transcripts"]
        ):
            raise UserError(
                f"{folder} is not as it was for training, so its splits would be dealt anew; "
                f"restore it or, {_OTHER_DATA}"
            )

    def data_summary(self) -> dict[str, Any]:
        """Digests, and no one's words."""
        return {
            "transcripts": hashlib.sha256(ascii(self.utterances).encode()).hexdigest(),
            "files": {name: list(map(_identify, files)) for name, files in self._files.items()},
        }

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


def holds_out_any_of(data_summary: Mapping[str, Any], earlier: Mapping[str, Any]) -> bool:
    """Whether one run's held-out text may be an earlier run's training text, by their summaries."""
    ours, theirs = data_summary.get("files", {}), earlier.get("files", {})
    held_out = {each for name, identities in ours.items() if name != "train" for each in identities}
    return ours != theirs and not held_out.isdisjoint(_trained_on(theirs))


def learnt_from(data_summary: Mapping[str, Any], transcript: Transcript) -> bool:
    """Whether a run was trained on this transcript, under whatever name."""
    return _identify(transcript) in _trained_on(data_summary.get("files", {}))


def _trained_on(files: Mapping[str, list[str]]) -> list[str]:
    return [*files.get("train", ()), *files.get(_DIVIDED, ())]


def _has_loose_files(folder: Path) -> bool:
    return any(each.path.relative_to(folder).parts[0] not in SPLITS for each in _read(folder))


def _read(folder: Path) -> list[Transcript]:
    return [each for each in read_transcripts([folder]) if each.utterances]


def _identify(transcript: Transcript) -> str:
    """By what is said, so that a file may be renamed or saved in another form."""
    return digest(transcript.utterances)[:16]


def _utterances(files: Sequence[Transcript]) -> list[list[str]]:
    return [words for transcript in files for words in transcript.utterances]


def _divide_files(files: list[Transcript], keep_copies: bool) -> dict[str, list[Transcript]]:
    """By file where possible, so that no speaker is both trained and tested on."""
    distinct = list({_identify(each): each for each in files}.values())
    # A copy could land in another split than its original.
    used = files if keep_copies or len(distinct) < len(SPLITS) else distinct
    return {_DIVIDED: used} if len(files) < _FILES_TO_DIVIDE else _divide(used)


def _divide[Part](parts: Sequence[Part]) -> dict[str, list[Part]]:
    dealt = [parts[number] for number in np.random.default_rng(0).permutation(len(parts)).tolist()]
    tenth = math.ceil(len(dealt) / 10)
    held_out = dealt[:tenth], dealt[tenth : 2 * tenth]
    return dict(zip(SPLITS, (dealt[2 * tenth :], *held_out), strict=True))


def _find_again(folder: Path, kept: Mapping[str, list[str]]) -> dict[str, list[Transcript]]:
    found = {_identify(each): each for each in _read(folder)}
    wanted = {each for identities in kept.values() for each in identities}
    if missing := wanted - set(found):
        raise UserError(
            f"{folder} lacks {len(missing):,} of the {len(wanted):,} transcripts that the run's "
            f"splits are made of, or they have changed; restore them or, {_OTHER_DATA}"
        )
    if added := [each.path.name for identity, each in found.items() if identity not in wanted]:
        print(
            f"Left out {len(added):,} added to {folder} since training, such as {added[0]}; "
            f"{_OTHER_DATA}.",
            file=sys.stderr,
        )
    return {name: [found[each] for each in identities] for name, identities in kept.items()}


def _refuse_leaks(files: Mapping[str, list[Transcript]], trained_on: Sequence[str]) -> None:
    seen = {*trained_on, *map(_identify, files.get("train", ()))}
    for transcript in (each for split in SPLITS[1:] for each in files.get(split, ())):
        if _identify(transcript) in seen:
            raise UserError(f"{transcript.path} is also a training transcript; remove it")
