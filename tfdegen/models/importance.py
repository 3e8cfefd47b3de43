"""Which of a site's units matter most to a run."""

import contextlib

import numpy as np
import tensorflow as tf

from tfdegen.data.splits import chunks
from tfdegen.errors import UserError
from tfdegen.lesion import Kind
from tfdegen.lesion.hooks import Hook
from tfdegen.store.runs import Run
from tfdegen.tasks import catalogue
from tfdegen.tasks.task import Task, Tensors, form_of

_EXAMPLES, _GROUP = 512, 8


def ranking(task: Task, site: str) -> np.ndarray:
    """The units, most important first.

    A unit's importance is the square of the loss's gradient with respect to a gain on it. The loss
    is that of a group of 8 validation examples, and the squares are summed over the groups.
    """
    units = task.network.sites()[site].units

    def sensitivity(batch: Tensors) -> tf.Tensor:
        gains = tf.ones(units)
        with tf.GradientTape() as tape:
            tape.watch(gains)
            gain = Hook(Kind("gain", lambda values, *_: values * gains), site, None, 1.0, 0)
            loss, _ = task.losses(batch, task.hooks([gain], batch["keys"]), training=False)["loss"]
        return tape.gradient(loss, gains, unconnected_gradients="zero") ** 2

    source, split = _examples(task)
    rows = np.arange(source.data.count(split, _EXAMPLES))
    batches = [source.labelled(split, part) for part in chunks(rows, _GROUP)]
    traced = tf.function(sensitivity, [form_of(batches[0])], autograph=False)
    return np.argsort(-sum(traced(batch).numpy() for batch in batches), kind="stable")


def _examples(task: Task) -> tuple[Task, str]:
    """The run's own validation split if it is still there, so that the same lesion names the same
    units whatever data it is tested on."""
    own = Run.open(task.run.folder)
    if own.data_dir != task.run.data_dir:
        with contextlib.suppress(UserError):
            source = catalogue.create(own)
            return source, source.data.choose_split("validation")
    splits = task.data.splits()
    return task, "validation" if "validation" in splits else splits[0]
