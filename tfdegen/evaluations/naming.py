"""The model names things aloud, and each response is put in a category of the naming test."""

import functools
from collections.abc import Mapping

import numpy as np

from tfdegen.data.nouns import Nouns
from tfdegen.evaluations.evaluation import Evaluation, Predict, Statement, register
from tfdegen.models import Model, Outputs
from tfdegen.scoring import measures
from tfdegen.scoring.answers import Answers
from tfdegen.scoring.naming import responses

_ERRORS = {
    "semantic": "a word related to the target in meaning only",
    "formal": "a word related to the target in sound only",
    "mixed": "a word related to the target in both meaning and sound",
    "unrelated": "a word related to the target in neither meaning nor sound",
    "nonword": "no English word",
    "omission": "no attempt at a name",
}


@register
class Naming(Evaluation):
    """From each word's meaning."""

    name = "naming"
    abilities = ("name",)
    asks_in_order = True
    data_type = Nouns
    headline = "accuracy"

    def ask(self, predict: Predict, places: np.ndarray) -> Outputs:
        return predict("name", self.stimuli(places))

    def mark(self, outputs: Outputs, places: np.ndarray, model: Model, thorough: bool) -> Outputs:
        targets = self.data.sentences(self.split, self.rows[places])
        scored = list(map(responses.from_phonemes, targets, outputs["phonemes"], strict=True))
        said, found = (
            np.array([each[key] for each in scored], object) for key in ("response", "category")
        )
        return {"response": said, "naming_category": found, "right": found == "correct"}

    def chance_levels(self) -> Mapping[str, float]:
        return {"accuracy": 0.0}

    def statements(self, answers: Answers) -> list[Statement]:
        return list(zip(answers["response"], answers["naming_category"], strict=True))


def _is_in(category: str, answers: Answers) -> np.ndarray:
    return answers["naming_category"] == category


for _category, _meaning in _ERRORS.items():
    measures.register(
        f"{_category}_rate",
        functools.partial(_is_in, _category),
        label=_category.capitalize(),
        direction=-1,
        meaning=f"The share of responses that are {_meaning}.",
        needs="naming_category",
    )
