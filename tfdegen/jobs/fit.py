"""Says whether a transcript is healthy speech, or which of a sweep's lesions it is like."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tfdegen import progress
from tfdegen.errors import UserError
from tfdegen.fitting.transcripts import sweep_speakers
from tfdegen.fitting.transcripts.profiles import Words
from tfdegen.fitting.transcripts.verdicts import LENGTHS, Fitter
from tfdegen.formats.spoken import ENGLISH
from tfdegen.scoring.transcripts import Transcript, read_transcripts
from tfdegen.store.sweeps import Sweep

_FEWEST_NORMAL = 20
_WRONG_VERDICTS = ("+ false", "+ ungrammatical")


def fit(
    sweep_dir: Path,
    paths: Sequence[Path],
    participant: str | None = None,
    *,
    normal: Path | None = None,
    gem: str | None = None,
) -> list[dict[str, Any]]:
    """Compares each transcript with healthy speech and with each condition of a sweep.

    Args:
        sweep_dir: a finished sweep of a model that speaks.
        paths: transcripts, or folders of them.
        participant, gem: whose speech to read, and in which task, as for `read_transcripts`.
        normal: transcripts of healthy speakers, beside the human sentences of the run's own data.

    Returns:
        For each transcript: `path`, `verdict` (`healthy`, `fits`, `several` or `none`), the
        `kinds` and `lesions` that are not ruled out, and a `ranking` of all the candidates.
    """
    transcripts = read_transcripts(paths, participant=participant, gem=gem)
    spoken = [_utterances([each], each.path, LENGTHS[0]) for each in transcripts]
    controls = []
    if normal:
        controls = _utterances(read_transcripts([normal], gem=gem), normal, _FEWEST_NORMAL)
    fitter = Fitter(sweep_speakers.read(Sweep.open(sweep_dir), controls))
    pairs = list(zip(transcripts, spoken, strict=True))
    return [
        {"path": str(each.path), **dataclasses.asdict(fitter.fit(words, _marked_wrong(each)))}
        for each, words in progress.bar(pairs, "fitting", unit="transcript", delay=2)
    ]


def _marked_wrong(transcript: Transcript) -> int:
    return sum(
        any(code.startswith("*") or code in _WRONG_VERDICTS for code in turn.codes)
        for turn in transcript.turns
        if turn.words
    )


def _utterances(transcripts: Sequence[Transcript], path: Path, fewest: int) -> list[Words]:
    utterances = [tuple(words) for each in transcripts for words in each.utterances]
    language = next((each.language for each in transcripts if each.language != ENGLISH), ENGLISH)
    if language != ENGLISH or len(utterances) < fewest:
        raise UserError(
            f"{path} has {len(utterances)} utterances in '{language}'; fitting needs at least "
            f"{fewest}, in English"
        )
    return utterances
