"""Image files to batches of pixels."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import tensorflow as tf

from tfdegen.images import decoding

MISSING, UNDECODABLE = "missing", "undecodable"


@dataclasses.dataclass(frozen=True)
class Loaded:
    """The files that could be read, in order, and why each of the others could not."""

    pixels: np.ndarray
    thumbnails: list[bytes]
    failures: dict[int, str]


def load(paths: Sequence[Path], size: int) -> Loaded:
    pixels, thumbnails, failures = [], [], {}
    for number, path in enumerate(paths):
        try:
            square, thumbnail = _decoder(size)(tf.constant(path.read_bytes()))
        except FileNotFoundError:
            failures[number] = MISSING
        except (OSError, tf.errors.InvalidArgumentError, tf.errors.UnknownError):
            failures[number] = UNDECODABLE
        else:
            pixels.append(square.numpy())
            thumbnails.append(thumbnail.numpy())
    return Loaded(np.array(pixels, np.uint8).reshape(-1, size, size, 3), thumbnails, failures)


@functools.cache
def _decoder(size: int) -> Callable[[tf.Tensor], tuple[tf.Tensor, tf.Tensor]]:
    def decode(encoded: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        with tf.device("CPU"):
            pixels = decoding.decode(encoded)
            return decoding.resize(pixels, (size, size)), decoding.thumbnail(pixels)

    signature = [tf.TensorSpec([], tf.string)]
    return tf.function(decode, signature, autograph=False).get_concrete_function()
