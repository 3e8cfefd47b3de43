"""Reads TalkBank's CHAT transcripts, as AphasiaBank and DementiaBank write them."""

import difflib
import math
from collections.abc import Iterator
from pathlib import Path

import pylangacq
import regex

from tfdegen.errors import UserError
from tfdegen.formats.spoken import ENGLISH, FILLERS, Conversation, Turn, count_fillers, spoken_words

MAX_TIER_CHARACTERS = 20_000
_MOST_EXPANDED_CHARACTERS = 1_000_000
# Editors and web pages turn the tab after a tier's name into spaces.
_LINE = regex.compile(r"([*%][^\s:]+|@[^\t:]+):[ \t]*(.*)|(@.*)")
# A time bullet lies between two control characters, which copying shows as dots or ^U, or loses.
_BULLET = regex.compile(r"\x15[^\x15]*?(\d+)_(\d+)\x15|(?<![\w@])(\d{1,10})_(\d{1,10})(?![\w@])")
_PAUSE = regex.compile(r"\((?:\.{1,3}|(?:\d+:)?\d+\.\d*)\)")
_TIMES = regex.compile(r"([>\]] *)?\[[x×] *(\d+) *\]")
# pylangacq's `audible` would keep these as words: fillers, fragments, events, and interjections
# of another speaker. A stand-in takes their place, so that a following [x 3] repeats no word.
_NOT_A_WORD = regex.compile(r"(?<![^\s<‹“⌈⌊])(?:&[^\s>\]]+|[\w:]+@fp\b)")
_FILLER, _OTHER = "fillerstandin", "www"
_OVERLAP_NUMBER = regex.compile(r"(?<=[⌈⌉⌊⌋])\d")
# Marks of lengthening, pitch and voice lie inside words. Two of them are Greek letters.
_MARKS = regex.compile(r"[^\w\s'’+,-]|(?<=[A-Za-z])[ΫἩ]|[ΫἩ](?=[A-Za-z])")


def is_chat(path: Path, text: str) -> bool:
    return path.suffix.lower() == ".cha" or bool(
        regex.search(r"(?m)^(@Begin[ \t]*$|\*[A-Z]\w{2,6}:\s)", text)
    )


def read_chat(path: Path, text: str) -> Conversation:
    """Every speaker's turns, less those that `[+ exc]` excludes."""
    lines = list(_lines(path, text.replace("^U", "\x15")))
    header = [
        f"{name}:\t{content}"
        for _, name, content in lines
        if name in ("@Languages", "@Participants", "@ID")
    ]
    headers = _parse(header).headers()[0]
    roles = {person.code: person.role for person in headers.participants}
    default = next(iter(headers.languages), ENGLISH)
    languages = {
        person.code: (person.language or default).split(",")[0].strip()
        for person in headers.participants
    }
    declared = {code.upper(): code for code in roles}
    tiers = [
        (_speaker(code, declared, place), _checked(content, place), gems)
        for place, code, content, gems in _main_tiers(lines)
    ]
    parsed = _parse([f"*PAR:\t{_for_pylangacq(content)}" for _, content, _ in tiers]).utterances()
    turns = []
    for (code, content, gems), utterance in zip(tiers, parsed, strict=True):
        language = languages.setdefault(code, default)
        if not regex.search(r"\[\+ *exc *\]", content):
            turns.append(_turn(code, content, utterance.audible or "", language, gems))
    roles = {code: "" for code, _, _ in tiers} | roles
    return Conversation(turns, roles, languages, is_coded=True)


def _parse(lines: list[str]) -> pylangacq.CHAT:
    # Strict mode rejects some valid files.
    text = "\n".join(["@Begin", *lines, "@End", ""])
    return pylangacq.CHAT.from_strs([text], parallel=False, strict=False)


def _lines(path: Path, text: str) -> Iterator[tuple[str, str, str]]:
    """Each tier's place, name and content, with its continuation lines.

    pylangacq reads a cut file without a word, and passes over lines that it does not know.
    """
    place, name, parts = "", "", [""]
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        if name == "@End":
            raise UserError(f"{path}, line {number}: it follows @End; keep one transcript a file")
        if name and line[0].isspace() and not regex.match(r"\s+\*[^\s:]+:", line):
            parts.append(line.strip())
            continue
        if not (match := _LINE.match(line)):
            raise UserError(
                f"{path}, line {number}: a CHAT line starts with @, with a tier such as *PAR: or "
                "%mor:, or with a tab to continue the line before; name plain text *.txt"
            )
        yield place, name, " ".join(parts).strip()
        place, name, parts = (
            f"{path}, line {number}",
            match[1] or match[3].strip(),
            [match[2] or ""],
        )
    # Tiers that were pasted into a text file never had one.
    is_excerpt = path.suffix.lower() != ".cha" and "@Begin" not in text
    if is_excerpt:
        yield place, name, " ".join(parts).strip()
    elif name != "@End":
        raise UserError(f"{path} has no @End line, so it may be cut short; add one if it is whole")


def _main_tiers(
    lines: list[tuple[str, str, str]],
) -> Iterator[tuple[str, str, str, tuple[str, ...]]]:
    """With the gems that each lies in. `@G` lasts until the next gem, and `@Bg` until its `@Eg`."""
    lazy: tuple[str, ...] = ()
    begun: tuple[str, ...] = ()
    for place, name, content in lines:
        if name.startswith("*"):
            yield place, name[1:], content, lazy + begun
        elif name.lower() == "@g":
            lazy = (content,)
        elif name.lower() == "@bg":
            lazy, begun = (), (*begun[-20:], content)
        elif name.lower() == "@eg":
            ended = content.lower() or "".join(begun[-1:]).lower()
            lazy, begun = (), tuple(gem for gem in begun if gem.lower() != ended)


def _speaker(code: str, declared: dict[str, str], place: str) -> str:
    if code.upper() in declared:
        return declared[code.upper()]
    if like := difflib.get_close_matches(code.upper(), list(declared), n=1):
        raise UserError(f"{place}: {code} is not in @Participants; add it, or write {like[0]}")
    return code.upper()


def _checked(content: str, place: str) -> str:
    if len(content) > MAX_TIER_CHARACTERS:
        raise UserError(f"{place}: it is over the limit of {MAX_TIER_CHARACTERS:,} characters")
    if regex.search(r"[\[\]]", regex.sub(r"\[[^\[\]]*\]", "", content)):
        raise UserError(f"{place}: a square bracket has no partner; close or remove it")
    times = [(bool(group), int(count[:9])) for group, count in _TIMES.findall(content)]
    nested = math.prod(count for is_group, count in times if is_group)
    most = max((count for is_group, count in times if not is_group), default=1)
    if len(content) * nested * most > _MOST_EXPANDED_CHARACTERS:
        raise UserError(f"{place}: [x N] repeats more than anyone could say; check the number")
    return content


def _for_pylangacq(content: str) -> str:
    def stand_in(match: regex.Match[str]) -> str:
        # Older transcripts write &uh for &-uh.
        is_filler = match[0].startswith("&-") or match[0].endswith("@fp")
        return _FILLER if is_filler or match[0][1:].replace(":", "") in FILLERS else _OTHER

    content = _TIMES.sub(r"\1[x \2]", _BULLET.sub(" ", content).replace("\x15", " "))
    return _NOT_A_WORD.sub(stand_in, _OVERLAP_NUMBER.sub("", content))


def _turn(code: str, content: str, audible: str, language: str, gems: tuple[str, ...]) -> Turn:
    # A compound (ice+cream, you_know) is one word.
    said = regex.sub(r"[+_]", "-", _MARKS.sub("", audible))
    words = spoken_words(said, language)
    times = [int(time[:12]) for bullet in _BULLET.findall(content) for time in bullet if time]
    return Turn(
        speaker=code,
        words=[word for word in words if word != _FILLER],
        fillers=words.count(_FILLER) + count_fillers(said, language),
        seconds=(max(times) - min(times)) / 1000 if times else None,
        pauses=len(_PAUSE.findall(content)),
        codes=tuple(
            " ".join(code.split()) for code in regex.findall(r"\[([*+/][^\]]*)\]", content)
        ),
        gems=gems,
    )
