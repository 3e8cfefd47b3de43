"""Writes a SavedModel that needs only TensorFlow's core ops."""

import dataclasses
import functools
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf

from tfdegen import models
from tfdegen.lesion import Condition, Lesions
from tfdegen.lesion import weights as weight_lesions
from tfdegen.lesion.draws import mix
from tfdegen.lesion.hooks import Hook, Hooks, attach
from tfdegen.lesion.kinds import DROPOUT, LASTING
from tfdegen.models.run import RunModel
from tfdegen.store import exports
from tfdegen.store import folder as folders
from tfdegen.tasks.decoder import CaptionerTask
from tfdegen.tasks.serving import Serving


def export(
    workdir: Path,
    export_dir: Path,
    lesion: Lesions = None,
    *,
    beam_size: int = 1,
    weights: str | None = None,
) -> Path:
    """Returns the new version's folder. A `lesion` is built in, under each request's dropout."""
    model, built_in = models.load_run(workdir), Condition.of(lesion)
    model.check(built_in, beam_size)
    hooks = functools.partial(_hooks, model, built_in, attach(built_in, model.sites()))
    endpoints = model.task.endpoints(Serving(hooks, beam_size, weights, built_in.first.seed))
    # `tf.saved_model.save` alone leaves a server unable to find Keras's variables.
    archive = keras.export.ExportArchive()
    for layer in (model.task.network, *endpoints.layers):
        archive.track(layer)
    for name, function in endpoints.functions.items():
        archive.add_endpoint(name, function, function.input_signature)
    # Each export is a new version, so none depends on those before it.
    with (
        folders.claim(export_dir, "export", {}) as folder,
        weight_lesions.assigned(weight_lesions.changed(built_in, model.sites())),
    ):
        version = str(max(exports.versions(export_dir), default=0) + 1)
        with folder.replacing(version) as temporary:
            archive.write_out(str(temporary), verbose=False)
            exports.write_note(temporary, _note(model, built_in, beam_size))
    return export_dir / version


def _note(model: RunModel, built_in: Condition, beam_size: int) -> dict[str, Any]:
    task = model.task
    return {
        "run": str(task.run.folder.absolute()),
        "task": task.config.task,
        "weights_sha256": model.identity()["weights"],
        "notes": model.notes(),
        "lesion": str(built_in),
        "seed": built_in.first.seed,
        "beam_size": beam_size,
        "encoder": task.data_summary.get("encoder"),
        "image_size": task.image_size if isinstance(task, CaptionerTask) else None,
    }


def _hooks(
    model: RunModel,
    built_in: Condition,
    attached: list[Hook],
    keys: tf.Tensor,
    rates: tf.Tensor,
    seeds: tf.Tensor,
) -> Hooks:
    has_state = DROPOUT.site in model.sites()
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
    first = built_in.first
    # A lesion that does not last takes the request's seed in place of the export's.
    moved = seeds - first.seed
    hooks = [
        hook if hook.schedule in LASTING else dataclasses.replace(hook, key=moved + hook.key)
        for hook in attached
    ]
    sampling_key = first.key if first.is_lasting and not first.is_intact else seeds
    # Mixed again, or two dropouts of the state would draw the same mask.
    asked = Hook(DROPOUT, DROPOUT.site, "step", rates, seeds if built_in.is_intact else mix(seeds))
    task = model.task
    return task.hooks([*hooks, asked, *task.sampling(sampling_key, model.temperature)], keys)
