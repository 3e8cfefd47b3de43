"""The clinic's speaker learns to describe, name, understand and repeat.

It learns to see by the side loss alone. Its language is taught from the world record, in the form
in which it will see it, so the two meet only when it is asked something.
"""

import functools
from collections.abc import Callable, Collection, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tfdegen import shapeworld
from tfdegen.config import SpeakerConfig
from tfdegen.data import battery, descriptions
from tfdegen.data.descriptions import MOST_WORDS, PAUSE
from tfdegen.data.scenes import Examples
from tfdegen.data.splits import Batch
from tfdegen.errors import UserError
from tfdegen.lesion.draws import mix
from tfdegen.lesion.hooks import Hooks
from tfdegen.nn import speaker
from tfdegen.nn.speaker import NAME, OPEN, PLACE, Plan, Speaker
from tfdegen.scoring.therapy import Trial
from tfdegen.shapeworld import COLOR_NAMES, SHAPE_NAMES
from tfdegen.shapeworld.generation.config import Appearance
from tfdegen.tasks import therapy
from tfdegen.tasks.decoder import CaptionerTask
from tfdegen.tasks.lessons import STEPS, lessons
from tfdegen.tasks.scenes import SceneTask
from tfdegen.tasks.task import Ability, Predict, Sight, Tensors, keyed
from tfdegen.training.step import Totals

# The most objects in a picture to name or to choose.
_FEW = 2
_NAMING_TRIALS = 500


class Speaking(SceneTask, CaptionerTask):
    true_only = True
    config: SpeakerConfig
    network: Speaker

    @property
    def temperature(self) -> float:  # type: ignore[override]
        return self.config.model.temperature

    @property
    def sentence_width(self) -> int:
        return STEPS

    def summarize_data(self) -> dict[str, Any]:
        summary = super().summarize_data()
        dataset = shapeworld.Dataset.from_document(summary["dataset"]).config
        fewest, most = dataset.worlds.objects
        is_plain = dataset.appearance == Appearance() and dataset.captions.language == "english"
        if not (is_plain and fewest == most > 1 and dataset.worlds.alignment and not dataset.dots):
            raise UserError(
                "the speaker needs plain English scenes with one number of objects, above 1, and "
                "some worlds.alignment; start from the data set `clinic`"
            )
        return summary | {"words": descriptions.WORDS}

    def build_network(self) -> Speaker:
        return Speaker(self.config.model, len(self.vocabulary.words), STEPS, self.image_size)

    def watched_splits(self) -> Sequence[str]:
        return ["validation"]

    def training_sentences(self) -> list[str]:
        worlds = self.data.training_sample.worlds
        said = descriptions.describe(worlds, np.arange(len(worlds)))
        return [" ".join(sentence) for each in said for sentence in each]

    def training_batch(self, positions: np.ndarray) -> Batch:
        return self._lessons(self.data.stream(positions), mix(self.config.seed, positions))

    def labelled(self, split: str, rows: np.ndarray) -> Batch:
        return self._lessons(self.data.take(split, rows), battery.keys_of(split, rows))

    def losses(self, batch: Tensors, hooks: Hooks, training: bool) -> Totals:
        network, model = self.network, self.config.model
        request, echo = network.listen(batch["heard"], hooks)
        repeating = network.plan_to_repeat(echo, hooks)
        plans = (
            self._description(batch["objects"], hooks, batch["place_clarity"]),
            self._name(batch["objects"][:, -1], hooks),
            repeating._replace(buffer=repeating.buffer * batch["buffer_clarity"]),
        )
        plan = Plan(*(tf.concat(parts, 1) for parts in zip(*plans, strict=True)))
        activations, words = network.taught(plan, batch["tokens"], hooks)
        matches = network.match(request, batch["choices"], hooks)
        count = tf.shape(matches)[0]
        word_loss = _smoothed_loss(words, activations, model.label_smoothing)
        choice_loss = _smoothed_loss(batch["answers"], matches, model.label_smoothing)
        loss = word_loss / STEPS + choice_loss
        totals = {"word_loss": (word_loss, tf.size(words)), "choice_loss": (choice_loss, count)}
        if training and not model.freeze_vision:
            grid = network.vision.see(batch["images"], training)
            side = network.vision.object_loss(
                grid, batch["centres"], batch["shapes"], batch["colors"]
            )
            loss, totals = loss + model.object_loss * side, totals | {"object_loss": (side, count)}
        return {"loss": (loss, count), **totals}

    def abilities(self) -> dict[str, Ability]:
        # Each keeps what it has seen of pictures of one size.
        scenes, cards = (
            Sight(self.network.vision, functools.partial(self._find)) for _ in range(2)
        )
        return {
            "describe": Ability(self.describe, chooses_words=True, sight=scenes),
            "name_object": Ability(self._name_object, chooses_words=True, sight=scenes),
            "comprehend": Ability(self._comprehend, self._with_tokens, True, cards),
            "repeat": Ability(self._repeat, self._with_tokens, chooses_words=True),
        }

    def word_examples(self, words: Sequence[str], avoided: Collection[str]) -> list[Batch]:
        """Scenes in which the object to be named has the word."""

        def named(batch: Batch) -> list[list[str]]:
            # The last sentence is the echo.
            return np.take(self.vocabulary.words, batch["tokens"][:, -2]).tolist()

        return therapy.examples_in_stream(self, words, avoided, named)

    def word_trials(self, predict: Predict) -> list[Trial]:
        """The battery's objects to name. Each calls for its colour and its shape."""
        keys, look = battery.keys_of("test", np.arange(_NAMING_TRIALS)), self.dataset.config.worlds
        objects = battery.objects_to_name(keys, look)
        stimuli = {"images": shapeworld.render(objects, look.resolution), "keys": keys}
        columns = (
            objects.color[:, 0],
            objects.shape[:, 0],
            predict("name_object", [stimuli])["named"],
        )
        return [
            Trial((COLOR_NAMES[color], SHAPE_NAMES[shape]), said.split())
            for color, shape, said in zip(*columns, strict=True)
        ]

    def image_input(
        self, weights: str | None, portable: bool
    ) -> tuple[Callable[[tf.Tensor], dict[str, tf.Tensor]], list[keras.layers.Layer]]:
        return lambda pixels: {"images": pixels}, []

    def describe(self, stimuli: Tensors, hooks: Hooks, beam_size: int) -> dict[str, tf.Tensor]:
        objects = self._objects(stimuli, hooks)[:, 0]
        said = self.network.speak(self._description(objects, hooks), hooks)
        said = tf.where(speaker.is_present(objects)[..., None], said, speaker.END)
        text = tf.strings.reduce_join(self._spelled(said) + ".", 1, separator=" ")
        # A sentence of no words has no full stop.
        text = tf.strings.regex_replace(text, r"(^| )\.", "")
        is_cut = tf.reduce_any(said[..., -1] % len(self.vocabulary.words) != speaker.END, 1)
        return {"caption": tf.strings.strip(text), "over_length": is_cut}

    def _name_object(self, stimuli: Tensors, hooks: Hooks, beam_size: int) -> Tensors:
        plan = self._name(self._objects(stimuli, hooks)[:, 0, 0], hooks)
        return {"named": self._spelled(self.network.speak(plan, hooks))[:, 0]}

    def _comprehend(self, stimuli: Tensors, hooks: Hooks, beam_size: int) -> Tensors:
        """Each image is a card, with the choices one under another."""
        (heard,) = self.network.listen(stimuli["heard"], hooks)
        matches = self.network.match(heard, self._objects(stimuli, hooks)[:, :, :_FEW], hooks)
        rivals = hooks.before_choice(matches, tf.range(tf.shape(matches)[0]), 0)
        return {"chosen": tf.argmax(rivals, 1)}

    def _repeat(self, stimuli: Tensors, hooks: Hooks, beam_size: int) -> Tensors:
        (heard,) = self.network.listen(stimuli["heard"], hooks)
        said = self.network.speak(self.network.plan_to_repeat(heard, hooks), hooks)
        return {"repeated": self._spelled(said)[:, 0]}

    def _objects(self, stimuli: Tensors, hooks: Hooks) -> tf.Tensor:
        objects = stimuli["seen"] if "seen" in stimuli else self._find(stimuli["images"])
        return speaker.each_at("features", objects, hooks)

    def _find(self, cards: tf.Tensor) -> tf.Tensor:
        """[N, pictures on a card, objects, OBJECT_SIZE]."""
        side = self.image_size
        pictures = tf.reshape(cards, [-1, side, side, 3])
        objects = self.network.vision.find(pictures, self.dataset.config.worlds.objects[1])
        return tf.reshape(objects, [-1, cards.shape[1] // side, *objects.shape[1:]])

    def _description(self, objects: tf.Tensor, hooks: Hooks, clarity: tf.Tensor = 1.0) -> Plan:
        """The first object, and then where it is from each of the others."""
        count = objects.shape[1]
        others = tf.concat([tf.zeros_like(objects[:, :1]), objects[:, 1:]], 1)
        messages = self.network.conceive(
            tf.repeat(objects[:, :1], count, 1), others, hooks, clarity
        )
        return self.network.plan([OPEN] + [PLACE] * (count - 1), messages, hooks)

    def _name(self, objects: tf.Tensor, hooks: Hooks) -> Plan:
        messages = self.network.conceive(objects[:, None], tf.zeros_like(objects[:, None]), hooks)
        return self.network.plan([NAME], messages, hooks)

    def _spelled(self, tokens: tf.Tensor) -> tf.Tensor:
        words = tf.gather([*self.vocabulary.words, PAUSE], tokens)
        text = tf.strings.strip(tf.strings.reduce_join(words, -1, separator=" "))
        return tf.strings.regex_replace(text, f"{PAUSE}( {PAUSE})*", PAUSE)

    def _lessons(self, examples: Examples, keys: np.ndarray) -> Batch:
        return lessons(examples, keys, self.dataset.config.worlds, self.vocabulary)

    def _with_tokens(self, stimuli: Batch) -> Batch:
        rest = {name: values for name, values in stimuli.items() if name != "sentences"}
        heard = [sentence.split()[:MOST_WORDS] for sentence in stimuli["sentences"]]
        return {**keyed(rest), "heard": self.vocabulary.encode(heard, STEPS)[:, None]}


def _smoothed_loss(targets: tf.Tensor, logits: tf.Tensor, smoothing: float) -> tf.Tensor:
    """Smoothing sets the lead of the right answer, so that one lesion is alike in every run."""
    wanted = (1 - smoothing) * tf.one_hot(targets, logits.shape[1]) + smoothing / logits.shape[1]
    return tf.reduce_sum(tf.nn.softmax_cross_entropy_with_logits(wanted, logits))
