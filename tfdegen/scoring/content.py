"""The content of a description, whether of a scene or of a photograph."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

CONCEPT_SCORES = ACCURATE, INCOMPLETE, INACCURATE, ABSENT = (
    "accurate",
    "incomplete",
    "inaccurate",
    "absent",
)
# Why an utterance about a scene is not true. Wrong content is named before faults of form.
FAILURES = {
    "color": "a colour is wrong",
    "shape": "a shape is wrong",
    "binding": "a colour and a shape are of different objects",
    "object": "no object has the colour or the shape",
    "relation": "a relation is wrong",
    "number": "a number is wrong",
    "negation": "something that is there is denied",
    "quantifier": "a quantifier or a connective is wrong",
    "several": "the content is wrong in several ways",
    "repetition": "a word or a phrase comes twice running",
    "empty": "there is no content",
    "agrammatic": "function words are missing",
    "unfinished": "the sentence breaks off",
    "borderline": "the scene does not settle it",
    "unclassified": "no other kind applies",
}


class Content(NamedTuple):
    """What one description says.

    Attributes:
        correct: its content units that are right.
        wrong: those that are not.
        concepts: for each main concept of the picture, one of CONCEPT_SCORES.
    """

    correct: int
    wrong: int
    concepts: tuple[str, ...]

    @staticmethod
    def columns(contents: Sequence[Content]) -> dict[str, np.ndarray]:
        """The columns of saved answers that the measures of content read."""
        counts = {
            "correct_units": [each.correct for each in contents],
            "wrong_units": [each.wrong for each in contents],
            **{
                f"concepts_{score}": [each.concepts.count(score) for each in contents]
                for score in CONCEPT_SCORES
            },
        }
        return {name: np.array(values, int) for name, values in counts.items()}
