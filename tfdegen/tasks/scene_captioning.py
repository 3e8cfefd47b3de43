"""Describing ShapeWorld scenes, where each sentence can be judged against the world."""

import contextlib
import functools
from collections.abc import Callable, Iterator

import keras
import numpy as np
import tensorflow as tf

from tfdegen import shapeworld
from tfdegen.errors import UserError
from tfdegen.nn.captioner import Captioner
from tfdegen.nn.damage import Damage
from tfdegen.nn.vision import PooledVision
from tfdegen.scoring import intervals
from tfdegen.shapeworld.judging import diagnosis
from tfdegen.tasks.describing import Seeing
from tfdegen.tasks.scene_sources import Examples
from tfdegen.tasks.scenes import SceneTask
from tfdegen.tasks.task import Answers, Scorer, Tensors
from tfdegen.training.step import Scores, Totals

# Informativeness counts among this many training scenes, so it is at most 13 bits.
_OTHER_SCENES = 8192


class SceneCaptioning(SceneTask, Seeing):
    headline = "true_rate"
    true_only = True

    @property
    def sentence_width(self) -> int:
        return self.model.max_words + 1

    def build_network(self) -> Captioner:
        model = self.config.model
        if model.vision == "none":
            raise UserError("a captioner needs a vision network; set model.vision")
        self._vision = vision = PooledVision(model, self.image_size)
        return Captioner(model, len(self.vocabulary.words), vision.outputs, vision)

    def features(self, batch: Tensors, training: bool) -> tf.Tensor:
        return self._vision.pool(self._vision.see(batch["images"], training))

    def losses(self, batch: Tensors, damage: Damage, training: bool) -> Totals:
        grid = self._vision.see(batch["images"], training)
        totals = self.word_losses(self._vision.pool(grid), batch["tokens"], damage, training)
        return self.with_object_loss(totals, grid, batch, training)

    def eye(
        self, weights: str | None, portable: bool
    ) -> tuple[Callable[[tf.Tensor], dict[str, tf.Tensor]], list[keras.layers.Layer]]:
        return lambda pixels: {"images": pixels}, []

    def training_sentences(self) -> list[str]:
        return self._others.captions.ravel().tolist()

    @contextlib.contextmanager
    def scorer(self, split: str, count: int, thorough: bool) -> Iterator[Scorer]:
        worlds = self.source.records(split, count).worlds
        bits = diagnosis.Informativeness(self._others.worlds) if thorough else None

        def score(answers: Answers) -> Scores:
            captions, scenes = answers.outputs["caption"].tolist(), worlds[answers.rows]
            verdicts = self._verdicts(answers, scenes)
            true = verdicts == "true"
            flags = {f"{name}_rate": verdicts == name for name in shapeworld.VERDICTS}
            flags["complete_rate"] = true & diagnosis.are_complete(captions)
            flags["over_length"] = answers.outputs["over_length"]
            if not bits:
                return intervals.estimate(intervals.means(flags), len(captions))
            false = np.flatnonzero(verdicts == "false")
            errors = diagnosis.diagnose(
                [captions[row] for row in false], scenes[false], self._known_words
            )
            for kind in diagnosis.ERROR_TYPES:
                flags[f"error_{kind}"] = np.full(len(captions), np.nan)
                flags[f"error_{kind}"][false] = [error.kind == kind for error in errors]
            said = [bits(text) if ok else np.nan for text, ok in zip(captions, true, strict=True)]
            statistic = intervals.means({"informativeness": said})
            return intervals.proportions(
                flags, answers.rows, answers.patients
            ) | intervals.bootstrap(statistic, answers.rows, answers.patients)

        yield score

    def statements(self, split: str, answers: Answers) -> list[tuple[str, str | None]]:
        verdicts = self._verdicts(answers, self._worlds(split, answers))
        said = super().statements(split, answers)
        return [(text, str(verdict)) for (text, _), verdict in zip(said, verdicts, strict=True)]

    def corrections(self, split: str, answers: Answers) -> list[dict[int, str]]:
        captions, worlds = answers.outputs["caption"].tolist(), self._worlds(split, answers)
        false = np.flatnonzero(self._verdicts(answers, worlds) == "false")
        errors = diagnosis.diagnose(
            [captions[row] for row in false], worlds[false], self._known_words
        )
        targets = dict(zip(false.tolist(), (error.targets for error in errors), strict=True))
        return [targets.get(row, {}) for row in range(len(captions))]

    def _worlds(self, split: str, answers: Answers) -> shapeworld.Worlds:
        return self.source.records(split, answers.rows.max() + 1).worlds[answers.rows]

    def _verdicts(self, answers: Answers, worlds: shapeworld.Worlds) -> np.ndarray:
        """A sentence that never ended is not a sentence, whatever its first words say."""
        verdicts = np.array(shapeworld.judge(answers.outputs["caption"].tolist(), worlds), object)
        return np.where(answers.outputs["over_length"], "ungrammatical", verdicts)

    @functools.cached_property
    def _others(self) -> Examples:
        return self.source.records("train", self.count("train", _OTHER_SCENES))

    @functools.cached_property
    def _known_words(self) -> set[str]:
        return {
            word for text in set(self.training_sentences()) for word in shapeworld.split_words(text)
        }
