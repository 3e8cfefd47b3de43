"""Measures the speech in a user's transcripts, with the code that measures simulated patients."""

import dataclasses
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tfdegen import progress
from tfdegen.errors import UserError
from tfdegen.formats.spoken import ENGLISH, three_letter_code
from tfdegen.formats.text import printable
from tfdegen.reporting import tables
from tfdegen.scoring.controls import compare
from tfdegen.scoring.speech.patterns import NormalSpeech
from tfdegen.scoring.transcript_measures import COUNTS, MEASURES, measure_transcript
from tfdegen.scoring.transcripts import Transcript, read_transcripts
from tfdegen.store import files


def analyze(
    paths: Sequence[Path],
    *,
    participant: str | None = None,
    language: str = ENGLISH,
    gem: str | None = None,
    normal: Path | None = None,
    controls: Sequence[Path] = (),
    tagger: str | None = None,
    csv: Path | None = None,
) -> dict[str, Any]:
    """Measures each transcript and, given controls, compares the transcripts with theirs.

    Returns:
        `transcripts`, a row for each: `path`, `participant`, `language` and the measures. With
        controls, also their rows in `controls`, and `comparison`, by measure.
    """
    files.require_new(csv)
    language = three_letter_code(language)
    corpus = _normal_speech(normal, language) if normal else None
    people, healthy = (
        read_transcripts(each, participant=participant, language=language, gem=gem) if each else []
        for each in (paths, controls)
    )
    if controls:
        _require_comparable(people, healthy)
    transcripts = progress.bar([*people, *healthy], "measuring", unit="transcript", delay=3)
    rows = [_row(transcript, corpus, tagger) for transcript in transcripts]
    result: dict[str, Any] = {"transcripts": rows[: len(people)]}
    if controls:
        result["controls"] = rows[len(people) :]
        for number, row in enumerate(rows):
            row["group"] = "studied" if number < len(people) else "control"
        # A count mostly says how much was said, so its rate is compared in its place.
        names = [name for name in MEASURES if name not in COUNTS]
        found = compare(result["transcripts"], result["controls"], names)
        result["comparison"] = {name: dataclasses.asdict(each) for name, each in found.items()}
    if csv:
        files.require_new(csv)
        files.write_text(csv, tables.as_csv(rows))
    return result


def _normal_speech(path: Path, language: str) -> NormalSpeech:
    models = read_transcripts([path], language=language)
    texts = [" ".join(words) for model in models for words in model.utterances]
    if not texts:
        raise UserError(f"{path} holds no speech; give transcripts of normal speech")
    return NormalSpeech(texts, language=models[0].language)


def _require_comparable(people: Sequence[Transcript], controls: Sequence[Transcript]) -> None:
    if len(controls) < 2:
        raise UserError("--controls has one transcript; give at least two, so that they vary")
    studied = {each.path.resolve() for each in people}
    if both := [each.path for each in controls if each.path.resolve() in studied]:
        raise UserError(f"{both[0]} is both studied and a control; keep the groups' files apart")
    if other := [each for each in (*people, *controls) if each.language != people[0].language]:
        raise UserError(
            f"{other[0].path} is in {other[0].language}, and {people[0].path} in "
            f"{people[0].language}; compare speech of one language"
        )


def _row(transcript: Transcript, normal: NormalSpeech | None, tagger: str | None) -> dict[str, Any]:
    path = printable(transcript.path)
    if transcript.participant and not transcript.utterances:
        print(f"{path}: {transcript.participant} says nothing; see --participant", file=sys.stderr)
    labels = {"path": path, "participant": transcript.participant, "language": transcript.language}
    return labels | measure_transcript(transcript, normal, tagger)
