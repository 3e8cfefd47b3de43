"""How much a speaker's true sentences say, and what is wrong with the false ones."""

import dataclasses
import functools
import math
from collections.abc import Sequence, Set

import numpy as np

from tfdegen.shapeworld.judging.verdicts import evaluate
from tfdegen.shapeworld.language.english import parse, realize
from tfdegen.shapeworld.language.grammar import split_words
from tfdegen.shapeworld.meaning.edits import Neighbor, neighbors
from tfdegen.shapeworld.meaning.sentences import is_complete
from tfdegen.shapeworld.world.worlds import Worlds

_NAMED_EDITS = ("color", "shape", "swapped_attributes", "reversed_relation", "relation")
# `other` is any other single edit, `tie` that edits of several types would do, and `distant` that
# no single edit does.
ERROR_TYPES = (*_NAMED_EDITS, "other", "tie", "distant")
_AT_ONCE = 256


@dataclasses.dataclass(frozen=True)
class Error:
    kind: str
    # The places of the wrong words, with the right ones, if just one edit mends the sentence.
    targets: dict[int, str]


class Informativeness:
    """−log₂ of the share of scenes that a true sentence is true of, its own scene included."""

    def __init__(self, others: Worlds) -> None:
        self._others = others
        self._bits = functools.lru_cache(2**16)(self._count)

    def __call__(self, sentence: str) -> float:
        return self._bits(sentence)

    def _count(self, sentence: str) -> float:
        tree = parse(sentence)
        if tree is None:
            return math.nan
        fitting = np.count_nonzero(evaluate(tree, self._others) == 1)
        return math.log2((len(self._others) + 1) / (fitting + 1))


def are_complete(sentences: Sequence[str]) -> np.ndarray:
    return np.array(
        [tree is not None and is_complete(tree) for tree in map(parse, sentences)], bool
    )


def diagnose(sentences: Sequence[str], worlds: Worlds, known_words: Set[str]) -> list[Error]:
    """The error in each false sentence, from the single edits that would make it true.

    Only edits in the speaker's own words count, and none that negates, which mends anything.
    """
    errors = []
    for start in range(0, len(sentences), _AT_ONCE):
        part = sentences[start : start + _AT_ONCE]
        edits = [neighbors(tree) if (tree := parse(sentence)) else [] for sentence in part]
        owners = start + np.repeat(np.arange(len(part)), [len(each) for each in edits])
        truths = iter(evaluate([edit.caption for each in edits for edit in each], worlds[owners]))
        for sentence, candidates in zip(part, edits, strict=True):
            true = [edit for edit in candidates if next(truths) == 1]
            errors.append(
                _error(sentence, [edit for edit in true if _counts(edit, sentence, known_words)])
            )
    return errors


def _counts(edit: Neighbor, sentence: str, known_words: Set[str]) -> bool:
    said, meant = set(split_words(sentence)), set(split_words(realize(edit.caption)))
    return meant - said <= known_words and not (said ^ meant) & {"no", "not"}


def _error(sentence: str, mends: list[Neighbor]) -> Error:
    kinds = {edit.change if edit.change in _NAMED_EDITS else "other" for edit in mends}
    if len(kinds) != 1:
        return Error("tie" if kinds else "distant", {})
    said, meant = split_words(sentence), split_words(realize(mends[0].caption))
    if len(mends) > 1 or len(said) != len(meant):
        return Error(kinds.pop(), {})
    pairs = enumerate(zip(said, meant, strict=True))
    # "a" for "an" only follows from the real error.
    wrong = {
        place: right
        for place, (word, right) in pairs
        if {word, right} - {"a", "an"} and word != right
    }
    return Error(kinds.pop(), wrong)
