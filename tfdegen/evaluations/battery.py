"""The clinic's battery. Each example is a scene to describe, and one item of each other test."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tfdegen import shapeworld
from tfdegen.data import battery, descriptions
from tfdegen.data.splits import Batch, chunks
from tfdegen.evaluations.evaluation import Predict, SceneEvaluation, Statement, register
from tfdegen.models import Model, Outputs
from tfdegen.scoring import measures
from tfdegen.scoring.answers import Answers
from tfdegen.scoring.battery import SCORES, content_score, words_repeated
from tfdegen.shapeworld import COLOR_NAMES, SHAPE_NAMES
from tfdegen.shapeworld.judging import content

_AT_ONCE = 250
_LEVELS = {"comprehension": battery.REQUESTS, "repetition": battery.ECHOES}
_NAMES = {*COLOR_NAMES, *SHAPE_NAMES}


@register
class Battery(SceneEvaluation):
    """After the five scores of the Western Aphasia Battery."""

    name = "battery"
    abilities = ("describe", "name_object", "comprehend", "repeat")
    headline = "quotient"
    # The objects in each test's pictures, where the model has been shown them already.
    _seen: Mapping[str, np.ndarray] = {}

    def show(self, model: Model) -> None:
        """Has the model see every picture once, for conditions that leave its vision's weights."""
        places = chunks(np.arange(len(self.rows)), _AT_ONCE)
        self._seen = {
            test: model.predict("see", (self._stimuli(test, each) for each in places))["objects"]
            for test in self.abilities[:3]
        }

    def ask(self, predict: Predict, places: np.ndarray) -> Outputs:
        outputs: Outputs = {}
        for test in self.abilities:
            outputs |= predict(test, (self._stimuli(test, at) for at in chunks(places, _AT_ONCE)))
        return outputs

    def mark(self, outputs: Outputs, places: np.ndarray, model: Model, thorough: bool) -> Outputs:
        said, worlds = outputs["caption"].tolist(), self.examples.worlds[places]
        assessments = shapeworld.assess(said, worlds, free=True)
        named = zip(outputs["named"], places, strict=True)
        repeated = zip(outputs["repeated"], places, strict=True)
        scores = {
            "fluency": list(map(descriptions.fluency, said, worlds.count.tolist())),
            "content": [content_score(each.content.concepts) for each in assessments],
            "naming": [_NAMES & set(text.split()) == set(self.names[at]) for text, at in named],
            "comprehension": outputs["chosen"] == self.requests.answers[places],
            "repetition": [
                words_repeated(self.echoes[at], text.replace(descriptions.PAUSE, " ").split())
                for text, at in repeated
            ],
        }
        marks = {name: np.array(scores[name], float) for name in SCORES}
        verdicts = np.array([each.verdict for each in assessments], object)
        marks |= {"level": self._levels[places], "verdict": verdicts}
        return marks | (content.columns(assessments) if thorough else {})

    def chance_levels(self) -> Mapping[str, float]:
        return {"comprehension": 1 / battery.CHOICES, "quotient": 1 / battery.CHOICES / len(SCORES)}

    def measures(self, answers: Answers) -> list[measures.Measure]:
        return super().measures(answers) + [
            measures.share_within(score, name, functools.partial(_is_at, level))
            for score, names in _LEVELS.items()
            for level, name in enumerate(names)
        ]

    def statements(self, answers: Answers) -> list[Statement]:
        return list(zip(answers["caption"], answers["verdict"], strict=True))

    def human_sentences(self) -> Sequence[Sequence[str]]:
        said = descriptions.describe(self.examples.worlds, self._keys)
        return [[" ".join(f"{' '.join(sentence)}." for sentence in each)] for each in said]

    def identity(self) -> dict[str, object]:
        return super().identity() | {"words": descriptions.WORDS}

    @functools.cached_property
    def requests(self) -> battery.Requests:
        return battery.requests(self._keys, self._levels, self._look)

    @functools.cached_property
    def echoes(self) -> list[descriptions.Sentence]:
        return battery.echoes(self._keys, self._levels)

    @functools.cached_property
    def names(self) -> list[descriptions.Thing]:
        colors, shapes = self._objects.color[:, 0], self._objects.shape[:, 0]
        pairs = zip(colors, shapes, strict=True)
        return [descriptions.Thing(COLOR_NAMES[color], SHAPE_NAMES[shape]) for color, shape in pairs]

    def images(self, test: str, places: np.ndarray) -> np.ndarray:
        """Those of `comprehend` have one more axis, for the choices."""
        if test == "describe":
            return self.data.stimuli(self.split, self.rows[places])["images"]
        if test == "name_object":
            return shapeworld.render(self._objects[places], self._look.resolution)
        rows = places[:, None] * battery.CHOICES + np.arange(battery.CHOICES)
        pixels = shapeworld.render(self.requests.pictures[rows.ravel()], self._look.resolution)
        return pixels.reshape(*rows.shape, *pixels.shape[1:])

    def _stimuli(self, test: str, places: np.ndarray) -> Batch:
        stimuli = {"keys": self._keys[places] + self.abilities.index(test)}
        if test in self._seen:
            stimuli["objects"] = self._seen[test][places]
        elif test != "repeat":
            stimuli["images"] = self.images(test, places)
        heard = {"comprehend": self.requests.sentences, "repeat": self.echoes}.get(test)
        if heard:
            stimuli["sentences"] = np.array([" ".join(heard[at]) for at in places], object)
        return stimuli

    @property
    def _look(self) -> Any:
        return self.data.dataset.config.worlds

    @functools.cached_property
    def _keys(self) -> np.ndarray:
        return battery.keys_of(self.split, self.rows)

    @functools.cached_property
    def _levels(self) -> np.ndarray:
        return self.rows % len(battery.REQUESTS)

    @functools.cached_property
    def _objects(self) -> shapeworld.Worlds:
        return battery.objects_to_name(self._keys, self._look)


def _is_at(level: int, answers: Answers) -> np.ndarray:
    return answers["level"] == level
