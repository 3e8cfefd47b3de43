"""Finds transcripts, chooses whose speech to measure, and gives it as words without fillers."""

import dataclasses
import sys
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from tfdegen.errors import UserError
from tfdegen.formats import chat, dialogue, text
from tfdegen.formats.spoken import ENGLISH, Conversation, Turn
from tfdegen.formats.tables import open_source

EVERYONE = "all"
MAX_TRANSCRIPT_BYTES = 50_000_000
# Whisper writes one recording in each of these forms. The richest is first.
_RECOGNISED = (".json", ".vtt", ".srt", ".txt")
_TABLES = (".csv", ".tsv", ".xlsx")
_DOCUMENTS = (".rtf", ".doc", ".docx", ".odt")
# The roles and codes of the person being studied, the likeliest first.
_SUBJECTS = (
    "participant", "par", "patient", "subject", "target_child", "target_adult", "chi", "interviewee"
)  # fmt: skip
_EXAMINERS = (
    "inv", "investigator", "interviewer", "examiner", "clinician", "therapist", "doctor",
    "researcher", "experimenter",
)  # fmt: skip


@dataclasses.dataclass(frozen=True)
class Transcript:
    """One speaker's part of one file.

    Attributes:
        utterances: the words of each utterance that has any.
        participant: the code or label of who was read; None if the file names no one.
        turns: the utterances again, with their fillers, times and codes.
        is_coded: whether the file's format can mark pauses and errors.
    """

    path: Path
    utterances: list[list[str]]
    language: str
    participant: str | None = None
    turns: Sequence[Turn] = ()
    is_coded: bool = False


def read_transcripts(
    paths: Iterable[Path],
    *,
    participant: str | None = None,
    language: str = ENGLISH,
    gem: str | None = None,
) -> list[Transcript]:
    """Reads CHAT, plain text, subtitles and speech recognisers' output.

    Args:
        paths: files, and folders whose transcripts are read at any depth.
        participant: a speaker's code or label, several with commas between, or "all"; by default
            the person being studied.
        language: for files that do not name their own.
        gem: only this task, as `@G` or `@Bg` names it. Files without it are left out, and named.

    Returns:
        A transcript for each file, in order.
    """
    found = dict.fromkeys(file for path in paths for file in _files(path))
    conversations = {path: _read(path, language) for path in found}
    if gem is not None:
        conversations = _within_gem(conversations, gem)
    return [_part(path, each, participant, language) for path, each in conversations.items()]


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    visible = [
        file
        for file in sorted(path.rglob("*"))
        if file.is_file() and not any(part.startswith(".") for part in file.relative_to(path).parts)
    ]
    found = [file for file in visible if _is_transcript(file)]
    if not found:
        raise UserError(
            f"{path} holds no .cha or .txt file, nor .srt, .vtt or Whisper's .json; name the "
            "transcripts themselves"
        )
    richest = {
        file.with_suffix(""): file
        for suffix in _RECOGNISED[::-1]
        for file in found
        if file.suffix.lower() == suffix
    }
    copies = {f for f in found if f.suffix.lower() != ".cha" and richest[f.with_suffix("")] != f}
    _remark(sorted(copies), "with another form of the same recording beside it")
    _remark([file for file in visible if file.suffix.lower() in _DOCUMENTS], "not plain text")
    return [file for file in found if file not in copies]


def _is_transcript(file: Path) -> bool:
    if file.suffix.lower() != ".json":
        return file.suffix.lower() in (".cha", *_RECOGNISED)
    with file.open("rb") as opened:
        return dialogue.is_recognised_speech(opened.read(1_000_000))


def _remark(files: Sequence[Path], reason: str) -> None:
    if files:
        others = f" and {len(files) - 5:,} more" if len(files) > 5 else ""
        print(f"Left out, {reason}: {', '.join(map(str, files[:5]))}{others}", file=sys.stderr)


def _read(path: Path, language: str) -> Conversation:
    if path.suffix.lower() in _TABLES:
        return dialogue.read_table_dialogue(open_source(path), language)
    content = text.read_text(path, MAX_TRANSCRIPT_BYTES)
    if "\0" in content:
        raise UserError(f"{path} is not plain text; save it as UTF-8")
    if chat.is_chat(path, content):
        return chat.read_chat(path, content)
    return dialogue.read_text_dialogue(path, content, language)


def _within_gem(conversations: Mapping[Path, Conversation], gem: str) -> dict[Path, Conversation]:
    kept, wanted = {}, gem.strip().lower()
    for path, each in conversations.items():
        if turns := [turn for turn in each.turns if wanted in map(str.lower, turn.gems)]:
            kept[path] = dataclasses.replace(each, turns=turns)
    if not kept:
        names = {n: None for each in conversations.values() for t in each.turns for n in t.gems}
        choices = f"choose from {', '.join(list(names)[:20])}" if names else "leave out --gem"
        where = next(iter(conversations)) if len(conversations) == 1 else "the transcripts"
        raise UserError(f"there is no gem '{gem}' in {where}; {choices}")
    _remark([path for path in conversations if path not in kept], f"with no gem '{gem}'")
    return kept


def _part(path: Path, whole: Conversation, participant: str | None, language: str) -> Transcript:
    codes = [""]
    if whole.roles:
        codes = _named(path, participant, whole.roles) if participant else [_subject(path, whole)]
    turns = [turn for turn in whole.turns if turn.speaker in codes]
    utterances = [turn.words for turn in turns if turn.words]
    language = whole.languages.get(codes[0], language)
    return Transcript(path, utterances, language, ",".join(codes) or None, turns, whole.is_coded)


def _subject(path: Path, conversation: Conversation) -> str:
    """The person being studied, or failing that, whoever says most and is not the examiner."""
    talk: Counter[str] = Counter()
    for turn in conversation.turns:
        talk[turn.speaker] += len(turn.words)

    def rank(code: str) -> tuple[int, bool, int]:
        role = conversation.roles[code]
        names = [name.lower().rstrip("0123456789 _") for name in (code, role)]
        places = [_SUBJECTS.index(name) for name in names if name in _SUBJECTS]
        examines = any(name in _EXAMINERS for name in names)
        if places and examines:
            raise UserError(
                f"{path}: {code} has the role {role}, so it is unclear who is being studied; give "
                f"--participant, one of {', '.join(conversation.roles)}"
            )
        return min(places, default=len(_SUBJECTS)), examines, -talk[code]

    return min(conversation.roles, key=rank)


def _named(path: Path, participant: str, roles: Mapping[str, str]) -> list[str]:
    if participant == EVERYONE:
        return list(roles)
    wanted = {code.strip().upper() for code in (participant, *participant.split(","))}
    if not (codes := [code for code in roles if code.upper() in wanted]):
        raise UserError(
            f"{path} has no speaker {participant}; choose from {', '.join([*roles, EVERYONE])}"
        )
    return codes
