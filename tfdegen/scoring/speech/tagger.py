"""Counts nouns, verbs and pronouns in context, with the Hanover Tagger or a spaCy model.

The first comes with its models, so nothing is downloaded. Both were trained on well-formed text,
and class a word that they have not seen by its ending and its neighbours.
"""

import functools
import importlib.resources
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from HanTa.HanoverTagger import HanoverTagger

from tfdegen.errors import UserError
from tfdegen.formats.spoken import three_letter_code
from tfdegen.scoring.captions.tokens import tokenize

NOUN, VERB, PRONOUN = "noun", "verb", "pronoun"
# The tagger's time grows with the square of a word's length.
_LONGEST_WORD = 30


class _TagSet(NamedTuple):
    """The starts of the tags of each class."""

    model: str
    nouns: tuple[str, ...]
    verbs: tuple[str, ...]
    auxiliaries: tuple[str, ...]
    pronouns: tuple[str, ...]
    # What may stand between an auxiliary and its verb.
    between: tuple[str, ...]


_TAG_SETS = {
    "eng": _TagSet(
        "en", ("NN", "NP0"), ("VV",), ("VB", "VH", "VD"), ("PN", "DPS"), ("AV", "XX", "PNP")
    ),
    "deu": _TagSet(
        "ger",
        ("NN", "NE"),
        ("VV",),
        ("VA",),
        ("PPER", "PPOS", "PRF", "PIS", "PDS", "PRELS", "PWS"),
        ("A", "N", "P", "C"),
    ),
}
# The English tags do not tell "that boy" from "that is".
_POINTING = frozenset({"this", "that", "these", "those", "what", "which"})
_STARTS_A_NOUN_PHRASE = ("NN", "NP0", "AJ", "CRD", "ORD", "PNI")
_UNIVERSAL = {"NOUN": NOUN, "PROPN": NOUN, "VERB": VERB, "PRON": PRONOUN}
_SPELT_OUT = {"gonna": "going to", "wanna": "want to", "gotta": "got to", "there's": "there is"}


def count_classes(
    utterances: Sequence[Sequence[str]], language: str, spacy_model: str | None = None
) -> Counter[str] | None:
    """How many nouns, verbs and pronouns there are.

    Verbs are main verbs and copulas, and not auxiliaries or modals. "He's" is two words here.

    Args:
        utterances: the words of each.
        language: a three-letter code.
        spacy_model: the name or folder of one for that language, in place of the Hanover Tagger.

    Returns:
        The counts, or None if there is no tagger: the Hanover Tagger has English and German.

    >>> sorted(count_classes([["he's", "taking", "the", "cookies"]], "eng").items())
    [('noun', 1), ('pronoun', 1), ('verb', 1)]
    """
    if spacy_model:
        return Counter(_spacy_classes(utterances, language, spacy_model))
    if language not in _TAG_SETS:
        return None
    return Counter(kind for words in utterances for kind in _known_classes(tuple(words), language))


@functools.lru_cache(2**15)
def _known_classes(spoken: tuple[str, ...], language: str) -> tuple[str, ...]:
    """Those who describe the same pictures often say the same."""
    return tuple(_classes(spoken, _TAG_SETS[language]))


def _classes(spoken: Sequence[str], tag_set: _TagSet) -> Iterator[str]:
    words = tokenize(" ".join(_SPELT_OUT.get(word, word[-_LONGEST_WORD:]) for word in spoken))
    # Lower case counts against a name in English, but must not count against a German noun.
    written = [*("I" if word == "i" else word for word in words), "."]
    tags = _tagger(tag_set.model).tag_sent(written, taglevel=0, casesensitive=tag_set.model == "en")
    verb_follows = False
    for word, tag, following in zip(words[::-1], tags[-2::-1], tags[:0:-1], strict=True):
        is_pointing = word in _POINTING and tag.startswith("DT")
        if tag.startswith(tag_set.nouns):
            yield NOUN
        elif tag.startswith(tag_set.pronouns) or (
            is_pointing and not following.startswith(_STARTS_A_NOUN_PHRASE)
        ):
            yield PRONOUN
        elif tag.startswith(tag_set.verbs + (() if verb_follows else tag_set.auxiliaries)):
            yield VERB
        if not tag.startswith(tag_set.between):
            verb_follows = tag.startswith(tag_set.verbs + tag_set.auxiliaries)


def _spacy_classes(utterances: Sequence[Sequence[str]], language: str, model: str) -> Iterator[str]:
    tagger = _spacy(model)
    if three_letter_code(tagger.lang) != language:
        raise UserError(f"--tagger={model} is not for the language {language}; give one that is")
    # spaCy refuses a text of a million characters, which only a file with no full stop has.
    texts = (
        " ".join(words[n : n + 500]) for words in utterances for n in range(0, len(words), 500)
    )
    for token in (token for sentence in tagger.pipe(f"{t}." for t in texts) for token in sentence):
        is_copula = token.pos_ == "AUX" and not token.dep_.startswith("aux") and token.tag_ != "MD"
        if kind := VERB if is_copula else _UNIVERSAL.get(token.pos_):
            yield kind


@functools.cache
def _spacy(model: str) -> Any:
    try:
        import spacy

        return spacy.load(model, exclude=["ner", "lemmatizer"])
    except ImportError, OSError:
        raise UserError(
            f"--tagger={model} is not an installed spaCy model; pip install spacy, then "
            f"python -m spacy download {model}"
        ) from None


@functools.cache
def _tagger(model: str) -> HanoverTagger:
    # Given a bare name, it would unpickle a file of that name in the working folder.
    tagger = HanoverTagger(str(importlib.resources.files("HanTa") / f"morphmodel_{model}.pgz"))
    # It would take a word that its own list lacks apart at every use.
    tagger.analyze_forward = functools.lru_cache(2**15)(tagger.analyze_forward)
    return tagger
