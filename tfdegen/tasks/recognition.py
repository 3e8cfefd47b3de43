"""Naming the one object in a scene, out of 56 coloured shapes."""

import contextlib
from collections.abc import Iterator

import tensorflow as tf

from tfdegen.errors import UserError
from tfdegen.images.decoding import decode_batch, fingerprint
from tfdegen.nn.damage import Damage
from tfdegen.nn.judges import Recognizer
from tfdegen.scoring import intervals
from tfdegen.shapeworld import COLOR_NAMES, SHAPE_NAMES
from tfdegen.tasks.scenes import SceneTask
from tfdegen.tasks.serving import Endpoints, Serving
from tfdegen.tasks.task import Answers, Scorer, Tensors
from tfdegen.training.step import Scores, Totals

_NAMES = [f"{color} {shape}" for color in COLOR_NAMES for shape in SHAPE_NAMES]


class Recognition(SceneTask):
    headline = "accuracy"
    true_only = True
    network: Recognizer

    def build_network(self) -> Recognizer:
        if self.dataset.max_objects != 1 or self.config.model.vision == "none":
            raise UserError("recognition needs a vision network and one object in each scene")
        return Recognizer(self.config.model, self.image_size)

    def losses(self, batch: Tensors, damage: Damage, training: bool) -> Totals:
        grid = self.network.vision.see(batch["images"], training)
        logits = self.network.logits(grid, damage)
        wanted = batch["colors"][:, 0] * len(SHAPE_NAMES) + batch["shapes"][:, 0]
        losses = tf.nn.sparse_softmax_cross_entropy_with_logits(wanted, logits)
        right, count = (
            tf.math.count_nonzero(tf.argmax(logits, 1, tf.int32) == wanted),
            tf.size(wanted),
        )
        totals = {"loss": (tf.reduce_sum(losses), count), "accuracy": (right, count)}
        return self.with_object_loss(totals, grid, batch, training)

    def respond(self, stimuli: Tensors, damage: Damage, beam_size: int) -> dict[str, tf.Tensor]:
        logits = self.network.logits(self.network.vision.see(stimuli["images"], False), damage)
        return {"name": tf.gather(_NAMES, tf.argmax(logits, 1))}

    @contextlib.contextmanager
    def scorer(self, split: str, count: int, thorough: bool) -> Iterator[Scorer]:
        def score(answers: Answers) -> Scores:
            right = [verdict == "right" for _, verdict in self.statements(split, answers)]
            return (
                intervals.proportions({"accuracy": right}, answers.rows, answers.patients)
                if thorough
                else {"accuracy": sum(right) / len(right)}
            )

        yield score

    def statements(self, split: str, answers: Answers) -> list[tuple[str, str | None]]:
        worlds = self.source.records(split, answers.rows.max() + 1).worlds[answers.rows]
        return [
            (name, "right" if name == _NAMES[wanted] else "wrong")
            for name, wanted in zip(answers.outputs["name"], worlds.combination[:, 0], strict=True)
        ]

    def endpoints(self, serving: Serving) -> Endpoints:
        def serve(image: tf.Tensor, inference_dropout: tf.Tensor, seed: tf.Tensor) -> Tensors:
            pixels = decode_batch(image, self.image_size)
            damage = serving.damage(fingerprint(pixels), inference_dropout, seed)
            return self.respond({"images": pixels}, damage, 1)

        return serving.plain_and_lesioned(serve, image=tf.string)
