"""Writes what a simulated speaker said as a transcript in TalkBank's CHAT format."""

import dataclasses
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from tfdegen.formats.spoken import ENGLISH, repeats, sentences_in, spoken_words
from tfdegen.reporting.tables import label
from tfdegen.scoring.naming import paraphasias
from tfdegen.store import files


@dataclasses.dataclass(frozen=True)
class Utterance:
    """What was said of one picture.

    `cut` says that the word limit ended it. `targets` maps the place of a wrong word in
    `text.split()` to the word that would have been right. `verdict` becomes a postcode. `codes` has
    CHAT's code for the error at some of those places; the others are semantic.
    """

    text: str
    picture: str = ""
    cut: bool = False
    targets: Mapping[int, str] = dataclasses.field(default_factory=dict)
    verdict: str | None = None
    codes: Mapping[int, str] = dataclasses.field(default_factory=dict)


def write_chat(
    path: Path, utterances: Sequence[Utterance], *, lesion: str, group: str = ""
) -> None:
    """One speaker, PAR. `lesion` goes in a comment, and `group` in the group field of `@ID`."""
    lines = [
        "@UTF8",
        "@Begin",
        f"@Languages:\t{ENGLISH}",
        "@Participants:\tPAR Participant",
        f"@ID:\t{ENGLISH}|tfdegen|PAR|||{_code(group)}||Participant||synthetic|",
        "@Comment:\tSynthetic speech from a neural network, written by tfdegen. No person said it.",
        f"@Comment:\tLesion: {label(lesion).strip() or 'none'}",
    ]
    for utterance in utterances:
        if picture := label(utterance.picture).strip():
            lines.append(f"@G:\t{picture}")
        lines += [f"*PAR:\t{_main_tier(sentence)}" for sentence in _sentences(utterance)]
    files.write_text(path, "\n".join([*lines, "@End", ""]))


def _sentences(utterance: Utterance) -> Iterator[Utterance]:
    """The last carries the verdict on them all."""
    texts, first = sentences_in(utterance.text), 0
    for number, text in enumerate(texts, 1):
        places = range(first, first + len(text.split()))
        targets, codes = (
            {place - first: each[place] for place in places if place in each}
            for each in (utterance.targets, utterance.codes)
        )
        whole = utterance if number == len(texts) else Utterance(text)
        yield dataclasses.replace(whole, text=text, targets=targets, codes=codes)
        first = places.stop


def _main_tier(utterance: Utterance) -> str:
    words, tokens = spoken_words(utterance.text), utterance.text.split()
    items = list(words)
    for place, target in utterance.targets.items():
        if spoken_words(tokens[place]) and (meant := " ".join(spoken_words(target))):
            index = len(spoken_words(" ".join(tokens[: place + 1]))) - 1
            code = utterance.codes.get(place, "s:r")
            form = "@n" if code in (paraphasias.NONWORD, paraphasias.NEOLOGISM) else ""
            items[index] = f"{words[index]}{form} [: {meant}] [* {code}]"
    for repeated in repeats(words):
        if len(repeated) > 1:
            items[repeated[0]] = "<" + items[repeated[0]]
            items[repeated[-1]] += ">"
        items[repeated[-1]] += " [/]"
    # A lone 0 is CHAT's turn without speech.
    items = [*(items or ["0"]), "+..." if utterance.cut else "."]
    if verdict := _code(utterance.verdict or ""):
        items.append(f"[+ {verdict}]")
    return " ".join(items)


def _code(text: str) -> str:
    """Text for a place where bars, brackets and spaces have a meaning of their own."""
    return re.sub(r"[^\w.-]+", "_", text).strip("_")
