"""Verdicts on sentences."""

from collections.abc import Sequence

import numpy as np

from tfdegen.shapeworld.judging.content import VERDICT_OF_TRUTH, assess, parse_flat
from tfdegen.shapeworld.language.english import ENGLISH
from tfdegen.shapeworld.language.grammar import Grammar
from tfdegen.shapeworld.meaning.evaluation import check_lengths, evaluate_flat
from tfdegen.shapeworld.world.worlds import Worlds

VERDICTS = ("true", "false", "undefined", "ungrammatical")


def judge(
    sentences: Sequence[str],
    worlds: Worlds,
    grammar: Grammar = ENGLISH,
    free: bool = False,
    strict: bool = False,
) -> list[str]:
    """The truth of sentences.

    One that parses has its exact truth. English with other words is checked for the common faults
    of form, and is then as true as its colours, shapes, numbers and relations are.

    Args:
        sentences: any text.
        worlds: one for each sentence.
        grammar: their language, which a data set has as its `grammar`.
        free: the speaker was never taught the grammar. All its English is then read freely, a
            caption needs no verb, and a sentence about other things is undefined.
        strict: the speaker knows only the grammar, so a sentence that does not parse is jargon,
            and ungrammatical.

    Returns:
        One of VERDICTS for each sentence.

    >>> from tfdegen.shapeworld import Dataset
    >>> worlds = Dataset.load("oneshape").batch([0, 0, 0]).worlds
    >>> judge(["There is a gray cross.", "The image shows a blue triangle.", "red red"], worlds)
    ['true', 'false', 'ungrammatical']
    """
    check_lengths(sentences, worlds)
    trees = {row: tree for row, text in enumerate(sentences) if (tree := parse_flat(text, grammar))}
    truths = evaluate_flat(list(trees.values()), worlds[np.array(list(trees), np.intp)]).tolist()
    verdicts = dict(zip(trees, map(VERDICT_OF_TRUTH.__getitem__, truths), strict=True))
    if not strict:
        others = [row for row in range(len(sentences)) if row not in trees]
        unparsed = [sentences[row] for row in others]
        read = assess(unparsed, worlds[np.array(others, np.intp)], grammar, free)
        verdicts.update(zip(others, (each.verdict for each in read), strict=True))
    return [verdicts.get(row, "ungrammatical") for row in range(len(sentences))]
