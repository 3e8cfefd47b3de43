"""A sender names a target in symbols of its own, and a receiver picks it from among distractors."""

import contextlib
from collections.abc import Iterator, Sequence

import numpy as np
import tensorflow as tf

from tfdegen.images.decoding import decode_batch, fingerprint
from tfdegen.nn import draws
from tfdegen.nn.damage import Damage
from tfdegen.nn.players import Players
from tfdegen.scoring import codes, intervals
from tfdegen.shapeworld import COLOR_NAMES, SHAPE_NAMES
from tfdegen.shapeworld.world import rendering
from tfdegen.shapeworld.world.draws import Draws
from tfdegen.tasks.scenes import SceneTask
from tfdegen.tasks.serving import Endpoints, Serving
from tfdegen.tasks.task import Answers, Picture, Scorer, Tensors
from tfdegen.training.step import Batch, Scores, Totals

# The control: players who succeed on pictures of nothing have a code for pixels, not for objects.
NOISE = "noise"
_NOISE_DEVIATION = 0.25


class ReferenceGame(SceneTask):
    """An example's distractors are the pictures that follow it in the data."""

    headline = "success"
    true_only = True
    network: Players

    def build_network(self) -> Players:
        return Players(self.config.model, self.image_size)

    def splits(self) -> Sequence[str]:
        return [*super().splits(), NOISE]

    def split_size(self, split: str) -> int | None:
        return None if split == NOISE else super().split_size(split)

    def data_identity(self, split: str) -> object:
        return super().data_identity(split), self.config.model.distractors

    def training_batch(self, positions: np.ndarray) -> Batch:
        model = self.config.model
        places = positions[:, None] + np.arange(1 + (model.train_distractors or model.distractors))
        pixels = self.source.stream(places.ravel()).images
        return {"images": pixels.reshape(*places.shape, *pixels.shape[1:]), "keys": positions}

    def labelled(self, split: str, rows: np.ndarray) -> Batch:
        return self.stimuli(split, rows)

    def stimuli(self, split: str, rows: np.ndarray) -> Batch:
        # Withheld objects are few, and would often meet their own kind as distractors.
        others = "validation" if split == "withheld" else split
        later = range(1, self.config.model.distractors + 1)
        pixels = [self._images(split, rows), *(self._images(others, rows + n) for n in later)]
        return {"images": np.stack(pixels, 1), "keys": fingerprint(pixels[0]).numpy()}

    def losses(self, batch: Tensors, damage: Damage, training: bool) -> Totals:
        model, noise = self.config.model, None
        if training:
            keys = draws.mix(self.config.seed, batch["keys"])
            noise = draws.gumbel(keys, model.length * model.symbols)
            noise = tf.reshape(noise, [-1, model.length, model.symbols])
        features = self.network.see(batch["images"], training)
        logits = self.network.receive(self.network.send(features, damage, noise), features)
        count = tf.shape(logits)[0]
        return {
            "loss": (-tf.reduce_sum(tf.nn.log_softmax(logits)[:, 0]), count),
            "success": (tf.math.count_nonzero(_succeeds(logits)), count),
        }

    def respond(self, stimuli: Tensors, damage: Damage, beam_size: int) -> dict[str, tf.Tensor]:
        features = self.network.see(stimuli["images"], False)
        message = self.network.send(features, damage, None)
        logits = self.network.receive(message, features)
        return {"message": tf.argmax(message, 2, tf.int32), "success": _succeeds(logits)}

    @contextlib.contextmanager
    def scorer(self, split: str, count: int, thorough: bool) -> Iterator[Scorer]:
        # Noise has no meaning, so its topographic similarity is undefined.
        meanings = np.zeros((count, 1))
        if split != NOISE:
            worlds = self.source.records(split, count).worlds
            tallies = [
                (values[..., None] == np.arange(len(names))).sum(axis=1)
                for values, names in ((worlds.color, COLOR_NAMES), (worlds.shape, SHAPE_NAMES))
            ]
            meanings = np.concatenate(tallies, axis=1)

        def score(answers: Answers) -> Scores:
            flags = {"success": answers.outputs["success"]}
            scores = (
                intervals.proportions(flags, answers.rows, answers.patients)
                if thorough
                else intervals.estimate(intervals.means(flags), len(answers.rows))
            )
            messages = answers.outputs["message"]
            return scores | codes.describe(
                messages, meanings[answers.rows], answers.patients, thorough
            )

        yield score

    def pictures(self, split: str, rows: Sequence[int]) -> list[Picture]:
        """The target, with its distractors to the right of it."""
        rounds = self.stimuli(split, np.array(rows))["images"]
        return [
            Picture(f"{split} {row}", rendering.png(np.hstack(pixels)), ())
            for row, pixels in zip(rows, rounds, strict=True)
        ]

    def statements(self, split: str, answers: Answers) -> list[tuple[str, str | None]]:
        return [
            (" ".join(map(str, message)), "right" if success else "wrong")
            for message, success in zip(
                answers.outputs["message"], answers.outputs["success"], strict=True
            )
        ]

    def endpoints(self, serving: Serving) -> Endpoints:
        def serve(
            image: tf.Tensor, distractor: tf.Tensor, inference_dropout: tf.Tensor, seed: tf.Tensor
        ) -> Tensors:
            pixels = [decode_batch(each, self.image_size) for each in (image, distractor)]
            damage = serving.damage(fingerprint(pixels[0]), inference_dropout, seed)
            return self.respond({"images": tf.stack(pixels, 1)}, damage, 1)

        return serving.plain_and_lesioned(serve, image=tf.string, distractor=tf.string)

    def _images(self, split: str, rows: np.ndarray) -> np.ndarray:
        if split != NOISE:
            size = self.source.size(split)
            return self.source.take(split, rows % size if size else rows).images
        pixels = np.full((len(rows), self.image_size, self.image_size, 3), 128, np.uint8)
        rendering.add_noise(pixels, _NOISE_DEVIATION, Draws.seeded(0, NOISE, rows))
        return pixels


def _succeeds(logits: tf.Tensor) -> tf.Tensor:
    """A tie is a failure, or the target's place would count in its favour."""
    return logits[:, 0] > tf.reduce_max(logits[:, 1:], 1)
