"""What the ShapeWorld tasks share: their examples, vocabulary and vision network."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from tfdegen import shapeworld
from tfdegen.data.vocabulary import Vocabulary
from tfdegen.images.decoding import fingerprint
from tfdegen.nn.vision import Vision
from tfdegen.shapeworld.world import rendering
from tfdegen.store.runs import Run
from tfdegen.tasks.scene_sources import Examples, FreshScenes, Source, StoredScenes
from tfdegen.tasks.task import Picture, Task, Tensors
from tfdegen.training import checkpoints
from tfdegen.training.step import Batch, Totals


class SceneTask(Task):
    # Whether the task learns only from true captions.
    true_only = False

    def learn_facts(self) -> dict[str, Any]:
        facts: dict[str, Any] = {"words": sorted(shapeworld.WORDS)}
        if self.run.data_dir:
            return facts | StoredScenes.describe(self.run.data_dir)
        return facts | {"dataset": shapeworld.Dataset.load(self.config.data.dataset).to_document()}

    @functools.cached_property
    def dataset(self) -> shapeworld.Dataset:
        return shapeworld.Dataset.from_document(self.facts["dataset"], self.config.data.dataset)

    @functools.cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary.of(self.facts["words"])

    @functools.cached_property
    def source(self) -> Source:
        if self.run.data_dir:
            return StoredScenes(self.run.data_dir, self.config, self.true_only)
        return FreshScenes(self.dataset, self.config, self.true_only)

    @property
    def image_size(self) -> int:
        return self.dataset.resolution

    @property
    def sentence_width(self) -> int:
        return self.dataset.max_words

    def initialize(self) -> None:
        super().initialize()
        if source := self.config.model.pretrained_vision:
            weights = {
                weight.path: weight
                for layer in self.network.vision.stack
                for weight in layer.weights
            }
            checkpoints.load(Run.open_trained(Path(source)).best_checkpoint, weights)

    def splits(self) -> Sequence[str]:
        return self.source.splits

    def watched_splits(self) -> Sequence[str]:
        differs = {"withheld": True, "test": bool(self.dataset.config.withheld.counts)}
        return ["validation", *(split for split in self.splits() if differs.get(split))]

    def split_size(self, split: str) -> int | None:
        return self.source.size(split)

    def data_identity(self, split: str) -> object:
        return self.config.task, self.facts["dataset"], self.run.data_dir

    @property
    def epoch_size(self) -> int | None:
        return self.source.size("train")

    def training_batch(self, positions: np.ndarray) -> Batch:
        examples = self.source.stream(positions)
        count = examples.captions.shape[1]
        return self._batch(examples, positions[:, None] * count + np.arange(count))

    def labelled(self, split: str, rows: np.ndarray) -> Batch:
        return self._batch(self.source.take(split, rows), rows[:, None])

    def stimuli(self, split: str, rows: np.ndarray) -> Batch:
        pixels = self.source.take(split, rows).images
        return {"images": pixels, "keys": fingerprint(pixels).numpy()}

    def pictures(self, split: str, rows: Sequence[int]) -> list[Picture]:
        examples = self.source.take(split, np.array(rows))
        return [
            Picture(f"{split} {row}", rendering.png(pixels), tuple(captions[labels]))
            for row, pixels, captions, labels in zip(
                rows, examples.images, examples.captions, examples.labels, strict=True
            )
        ]

    def tokens(self, captions: np.ndarray) -> np.ndarray:
        """Sentences of any shape to tokens, with one more axis."""
        joined = b"".join(map(self._sentence_tokens, captions.ravel().tolist()))
        return np.frombuffer(joined, np.int32).reshape(*captions.shape, -1)

    def with_object_loss(
        self, totals: Totals, grid: tf.Tensor, batch: Tensors, training: bool
    ) -> Totals:
        """Adds the side loss in training, so that validation compares like with like."""
        weight = self.config.model.object_loss
        if not (weight and training):
            return totals
        vision: Vision = self.network.vision
        side = vision.object_loss(grid, batch["centres"], batch["shapes"], batch["colors"])
        main, count = totals["loss"]
        captions = tf.cast(tf.shape(batch["tokens"])[1], tf.float32)
        return totals | {
            "loss": (main + weight * captions * side, count),
            "object_loss": (side, tf.shape(grid)[0]),
        }

    @functools.cached_property
    def _sentence_tokens(self) -> Any:
        # A closed language repeats its sentences.
        @functools.lru_cache(2**16)
        def tokens(sentence: str) -> bytes:
            words = shapeworld.split_words(sentence)
            return self.vocabulary.encode([words], self.sentence_width).tobytes()

        return tokens

    def _batch(self, examples: Examples, keys: np.ndarray) -> Batch:
        return {
            "images": examples.images,
            "tokens": self.tokens(examples.captions),
            "labels": examples.labels,
            "centres": examples.worlds.center,
            "shapes": examples.worlds.shape.astype(np.int32),
            "colors": examples.worlds.color.astype(np.int32),
            "keys": keys,
        }
