"""Measures the speech in a user's transcripts, with the code that measures simulated patients."""

import dataclasses
import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tfdegen import progress
from tfdegen.errors import UserError
from tfdegen.formats.spoken import ENGLISH, three_letter_code
from tfdegen.formats.text import printable
from tfdegen.reporting import tables
from tfdegen.scoring import speech
from tfdegen.scoring.controls import compare
from tfdegen.scoring.measures import Row
from tfdegen.scoring.speech.patterns import NormalSpeech
from tfdegen.scoring.transcript_measures import COUNTS, MEASURES, measure_transcript
from tfdegen.scoring.transcripts import Transcript, read_transcripts
from tfdegen.store import files

_LABELS = {"path": "Transcript", "participant": "Speaker", "language": "Language"}
_MOST_SIDE_BY_SIDE = 4
_MEASURES_TO_A_TABLE = 7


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
    _require_new(csv)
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
        _require_new(csv)
        files.write_text(csv, tables.as_csv(rows))
    return result


def format_transcripts(rows: Sequence[Row]) -> str:
    """A column for each transcript, or if there are many, a line for each."""
    shown = [
        measure
        for name, measure in MEASURES.items()
        if name in speech.MEASURES or any(row[name] is not None for row in rows)
    ]
    labels = [[text, *(tables.label(row[key]) for row in rows)] for key, text in _LABELS.items()]
    values = [[each.label, *(each.format(row[each.name]) for row in rows)] for each in shown]
    if len(rows) <= _MOST_SIDE_BY_SIDE:
        return _as_text(labels + values, 1)
    parts = range(0, len(values), _MEASURES_TO_A_TABLE)
    columns = (labels + values[start : start + _MEASURES_TO_A_TABLE] for start in parts)
    return "\n\n".join(_as_text(list(zip(*each, strict=True)), len(labels)) for each in columns)


def format_comparison(result: Mapping[str, Any]) -> str:
    """A line for each measure that both sides have."""
    count = len(result["transcripts"])
    headers = ["Measure", f"Studied ({count})", f"Controls ({len(result['controls'])})"]
    lines = [[*headers, "Difference", "95% interval", "z" if count == 1 else "g", "p", "Holm's p"]]
    for name, found in result["comparison"].items():
        number = MEASURES[name].format
        sides = [
            number(found[f"{side}mean"]) + (f" ({number(sd)})" if sd is not None else "")
            for side, sd in (("", found["sd"]), ("control_", found["control_sd"]))
        ]
        test = ["n/a"] * 4
        if found["p"] is not None:
            interval = f"[{number(found['difference_low'])}, {number(found['difference_high'])}]"
            ps = (f"{p:.3f}" if p >= 0.001 else "<0.001" for p in (found["p"], found["p_adjusted"]))
            test = [interval, f"{found['effect_size']:z.2f}", *ps]
        lines.append([MEASURES[name].label, *sides, number(found["difference"]), *test])
    method = "Crawford and Howell's" if count == 1 else "Welch's"
    return (
        f"{_as_text(lines, 1)}\n\nMeans (standard deviations), and {method} test. Holm's p allows "
        "for the number of measures.\nEach file counts as one person. This diagnoses no one."
    )


def _as_text(lines: Sequence[Sequence[str]], label_columns: int) -> str:
    rows = [list(map(tables.Cell, line)) for line in lines[1:]]
    return tables.as_text(tables.Table(lines[0], rows, label_columns))


def _require_new(path: Path | None) -> None:
    if path and os.path.lexists(path):
        raise UserError(f"{path} already exists; remove it or choose another name")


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
