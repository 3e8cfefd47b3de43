"""Gives a trained network a lesion, and examines it on a split."""

import dataclasses
import functools

import numpy as np
import tensorflow as tf

from tfdegen.errors import UserError
from tfdegen.lesion import KINDS, SITES, Lesion
from tfdegen.nn import lesioning
from tfdegen.nn.damage import Injury
from tfdegen.tasks.describing import Describing
from tfdegen.tasks.task import Answers, Task, Tensors, chunks, form_of

_RANKING_EXAMPLES, _RANKING_BATCH = 512, 8


def check(task: Task, lesion: Lesion, beam_size: int = 1) -> None:
    """Refuses what would otherwise have no effect, and look like a finding."""
    speaks = isinstance(task, Describing)
    if beam_size > 1 and (not speaks or task.base_temperature):
        raise UserError("--beam_size applies only to captioners")
    if lesion.is_intact:
        return
    if lesion.kind == "temperature" and (not speaks or beam_size > 1):
        raise UserError("temperature samples words one at a time: it needs a decoder and no beam")
    lesioning.site_of(task.network, lesion)


def resolve(task: Task, lesion: Lesion, beam_size: int = 1) -> Lesion:
    """Checks the lesion, and names the units of a `removal` that is given as a share."""
    check(task, lesion, beam_size)
    if lesion.kind != "removal" or not lesion.strength:
        return lesion
    ranking = _ranking(task, Lesion(site=lesion.site))
    units = ranking[: round(lesion.strength * len(ranking))]
    return dataclasses.replace(lesion, strength=0.0, units=tuple(sorted(units.tolist())))


def choose_split(task: Task, split: str | None) -> str:
    """By default `test`, which played no part in stopping; `validation` if there is none."""
    splits = task.splits()
    chosen = split or ("test" if "test" in splits else "validation")
    if chosen not in splits:
        raise UserError(f"{task.run.folder} has no '{chosen}' split; use {', '.join(splits)}")
    return chosen


def examine(
    task: Task, split: str, count: int, lesion: Lesion, beam_size: int = 1, patients: int = 1
) -> Answers:
    """One answer for each example. Where damage differs between patients, they take turns."""
    differ = lesion.is_lasting and KINDS[lesion.kind].random and not lesion.is_intact
    patients = min(patients, count) if differ else 1
    lesion, rows = resolve(task, lesion, beam_size), np.arange(count)
    turns = [rows[number::patients] for number in range(patients)]
    parts = [
        task.answer_rows(split, turn, lesion.patient(number), beam_size)
        for number, turn in enumerate(turns)
    ]
    order = np.argsort(np.concatenate(turns))
    outputs = {name: np.concatenate([part[name] for part in parts])[order] for name in parts[0]}
    return Answers(outputs, rows, rows % patients)


@functools.lru_cache(maxsize=len(SITES))
def _ranking(task: Task, place: Lesion) -> np.ndarray:
    """A site's units, most important first, by the Fisher information of a gain on each."""
    units = lesioning.site_of(task.network, place).units

    def sensitivity(batch: Tensors) -> tf.Tensor:
        gains = tf.ones(units)
        with tf.GradientTape() as tape:
            tape.watch(gains)
            damage = task.damage([Injury(SITES.index(place.site), 0, gains=gains)], batch["keys"])
            loss, _ = task.losses(batch, damage, training=False)["loss"]
        return tape.gradient(loss, gains, unconnected_gradients="zero") ** 2

    rows = np.arange(task.count("validation", _RANKING_EXAMPLES))
    batches = [task.labelled("validation", part) for part in chunks(rows, _RANKING_BATCH)]
    traced = tf.function(sensitivity, [form_of(batches[0])], autograph=False)
    return np.argsort(-sum(traced(batch).numpy() for batch in batches), kind="stable")
