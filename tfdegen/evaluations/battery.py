"""The clinic's battery. Each example is a scene to describe, and one item of each other test."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from tfdegen import shapeworld
from tfdegen.data import battery, descriptions
from tfdegen.data.splits import Batch, chunks
from tfdegen.evaluations.evaluation import Predict, SceneEvaluation, Statement, register
from tfdegen.models import Model, Outputs
from tfdegen.scoring import measures
from tfdegen.scoring.answers import Answers
from tfdegen.scoring.battery import LEVELS, SCORES, Sample, content_score, words_repeated
from tfdegen.shapeworld import COLOR_NAMES, SHAPE_NAMES
from tfdegen.shapeworld.judging import content
from tfdegen.shapeworld.world import rendering

_AT_ONCE = 500
_NAMES = {*COLOR_NAMES, *SHAPE_NAMES}


@register
class Battery(SceneEvaluation):
    """After the five scores of the Western Aphasia Battery."""

    name = "battery"
    abilities = ("describe", "name_object", "comprehend", "repeat")
    headline = "quotient"
    asks_in_order = True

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
            "fluency": list(map(descriptions.fluency, said, worlds.count.tolist(), strict=True)),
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
            for score, names in LEVELS.items()
            for level, name in enumerate(names)
        ]

    def statements(self, answers: Answers) -> list[Statement]:
        return list(zip(answers["caption"], answers["verdict"], strict=True))

    def human_sentences(self) -> Sequence[Sequence[str]]:
        said = descriptions.describe(self.examples.worlds, self._keys)
        return [[" ".join(f"{' '.join(sentence)}." for sentence in each)] for each in said]

    def samples(self, answers: Answers) -> dict[str, list[Sample]]:
        """Each test's items, with one patient's marked answers."""

        def pictures(ability: str, place: int) -> list[bytes]:
            (card,) = self._images(ability, np.array([place]))
            return list(map(rendering.png, card.reshape(-1, card.shape[1], *card.shape[1:])))

        def items(
            asked: Iterable[Sequence[str]], said: Iterable[str], score: str, ability: str
        ) -> list[Sample]:
            columns = zip(asked, said, answers[score].tolist(), strict=True)
            return [
                Sample(
                    " ".join(words),
                    answer,
                    mark,
                    functools.partial(pictures, ability, place) if ability else list,
                )
                for place, (words, answer, mark) in enumerate(columns)
            ]

        chosen = [f"picture {number + 1}" for number in answers["chosen"]]
        return {
            "description": items([()] * len(answers), answers["caption"], "content", "describe"),
            "naming": items(self.names, answers["named"], "naming", "name_object"),
            "comprehension": items(self.requests.sentences, chosen, "comprehension", "comprehend"),
            "repetition": items(self.echoes, answers["repeated"], "repetition", ""),
        }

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
        return [
            descriptions.Thing(COLOR_NAMES[color], SHAPE_NAMES[shape]) for color, shape in pairs
        ]

    def _images(self, ability: str, places: np.ndarray) -> np.ndarray:
        """Those of `comprehend` are cards, with the choices one under another."""
        if ability == "describe":
            return self.data.stimuli(self.split, self.rows[places])["images"]
        if ability == "name_object":
            return shapeworld.render(self._objects[places], self._look.resolution)
        rows = places[:, None] * battery.CHOICES + np.arange(battery.CHOICES)
        pixels = shapeworld.render(self.requests.pictures[rows.ravel()], self._look.resolution)
        return pixels.reshape(len(places), -1, *pixels.shape[2:])

    def _stimuli(self, test: str, places: np.ndarray) -> Batch:
        stimuli = {"keys": self._keys[places] + self.abilities.index(test)}
        if test != "repeat":
            # Conditions that share a batch ask about the same items.
            distinct, each = np.unique(places, return_inverse=True)
            stimuli["images"] = self._images(test, distinct)[each]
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
