"""The model chooses: whether a caption is true, which object it sees, or which picture is meant."""

import functools
from collections.abc import Mapping, Sequence

import numpy as np

from tfdegen.data.rounds import NOISE, Rounds
from tfdegen.data.scenes import OBJECT_NAMES
from tfdegen.data.splits import Picture
from tfdegen.evaluations.evaluation import Predict, SceneEvaluation, Statement, graded, register
from tfdegen.models import Model, Outputs
from tfdegen.scoring import measures
from tfdegen.scoring.answers import Answers
from tfdegen.shapeworld import COLOR_NAMES, SHAPE_NAMES
from tfdegen.shapeworld.judging import breakdown


@register
class Agreement(SceneEvaluation):
    name = "agreement"
    abilities = ("agree",)
    asks_in_order = True
    headline = "accuracy"

    def ask(self, predict: Predict, places: np.ndarray) -> Outputs:
        return predict("agree", self.stimuli(places, sentences=True))

    def mark(self, outputs: Outputs, places: np.ndarray, model: Model, thorough: bool) -> Outputs:
        says_yes = outputs["agreement"] > 0.5
        marks = {"right": says_yes == self.examples.labels[places, 0]}
        if not thorough:
            return marks
        marks["says_yes"] = says_yes
        if breakdown.WRITTEN in self._groups and model.vocabulary:
            sentences = self.examples.captions[places, 0].tolist()
            taught = {
                w for text in set(model.training_sentences()) for w in breakdown.free_words(text)
            }
            total, unknown, untaught = (
                np.array(list(map(len, breakdown.words_outside(sentences, known))))
                for known in ((), model.vocabulary, taught)
            )
            marks |= {"word_count": total, "unknown_words": unknown}
            marks["untrained_words"] = untaught - unknown
        return marks

    def measures(self, answers: Answers) -> list[measures.Measure]:
        """With the accuracy on each kind of example."""
        if "says_yes" not in answers:
            return super().measures(answers)
        groups = {name: functools.partial(_among, each) for name, each in self._groups.items()}
        if "unknown_words" in answers:
            groups["known_words"] = functools.partial(_has_unknown_words, False)
            groups["unknown_words"] = functools.partial(_has_unknown_words, True)
        parts = [measures.share_within("accuracy", *group) for group in groups.items()]
        return super().measures(answers) + parts

    def pictures(self, places: Sequence[int]) -> list[Picture]:
        asked = self.examples[np.array(places)]
        return [
            Picture(picture.name, picture.image, (f"{caption} ({str(label).lower()})",))
            for picture, caption, label in zip(
                super().pictures(places), asked.captions[:, 0], asked.labels[:, 0], strict=True
            )
        ]

    def statements(self, answers: Answers) -> list[Statement]:
        pairs = zip(answers["agreement"], self.examples.captions[answers.rows, 0], strict=True)
        texts = [
            f"{'Agrees' if score > 0.5 else 'Disagrees'} ({score:.2f}): {caption}"
            for score, caption in pairs
        ]
        return graded(texts, answers["right"])

    @functools.cached_property
    def _groups(self) -> dict[str, np.ndarray]:
        examples, dataset = self.examples, self.data.dataset
        groups = {"true": examples.labels[:, 0]}
        columns = [("", examples.constructions[:, 0]), ("false_", examples.false_kinds[:, 0])]
        if {"count", "partitive", "proportion"}.intersection(columns[0][1]):
            sentences = examples.captions[:, 0].tolist()
            columns.append(("quantifier_", breakdown.quantifiers(sentences, dataset.grammar)))
        if dataset.config.withheld.counts:
            columns.append(("objects_", examples.worlds.count))
        for prefix, names in columns:
            groups |= {f"{prefix}{name}": names == name for name in sorted(set(names) - {""})}
        return groups


def _among(members: np.ndarray, answers: Answers) -> np.ndarray:
    return members[answers.rows]


def _has_unknown_words(wanted: bool, answers: Answers) -> np.ndarray:
    return (answers["unknown_words"] > 0) == wanted


@register
class Recognition(SceneEvaluation):
    name = "recognition"
    abilities = ("recognize",)
    asks_in_order = True
    headline = "accuracy"

    def ask(self, predict: Predict, places: np.ndarray) -> Outputs:
        return predict("recognize", self.stimuli(places))

    def mark(self, outputs: Outputs, places: np.ndarray, model: Model, thorough: bool) -> Outputs:
        wanted = np.array(OBJECT_NAMES, object)[self.examples.worlds.combination[places, 0]]
        return {"right": outputs["name"] == wanted}

    def chance_levels(self) -> Mapping[str, float]:
        kinds = len(np.unique(self.examples.worlds.combination[:, 0]))
        return {"accuracy": 1 / kinds if kinds > 1 else 0.0}

    def statements(self, answers: Answers) -> list[Statement]:
        return graded(answers["name"].tolist(), answers["right"])


@register
class Game(SceneEvaluation):
    name = "game"
    abilities = ("play",)
    data_type = Rounds
    headline = "success"

    def ask(self, predict: Predict, places: np.ndarray) -> Outputs:
        return predict("play", self.stimuli(places))

    def mark(self, outputs: Outputs, places: np.ndarray, model: Model, thorough: bool) -> Outputs:
        # Noise has no meaning, so its topographic similarity is undefined.
        if self.split == NOISE:
            return {"meaning": np.zeros((len(places), 1))}
        worlds = self.examples.worlds[places]
        counts = [
            (values[..., None] == np.arange(len(names))).sum(axis=1)
            for values, names in ((worlds.color, COLOR_NAMES), (worlds.shape, SHAPE_NAMES))
        ]
        return {"meaning": np.concatenate(counts, axis=1)}

    def chance_levels(self) -> Mapping[str, float]:
        return {"success": 1 / (1 + self.data.distractors)}

    def statements(self, answers: Answers) -> list[Statement]:
        return graded([" ".join(map(str, each)) for each in answers["message"]], answers["success"])
