"""Reads speech that is not in CHAT: typed text, subtitles, and what speech recognisers write."""

import dataclasses
import html
import itertools
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import langcodes
import regex

from tfdegen.errors import UserError
from tfdegen.formats import spoken
from tfdegen.formats.spoken import Conversation, Turn
from tfdegen.formats.tables import Row, Source, read_table
from tfdegen.formats.tables.columns import plain
from tfdegen.formats.tables.documents import parse

_CLOCK = r"(?:\d{1,2}:)?\d{1,3}:\d\d(?:[.,]\d{1,3})?"
_TIME = rf"(?:{_CLOCK}|\d{{1,6}}\.\d{{1,6}}s?|\d{{1,6}}s)"
_RANGE = rf"(?<start>{_TIME})\s?(?:-+>|[-–→])\s?(?<end>{_TIME})"
_CUE = regex.compile(rf"(?<start>{_CLOCK}) *--> *(?<end>{_CLOCK})(?: +\w+:\S+)*")
_STAMP = regex.compile(
    rf"""[\[(]\ ?(?:{_RANGE}|{_TIME})\ ?[\])]:? | ^{_RANGE} | ^{_CLOCK}$ | ^00?:\d\d(?!\S)
    | ^(?<start>\d+\.\d+)\s+(?<end>\d+\.\d+)(?!\S)  # Audacity's labels
    | \#\d\d:\d\d:\d\d-\d\#  # f4's
    | \b\d\d?:\d\d:\d\d(?:[.,]\d+)?\b""",
    regex.VERBOSE,
)
# Alone, 10:30 could be the time of day.
_BARE_STAMP = regex.compile(rf"^{_CLOCK}\b")
_ROLE = (
    r"(?i:(?:speaker|spk|participant|patient|subject|interviewee|interviewer|examiner|investigator"
    r"|clinician|therapist|doctor|researcher|experimenter|unknown speaker|par|inv)"
    r"(?:[ _-]?(?:\d+|\p{L}\b))?)"
)
_NAME = r"\p{Lu}[\w.'’-]{0,30}(?: [\p{Lu}\d][\w.'’-]{0,30}){0,2}"
_SURE_LABEL = regex.compile(
    rf"[\[(<](?<who>{_ROLE})[\])>]:?|\[(?<who>[^\[\]]{{1,40}})\] ?:"
    rf"|\*?(?<who>{_ROLE})(?: ?:|\t| [-–] )"
    rf"|(?<who>(?i:speaker[ _]\d+|unknown speaker))(?!\w)"
)
_LIKELY_LABEL = regex.compile(
    rf"(?!(?i:look|well|so|ok|okay|yes|no|oh):)\*?(?<who>{_NAME}) ?:(?!\S)"
)
# A name and a time on a line of their own, above what was said.
_HEADING = regex.compile(
    rf"\[?(?<who>{_ROLE}|{_NAME})(?:\] |\s\s+|\t){_CLOCK}|(?<who>{_ROLE}) {_CLOCK}"
)
_EVENTS = "laugh|chuckl|cough|sigh|paus|audible|intelligible|unclear|music|applau|silen|crosstalk"
_POSSIBLE_LABEL = regex.compile(
    rf"(?<who>\p{{Ll}}\w{{0,30}}): |\[(?![^\]]{{0,40}}(?i:{_EVENTS}))(?<who>{_NAME})\] "
)
_UNSAID = regex.compile(
    rf"\[[^\[\]]*\]|<[^<>]*>|\{{[^{{}}]*\}}|^\([^()]*\)$|\*[\w ]{{1,30}}\*"
    rf"|\((?=[^()]{{0,40}}(?i:{_EVENTS}|noise|throat))[^()]*\)"
)
_SENTENCE_END = regex.compile(
    r"""(?<!\b(?:mrs?|ms|dr|st|prof|vs|\p{L}\.\p{L}))[.?!…]["'”’)]*(?:\s|$)|[。？！।؟]""",
    regex.IGNORECASE,
)
_SEGMENT_KEYS = ("segments", "transcription", "chunks")


@dataclasses.dataclass
class _Segment:
    place: str
    text: str
    speaker: str | None = None
    seconds: float | None = None
    # Whether a recogniser, and not the end of an utterance, may have ended it.
    may_run_on: bool = False


def is_recognised_speech(data: bytes) -> bool:
    """Whether a JSON file that was not named, but lies in a folder, is a recogniser's."""
    keys = "|".join(_SEGMENT_KEYS).encode()
    return bool(regex.search(rb'"(?:%b)"\s*:\s*\[|^\s*\{\s*"text"\s*:' % keys, data))


def read_text_dialogue(path: Path, text: str, language: str) -> Conversation:
    """Plain text with any times and speakers' labels, SubRip, WebVTT, or Whisper's JSON."""
    if path.suffix.lower() in (".json", ".jsonl") or regex.match(r'\s*(\[\s*)?\{\s*"', text):
        return _from_json(path, parse(text, path), language)
    if regex.match(r"(?i)\s*start\tend\t", text):
        return read_table_dialogue(Source(path, text=text), language)
    # whisper.cpp can colour each word by its confidence.
    text = regex.sub(r"\x1b\[[\d;]*m", "", text).replace("\xa0", " ")
    lines = [(f"{path}, line {n}", line.strip()) for n, line in enumerate(text.split("\n"), 1)]
    is_subtitles = path.suffix.lower() in (".srt", ".vtt") or any(
        _CUE.fullmatch(line) for _, line in lines[:100]
    )
    segments = _cues(lines) if is_subtitles else _typed(lines)
    return _conversation(path, _labelled(list(segments)), language)


def read_table_dialogue(source: Source, language: str) -> Conversation:
    """A row for each segment: `text` and, if known, `speaker`, `start` and `end`."""
    table = read_table(source, ["utterance"], ["speaker", "start", "end"])
    spans = [(_time_in(row, "start"), _time_in(row, "end")) for row in table]
    # Whisper's tables are in whole milliseconds.
    last = max((end or 0 for _, end in spans), default=0)
    is_whole = all(row.text("end").isdigit() for row in table) and source.document is None
    unit = 1000 if is_whole and last >= 200 * len(table) else 1
    segments = []
    for row, (start, end) in zip(table, spans, strict=True):
        seconds = None if start is None or end is None else (end - start) / unit
        speaker = row.text("speaker") or None
        segments.append(_Segment(row.place, row.text("utterance"), speaker, seconds, bool(seconds)))
    return _conversation(source.path, _labelled(segments), language)


def _from_json(path: Path, document: Any, language: str) -> Conversation:
    if isinstance(document, dict):
        result = document.get("result")
        named = (result if isinstance(result, dict) else document).get("language")
        if isinstance(named, str) and len(named) <= 3 and langcodes.tag_is_valid(named):
            language = spoken.three_letter_code(named)
        entries = next((document[key] for key in _SEGMENT_KEYS if document.get(key)), [document])
        document = list(map(_flattened, entries)) if isinstance(entries, list) else [document]
    return read_table_dialogue(Source(path, document=document), language)


def _flattened(entry: Any) -> Any:
    """whisper.cpp and Transformers each keep a segment's times in a way of their own."""
    match entry:
        case {"timestamps": {"from": start, "to": end}} | {"timestamp": [start, end]}:
            return entry | {"start": start, "end": end}
    return entry


def _time_in(row: Row, column: str) -> float | None:
    text = row.text(column)
    return _seconds(text) if regex.fullmatch(_CLOCK, text) else row.number(column)


def _seconds(time: str) -> float:
    parts = time.removesuffix("s").replace(",", ".").split(":")
    return sum(float(part) * 60**power for power, part in enumerate(reversed(parts)))


def _length(match: regex.Match[str] | None) -> float | None:
    return _seconds(match["end"]) - _seconds(match["start"]) if match and match["end"] else None


def _typed(lines: list[tuple[str, str]]) -> Iterator[_Segment]:
    filled = [(place, line) for place, line in lines if line]
    are_stamped = 2 * sum(bool(_BARE_STAMP.match(line)) for _, line in filled) >= max(
        3, len(filled)
    )
    timed = [number for number, (_, line) in enumerate(filled) if "-->" in line]
    if timed and timed[0] and not _SURE_LABEL.match(filled[0][1]):
        raise UserError(f"{filled[0][0]}: it has no times, and later lines have; remove it")
    for place, line in filled:
        if heading := _HEADING.fullmatch(line):
            yield _Segment(place, "", heading["who"])
            continue
        seconds = _length(_STAMP.search(line))
        line = _STAMP.sub(
            lambda stamp: ":" if stamp[0].endswith(":") and stamp.start() else "", line
        )
        if "-->" in line:
            raise UserError(f"{place}: its times cannot be read; write [00:01.000 --> 00:03.200]")
        line = _BARE_STAMP.sub("", line) if are_stamped else line
        yield _Segment(place, line, None, seconds, seconds is not None)


def _cues(lines: list[tuple[str, str]]) -> Iterator[_Segment]:
    """A segment for each line of each cue. The first has the cue's time."""
    # YouTube's captions roll: each cue starts with the line that the last one ended on.
    rolls, last = any("><c>" in line for _, line in lines), ""
    seconds, is_open, is_note = None, False, False
    for (place, line), (_, following) in itertools.pairwise([*lines, ("", "")]):
        if cue := _CUE.fullmatch(line):
            seconds, is_open, is_note = _length(cue), True, False
        elif not line:
            # A rolling cue may start with a blank line.
            is_open, is_note = is_open and rolls, False
        elif is_note or (not is_open and regex.match(r"(WEBVTT|NOTE|STYLE|REGION)\b", line)):
            is_note = True
        elif _CUE.fullmatch(following) and (line.isdigit() or not is_open):
            continue  # the cue's number or name
        elif not is_open or "-->" in line:
            raise UserError(f"{place}: it is in no cue; put 00:00:01,000 --> 00:00:03,200 above it")
        else:
            voice = regex.search(r"<v(?:\.\S+)? ([^<>]+)>", line)
            text = html.unescape(regex.sub(r"<[^<>]*>|\{\\\w+\}", "", line))
            if not (rolls and text == last):
                yield _Segment(place, text, voice[1].strip() if voice else None, seconds, True)
                seconds = 0.0
            last = text


def _labelled(segments: list[_Segment]) -> list[_Segment]:
    """Moves speakers' labels out of the text. A segment without one is the last speaker's."""
    for segment in segments:
        segment.text = segment.text.replace("**", "").strip().lstrip(">-– ")
    filled = [segment for segment in segments if segment.text or segment.speaker]
    sure = [_SURE_LABEL.match(segment.text) for segment in filled]
    labels = [a or _LIKELY_LABEL.match(b.text) for a, b in zip(sure, filled, strict=True)]
    possible = [a or _POSSIBLE_LABEL.match(b.text) for a, b in zip(labels, filled, strict=True)]
    if 3 * sum(map(bool, possible)) >= max(2 * len(filled), 6):
        labels = possible
    # A sentence may have a colon after its first word, but few do.
    count = sum(map(bool, labels))
    if any(sure) or any(labels[:1]) or 3 * count >= max(len(filled), 4):
        for segment, label in zip(filled, labels, strict=True):
            if label and not segment.speaker:
                segment.speaker, segment.text = label["who"], segment.text[label.end() :]
    spellings = {_key(each.speaker): each.speaker for each in filled[::-1] if each.speaker}
    speaker = None
    for segment in filled:
        speaker = segment.speaker = spellings.get(_key(segment.speaker or ""), speaker)
        segment.text = _UNSAID.sub(" ", segment.text.strip()).strip()
        if spellings and not speaker and spoken.spoken_words(segment.text):
            raise UserError(
                f"{segment.place}: it has no speaker, and later lines have; label it, or remove it"
            )
    return [segment for segment in filled if segment.text]


def _key(label: str) -> str:
    """The same for "Speaker 1", "SPEAKER_1" and "speaker1."."""
    return plain(unicodedata.normalize("NFKC", label))


def _conversation(path: Path, segments: list[_Segment], language: str) -> Conversation:
    spoken.require_spaces([segment.text for segment in segments], path)
    is_punctuated = any(_SENTENCE_END.search(segment.text) for segment in segments)
    runs: list[list[_Segment]] = []
    for segment in segments:
        if runs and _runs_on(runs[-1][-1], segment, is_punctuated):
            runs[-1].append(segment)
        else:
            runs.append([segment])
    turns = [turn for run in runs for turn in _turns(run, language)]
    speakers = dict.fromkeys((turn.speaker for turn in turns), language)
    return Conversation(turns, dict.fromkeys(filter(None, speakers), ""), speakers)


def _runs_on(one: _Segment, other: _Segment, is_punctuated: bool) -> bool:
    if one.speaker != other.speaker or not (one.may_run_on and other.may_run_on):
        return False
    is_mid_sentence = one.text.endswith(",") or regex.match(r"\p{Ll}|I\b", other.text)
    return other.seconds == 0 or bool(is_punctuated and is_mid_sentence)


def _turns(run: list[_Segment], language: str) -> Iterator[Turn]:
    """A turn for each sentence. They share the time by their lengths."""
    sentences = _SENTENCE_END.split(" ".join(segment.text for segment in run))
    said = [spoken.spoken_words(sentence, language) for sentence in sentences]
    seconds, total = sum(max(segment.seconds or 0, 0) for segment in run), sum(map(len, said))
    for sentence, words in zip(sentences, said, strict=True):
        if (fillers := spoken.count_fillers(sentence, language)) or words:
            share = seconds * len(words) / total if seconds and total else None
            yield Turn(run[0].speaker or "", words, fillers, share)
