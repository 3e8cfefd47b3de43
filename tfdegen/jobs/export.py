"""Writes a SavedModel that needs only TensorFlow's core ops."""

from pathlib import Path

import keras
import tensorflow as tf

from tfdegen.lesion import SITES, Lesion
from tfdegen.nn import draws, lesioning
from tfdegen.nn.damage import Damage, Injury
from tfdegen.store import files
from tfdegen.tasks import catalogue, examining
from tfdegen.tasks.serving import Serving
from tfdegen.tasks.task import Task


def export(
    workdir: Path,
    export_dir: Path,
    lesion: Lesion | None = None,
    *,
    beam_size: int = 1,
    weights: str | None = None,
) -> Path:
    """Returns the new version's folder. A `lesion` is built in, under each request's dropout."""
    task = catalogue.load(workdir)
    built_in = examining.resolve(task, lesion or Lesion(), beam_size)
    serving = Serving(
        lambda keys, rates, seeds: _damage(task, built_in, keys, rates, seeds),
        beam_size,
        weights,
        built_in.seed,
    )
    endpoints = task.endpoints(serving)
    # `tf.saved_model.save` alone leaves a server unable to find Keras's variables.
    archive = keras.export.ExportArchive()
    for layer in (task.network, *endpoints.layers):
        archive.track(layer)
    for name, function in endpoints.functions.items():
        archive.add_endpoint(name, function, function.input_signature)
    with files.exclusive(export_dir), lesioning.weights_lesioned(task.network, built_in):
        versions = [int(path.name) for path in export_dir.iterdir() if path.name.isdecimal()]
        version = export_dir / str(max(versions, default=0) + 1)
        with files.replacing(version) as temporary:
            archive.write_out(str(temporary), verbose=False)
    return version


def _damage(
    task: Task, built_in: Lesion, keys: tf.Tensor, rates: tf.Tensor, seeds: tf.Tensor
) -> Damage:
    has_state = "state" in task.network.anatomy()
    message = "inference_dropout must be from 0 to 1" if has_state else "there is no state to drop"
    checks = [
        tf.debugging.Assert(tf.reduce_all((rates >= 0) & (rates <= float(has_state))), [message]),
        tf.debugging.Assert(
            (tf.size(rates) == tf.size(keys)) & (tf.size(seeds) == tf.size(keys)),
            ["give one inference_dropout and one seed for each input"],
        ),
    ]
    with tf.control_dependencies(checks):
        rates, seeds = tf.identity(rates), tf.identity(seeds)
    state = SITES.index("state")
    if built_in.is_intact:
        return task.damage(
            [Injury(state, seeds, drop_rate=rates, temperature=task.base_temperature)], keys
        )
    with tf.init_scope():
        injury = lesioning.injury(task.network, built_in, task.base_temperature)
    # As constants of the graph, not tensors that the export would have to track.
    injury = tf.nest.map_structure(lambda field: tf.constant(field.numpy()), injury)
    if not built_in.is_lasting:
        injury = injury._replace(seed=seeds)
    # Mixed again, or two dropouts of the state would draw the same mask.
    return task.damage([injury, Injury(state, draws.mix(seeds), drop_rate=rates)], keys)
