"""Finds the first complete attempt at a name in what a person or a model said."""

import dataclasses
import re
import unicodedata

from tfdegen.scoring.naming import lexicon, phonemes, wordnet
from tfdegen.scoring.naming.phonemes import Sounds
from tfdegen.scoring.speech.lexicon import CLOSED_CLASS

_NO_RESPONSE = re.compile(
    r"n/?[ar]|no (response|answer|attempt|idea|clue)|none|nothing|silence|omission|omitted|pass|"
    r"dk|idk|dunno|x{2,}|unintelligible|no|nope|(i )?(forg[eo]t|give up)\b.*|"
    r"(i'm |i am )?(not sure|sorry)|.*\b(don'?t|do not|can'?t|cannot|can not) "
    r"(know|remember|recall|say|think|get|tell)\b.*|i know\b.*|what('s| is)\b.*"
)
_FILLERS = r"u+[hm]+|e+r+m*|a+h+|o+h+|h?m+|okay|ok|yeah|yes|let's see|let me see"
# What comes before a name and says nothing of it.
_CARRIER = re.compile(
    rf"(({_FILLERS}|well|so|and|or|maybe|probably|just|like|i think|i guess|i see|looks|"
    r"(it|that|this|there|here|he|she|they|those|these)('?s|'re| is| are| looks)|called|"
    r"(in )?(the|this) (image|picture|drawing|photo)( shows| depicts| is)?|of|answer|"
    r"(an? )?(image|picture|drawing|photo|icon|pair) of|an?|the|some|my) )*"
)
# Between attempts. A piece of IPA between slashes or brackets is one attempt.
_PIECE = re.compile(r"/[^/]+/|\[[^\]]+\]|[^,;.!?…/\[\]\n]+")
_IPA_LETTER = re.compile("[æðŋθεɐ-ʯˈˌːᵻ]")
_MOST_WORDS = 3
_EMPTY_NOUNS = ("thing", "thingy", "something", "stuff", "kind", "sort", "type")


@dataclasses.dataclass(frozen=True)
class Attempt:
    """A name in spelling or in phonemes or, if there is none, what was there in its place."""

    word: str = ""
    sounds: Sounds = ()
    lack: str = ""


def first_attempt(response: str, target: str, is_ipa: bool = False) -> Attempt:
    """Passes over fillers, carrier phrases, fragments that end in a hyphen, and remarks.

    Args:
        response: in spelling, or IPA. IPA is known by its letters, slashes, brackets or `@u`.
        target: the picture's name, as "well" is otherwise a filler and "a can" has no noun.
        is_ipa: read even plain letters as IPA.

    Raises:
        ValueError: for IPA with a symbol that stands for no English phoneme.

    >>> first_attempt("um, it's a ca- dog, no, cat", "cat").word
    'dog'
    """
    text = unicodedata.normalize("NFC", response).replace("’", "'")
    text = re.sub(r"\([^()]*\)|\[[*:=+/][^\[\]]*\]|&\S+|\w+(-|–|—)+(?!\w)", " ", text)
    # A stutter: "s-s-snake".
    text = re.sub(r"(?i)\b(\w{1,2})-(?=\1[\w-])", "", text)
    text = re.sub(r"\b[nN]/[aArR]\b", "", text)
    if is_ipa or _IPA_LETTER.search(text):
        # A full stop inside a transcription divides syllables.
        text = re.sub(r"(?<=\S)\.(?=[^\s.])", "", text)
    lack = "no response"
    pieces = [piece.strip() for piece in _PIECE.findall(text)]
    for number, piece in enumerate(pieces, 1):
        attempt = _read(piece, target, is_ipa, is_last=not any(pieces[number:]))
        if not attempt.lack:
            return attempt
        lack = attempt.lack if lack == "no response" else lack
    return Attempt(lack=lack)


def _read(piece: str, target: str, is_ipa: bool, is_last: bool) -> Attempt:
    words = re.findall(r"[^\W\d_]+(?:'[^\W\d_]+)?", piece.lower())
    phrase = " ".join(words)
    if not words or _NO_RESPONSE.fullmatch(phrase):
        return Attempt(lack="no response")
    if is_ipa or piece[0] in "/[":
        return Attempt(sounds=phonemes.from_ipa(piece.replace("@u", "")))
    for token in piece.split():
        if token.endswith("@u") or _IPA_LETTER.search(token):
            return Attempt(sounds=phonemes.from_ipa(token.removesuffix("@u")))
    if phrase == "well" and not is_last and target != "well":
        return Attempt(lack="no response")
    if all(re.fullmatch(f"{_FILLERS}|an?|the|it's|that's", word) for word in words):
        return Attempt(lack="no response")
    carrier = _CARRIER.match(phrase)
    return _name(phrase[carrier.end() if carrier else 0 :].split(), target)


def _name(words: list[str], target: str) -> Attempt:
    """One word, a compound, or the head of a short noun phrase. All else is a description."""
    if len(words) == 1:
        return Attempt(lack="a description") if words[0] in _EMPTY_NOUNS else Attempt(words[0])
    if lexicon.singulars("".join(words)) & lexicon.singulars(target.replace(" ", "")):
        return Attempt(target)
    if lexicon.is_word("".join(words)) and not CLOSED_CLASS.issuperset(words):
        return Attempt("".join(words))
    # "A cat on a mat" names a cat, and "a kind of cat" and "not a cat" do not.
    end = next((n for n, word in enumerate(words) if word in CLOSED_CLASS - {target}), len(words))
    phrase = words[:end]
    if not 0 < len(phrase) <= _MOST_WORDS or phrase[-1] in _EMPTY_NOUNS:
        return Attempt(lack="a description")
    # Of several nouns or nonwords in a row, the first was the first attempt.
    names = [word for word in phrase if _is_name(word) or not lexicon.is_word(word)]
    is_compound = len(phrase) > 1 and wordnet.load().synsets("_".join(phrase), "n")
    if lexicon.singulars(phrase[-1]) & lexicon.singulars(target) and (
        all(map(lexicon.is_word, phrase))
    ):
        return Attempt(phrase[-1])
    if is_compound:
        return Attempt(" ".join(phrase))
    return Attempt(names[0]) if names else Attempt(lack="a description")


def _is_name(word: str) -> bool:
    return not lexicon.singulars(word).isdisjoint(lexicon.nouns())
