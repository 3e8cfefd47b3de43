"""The grammar that a data set speaks, and the phrasing that each of its captions takes."""

import functools
import re
from collections.abc import Sequence

import numpy as np

from tfdegen.errors import UserError
from tfdegen.shapeworld.generation.config import DatasetConfig
from tfdegen.shapeworld.language import english
from tfdegen.shapeworld.language.grammar import Grammar
from tfdegen.shapeworld.language.paraphrase import Which, paraphrase
from tfdegen.shapeworld.meaning.phrases import Kind
from tfdegen.shapeworld.meaning.tree import Caption
from tfdegen.shapeworld.world.draws import Array, Draws


def grammar_of(config: DatasetConfig) -> Grammar:
    if config.captions.language == "german":
        from tfdegen.shapeworld.language.german import GERMAN

        return GERMAN
    names = config.appearance.names
    if not (names or config.phrasings()):
        return english.ENGLISH
    plurals = tuple(config.appearance.plurals.get(name) or _plural(name) for name in names)
    return wider_english(names, plurals, relative_clauses=bool(config.phrasings()))


@functools.lru_cache(maxsize=8)
def wider_english(
    names: tuple[str, ...] = (), plurals: tuple[str, ...] = (), relative_clauses: bool = True
) -> Grammar:
    """With "which" and, if there are any, these names in place of the shapes'."""
    lexicon = {**Kind.LEXICON, **({"shape": names, "shape:plural": plurals} if names else {})}
    kinds = (Kind, Which) if relative_clauses else (Kind,)
    return english.grammar({kind: (kind.WORDINGS, lexicon) for kind in kinds})


def _plural(name: str) -> str:
    if re.search(r"[^aeiou]y$", name):
        return f"{name[:-1]}ies"
    return name + ("es" if name.endswith(("s", "x", "z", "ch", "sh")) else "s")


class Rephraser:
    """Gives each caption one of its split's phrasings, by weight among those that apply to it."""

    def __init__(self, config: DatasetConfig, grammar: Grammar) -> None:
        self._config, self._grammar = config, grammar
        self._say = functools.lru_cache(maxsize=2**16)(self._tree_and_sentence)

    def __call__(
        self, trees: Sequence[Caption], split: str, draws: Draws
    ) -> list[tuple[Caption, str]]:
        """`draws` has a stream for each tree."""
        weights = self._config.phrasings(split)
        names = list(weights)
        # Sorting exponential waiting times gives a weighted order without replacement.
        waits: Array = -np.log1p(-draws.block(len(names))).T / list(weights.values())
        said = []
        for tree, order in zip(trees, np.argsort(waits, kind="stable").tolist(), strict=True):
            found = next(filter(None, (self._say(tree, names[number]) for number in order)), None)
            if not found and split == "test" and self._config.withheld.phrasings:
                raise UserError(
                    f"no withheld phrasing applies to '{self._grammar.realize(tree)}'; add one to "
                    "withheld.phrasings, or change the captions"
                )
            said.append(found or (tree, self._grammar.realize(tree)))
        return said

    def _tree_and_sentence(self, tree: Caption, phrasing: str) -> tuple[Caption, str] | None:
        changed = paraphrase(tree, phrasing)
        return (changed, self._grammar.realize(changed)) if changed else None
