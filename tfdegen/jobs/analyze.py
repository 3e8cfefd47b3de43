"""Measures the speech in a user's transcripts, with the code that measures simulated patients."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tfdegen.errors import UserError
from tfdegen.formats.spoken import ENGLISH, three_letter_code
from tfdegen.reporting import tables
from tfdegen.scoring.measures import Row, describe
from tfdegen.scoring.speech import MEASURES, measure_speech
from tfdegen.scoring.speech.patterns import NormalSpeech
from tfdegen.scoring.transcripts import read_transcripts
from tfdegen.store import files

_LABELS = {"path": "Transcript", "participant": "Speaker", "language": "Language"}
_MOST_SIDE_BY_SIDE = 4


def analyze(
    paths: Sequence[Path],
    *,
    participant: str | None = None,
    language: str = ENGLISH,
    gem: str | None = None,
    normal: Path | None = None,
    csv: Path | None = None,
) -> list[dict[str, Any]]:
    """A row for each transcript: `path`, `participant`, `language` and the speech measures."""
    if csv and os.path.lexists(csv):
        raise UserError(f"{csv} already exists; remove it or choose another name")
    language = three_letter_code(language)
    corpus = None
    if normal:
        models = read_transcripts([normal], language=language)
        texts = [" ".join(words) for model in models for words in model.utterances]
        if not texts:
            raise UserError(f"{normal} holds no speech; give transcripts of normal speech")
        corpus = NormalSpeech(texts, language=models[0].language)
    rows: list[dict[str, Any]] = [
        {
            # A name that is not UTF-8 could be neither printed nor saved.
            "path": os.fsencode(transcript.path).decode(errors="backslashreplace"),
            "participant": transcript.participant,
            "language": transcript.language,
            **measure_speech(transcript.utterances, normal=corpus, language=transcript.language),
        }
        for transcript in read_transcripts(
            paths, participant=participant, language=language, gem=gem
        )
    ]
    for row in rows:
        if row["participant"] and not row["words"]:
            print(
                f"{row['path']}: {row['participant']} says nothing; see --participant",
                file=sys.stderr,
            )
    if csv:
        files.write_text(csv, tables.as_csv(rows))
    return rows


def format_transcripts(rows: Sequence[Row]) -> str:
    """A column for each transcript, or if there are many, a line for each."""
    if len(rows) > _MOST_SIDE_BY_SIDE:
        return tables.as_text(tables.build(rows, _LABELS, MEASURES))
    headers, *labels = (
        [header, *(tables.label(row[key]) for row in rows)] for key, header in _LABELS.items()
    )
    lines = labels + [
        [describe(k).label, *(tables.cell(r, k).text for r in rows)] for k in MEASURES
    ]
    return tables.as_text(tables.Table(headers, [list(map(tables.Cell, x)) for x in lines], 1))
