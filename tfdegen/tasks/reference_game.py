"""A sender names a target in symbols of its own, and a receiver picks it from among distractors."""

import functools

import numpy as np
import tensorflow as tf

from tfdegen.config import GameConfig
from tfdegen.data.rounds import Rounds
from tfdegen.data.splits import Batch
from tfdegen.images.decoding import decode_batch, fingerprint
from tfdegen.lesion import draws
from tfdegen.lesion.hooks import Hooks
from tfdegen.nn.players import Players
from tfdegen.tasks.scenes import SceneTask
from tfdegen.tasks.serving import Endpoints, Serving
from tfdegen.tasks.task import Ability, Tensors
from tfdegen.training.step import Totals


class ReferenceGame(SceneTask):
    true_only = True
    config: GameConfig
    network: Players

    @functools.cached_property
    def data(self) -> Rounds:
        return Rounds(super().data, self.config.model.distractors)

    def build_network(self) -> Players:
        return Players(self.config.model, self.image_size)

    def training_batch(self, positions: np.ndarray) -> Batch:
        model = self.config.model
        places = positions[:, None] + np.arange(1 + (model.train_distractors or model.distractors))
        pixels = self.data.stream(places.ravel()).images
        return {"images": pixels.reshape(*places.shape, *pixels.shape[1:]), "keys": positions}

    def labelled(self, split: str, rows: np.ndarray) -> Batch:
        return _keyed_by_target(self.data.stimuli(split, rows))

    def losses(self, batch: Tensors, hooks: Hooks, training: bool) -> Totals:
        model, noise = self.config.model, None
        if training:
            keys = draws.mix(self.config.seed, batch["keys"])
            noise = draws.Draws(keys, model.length * model.symbols).gumbel()
            noise = tf.reshape(noise, [-1, model.length, model.symbols])
        features = self.network.see(batch["images"], training)
        logits = self.network.receive(self.network.send(features, hooks, noise), features)
        count = tf.shape(logits)[0]
        return {
            "loss": (-tf.reduce_sum(tf.nn.log_softmax(logits)[:, 0]), count),
            "success": (tf.math.count_nonzero(_succeeds(logits)), count),
        }

    def abilities(self) -> dict[str, Ability]:
        return {"play": Ability(self._play, _keyed_by_target)}

    def _play(self, stimuli: Tensors, hooks: Hooks, beam_size: int) -> dict[str, tf.Tensor]:
        features = self.network.see(stimuli["images"], False)
        message = self.network.send(features, hooks, None)
        logits = self.network.receive(message, features)
        return {"message": tf.argmax(message, 2, tf.int32), "success": _succeeds(logits)}

    def endpoints(self, serving: Serving) -> Endpoints:
        def serve(
            image: tf.Tensor, distractor: tf.Tensor, inference_dropout: tf.Tensor, seed: tf.Tensor
        ) -> Tensors:
            pixels = [decode_batch(each, self.image_size) for each in (image, distractor)]
            hooks = serving.hooks(fingerprint(pixels[0]), inference_dropout, seed)
            return self._play({"images": tf.stack(pixels, 1)}, hooks, 1)

        return serving.plain_and_lesioned(serve, image=tf.string, distractor=tf.string)


def _keyed_by_target(stimuli: Batch) -> Batch:
    return {**stimuli, "keys": fingerprint(stimuli["images"][:, 0]).numpy()}


def _succeeds(logits: tf.Tensor) -> tf.Tensor:
    """A tie is a failure, or the target's place would count in its favour."""
    return logits[:, 0] > tf.reduce_max(logits[:, 1:], 1)
