"""Reads a user's table of transcripts and their labels, and any files that have no label."""

import collections
import dataclasses
import difflib
import functools
import re
import unicodedata
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tfdegen.errors import UserError
from tfdegen.formats.tables import Choice, Row, Table, read_table
from tfdegen.formats.tables.columns import plain
from tfdegen.scoring.transcripts import read_transcripts
from tfdegen.screening import samples as speakers
from tfdegen.screening.samples import FEWEST_SPEAKERS, Sample

_CONTROLS = """
    control controls ctrl ctl con healthy healthycontrol healthycontrols hc nc cn cc normal typical
    neurotypical intact unimpaired nonad nondementia nodementia noaphasia 0 no false negative
"""
_PATIENTS = """
    patient patients case ad cd alzheimer alzheimers probablead dementia mci aphasia aphasic pwa
    impaired abnormal atypical unhealthy lesioned yes true positive
"""
_BLANKS = ("", "?", "-", "na", "n/a", "#n/a", "nan", "null", "unknown", "unlabelled", "unlabeled")
_WHOSE = ("speaker", "patient")
_SUFFIXES = (".cha", ".txt", ".vtt", ".srt", ".json")
# More than this is a column of scores or of names.
_MOST_LABELS = 20
_ALIKE = 0.6


@dataclasses.dataclass(frozen=True)
class Corpus:
    """A user's transcripts.

    Attributes:
        is_oriented: whether the labels say which group is the healthy one.
        notes: what was assumed, which the user should check.
    """

    samples: list[Sample]
    is_oriented: bool = True
    notes: Sequence[str] = ()


def read_corpus(
    path: Path,
    unlabelled: Sequence[Path] = (),
    control: Sequence[str] = (),
    choice: Choice | None = None,
    **reading: Any,
) -> Corpus:
    """Reads the table and each transcript, and finds which are of one person.

    Args:
        path: a table with `file` and `label`, and perhaps `speaker`. A label may be blank.
        unlabelled: more files, or folders of them.
        control: the labels of the healthy group, where they are not usual ones.
        choice: the headers that the user has named.
        **reading: for `read_transcripts`.

    Returns:
        The table's transcripts in its order, and then the others.
    """
    choice = choice or Choice()
    table = read_table(path, ["file", "label"], _WHOSE, choice=choice)
    rows = _rows_by_file(table)
    groups, notes = _groups(path, [_cell(row) for row in rows.values()], control)
    is_oriented = not notes
    listed = read_transcripts(rows, **reading)
    samples = []
    for transcript in listed:
        label = _cell(rows[transcript.path])
        samples.append(Sample(transcript, "", label, groups.get(label.casefold())))
    known = {*(file.resolve() for file in rows), path.resolve()}
    others = read_transcripts(unlabelled, **reading) if unlabelled else []
    samples += [Sample(each, "") for each in others if each.path.resolve() not in known]

    clues = [
        [_cell(row, column) if (row := rows.get(each.transcript.path)) else "" for each in samples]
        for column in _speaker_columns(table, choice)
    ]
    guesses = speakers.guess_speakers(samples)
    if clues:
        names = [
            next(filter(None, given), str(each.transcript.path))
            for each, *given in zip(samples, *clues, strict=True)
        ]
        # The table cannot say whose the other files are, so their names must.
        outside = set(guesses[len(listed) :])
        clues.append([guess if guess in outside else "" for guess in guesses])
    else:
        names = guesses
        notes.append(_about_guesses(samples, guesses))
    named = [
        dataclasses.replace(each, speaker=name) for each, name in zip(samples, names, strict=True)
    ]
    samples = speakers.joined(named, *clues)
    if copies := len(samples) - len({each.content for each in samples}):
        notes.append(f"{copies} transcripts are copies of another, and count as its speaker's.")
    _require_enough(path, samples, copies)
    return Corpus(samples, is_oriented, notes)


def _cell(row: Row, column: str = "label") -> str:
    text = " ".join(unicodedata.normalize("NFKC", row.text(column)).split())
    return "" if text.casefold() in _BLANKS else text


def _rows_by_file(table: Table) -> dict[Path, Row]:
    @functools.cache
    def nearby() -> Mapping[str, list[Path]]:
        found = collections.defaultdict(list)
        for file in table.path.parent.rglob("*"):
            if file.suffix.lower() in _SUFFIXES:
                for name in (file.name, file.stem):
                    found[name.casefold()].append(file)
        return found

    rows: dict[Path, Row] = {}
    for row in table:
        name = row.text("file").replace("\\", "/")
        if not name or "\0" in name:
            raise UserError(f"{row.place} names no file; give the transcript's path")
        file = table.path.parent / name
        if not file.is_file():
            endings = [file.with_name(file.name + suffix) for suffix in _SUFFIXES]
            found = [each for each in endings if each.is_file()][:1]
            found = found or ([] if "/" in name else nearby().get(name.casefold(), []))
            if len(found) != 1:
                problem = f"could be {found[0]} or {found[1]}" if found else "is not a file"
                raise UserError(
                    f"{row.place}: '{name}' {problem}; give its path from the table's folder"
                )
            (file,) = found
        if _cell(rows.setdefault(file, row)).casefold() != _cell(row).casefold():
            raise UserError(f"{row.place}: '{name}' has another label above; keep one of the rows")
    return rows


def _groups(
    path: Path, labels: Sequence[str], control: Sequence[str]
) -> tuple[dict[str, bool], list[str]]:
    """Whether each label, in lower case, is of patients; and a note if that is only assumed."""
    names = sorted({label.casefold() for label in labels if label})
    shown = ", ".join(names[:_MOST_LABELS]) or "none"
    if not 2 <= len(names) <= _MOST_LABELS:
        raise UserError(
            f"{path} has {len(names):,} labels ({shown[:200]}); give a column of 2 to "
            f"{_MOST_LABELS} groups, such as control and patient, with --columns=label=HEADER"
        )
    healthy = [each.strip().casefold() for each in control]
    if unknown := [each for each in healthy if each not in names]:
        raise UserError(f"{path} has no label '{unknown[0]}'; give --control one of {shown}")
    healthy = healthy or [name for name in names if plain(name) in _CONTROLS.split()]
    others = [name for name in names if plain(name) not in _PATIENTS.split()]
    # Any other label counts as a patient's, and so would a control's with a slip or a remark.
    for name in () if control else sorted(set(others) - set(healthy)):
        like = difflib.get_close_matches(name, healthy, 1, _ALIKE)
        like += [
            word for word in re.findall(r"[a-z]+", name) if healthy and word in _CONTROLS.split()
        ]
        if like:
            raise UserError(
                f"{path} has the label {name!r}, which looks like '{like[0]}'; mend it, or list "
                "all the healthy labels in --control"
            )
    notes = []
    if not healthy and len(names) == 2 and others:
        healthy = others[:1]
        if len(others) == 2:
            notes.append(
                f"'{healthy[0]}' is shown as the control group; if it is not, give --control."
            )
    if not 0 < len(healthy) < len(names):
        raise UserError(
            f"{path} has the labels {shown}; say which of them are healthy with --control=LABEL"
        )
    return {name: name not in healthy for name in names}, notes


def _speaker_columns(table: Table, choice: Choice) -> list[str]:
    chosen = [column for column in _WHOSE if column in choice.headers]
    found = []
    for column in chosen or [column for column in _WHOSE if column in table]:
        values = [_cell(row, column) for row in table]
        # A bare `id` that never repeats may only number the rows.
        numbers_rows = plain(table.header(column)) == "id" and len(set(values)) == len(values)
        is_the_label = table.header(column) == table.header("label")
        if any(values) and (chosen or not (numbers_rows or is_the_label)):
            found.append(column)
    for row in table if found else ():
        if _cell(row) and not any(_cell(row, column) for column in found):
            raise UserError(f"{row.place} has no {table.header(found[0])}; say who speaks in it")
    return found


def _about_guesses(samples: Sequence[Sample], guesses: Sequence[str]) -> str:
    first: dict[str, Path] = {}
    for each, guess in zip(samples, guesses, strict=True):
        if (other := first.setdefault(guess, each.transcript.path)) != each.transcript.path:
            return (
                f"The table has no speaker column, so files such as {other} and "
                f"{each.transcript.path} count as one person's; add the column if that is wrong."
            )
    return (
        "The table has no speaker column, so each file counts as one person; add the column if "
        "anyone has several, or the results will be too good."
    )


def _require_enough(path: Path, samples: Sequence[Sample], copies: int) -> None:
    controls, patients = speakers.group_sizes([each.speaker for each in samples], samples)
    if min(controls, patients) < FEWEST_SPEAKERS:
        aside = f" ({copies} transcripts are copies, and count as one speaker's)" if copies else ""
        raise UserError(
            f"{path} has {controls} controls and {patients} patients{aside}; give at least "
            f"{FEWEST_SPEAKERS} speakers of each, or name who speaks with --columns=speaker=HEADER"
        )
