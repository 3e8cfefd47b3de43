"""What counts as a spoken word, and as a repetition.

The CHAT writer and the speech measures share these, so a simulated patient measures the same in
a sweep as in its transcript.
"""

import dataclasses
import unicodedata
from collections.abc import Iterator, Mapping, Sequence

import langcodes
import regex

from tfdegen.errors import UserError

ENGLISH = "eng"
_LONGEST_REPEATED_PHRASE = 6
# Typographic apostrophes and hyphens become plain; soft hyphens and byte-order marks go.
_PLAIN = str.maketrans("’‘ʼ‐‑", "'''--", "\u00ad\ufeff")
FILLERS = frozenset({"er", "erm", "uh", "uhh", "uhm", "um", "umm"})
# Transcribers write these for speech that they could not make out or left out. CLAN rejects the
# two-letter forms, which older transcripts have.
_UNTRANSCRIBED = frozenset({"xxx", "yyy", "www", "xx", "yy"})
_DIGITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
# What a caption tokeniser adds (names for brackets, a space before 's or n't), and stress marks.
_UNSPOKEN = regex.compile(r"-[lr][rsc]b-|(?<=\w) (?=(?:n't|'(?:s|m|d|re|ve|ll))\b)|[ˈˌ]")
# Dots join initials and decimals into one word: u.s.a., 3.5, 1,000, 10:30.
_JOINER = regex.compile(r"(?<=\b\p{L})\.(?=\p{L}\b)|(?<=\d)[.,:](?=\d)")
_PART = r"[\p{L}\d][\p{L}\p{M}\d\u200c\u200d]*"
_WORD = regex.compile(rf"{_PART}(?:['-]{_PART})*")
_SENTENCE_GAP = regex.compile(r"(?<=[.!?])\s+")
# Most captions are of this form, and need none of those slower patterns.
_SIMPLE = regex.compile(r"[A-Za-z ]*+\.?")
_SPELLABLE = regex.compile(r"\d|[^\d-]+")
_UNSPACED = regex.compile(
    r"(?=\p{L})[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
)


@dataclasses.dataclass(frozen=True)
class Turn:
    """One utterance of a transcript.

    Attributes:
        speaker: a code or a label; empty if the file names no one.
        codes: CHAT's marks of errors, retracing and the like, unbracketed: "* s:r", "//", "+ gram".
        gems: the names of the tasks that it is part of.
    """

    speaker: str
    words: list[str]
    fillers: int
    seconds: float | None
    pauses: int = 0
    codes: tuple[str, ...] = ()
    gems: tuple[str, ...] = ()


@dataclasses.dataclass(frozen=True)
class Conversation:
    """A whole transcript. `roles` and `languages` are by speaker."""

    turns: list[Turn]
    roles: Mapping[str, str]
    languages: Mapping[str, str]
    is_coded: bool = False


def three_letter_code(language: str) -> str:
    """As CHAT names languages: en is eng."""
    try:
        return langcodes.Language.get(language).to_alpha3()
    except ValueError, LookupError:
        raise UserError(
            f"the language '{language}' is not known; give a code such as eng"
        ) from None


def normalize(text: str) -> str:
    """Lower case, composed accents, and plain apostrophes and hyphens."""
    return unicodedata.normalize("NFC", text.lower().translate(_PLAIN))


def spoken_words(text: str, language: str = ENGLISH) -> list[str]:
    """Lower-case words without punctuation or fillers. "Dog's" and "ice-cream" are one word each.

    In English, digits are spelt out one by one within their word: 2 is "two", 25 is "two-five".
    """
    words = _words_and_fillers(text)
    if language != ENGLISH:
        return words
    return [w if w.isalpha() else _spell(w) for w in words if w not in FILLERS]


def sentences_in(description: str) -> list[str]:
    """A punctuated description's sentences. A caption with no closing mark is one utterance.

    >>> sentences_in("there is a cross. it is red."), sentences_in("a st. bernard runs")
    (['there is a cross.', 'it is red.'], ['a st. bernard runs'])
    """
    is_punctuated = description.endswith((".", "!", "?"))
    return _SENTENCE_GAP.split(description) if is_punctuated else [description]


def count_fillers(text: str, language: str = ENGLISH) -> int:
    """How many `spoken_words` leaves out. Only English ones are known."""
    return sum(word in FILLERS for word in _words_and_fillers(text)) if language == ENGLISH else 0


def require_spaces(sentences: Sequence[str], source: object) -> None:
    """Refuses text that is mostly written without spaces, where a sentence would be one word."""

    def is_unspaced(sentence: str) -> bool:
        letters, pieces = len(_UNSPACED.findall(sentence)), len(sentence.split())
        return letters > (3 if pieces == 1 else 7 * pieces)

    unspaced = [each for each in sentences if not each.isascii() and is_unspaced(each)]
    if 2 * len(unspaced) > len(sentences):
        raise UserError(
            f"{source} has no spaces between its words, as in {unspaced[0][:30]!r}; segment it "
            "first, with a tool such as jieba or MeCab"
        )


def repeats(words: Sequence[str]) -> Iterator[range]:
    """The places of each word or phrase that is said again at once: what CHAT marks with `[/]`."""
    start = 0
    while start < len(words) - 1:
        for end in range(start + 1, min(start + _LONGEST_REPEATED_PHRASE + 1, len(words))):
            if words[start] == words[end] and words[start:end] == words[end : 2 * end - start]:
                yield range(start, end)
                start = end
                break
        else:
            start += 1


def _words_and_fillers(text: str) -> list[str]:
    if _SIMPLE.fullmatch(text):
        words = text.lower().removesuffix(".").split()
    else:
        text = _JOINER.sub("-", _UNSPOKEN.sub("", normalize(" ".join(text.split()))))
        words = _WORD.findall(text)
    return [word for word in words if word not in _UNTRANSCRIBED]


def _spell(word: str) -> str:
    parts = [_DIGITS[int(part)] if part.isdecimal() else part for part in _SPELLABLE.findall(word)]
    return "-".join(_WORD.findall("-".join(parts).replace("-'", "'").replace("'-", "'")))
