"""A transcript with whose it is and which group it is of, and the finding of one person's files."""

import dataclasses
import re
from collections.abc import Hashable, Sequence
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from tfdegen.scoring.transcripts import Transcript
from tfdegen.store.folder import digest

# With fewer in a group, some fold would train on one person or on none.
FEWEST_SPEAKERS = 3
# As in anna_visit2, DementiaBank's 001-2 and AphasiaBank's adler01b.
_VISIT = re.compile(
    r"(?:(?:^|[-_. ])(?:visit|session|time|v|t)[-_ ]?\d+|(?<=\d)[-_.]\d{1,2}|(?<=\d)[a-z])$"
)
# People do change group, as from control to patient, but a guess that makes many do so is wrong.
_MOST_WHO_CHANGE_GROUP = 0.2


@dataclasses.dataclass(frozen=True)
class Sample:
    """One transcript.

    Attributes:
        speaker: the same for all of one person's visits.
        label: as the user wrote it; empty if there is none.
        is_patient: None if there is no label.
    """

    transcript: Transcript
    speaker: str
    label: str = ""
    is_patient: bool | None = None

    @property
    def content(self) -> str:
        """The same for copies, whatever their names and formats. Silent files are no copies."""
        return digest(self.transcript.utterances or str(self.transcript.path))


def group_sizes(speakers: Sequence[Hashable], samples: Sequence[Sample]) -> tuple[int, int]:
    """How many of the speakers are controls, and how many patients."""
    cases = {(speaker, each.is_patient) for speaker, each in zip(speakers, samples, strict=True)}
    groups = [is_patient for _, is_patient in cases]
    return groups.count(False), groups.count(True)


def guess_speakers(samples: Sequence[Sample]) -> list[str]:
    """From the files' names or folders, where these show that some are of one person."""
    paths = [each.transcript.path for each in samples]
    guesses = (
        [_without_visit(path) for path in paths],
        [str(path.parent) for path in paths],
        [str(path.parent / _without_visit(path)) for path in paths],
    )
    labelled = [each for each in samples if each.is_patient is not None]
    for guess in sorted(guesses, key=lambda guess: len(set(guess))):
        named = [
            name for name, each in zip(guess, samples, strict=True) if each.is_patient is not None
        ]
        sizes = group_sizes(named, labelled)
        changing = sum(sizes) / max(len(set(named)), 1) - 1
        if min(sizes) >= FEWEST_SPEAKERS and changing <= _MOST_WHO_CHANGE_GROUP:
            return guess
    return list(map(str, paths))


def joined(samples: Sequence[Sample], *clues: Sequence[str]) -> list[Sample]:
    """With one speaker for all that share a speaker, a text or a clue that is not blank."""
    columns = [[each.speaker for each in samples], [each.content for each in samples], *clues]
    first: dict[tuple[int, str], int] = {}
    links = [
        (row, first.setdefault((column, value.casefold()), row))
        for column, values in enumerate(columns)
        for row, value in enumerate(values)
        if value
    ]
    graph = sparse.coo_array((np.ones(len(links)), np.transpose(links)), (len(samples),) * 2)
    _, people = csgraph.connected_components(graph, directed=False)
    names: dict[int, str] = {}
    return [
        dataclasses.replace(each, speaker=names.setdefault(person, each.speaker))
        for each, person in zip(samples, people, strict=True)
    ]


def _without_visit(path: Path) -> str:
    return _VISIT.sub("", path.stem.casefold())
