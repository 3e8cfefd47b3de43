"""Naming the one object in a scene, out of 56 coloured shapes."""

import tensorflow as tf

from tfdegen.data.scenes import OBJECT_NAMES
from tfdegen.errors import UserError
from tfdegen.images.decoding import decode_batch, fingerprint
from tfdegen.lesion.hooks import Hooks
from tfdegen.nn.classifiers import Recognizer
from tfdegen.shapeworld import SHAPE_NAMES
from tfdegen.tasks.scenes import SceneTask
from tfdegen.tasks.serving import Endpoints, Serving
from tfdegen.tasks.task import Ability, Tensors
from tfdegen.training.step import Totals


class Recognition(SceneTask):
    true_only = True
    network: Recognizer

    def build_network(self) -> Recognizer:
        if self.dataset.max_objects != 1 or self.config.model.vision == "none":
            raise UserError("recognition needs a vision network and one object in each scene")
        if self.dataset.config.appearance.clip_art:
            raise UserError("recognition names shapes; remove the data set's clip art")
        return Recognizer(self.config.model, self.image_size)

    def losses(self, batch: Tensors, hooks: Hooks, training: bool) -> Totals:
        grid = self.network.vision.see(batch["images"], training)
        logits = self.network.logits(grid, hooks)
        wanted = batch["colors"][:, 0] * len(SHAPE_NAMES) + batch["shapes"][:, 0]
        losses = tf.nn.sparse_softmax_cross_entropy_with_logits(wanted, logits)
        right, count = (
            tf.math.count_nonzero(tf.argmax(logits, 1, tf.int32) == wanted),
            tf.size(wanted),
        )
        totals = {"loss": (tf.reduce_sum(losses), count), "accuracy": (right, count)}
        return self.with_object_loss(totals, grid, batch, training)

    def abilities(self) -> dict[str, Ability]:
        return {"recognize": Ability(self._recognize)}

    def _recognize(self, stimuli: Tensors, hooks: Hooks, beam_size: int) -> dict[str, tf.Tensor]:
        logits = self.network.logits(self.network.vision.see(stimuli["images"], False), hooks)
        return {"name": tf.gather(OBJECT_NAMES, tf.argmax(logits, 1))}

    def endpoints(self, serving: Serving) -> Endpoints:
        def serve(image: tf.Tensor, inference_dropout: tf.Tensor, seed: tf.Tensor) -> Tensors:
            pixels = decode_batch(image, self.image_size)
            hooks = serving.hooks(fingerprint(pixels), inference_dropout, seed)
            return self._recognize({"images": pixels}, hooks, 1)

        return serving.plain_and_lesioned(serve, image=tf.string)
