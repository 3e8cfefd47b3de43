"""The five scores of the clinic's battery, each from 0 to 1."""

import difflib
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from tfdegen.scoring.content import ACCURATE, INCOMPLETE

SCORES = {
    "fluency": "How much of a description is said in grammatical form, true or not.",
    "content": "The share of a scene's main concepts that are conveyed; an incomplete one is half.",
    "naming": "The share of objects whose colour and shape are given, and no others.",
    "comprehension": "The share of requests for which the right one of four pictures is chosen.",
    "repetition": "The share of words that are said back in order, less any that are added.",
}
# From the easiest, as in the Token Test. Items take the levels in turn.
LEVELS = {
    "comprehension": ("word", "phrase", "pair", "relation"),
    "repetition": ("word", "phrase", "sentence", "list"),
}


class Sample(NamedTuple):
    """One item as a report shows it. `pictures` draws those that were shown, as PNG files."""

    asked: str
    answer: str
    score: float
    pictures: Callable[[], list[bytes]]


def content_score(concepts: Sequence[str]) -> float:
    return (concepts.count(ACCURATE) + concepts.count(INCOMPLETE) / 2) / len(concepts)


def words_repeated(heard: Sequence[str], said: Sequence[str]) -> float:
    """
    >>> words_repeated("a red square".split(), "red red circle square".split())
    0.5
    """
    blocks = difflib.SequenceMatcher(None, heard, said, autojunk=False).get_matching_blocks()
    return sum(block.size for block in blocks) / max(len(heard), len(said))


def aphasia_type(scores: Mapping[str, float]) -> str:
    """By the cut-offs of the Western Aphasia Battery (Kertesz 1982), with 1 for its 10.

    >>> aphasia_type(dict(zip(SCORES, [0.3, 0.5, 0.8, 0.9, 0.6])))
    'Broca'
    """
    comprehension, repetition = scores["comprehension"], scores["repetition"]
    if sum(scores[name] for name in SCORES) / len(SCORES) >= 0.938:
        return "none"
    if scores["fluency"] < 0.5:
        if comprehension < 0.4:
            return "global" if repetition < 0.5 else "isolation"
        return "Broca" if repetition < 0.8 else "transcortical motor"
    if comprehension < 0.7:
        return "Wernicke" if repetition < 0.8 else "transcortical sensory"
    return "conduction" if repetition < 0.7 else "anomic"
