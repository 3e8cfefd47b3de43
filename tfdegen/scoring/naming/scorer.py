"""Puts a response to a picture in one of the naming test's seven categories."""

import dataclasses
from collections.abc import Sequence

from tfdegen.scoring.naming import lexicon, phonemes, relations
from tfdegen.scoring.naming.attempts import first_attempt
from tfdegen.scoring.naming.phonemes import Sounds

# A listener hears homophones as the word that is nearest the target.
_NEAREST_FIRST = ("correct", "mixed", "semantic", "formal", "unrelated")
_WORD_ERRORS = {
    (True, True): "mixed",
    (True, False): "semantic",
    (False, True): "formal",
    (False, False): "unrelated",
}


@dataclasses.dataclass(frozen=True)
class Scored:
    """The attempt that was scored, in spelling and IPA, with its category and the reason for it."""

    word: str
    phonemes: str
    category: str
    reason: str


def score(target: str, response: str, is_ipa: bool = False) -> Scored:
    """Scores the first complete attempt in what a person or a model said.

    Args:
        target: the picture's name, in spelling.
        response: in spelling or IPA, with any fillers and carrier phrase.
        is_ipa: read even plain letters, such as "bot" for a boat, as IPA.

    Raises:
        ValueError: for IPA with a symbol that stands for no English phoneme.

    >>> [score("cat", said).category for said in ["a cat", "dog", "mat", "rat", "/dæt/", "um"]]
    ['correct', 'semantic', 'formal', 'mixed', 'nonword', 'omission']
    """
    target = " ".join(target.lower().replace("_", " ").split())
    attempt = first_attempt(response, target, is_ipa)
    if attempt.lack:
        return Scored("", "", "omission", attempt.lack)
    if attempt.sounds:
        return score_sounds(target, attempt.sounds)
    word, sounds = attempt.word, lexicon.pronounce(attempt.word)
    if " " in word or lexicon.is_word(word) or _is_target(target, word):
        if word != target and lexicon.is_listed(word) and lexicon.sounds_like(sounds, target):
            return Scored(word, phonemes.to_ipa(sounds), "correct", "sounds the same as the target")
        return Scored(word, phonemes.to_ipa(sounds), *_judge(target, word))
    # A name, or a misspelling, is scored as it sounds. A guess at its sounds can show only that
    # it is the target.
    if lexicon.is_listed(word) or lexicon.sounds_like(sounds, target):
        return dataclasses.replace(score_sounds(target, sounds), word=word)
    return Scored(word, phonemes.to_ipa(sounds), "nonword", "not an English word")


def score_sounds(target: str, sounds: Sounds) -> Scored:
    """Scores one attempt in ARPAbet phonemes. No phonemes at all are an omission."""
    ipa = phonemes.to_ipa(sounds)
    if not sounds:
        return Scored("", "", "omission", "no response")
    if lexicon.sounds_like(sounds, target):
        return Scored(target, ipa, "correct", "the target")
    if words := lexicon.words_that_sound(sounds):
        word = nearest_word(target, words)
        return Scored(word, ipa, *_judge(target, word))
    return Scored(lexicon.spell(sounds), ipa, "nonword", "not an English word")


def nearest_word(target: str, homophones: Sequence[str]) -> str:
    """The one that a listener who sees the picture would hear."""
    if len(homophones) == 1:
        return homophones[0]
    return min(homophones, key=lambda word: _NEAREST_FIRST.index(word_category(target, word)))


def word_category(target: str, word: str) -> str:
    """The category of a real word, with no reason."""
    if _is_target(target, word):
        return "correct"
    related = bool(relations.in_meaning(target, word)), bool(relations.in_sound(target, word))
    return _WORD_ERRORS[related]


def _judge(target: str, word: str) -> tuple[str, str]:
    category = word_category(target, word)
    if category == "correct":
        return category, "the target" if word == target else "the target, but for its number"
    links = filter(None, (relations.in_meaning(target, word), relations.in_sound(target, word)))
    return category, "; ".join(links) or "a word unlike the target in meaning and sound"


def _is_target(target: str, word: str) -> bool:
    return not lexicon.singulars(target).isdisjoint(lexicon.singulars(word))
