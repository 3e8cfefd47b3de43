"""The groups of examples that an accuracy is reported for, and the words of people's sentences."""

from collections.abc import Collection, Sequence

import numpy as np
import regex

from tfdegen.shapeworld.language.grammar import Grammar
from tfdegen.shapeworld.meaning.quantifiers import (
    COMPARATOR_NAMES,
    QUANTIFIER_NAMES,
    Count,
    Proportion,
)
from tfdegen.shapeworld.world.draws import Array

# The construction of a caption that was read from a sheet.
WRITTEN = "written"

# An exported graph parts words by the same pattern.
BETWEEN_WORDS = r"[^\p{L}\p{N}]"


def quantifiers(sentences: Sequence[str], grammar: Grammar) -> Array:
    """Each sentence's quantifier, or the comparison in its count; "" if it has neither."""

    def name(sentence: str) -> str:
        match grammar.parse(sentence):
            case Proportion(quantifier=quantifier):
                return QUANTIFIER_NAMES[quantifier]
            case Count(comparator=comparator):
                return COMPARATOR_NAMES[comparator]
        return ""

    return np.array(list(map(name, sentences)), object)


def free_words(sentence: str) -> list[str]:
    """The runs of letters and digits in any text, in lower case: what a scene network reads."""
    return regex.sub(BETWEEN_WORDS, " ", sentence.lower()).split()


def words_outside(sentences: Sequence[str], known: Collection[str]) -> list[list[str]]:
    return [[word for word in free_words(text) if word not in known] for text in sentences]
