"""Turns a `Lesion` into an `Injury` of activations, or into changed weights."""

import contextlib
import hashlib
from collections.abc import Callable, Iterator
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tfdegen.errors import UserError
from tfdegen.lesion import SITES, Lesion
from tfdegen.nn import draws
from tfdegen.nn.damage import Injury
from tfdegen.nn.network import Anatomy, Network


def _without(units: Any, count: int) -> dict[str, np.ndarray]:
    gains = np.ones(count, np.float32)
    gains[list(units)] = 0
    return {"gains": gains}


def _random_units(lesion: Lesion, count: int) -> np.ndarray:
    ranking = np.argsort(draws.mix(_patient_key(lesion), tf.range(count)))
    return ranking[: round(lesion.strength * count)]


# For each kind, the fields of `Injury` that it sets, given the lesion and the site's size.
_ACTIVATION_KINDS: dict[str, Callable[[Lesion, int], dict[str, Any]]] = {
    "dropout": lambda lesion, _: {"drop_rate": lesion.strength},
    "dropout_unscaled": lambda lesion, _: {"drop_rate": lesion.strength, "rescales": False},
    "noise": lambda lesion, _: {"noise": lesion.strength},
    "attenuation": lambda lesion, _: {"gains": [1 - lesion.strength]},
    "removal": lambda lesion, count: _without(lesion.units, count),
    "random_removal": lambda lesion, count: _without(_random_units(lesion, count), count),
    "temperature": lambda lesion, _: {"temperature": lesion.strength},
}
# For each kind, a matrix after the lesion, given the matrix, a key for each row and the strength.
_WEIGHT_KINDS: dict[str, Callable[[tf.Tensor, tf.Tensor, float], tf.Tensor]] = {
    "pruning": draws.dropout,
    "weight_noise": lambda matrix, keys, strength: (
        matrix + strength * tf.sqrt(tf.reduce_mean(matrix**2)) * draws.normal(keys, matrix.shape[1])
    ),
}


def site_of(network: Network, lesion: Lesion) -> Anatomy:
    """The part of the network that the lesion acts on, or an error if there is none."""
    anatomy = network.anatomy()
    if lesion.site not in anatomy:
        raise UserError(f"this network has no site '{lesion.site}'; it has {', '.join(anatomy)}")
    site = anatomy[lesion.site]
    if lesion.kind in _WEIGHT_KINDS and not site.weights:
        raise UserError(f"{lesion.kind} needs weights, and this run has none at '{lesion.site}'")
    if max(lesion.units, default=0) >= site.units:
        raise UserError(f"'{lesion.site}' has units 0 to {site.units - 1}, not {max(lesion.units)}")
    return site


def injury(network: Network, lesion: Lesion, base_temperature: float = 0.0) -> Injury:
    """All fields are tensors of fixed types, so that one trace serves every lesion.

    A `removal` must have its units named by now.
    """
    fields: dict[str, Any] = {}
    if not lesion.is_intact and lesion.kind in _ACTIVATION_KINDS:
        fields = _ACTIVATION_KINDS[lesion.kind](lesion, site_of(network, lesion).units)
    lasting = lesion.is_lasting and not lesion.is_intact
    return Injury(
        site=tf.constant(SITES.index(lesion.site), tf.int32),
        seed=tf.constant(_patient_key(lesion) if lasting else lesion.seed, tf.int64),
        varies_by_example=tf.constant(int(not lasting), tf.int64),
        varies_by_step=tf.constant(int(lesion.schedule == "step"), tf.int64),
        drop_rate=tf.constant(fields.get("drop_rate", 0.0), tf.float32),
        rescales=tf.constant(fields.get("rescales", True)),
        noise=tf.constant(fields.get("noise", 0.0), tf.float32),
        gains=tf.constant(fields.get("gains", [1.0]), tf.float32),
        temperature=tf.constant(base_temperature + fields.get("temperature", 0.0), tf.float32),
    )


def changed_weights(network: Network, lesion: Lesion) -> list[tuple[keras.Variable, tf.Tensor]]:
    """Each weight that the lesion changes, with its value afterwards."""
    if lesion.is_intact or lesion.kind not in _WEIGHT_KINDS:
        return []
    changed = []
    for weight in site_of(network, lesion).weights:
        matrix = tf.reshape(weight, [-1, weight.shape[-1]])
        keys = draws.mix(_hash(_patient_key(lesion), weight.path), tf.range(len(matrix)))
        damaged = _WEIGHT_KINDS[lesion.kind](matrix, keys, lesion.strength)
        changed.append((weight, tf.reshape(damaged, weight.shape)))
    return changed


@contextlib.contextmanager
def weights_lesioned(network: Network, lesion: Lesion) -> Iterator[None]:
    changed = changed_weights(network, lesion)
    originals = [weight.numpy() for weight, _ in changed]
    try:
        for weight, value in changed:
            weight.assign(value)
        yield
    finally:
        for (weight, _), value in zip(changed, originals, strict=True):
            weight.assign(value)


def _patient_key(lesion: Lesion) -> int:
    """A progressive lesion keeps its draws as it grows, so each stage holds the one before."""
    return _hash(lesion.seed, float(lesion.strength) if lesion.schedule == "patient" else None)


def _hash(*parts: object) -> int:
    return int.from_bytes(hashlib.sha256(repr(parts).encode()).digest()[:8], "big", signed=True)
