"""What trains: data, a network and a loss. What a trained network is asked is an evaluation."""

import abc
import contextlib
import dataclasses
import functools
import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from tfdegen.data.splits import Batch, Data
from tfdegen.images.decoding import fingerprint
from tfdegen.lesion import Condition, weights
from tfdegen.lesion.hooks import Hook, Hooks, Watcher, attach
from tfdegen.lesion.kinds import TEMPERATURE
from tfdegen.nn.network import Network
from tfdegen.store.runs import Run
from tfdegen.tasks.serving import Endpoints, Serving
from tfdegen.training import checkpoints
from tfdegen.training.step import Totals

Tensors = Mapping[str, tf.Tensor]


def keyed(stimuli: Batch) -> Batch:
    """With `keys`, which for images come from their pixels."""
    if "keys" in stimuli:
        return stimuli
    return {**stimuli, "keys": fingerprint(stimuli["images"]).numpy()}


class Sight(NamedTuple):
    """What comes before every site. `see` takes images, and uses only this layer's weights."""

    layer: keras.layers.Layer
    see: Callable[[tf.Tensor], tf.Tensor]


@dataclasses.dataclass(frozen=True)
class Ability:
    """Something that the network can be asked.

    Attributes:
        respond: from a batch, its hooks and a beam size to named outputs, in a graph.
        prepare: from an evaluation's stimuli to that batch.
        chooses_words: whether a temperature or a beam has any effect on it.
        sight: with one, `respond` gets its result as `seen`, in place of `images`. A study then
            computes that only once for each picture.
    """

    respond: Callable[[Tensors, Hooks, int], Tensors]
    prepare: Callable[[Batch], Batch] = keyed
    chooses_words: bool = False
    sight: Sight | None = None


class Task(abc.ABC):
    """Every batch has `keys`: an int64 for each example, which with a seed decides its draws."""

    # Above 0, even the intact network samples its words.
    temperature = 0.0

    def __init__(self, run: Run) -> None:
        self.run, self.config = run, run.config
        self.data_summary = run.data_summary or self.summarize_data()
        with _seeded(self.config.seed):
            self.network = self.build_network()
        # A recovering network keeps these for good.
        recovery = self.config.recovery
        self._lasting = Condition.of(recovery.lesion if recovery else None)

    @property
    @abc.abstractmethod
    def data(self) -> Data: ...

    @abc.abstractmethod
    def summarize_data(self) -> dict[str, Any]:
        """What the run must keep about its data, as JSON. Resuming needs the same again."""

    @abc.abstractmethod
    def build_network(self) -> Network: ...

    @abc.abstractmethod
    def training_batch(self, positions: np.ndarray) -> Batch: ...

    @abc.abstractmethod
    def labelled(self, split: str, rows: np.ndarray) -> Batch:
        """These examples, in the form of a training batch."""

    @abc.abstractmethod
    def losses(self, batch: Tensors, hooks: Hooks, training: bool) -> Totals: ...

    @abc.abstractmethod
    def abilities(self) -> dict[str, Ability]:
        """By the names that evaluations ask for."""

    @abc.abstractmethod
    def endpoints(self, serving: Serving) -> Endpoints: ...

    def initialize(self) -> None:  # noqa: B027 (most tasks have nothing to load)
        """Loads pre-trained parts, before the first step."""

    @property
    def epoch_size(self) -> int | None:
        return self.data.size("train")

    def watched_splits(self) -> Sequence[str]:
        """The splits that get curves. Only `validation` steers training."""
        return ["validation"]

    def training_sentences(self) -> Sequence[str]:
        """All of them, or a fair sample."""
        return ()

    def twins(self, split: str) -> list[int]:
        """The rows of a split whose pictures it was trained on."""
        return []

    def load_best(self, run: Run | None = None) -> checkpoints.Progress:
        path = (run or self.run).best_checkpoint
        return checkpoints.load(path, checkpoints.weights_of(self.network))

    def totals(self, batch: Tensors, training: bool) -> Totals:
        return self.losses(batch, self.hooks(self.own_hooks(training), batch["keys"]), training)

    def own_hooks(self, training: bool, seed: int | None = None) -> list[Hook]:
        lesions = self.network.own_lesions(training, self.config.seed if seed is None else seed)
        return attach(lesions, self.network.sites())

    def sampling(self, key: tf.Tensor | int, temperature: float) -> list[Hook]:
        """The hook by which an intact network samples its words, if it does."""
        return [Hook(TEMPERATURE, TEMPERATURE.site, "step", temperature, key)] * bool(temperature)

    def hooks(
        self, hooks: Sequence[Hook], keys: tf.Tensor, watcher: Watcher | None = None
    ) -> Hooks:
        """These, on top of the lesions that a recovering network keeps."""
        lasting = attach(self._lasting, self.network.sites())
        return Hooks([*hooks, *lasting], tf.reshape(keys, [-1]), watcher)

    def lesion_weights_for_good(self) -> None:
        for weight, value in weights.changed(self._lasting, self.network.sites()):
            weight.assign(value)

    @functools.cached_property
    def gradient_masks(self) -> dict[str, np.ndarray]:
        """Cut connections do not grow back."""
        cutting = [lesion for lesion in self._lasting if lesion.definition.cuts]
        with tf.init_scope():
            changed = weights.changed(cutting, self.network.sites())
            return {
                weight.path: (value.numpy() != 0).astype(np.float32) for weight, value in changed
            }


@contextlib.contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """Keras's initialisers take their seeds from Python's generator, which is the user's too."""
    state = random.getstate()
    random.seed(seed % 2**32)
    try:
        yield
    finally:
        random.setstate(state)


def form_of(batch: Batch) -> dict[str, tf.TensorSpec]:
    """A signature that takes any number of examples."""
    return {
        name: tf.TensorSpec([None, *values.shape[1:]], values.dtype)
        for name, values in batch.items()
    }
