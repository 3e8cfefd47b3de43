"""How much a speaker's true sentences say, and what is wrong with the false ones."""

import dataclasses
import functools
import itertools
import math
from collections.abc import Sequence, Set

import numpy as np

from tfdegen.shapeworld.judging.content import parse_flat
from tfdegen.shapeworld.language.english import ENGLISH
from tfdegen.shapeworld.language.grammar import Grammar, split_words
from tfdegen.shapeworld.meaning.edits import Neighbor, neighboring_leaves
from tfdegen.shapeworld.meaning.evaluation import evaluate, evaluate_flat
from tfdegen.shapeworld.meaning.scene import TRUE
from tfdegen.shapeworld.meaning.sentences import is_complete
from tfdegen.shapeworld.meaning.tree import build
from tfdegen.shapeworld.world.worlds import Worlds

_NAMED_EDITS = ("color", "shape", "swapped_attributes", "reversed_relation", "relation")
# `other` is any other single edit, `tie` that edits of several types would do, and `distant` that
# no single edit does.
ERROR_TYPES = (*_NAMED_EDITS, "other", "tie", "distant")
_AT_ONCE = 256


@dataclasses.dataclass(frozen=True)
class Error:
    """What is wrong with a false sentence.

    Attributes:
        kind: one of ERROR_TYPES.
        targets: the places of the wrong words, with the right ones, if just one edit mends it.
    """

    kind: str
    targets: dict[int, str]


class Informativeness:
    """−log₂ of the share of scenes that a true sentence is true of, its own scene included.

    Args:
        others: the scenes to count among.
        grammar: the language of the sentences. One outside it gets NaN.
    """

    def __init__(self, others: Worlds, grammar: Grammar = ENGLISH) -> None:
        self._others, self._grammar = others, grammar
        self._bits = functools.lru_cache(2**16)(self._count)

    def __call__(self, sentence: str) -> float:
        return self._bits(sentence)

    def _count(self, sentence: str) -> float:
        tree = self._grammar.parse(sentence)
        if tree is None:
            return math.nan
        fitting = np.count_nonzero(evaluate(tree, self._others) == TRUE)
        return math.log2((len(self._others) + 1) / (fitting + 1))


def are_complete(sentences: Sequence[str], grammar: Grammar = ENGLISH) -> np.ndarray:
    """Whether each sentence gives two objects' colours and shapes, and a relation between them.

    >>> are_complete(["A red cross is above a blue circle.", "A cross is above a circle."])
    array([ True, False])
    """
    return np.array([_is_complete(sentence, grammar) for sentence in sentences], bool)


@functools.lru_cache(2**16)
def _is_complete(sentence: str, grammar: Grammar) -> bool:
    return is_complete(grammar.parse(sentence))


def diagnose(
    sentences: Sequence[str], worlds: Worlds, known_words: Set[str], grammar: Grammar = ENGLISH
) -> list[Error]:
    """The error in each false sentence, from the single edits that would make it true.

    Args:
        sentences: false ones.
        worlds: one for each sentence.
        known_words: the speaker's own. Only edits in these words count, and none that negates,
            which mends anything.
        grammar: the language of the sentences.

    Returns:
        An error for each sentence.
    """
    errors: list[Error] = []
    for start in range(0, len(sentences), _AT_ONCE):
        part = sentences[start : start + _AT_ONCE]
        trees = {row: flat for row, text in enumerate(part) if (flat := parse_flat(text, grammar))}
        edits = [
            (row, change, (structure, edited))
            for row, (structure, leaves) in trees.items()
            for change, edited in neighboring_leaves(structure, leaves)
        ]
        owners = start + np.array([row for row, _, _ in edits], np.intp)
        truths = evaluate_flat([flat for _, _, flat in edits], worlds[owners])
        mends: list[list[Neighbor]] = [[] for _ in part]
        for row, change, flat in itertools.compress(edits, (truths == TRUE).tolist()):
            edit = Neighbor(change, build(*flat))
            if _is_plausible(edit, part[row], known_words, grammar):
                mends[row].append(edit)
        errors += [_error(*pair, grammar) for pair in zip(part, mends, strict=True)]
    return errors


def _is_plausible(edit: Neighbor, said: str, known_words: Set[str], grammar: Grammar) -> bool:
    try:
        meant = grammar.realize(edit.caption)
    except ValueError:
        # Clip art may have fewer nouns than there are shapes.
        return False
    changed = set(grammar.lemmas(said)) ^ set(grammar.lemmas(meant))
    negations = {*grammar.classes.no.split(), *grammar.classes.negation.split()}
    new_words = set(split_words(meant)) - set(split_words(said))
    return new_words <= known_words and not changed & negations


def _error(sentence: str, mends: list[Neighbor], grammar: Grammar) -> Error:
    kinds = {edit.change if edit.change in _NAMED_EDITS else "other" for edit in mends}
    if len(kinds) != 1:
        return Error("tie" if kinds else "distant", {})
    mended = grammar.realize(mends[0].caption)
    said, meant = grammar.lemmas(sentence), grammar.lemmas(mended)
    if len(mends) > 1 or len(said) != len(meant):
        return Error(kinds.pop(), {})
    # Lemmas are compared, since "a" for "an" only follows from the real error.
    words = enumerate(split_words(mended))
    return Error(kinds.pop(), {place: word for place, word in words if said[place] != meant[place]})
