"""Lesions of activations, as tensors. Training dropout is one more lesion of this form."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import tensorflow as tf

from tfdegen.lesion import SITES, Site
from tfdegen.nn import draws


class Injury(NamedTuple):
    """values × mask × gains + noise, at one site.

    A field that is a tensor argument can change without a new trace. For one that is a constant,
    the unused branches are left out of the graph.
    """

    # An index into `SITES`.
    site: tf.Tensor | int
    # A scalar, or [N].
    seed: tf.Tensor | int
    # Each is 1 for fresh draws, and 0 for the same ones.
    varies_by_example: tf.Tensor | int = 1
    varies_by_step: tf.Tensor | int = 1
    # A scalar, or [N].
    drop_rate: tf.Tensor | float = 0.0
    rescales: tf.Tensor | bool = True
    # The noise's deviation, as a multiple of the root mean square of the example's values.
    noise: tf.Tensor | float = 0.0
    # [units], or [1] for all alike.
    gains: tf.Tensor | None = None
    temperature: tf.Tensor | float = 0.0


def dropouts(rates: Mapping[Site, float], seed: int) -> list[Injury]:
    return [Injury(SITES.index(site), seed, drop_rate=rate) for site, rate in rates.items() if rate]


def when(
    condition: tf.Tensor | bool, then: Callable[[], tf.Tensor], otherwise: Callable[[], tf.Tensor]
) -> tf.Tensor:
    """`tf.cond`, decided while tracing if it can be."""
    known = tf.get_static_value(condition)
    if known is None:
        return tf.cond(condition, then, otherwise)
    return then() if known else otherwise()


class Damage:
    """What a network calls at each of its sites. `examples` holds an int64 identity for each."""

    def __init__(self, injuries: Sequence[Injury], examples: tf.Tensor) -> None:
        self._injuries, self._examples = injuries, examples
        # Hashed once, outside any loop over steps.
        self._keys = [
            draws.mix(injury.seed, injury.site, examples * injury.varies_by_example)
            for injury in injuries
        ]

    def __call__(
        self,
        site: Site,
        values: tf.Tensor,
        rows: tf.Tensor | None = None,
        step: tf.Tensor | int = 0,
    ) -> tf.Tensor:
        """`values` is [M, units]. `rows` and `step` say which example and word each row is."""
        rows = tf.range(tf.shape(values)[0]) if rows is None else rows
        for injury, keys in zip(self._injuries, self._keys, strict=True):
            values = _harm_at(site, values, injury, keys, rows, step)
        return values

    def touches(self, site: Site) -> tf.Tensor | bool:
        hits = [injury.site == SITES.index(site) for injury in self._injuries]
        return any(hits) if all(isinstance(hit, bool) for hit in hits) else tf.reduce_any(hits)

    def choose(self, logits: tf.Tensor, rows: tf.Tensor, step: tf.Tensor | int) -> tf.Tensor:
        """The likeliest word or, at a temperature, one sampled by the Gumbel-max trick."""
        temperature = sum(injury.temperature for injury in self._injuries)

        def perturbed() -> tf.Tensor:
            # Fresh for each utterance, even where the damage is fixed.
            keys = tf.gather(draws.mix(self._injuries[0].seed, len(SITES), self._examples), rows)
            return logits + temperature * draws.gumbel(draws.mix(keys, step), logits.shape[1])

        return tf.argmax(when(temperature > 0, perturbed, lambda: logits), 1, tf.int32)


def _harm_at(
    site: Site,
    values: tf.Tensor,
    injury: Injury,
    keys: tf.Tensor,
    rows: tf.Tensor,
    step: tf.Tensor | int,
) -> tf.Tensor:
    def harm() -> tf.Tensor:
        moment = tf.cast(step, tf.int64) * injury.varies_by_step
        row_keys = draws.mix(tf.gather(keys, rows), moment)
        harmed = _add_noise(_drop(values, injury, row_keys, rows), injury, row_keys)
        return harmed if injury.gains is None else harmed * injury.gains

    here = injury.site == SITES.index(site)
    return tf.ensure_shape(when(here, harm, lambda: values), values.shape)


def _drop(values: tf.Tensor, injury: Injury, keys: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
    rate = tf.convert_to_tensor(injury.drop_rate, tf.float32)
    if rate.shape.rank:
        rate = tf.gather(rate, rows)[:, None]

    def drop() -> tf.Tensor:
        return draws.dropout(values, keys, rate) * tf.where(
            injury.rescales, draws.rescaling(rate), 1.0
        )

    drops = injury.drop_rate > 0
    return when(tf.reduce_any(drops) if tf.is_tensor(drops) else drops, drop, lambda: values)


def _add_noise(values: tf.Tensor, injury: Injury, keys: tf.Tensor) -> tf.Tensor:
    def add() -> tf.Tensor:
        size = tf.stop_gradient(tf.sqrt(tf.reduce_mean(tf.square(values), 1, keepdims=True)))
        return values + injury.noise * size * draws.normal(keys, tf.shape(values)[1])

    return when(injury.noise > 0, add, lambda: values)
