"""Random numbers as a pure function of a key for each row.

TensorFlow's stateless ops take one seed for a whole tensor, so a row's draws would depend on its
place in the batch. These hash integers instead, which also gives the same bits on every device.
"""

import tensorflow as tf


def _signed(constant: int) -> int:
    return constant - 2**64 if constant >= 2**63 else constant


def mix(*parts: tf.Tensor | int) -> tf.Tensor:
    """Hashes integers, which broadcast together, into int64 keys, with SplitMix64's rounds."""
    key = tf.constant(0, tf.int64)
    for part in parts:
        part = tf.cast(tf.convert_to_tensor(part, dtype_hint=tf.int64), tf.int64)
        key = key + (part + 1) * _signed(0x9E3779B97F4A7C15)
        for shift, factor in [(30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)]:
            # The mask undoes the sign extension of a signed shift.
            key = (key ^ (tf.bitwise.right_shift(key, shift) & (2 ** (64 - shift) - 1))) * _signed(
                factor
            )
    return key


def uniform(keys: tf.Tensor, columns: tf.Tensor | int) -> tf.Tensor:
    """[N] well-mixed keys to [N, columns] floats from 0 to 1."""
    # Both factors are mixed already, so one product for each element is enough.
    keys = keys[:, None]
    products = (keys ^ mix(tf.range(columns))) * (keys | 1)
    return tf.cast(products, tf.float32) * 2.0**-64 + 0.5


def normal(keys: tf.Tensor, columns: tf.Tensor | int) -> tf.Tensor:
    return tf.math.ndtri(_inside(uniform(keys, columns)))


def gumbel(keys: tf.Tensor, columns: tf.Tensor | int) -> tf.Tensor:
    return -tf.math.log(-tf.math.log(_inside(uniform(keys, columns))))


def dropout(values: tf.Tensor, keys: tf.Tensor, rate: tf.Tensor | float) -> tf.Tensor:
    """Zeroes each element of [N, units] with probability `rate`, and does not rescale."""
    kept = _inside(uniform(keys, tf.shape(values)[1])) >= rate
    return values * tf.cast(kept, values.dtype)


def rescaling(rate: tf.Tensor | float) -> tf.Tensor:
    """What inverted dropout multiplies its survivors by."""
    return tf.math.divide_no_nan(1.0, 1 - tf.cast(rate, tf.float32))


def _inside(fractions: tf.Tensor) -> tf.Tensor:
    return tf.clip_by_value(fractions, 2.0**-24, 1 - 2.0**-24)
