"""Describing ShapeWorld scenes, where each sentence can be judged against the world."""

import dataclasses
from collections.abc import Callable, Sequence

import keras
import tensorflow as tf

from tfdegen.config import SceneCaptioningConfig
from tfdegen.errors import UserError
from tfdegen.lesion.hooks import Hooks
from tfdegen.nn.captioner import Captioner
from tfdegen.nn.vision import PooledVision
from tfdegen.shapeworld.judging import breakdown
from tfdegen.tasks.decoder import CaptionerTask, DecoderTask
from tfdegen.tasks.scenes import SceneTask
from tfdegen.tasks.task import Ability, Sight, Tensors
from tfdegen.training.step import Totals


class SceneCaptioning(SceneTask, DecoderTask, CaptionerTask):
    true_only = True
    config: SceneCaptioningConfig

    @property
    def sentence_width(self) -> int:
        return self.model.max_words + 1

    def build_network(self) -> Captioner:
        model = self.config.model
        if model.vision == "none":
            raise UserError("a captioner needs a vision network; set model.vision")
        self._vision = vision = PooledVision(model, self.image_size)
        return Captioner(model, len(self.vocabulary.words), vision.outputs, vision)

    def split_words(self, sentences: Sequence[str]) -> list[Sequence[str]]:
        return [breakdown.free_words(sentence) for sentence in sentences]

    def features(self, batch: Tensors, training: bool) -> tf.Tensor:
        return batch["seen"] if "seen" in batch else self._see(batch["images"], training)

    def abilities(self) -> dict[str, Ability]:
        sight, own = Sight(self._vision, self._see), super().abilities()
        return {name: dataclasses.replace(each, sight=sight) for name, each in own.items()}

    def losses(self, batch: Tensors, hooks: Hooks, training: bool) -> Totals:
        grid = self._vision.see(batch["images"], training)
        totals = self.word_losses(self._vision.pool(grid), batch["tokens"], hooks, training)
        return self.with_object_loss(totals, grid, batch, training)

    def image_input(
        self, weights: str | None, portable: bool
    ) -> tuple[Callable[[tf.Tensor], dict[str, tf.Tensor]], list[keras.layers.Layer]]:
        return lambda pixels: {"images": pixels}, []

    def _see(self, images: tf.Tensor, training: bool = False) -> tf.Tensor:
        return self._vision.pool(self._vision.see(images, training))
