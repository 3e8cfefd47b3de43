"""What every task defines, and what they all share: validation and lasting lesions."""

import abc
import contextlib
import dataclasses
import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tfdegen.data import word_vectors
from tfdegen.lesion import Lesion
from tfdegen.nn import damage as damages
from tfdegen.nn import lesioning
from tfdegen.nn.damage import Damage, Injury
from tfdegen.nn.network import Network
from tfdegen.store.runs import Run
from tfdegen.tasks.serving import Endpoints, Serving
from tfdegen.training import checkpoints
from tfdegen.training.step import Batch, Scores, Totals

Tensors = Mapping[str, tf.Tensor]
# Examples in one call at inference. No result depends on it.
INFERENCE_BATCH = 500
_SAMPLES = 8
_ENDLESS_SPLIT_EXAMPLES = 5000


@dataclasses.dataclass(frozen=True)
class Answers:
    """A network's responses. Entry i is about example `rows[i]`, from speaker `patients[i]`."""

    outputs: dict[str, np.ndarray]
    rows: np.ndarray
    patients: np.ndarray

    def __getitem__(self, entries: np.ndarray) -> "Answers":
        outputs = {name: values[entries] for name, values in self.outputs.items()}
        return Answers(outputs, self.rows[entries], self.patients[entries])


@dataclasses.dataclass(frozen=True)
class Picture:
    name: str
    image: bytes | None
    references: tuple[str, ...]


Scorer = Callable[[Answers], Scores]


class Task(abc.ABC):
    """Data, a network and a loss.

    Every batch has `keys`: an int64 for each example, which with a seed decides its random draws.
    """

    # The measure by which lesions are matched when they are compared.
    headline: str
    # Above 0, even the intact network samples its words.
    base_temperature = 0.0

    def __init__(self, run: Run) -> None:
        self.run, self.config = run, run.config
        self.facts = run.facts or self.learn_facts()
        keras.utils.set_random_seed(self.config.seed % 2**32)
        self.network = self.build_network()
        self._lasting = self.config.recovery.lesion if self.config.recovery else None
        self._traces: dict[object, Any] = {}

    @abc.abstractmethod
    def learn_facts(self) -> dict[str, Any]:
        """What the run must keep about its data, as JSON. Resuming needs the same again."""

    @abc.abstractmethod
    def build_network(self) -> Network: ...

    def initialize(self) -> None:  # noqa: B027 (most tasks have nothing to load)
        """Loads pre-trained parts, before the first step."""

    def load_word_vectors(self, table: keras.Variable, words: Sequence[str]) -> None:
        if source := self.config.model.word_vectors:
            table.assign(word_vectors.fill(table.numpy(), words, source))

    @abc.abstractmethod
    def splits(self) -> Sequence[str]: ...

    @abc.abstractmethod
    def split_size(self, split: str) -> int | None:
        """None if the split is endless."""

    @abc.abstractmethod
    def data_identity(self, split: str) -> object:
        """Equal for two runs only if one scorer suits both on that split."""

    @property
    def epoch_size(self) -> int | None:
        return None

    @abc.abstractmethod
    def training_batch(self, positions: np.ndarray) -> Batch: ...

    @abc.abstractmethod
    def labelled(self, split: str, rows: np.ndarray) -> Batch:
        """These examples, in the form of a training batch."""

    @abc.abstractmethod
    def stimuli(self, split: str, rows: np.ndarray) -> Batch:
        """These examples, as `respond` takes them."""

    @abc.abstractmethod
    def losses(self, batch: Tensors, damage: Damage, training: bool) -> Totals: ...

    @abc.abstractmethod
    def respond(self, stimuli: Tensors, damage: Damage, beam_size: int) -> dict[str, tf.Tensor]: ...

    @abc.abstractmethod
    def scorer(
        self, split: str, count: int, thorough: bool
    ) -> contextlib.AbstractContextManager[Scorer]:
        """For the first `count` examples. `thorough` adds intervals and the slow measures."""

    @abc.abstractmethod
    def pictures(self, split: str, rows: Sequence[int]) -> list[Picture]: ...

    @abc.abstractmethod
    def statements(self, split: str, answers: Answers) -> list[tuple[str, str | None]]:
        """Each answer in words, with its verdict where the truth is known."""

    @abc.abstractmethod
    def endpoints(self, serving: Serving) -> Endpoints: ...

    def speech_measures(self, answers: Answers, speakers: int) -> Scores:
        """Of the answers as the speech of that many speakers, taking turns. Empty if it is none."""
        return {}

    def watched_splits(self) -> Sequence[str]:
        """The splits that get curves. Only `validation` steers training."""
        return ["validation"]

    def damage(self, injuries: Sequence[Injury], keys: tf.Tensor) -> Damage:
        """The injuries, on top of the lesion that a recovering network keeps for good."""
        return Damage([*injuries, *self._lasting_injuries], tf.reshape(keys, [-1]))

    @functools.cached_property
    def _lasting_injuries(self) -> list[Injury]:
        with tf.init_scope():
            return [lesioning.injury(self.network, self._lasting)] if self._lasting else []

    @functools.cached_property
    def gradient_masks(self) -> dict[str, np.ndarray]:
        """Pruned connections do not grow back."""
        if not self._lasting or self._lasting.kind != "pruning":
            return {}
        with tf.init_scope():
            changed = lesioning.changed_weights(self.network, self._lasting)
            return {
                weight.path: (value.numpy() != 0).astype(np.float32) for weight, value in changed
            }

    def load_best(self, run: Run | None = None) -> checkpoints.Progress:
        path = (run or self.run).best_checkpoint
        return checkpoints.load(path, checkpoints.weights_of(self.network))

    def count(self, split: str, limit: int | None) -> int:
        size = self.split_size(split)
        if size is None:
            return limit or _ENDLESS_SPLIT_EXAMPLES
        return min(size, limit or size)

    def measure(self, batch: Tensors, training: bool) -> Totals:
        rates = self.network.training_dropouts() if training else {}
        injuries = damages.dropouts(rates, self.config.seed)
        return self.losses(batch, self.damage(injuries, batch["keys"]), training)

    def answer(
        self, stimuli: Iterator[Batch], lesion: Lesion, beam_size: int = 1
    ) -> dict[str, np.ndarray]:
        injury = lesioning.injury(self.network, lesion, self.base_temperature)
        with lesioning.weights_lesioned(self.network, lesion):
            parts = [self._respond(batch, injury, beam_size) for batch in stimuli]
        return {name: _joined([part[name] for part in parts]) for name in parts[0]}

    def answer_rows(
        self, split: str, rows: np.ndarray, lesion: Lesion, beam_size: int = 1
    ) -> dict[str, np.ndarray]:
        batches = (self.stimuli(split, part) for part in chunks(rows, INFERENCE_BATCH // beam_size))
        return self.answer(batches, lesion, beam_size)

    def validate(self) -> dict[str, Scores]:
        results: dict[str, Scores] = {}
        for split in self.watched_splits():
            rows = np.arange(self.count(split, self.config.training.validation_examples))
            totals = [self._measure(self.labelled(split, part)) for part in chunks(rows, 100)]
            sums = {name: np.sum([part[name] for part in totals], 0, float) for name in totals[0]}
            answers = Answers(self.answer_rows(split, rows, Lesion()), rows, np.zeros_like(rows))
            with self.scorer(split, len(rows), thorough=False) as score:
                results[split] = {name: float(s / n) for name, (s, n) in sums.items()} | score(
                    answers
                )
            if split == "validation":
                self._validated = answers
        return results

    def samples(self) -> list[tuple[bytes | None, str]]:
        """From the last validation: mistakes first, where they can be told."""
        statements = self.statements("validation", self._validated)
        is_good = [verdict in ("true", "right") for _, verdict in statements]
        rows = np.argsort(is_good, kind="stable")[:_SAMPLES].tolist()
        return [
            (picture.image, "\n".join(filter(None, statements[row])))
            for row, picture in zip(rows, self.pictures("validation", rows), strict=True)
        ]

    def _respond(self, stimuli: Batch, injury: Injury, beam_size: int) -> dict[str, tf.Tensor]:
        gains = tf.TensorSpec([None], tf.float32)
        injury_form = tf.nest.map_structure(tf.TensorSpec.from_tensor, injury)._replace(gains=gains)
        return self._traced(
            ("respond", beam_size),
            lambda batch, one: self.respond(batch, self.damage([one], batch["keys"]), beam_size),
            [form_of(stimuli), injury_form],
        )(stimuli, injury)

    def _measure(self, batch: Batch) -> Totals:
        return self._traced("measure", lambda b: self.measure(b, False), [form_of(batch)])(batch)

    def _traced(self, name: object, function: Callable[..., Any], forms: list[Any]) -> Any:
        if name not in self._traces:
            self._traces[name] = tf.function(function, forms, autograph=False)
        return self._traces[name]


def chunks(rows: np.ndarray, size: int) -> list[np.ndarray]:
    size = max(size, 1)
    return [rows[start : start + size] for start in range(0, len(rows), size)]


def form_of(batch: Batch) -> dict[str, tf.TensorSpec]:
    """A signature that takes any number of examples."""
    return {
        name: tf.TensorSpec([None, *values.shape[1:]], values.dtype)
        for name, values in batch.items()
    }


def _joined(parts: list[tf.Tensor]) -> np.ndarray:
    values = np.concatenate([part.numpy() for part in parts])
    return (
        np.array([text.decode() for text in values], object) if values.dtype == object else values
    )
