"""What trains: data, a network and a loss. What a trained network is asked is an evaluation."""

import abc
import collections
import contextlib
import dataclasses
import functools
import random
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from tfdegen.data.splits import Batch, Data
from tfdegen.errors import UserError
from tfdegen.formats.spoken import spoken_words
from tfdegen.images.decoding import fingerprint
from tfdegen.lesion import weights
from tfdegen.lesion.hooks import Hook, Hooks, Watcher, attach, placed
from tfdegen.lesion.kinds import TEMPERATURE
from tfdegen.nn.network import Network
from tfdegen.scoring.therapy import Trial
from tfdegen.store.runs import Run
from tfdegen.tasks.serving import Endpoints, Serving
from tfdegen.training import checkpoints
from tfdegen.training.step import Totals

Tensors = Mapping[str, tf.Tensor]
# From an ability's name and batches of stimuli to its outputs, as `Model.predict`.
Predict = Callable[[str, Iterable[Batch]], Batch]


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
        self._lasting = recovery.stages if recovery else []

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

    def word_frequencies(self) -> Mapping[str, float]:
        """The words that it learns to say, with how often it meets each."""
        words = (word for sentence in self.training_sentences() for word in spoken_words(sentence))
        return collections.Counter(words)

    def word_examples(self, words: Sequence[str], avoided: Collection[str]) -> list[Batch]:
        """For therapy: for each word, training examples that say it and no word to be avoided."""
        raise self._has_no_words()

    def word_trials(self, predict: Predict) -> list[Trial]:
        """For therapy: a fixed test, in which each item calls for some words."""
        raise self._has_no_words()

    def _has_no_words(self) -> UserError:
        return UserError(
            f"a run of '{self.config.task}' is never asked for a word, so none can be treated; "
            "give one that describes or names"
        )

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
        lasting = (hook for stage in self._lasting for hook in attach(stage, self.network.sites()))
        return Hooks([*hooks, *lasting], tf.reshape(keys, [-1]), watcher)

    def lesion_weights_for_good(self) -> None:
        """With the newest lesions; the source's weights have had the others."""
        for weight, value in weights.changed(self._lasting[-1], self.network.sites()):
            # Noise must not join what has been cut.
            weight.assign(value * self.gradient_masks.get(weight.path, 1.0))

    @functools.cached_property
    def gradient_masks(self) -> dict[str, np.ndarray]:
        """Cut connections do not grow back."""
        sites, masks = self.network.sites(), dict[str, np.ndarray]()
        lesions = [lesion for stage in self._lasting for lesion, _ in placed(stage, sites)]
        with tf.init_scope():
            for lesion in (each for each in lesions if each.definition.cuts):
                for weight, value in weights.changed([lesion], sites):
                    kept = (value.numpy() != 0).astype(np.float32)
                    masks[weight.path] = kept * masks.get(weight.path, 1)
        return masks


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
