"""What the ShapeWorld tasks share: their examples, vocabulary and vision network."""

import dataclasses
import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from tfdegen import shapeworld
from tfdegen.config import SceneConfig
from tfdegen.data.scenes import Examples, FreshScenes, SceneData, StoredScenes
from tfdegen.data.splits import Batch
from tfdegen.data.vocabulary import Vocabulary
from tfdegen.errors import UserError
from tfdegen.nn.vision import Vision
from tfdegen.shapeworld.generation import clip_art
from tfdegen.shapeworld.judging import breakdown
from tfdegen.store.runs import Run
from tfdegen.tasks.task import Task, Tensors
from tfdegen.training import checkpoints
from tfdegen.training.step import Totals


class SceneTask(Task):
    # Whether the task learns only from true captions.
    true_only = False
    config: SceneConfig

    def summarize_data(self) -> dict[str, Any]:
        if self.run.data_dir:
            if self.config.data.captions_per_image > 1:
                raise UserError("records have one caption an image; set data.captions_per_image=1")
            data_summary = StoredScenes.describe(self.run.data_dir)
        else:
            data_summary = {
                "dataset": shapeworld.Dataset.load(self.config.data.dataset).to_document()
            }
        dataset = shapeworld.Dataset.from_document(data_summary["dataset"])
        if dataset.config.appearance.clip_art and not self.run.data_dir:
            data_summary["clip_art"] = clip_art.checksums(dataset.config.appearance)
        return {"words": sorted(dataset.grammar.words), **data_summary}

    @functools.cached_property
    def data(self) -> SceneData:
        if not self.run.data_dir:
            captions = self.config.data.captions_per_image, self.config.data.both_labels
            return FreshScenes(self.dataset, self.true_only, self.config.seed, *captions)
        return StoredScenes(self.run.data_dir, self.true_only, self.config.seed, self._require_like)

    @functools.cached_property
    def dataset(self) -> shapeworld.Dataset:
        return shapeworld.Dataset.from_document(
            self.data_summary["dataset"], self.config.data.dataset
        )

    @functools.cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary.of(self.data_summary["words"])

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

    def watched_splits(self) -> Sequence[str]:
        differs = {"withheld": True, "test": bool(self.dataset.config.withheld.counts)}
        return ["validation", *(split for split in self.data.splits() if differs.get(split))]

    def training_sentences(self) -> list[str]:
        tested_on_other_data = self.run.data_dir and "records" not in self.data_summary
        data = FreshScenes(self.dataset, self.true_only) if tested_on_other_data else self.data
        return data.training_sample.captions.ravel().tolist()

    def twins(self, split: str) -> list[int]:
        seed = (
            self.data_summary["records"][0][0]
            if "records" in self.data_summary
            else self.config.seed
        )
        return self.data.twins(split, self.dataset, seed)

    def training_batch(self, positions: np.ndarray) -> Batch:
        examples = self.data.stream(positions)
        count = examples.captions.shape[1]
        return self._batch(examples, positions[:, None] * count + np.arange(count))

    def labelled(self, split: str, rows: np.ndarray) -> Batch:
        return self._batch(self.data.take(split, rows), rows[:, None])

    def tokens(self, captions: np.ndarray) -> np.ndarray:
        """Sentences of any shape to tokens, with one more axis."""
        # A closed language repeats its sentences.
        numbers: dict[str, int] = {}
        rows = [numbers.setdefault(each, len(numbers)) for each in captions.ravel().tolist()]
        tokens = self.vocabulary.encode(map(breakdown.free_words, numbers), self.sentence_width)
        return tokens[rows].reshape(*captions.shape, -1)

    def with_object_loss(self, totals: Totals, seen: Any, batch: Tensors, training: bool) -> Totals:
        """Adds the side loss in training, so that validation compares like with like."""
        weight = self.config.model.object_loss
        if not (weight and training):
            return totals
        side = self._object_loss(seen, batch)
        main, count = totals["loss"]
        captions = tf.cast(tf.shape(batch["tokens"])[1], tf.float32)
        return totals | {
            "loss": (main + weight * captions * side, count),
            "object_loss": (side, tf.shape(batch["tokens"])[0]),
        }

    def _object_loss(self, seen: Any, batch: Tensors) -> tf.Tensor:
        vision: Vision = self.network.vision
        return vision.object_loss(seen, batch["centres"], batch["shapes"], batch["colors"])

    def _require_like(self, split: str, other: shapeworld.Dataset) -> None:
        ours = self.dataset
        if other.config.captions.language != ours.config.captions.language:
            raise UserError(
                f"{self.run.data_dir} is in {other.config.captions.language}, and "
                f"{self.run.folder} learnt {ours.config.captions.language}; generate it in that"
            )
        if other.config.appearance.names != ours.config.appearance.names:
            raise UserError(
                f"{self.run.data_dir} has other objects than {self.run.folder} has words for; "
                "generate it with the run's appearance.clip_art and names"
            )
        combinations = dataclasses.replace(other.config.withheld, counts=())
        withholding = dataclasses.replace(other.config, withheld=combinations)
        if split == "withheld" and (seen := withholding.withheld_but_shown_by(ours.config)):
            raise UserError(
                f"{self.run.folder} was trained on what this split withholds ({', '.join(seen)}); "
                "choose another --split, or train a run that withholds it too"
            )
        if other.resolution != ours.resolution:
            raise UserError(
                f"{self.run.folder} needs images of {ours.resolution} pixels, not "
                f"{other.resolution}; generate them with that worlds.resolution"
            )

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
