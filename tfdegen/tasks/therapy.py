"""Therapy: a recovering network's usual examples, with lessons in chosen words mixed in."""

from collections.abc import Callable, Collection, Mapping, Sequence

import keras
import numpy as np

from tfdegen.config import Therapy
from tfdegen.data.splits import Batch, chunks
from tfdegen.errors import UserError
from tfdegen.lesion import Draws
from tfdegen.lesion.draws import key_of, mix
from tfdegen.tasks.task import Task, Tensors
from tfdegen.training.step import Totals, Trainable

_EXAMPLES_OF_A_WORD = 64
# Of an endless stream.
_MOST_SEARCHED = 32_768
_AT_ONCE = 512


class Treated:
    """A task as the loop sees it, in which each example is a lesson with the chance `dose`.

    Every treated word is as likely to be its subject, however rare the word is.
    """

    def __init__(self, task: Task, therapy: Therapy) -> None:
        self._task, self._dose = task, therapy.dose
        lessons = task.word_examples(therapy.words, therapy.untreated)
        self._counts = np.array([len(each["keys"]) for each in lessons])
        self._lessons = _joined(lessons)

    @property
    def network(self) -> keras.layers.Layer:
        return self._task.network

    @property
    def epoch_size(self) -> int | None:
        return self._task.epoch_size

    @property
    def gradient_masks(self) -> Mapping[str, np.ndarray]:
        return self._task.gradient_masks

    def totals(self, batch: Tensors, training: bool) -> Totals:
        return self._task.totals(batch, training)

    def training_batch(self, positions: np.ndarray) -> Batch:
        batch = {name: each.copy() for name, each in self._task.training_batch(positions).items()}
        keys = mix(key_of("therapy", self._task.config.seed), positions)
        chance, word, example = Draws(keys, 3).uniform().T.astype(float)
        words = (word * len(self._counts)).astype(int)
        starts = np.cumsum(self._counts) - self._counts
        lessons = starts[words] + (example * self._counts[words]).astype(int)
        is_lesson = chance < self._dose
        # The keys stay, so that a lesson that comes again has fresh noise and dropout.
        for name in batch.keys() - {"keys"}:
            batch[name][is_lesson] = self._lessons[name][lessons[is_lesson]]
        return batch


def trainable(task: Task) -> Trainable:
    """With its therapy, if it has one."""
    therapy = task.config.recovery and task.config.recovery.therapy
    return Treated(task, therapy) if therapy else task


def examples_in_stream(
    task: Task,
    words: Sequence[str],
    avoided: Collection[str],
    targets: Callable[[Batch], Sequence[Collection[str]]],
) -> list[Batch]:
    """Does `Task.word_examples` by searching the task's training examples.

    Args:
        task, words, avoided: as for that.
        targets: for each example of a training batch, the words that it teaches the network to say.
    """
    found: dict[str, list[Batch]] = {word: [] for word in words}
    for positions in chunks(np.arange(task.epoch_size or _MOST_SEARCHED), _AT_ONCE):
        batch = task.training_batch(positions)
        for row, taught in enumerate(map(set, targets(batch))):
            for word in taught & found.keys() if taught.isdisjoint(avoided) else ():
                if len(found[word]) < _EXAMPLES_OF_A_WORD:
                    found[word].append({name: values[[row]] for name, values in batch.items()})
        if min(map(len, found.values())) == _EXAMPLES_OF_A_WORD:
            break
    if missing := [word for word in words if not found[word]]:
        raise UserError(
            f"no training example has '{missing[0]}' without an untreated word; treat another "
            "word, or give other words as --untreated"
        )
    return [_joined(found[word]) for word in words]


def _joined(batches: Sequence[Batch]) -> Batch:
    return {name: np.concatenate([each[name] for each in batches]) for name in batches[0]}
