"""Reads CHAT and plain-text transcripts into utterances of words as spoken, without fillers."""

import dataclasses
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import pylangacq
import regex

from tfdegen.errors import UserError
from tfdegen.formats.spoken import ENGLISH, spoken_words
from tfdegen.formats.text import read_text

EVERYONE = "all"
_SUFFIXES = (".cha", ".txt")
# The roles and codes of the person being studied, the likeliest first.
_SUBJECTS = ("Participant", "PAR", "Patient", "Subject", "Target_Child", "Target_Adult", "CHI")
_SENTENCE_END = regex.compile(
    r"""(?<!\b(?:mrs?|ms|dr|st|prof|vs|\p{L}\.\p{L}))[.?!…]["'”’)]*\s|[。？！।؟]""",
    regex.IGNORECASE,
)
# Editors and web pages turn the tab after a tier's name into spaces.
_TIER_NAME = regex.compile(r"^([*%][^\s:]+|@[^\t\n:]+):[ \t]*", regex.MULTILINE)
# pylangacq's `audible` would keep these as words: whatever starts with & (fillers, fragments,
# events, another speaker's interjections), and the numbers of overlaps.
_NOT_WORDS = regex.compile(r"(?<![^\s<‹“⌈⌊])&[^\s>\]]+|(?<=[⌈⌉⌊⌋])\d")
# Marks of lengthening, pitch and voice lie inside words. Two of them are Greek letters.
_MARKS = regex.compile(r"[^\w\s'’+,-]|(?<=[A-Za-z])[ΫἩ]|[ΫἩ](?=[A-Za-z])")


@dataclasses.dataclass(frozen=True)
class Transcript:
    """`participant` is the CHAT code of who was read, and None for plain text."""

    path: Path
    utterances: list[list[str]]
    language: str
    participant: str | None = None


def read_transcripts(
    paths: Iterable[Path], *, participant: str | None = None, language: str = ENGLISH
) -> list[Transcript]:
    """Reads files, and the .cha and .txt files at any depth in folders.

    `participant` is a CHAT speaker code, several with commas between, or "all"; by default the
    person being studied. `language` is for plain text, since a CHAT file names its own.
    """
    found = dict.fromkeys(file for path in paths for file in _files(path))
    return [_read(path, participant, language) for path in found]


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    found = [
        file
        for file in sorted(path.rglob("*"))
        if file.suffix.lower() in _SUFFIXES
        and file.is_file()
        and not any(part.startswith(".") for part in file.relative_to(path).parts)
    ]
    if not found:
        raise UserError(f"{path} holds no .cha or .txt file; name the transcripts themselves")
    return found


def _read(path: Path, participant: str | None, language: str) -> Transcript:
    text = read_text(path)
    if path.suffix.lower() == ".cha" or regex.search(r"^@Begin\s*$", text, regex.MULTILINE):
        return _read_chat(path, text, participant)
    sentences = (part for line in text.splitlines() for part in _SENTENCE_END.split(line))
    utterances = [words for part in sentences if (words := spoken_words(part, language))]
    return Transcript(path, utterances, language)


def _read_chat(path: Path, text: str, participant: str | None) -> Transcript:
    _check_lines(path, text)
    text = _NOT_WORDS.sub("", _TIER_NAME.sub("\\1:\t", text))
    # Strict mode rejects some valid files, and the morphology tiers are not needed.
    chat = pylangacq.CHAT.from_strs(
        [text], parallel=False, strict=False, mor_tier=None, gra_tier=None
    )
    headers = chat.headers()[0]
    turns = [(turn.participant, turn.audible) for turn in chat.utterances() if turn.participant]
    roles = {person.code: person.role for person in headers.participants}
    roles = {code: "" for code, _ in turns} | roles
    talk = Counter(code for code, audible in turns for _ in (audible or "").split())
    codes = _named(path, participant, roles) if participant else _subject(roles, talk)
    own = [person.language for person in headers.participants if person.code in codes]
    language = next(filter(None, [*own, *headers.languages]), ENGLISH).split(",")[0].strip()
    utterances = [_words(audible or "", language) for code, audible in turns if code in codes]
    return Transcript(path, list(filter(None, utterances)), language, ",".join(codes))


def _words(audible: str, language: str) -> list[str]:
    # A compound (ice+cream, you_know) is one word.
    return spoken_words(regex.sub(r"[+_]", "-", _MARKS.sub("", audible)), language)


def _check_lines(path: Path, text: str) -> None:
    """pylangacq reads a cut file without a word, and passes over lines that it does not know."""
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip() and not regex.match(r"[*%][^\s:]+:|@|\s+(?![\s*])|\t", line):
            raise UserError(
                f"{path}, line {number}: a CHAT line starts with @, with a tier such as *PAR: or "
                "%mor:, or with a tab to continue the line before; name plain text *.txt"
            )
    if not regex.search(r"^@End\s*$", text, regex.MULTILINE):
        raise UserError(f"{path} has no @End line, so it may be cut short; add one if it is whole")


def _subject(roles: dict[str, str], talk: Counter[str]) -> list[str]:
    """The person being studied, or failing that, whoever says most and is not the investigator."""

    def rank(code: str) -> tuple[int, bool, int]:
        places = [_SUBJECTS.index(name) for name in (code, roles[code]) if name in _SUBJECTS]
        examines = code == "INV" or roles[code] == "Investigator"
        return min(places, default=len(_SUBJECTS)), examines, -talk[code]

    return sorted(roles, key=rank)[:1]


def _named(path: Path, participant: str, roles: dict[str, str]) -> list[str]:
    if participant == EVERYONE:
        return list(roles)
    wanted = {code.strip().upper() for code in participant.split(",")}
    if not (codes := [code for code in roles if code.upper() in wanted]):
        raise UserError(
            f"{path} has no speaker {participant}; choose from {', '.join([*roles, EVERYONE])}"
        )
    return codes
