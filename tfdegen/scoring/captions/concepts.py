"""The content of a photograph's description, against the captions that people wrote."""

import collections
import functools
import itertools
from collections.abc import Sequence

from tfdegen.scoring.captions.tokens import tokenize
from tfdegen.scoring.content import ABSENT, ACCURATE, INACCURATE, INCOMPLETE, Content
from tfdegen.scoring.speech.lexicon import CLOSED_CLASS


def against_references(caption: str, references: Sequence[str]) -> Content:
    """Scores a description of a photograph, in English.

    A content word is correct if some reference has its stem. A main concept is a word that at least
    a third of the references use, and two if there are several; if as many put the same word
    before it, that is part of the concept.

    Args:
        caption: the description.
        references: what people wrote of the same picture.

    >>> people = ["A brown dog runs.", "The brown dog is on grass.", "A puppy in the grass."]
    >>> against_references("a dog on a beach", people)
    Content(correct=1, wrong=1, concepts=('incomplete', 'absent'))
    """
    known, concepts = _concepts(tuple(references))
    stems = _stems(caption)
    said, pairs = set(filter(None, stems)), set(itertools.pairwise(stems))
    misdescribed = {word for before, word in pairs if before and before not in known}

    def score(modifier: str, head: str) -> str:
        if head not in said:
            return INCOMPLETE if modifier in said else ABSENT
        if modifier in said:
            return ACCURATE
        return INACCURATE if head in misdescribed else INCOMPLETE if modifier else ACCURATE

    return Content(len(said & known), len(said - known), tuple(itertools.starmap(score, concepts)))


@functools.lru_cache(2**14)
def _concepts(references: tuple[str, ...]) -> tuple[frozenset[str], list[tuple[str, str]]]:
    """Every stem, and the main concepts as (modifier or "", head)."""
    texts = list(map(_stems, references))
    enough = max(min(len(texts), 2), len(texts) / 3)
    words = collections.Counter(word for text in texts for word in dict.fromkeys(text) if word)
    pairs = collections.Counter(
        pair for text in texts for pair in dict.fromkeys(itertools.pairwise(text)) if all(pair)
    )
    modifiers = {head: word for (word, head), n in reversed(pairs.most_common()) if n >= enough}
    heads = [word for word, count in words.items() if count >= enough]
    return frozenset(words), [
        (modifiers.get(head, ""), head)
        for head in heads
        if head in modifiers or head not in modifiers.values()
    ]


def _stems(text: str) -> list[str]:
    """A function word has the stem ""."""
    return list(map(_stem, tokenize(text)))


@functools.lru_cache(2**16)
def _stem(word: str) -> str:
    from nltk.stem import PorterStemmer

    return PorterStemmer().stem(word) if word[0].isalnum() and word not in CLOSED_CLASS else ""
