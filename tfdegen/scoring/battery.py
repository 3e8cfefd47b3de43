"""The five scores of the clinic's battery, each from 0 to 1."""

import difflib
from collections.abc import Sequence

from tfdegen.scoring.content import ACCURATE, INCOMPLETE

SCORES = {
    "fluency": "How much of a description is said in grammatical form, true or not.",
    "content": "The share of a scene's main concepts that are conveyed; an incomplete one is half.",
    "naming": "The share of objects whose colour and shape are given, and no others.",
    "comprehension": "The share of requests for which the right one of four pictures is chosen.",
    "repetition": "The share of words that are said back in order, less any that are added.",
}


def content_score(concepts: Sequence[str]) -> float:
    return (concepts.count(ACCURATE) + concepts.count(INCOMPLETE) / 2) / len(concepts)


def words_repeated(heard: Sequence[str], said: Sequence[str]) -> float:
    """
    >>> words_repeated("a red square".split(), "red red circle square".split())
    0.5
    """
    blocks = difflib.SequenceMatcher(None, heard, said, autojunk=False).get_matching_blocks()
    return sum(block.size for block in blocks) / max(len(heard), len(said))
