"""English: the wordings that the constructions carry, and the choice between "a" and "an".

>>> tree = parse("a grey ellipse is left of the cross")
>>> realize(tree)
'A gray ellipse is to the left of the cross.'
>>> print(parse("There is no red square."), parse("red red"))
¬∃x[red(x) ∧ square(x)] None
"""

from tfdegen.shapeworld.language.grammar import Grammar, Table, Words
from tfdegen.shapeworld.language.word_classes import ENGLISH_CLASSES
from tfdegen.shapeworld.meaning.count_comparisons import Difference, Multiple
from tfdegen.shapeworld.meaning.phrases import Extreme, Kind, Nearest, The
from tfdegen.shapeworld.meaning.predicates import Is, Proximity, Relation
from tfdegen.shapeworld.meaning.quantifiers import Count, Proportion, Ratio
from tfdegen.shapeworld.meaning.sentences import Compound, Exists, Statement

# Where two constructions read the same words with the same meaning, the earlier one wins.
NODES = (
    *(Kind, The, Extreme, Nearest, Is, Relation, Proximity),
    *(Exists, Statement, Proportion, Count, Ratio, Difference, Multiple, Compound),
)


def _articles(words: Words) -> Words:
    return tuple(
        "an" if word == "a" and following[0] in "aeiou" else word
        for word, following in zip(words, (*words[1:], "."), strict=False)
    )


def grammar(changes: Table) -> Grammar:
    """English, with other wordings for some constructions, or with more constructions."""
    table: Table = {node: (node.WORDINGS, node.LEXICON) for node in NODES}
    return Grammar({**table, **changes}, _articles, {"an": "a"}, classes=ENGLISH_CLASSES)


ENGLISH = grammar({})
WORDS = ENGLISH.words
parse = ENGLISH.parse
realize = ENGLISH.realize
