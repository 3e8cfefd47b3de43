"""Image files to batches of pixels."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import tensorflow as tf

from tfdegen.formats.pictures import Unreadable, read_picture
from tfdegen.images import decoding


@dataclasses.dataclass(frozen=True)
class Loaded:
    """The files that could be read, in order, and why each of the others could not."""

    pixels: np.ndarray
    thumbnails: list[bytes]
    failures: dict[int, str]


def load(files: Sequence[Path | bytes], size: int) -> Loaded:
    """Each picture squashed to `size` by `size`. A file that cannot be read fails no other."""
    pixels, thumbnails, failures = [], [], {}
    for number, file in enumerate(files):
        try:
            square, thumbnail = _shrinker(size)(read_picture(file))
        except Unreadable as error:
            failures[number] = error.reason
        else:
            pixels.append(square.numpy())
            thumbnails.append(thumbnail.numpy())
    return Loaded(np.array(pixels, np.uint8).reshape(-1, size, size, 3), thumbnails, failures)


@functools.cache
def _shrinker(size: int) -> Callable[[np.ndarray], tuple[tf.Tensor, tf.Tensor]]:
    def shrink(pixels: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        with tf.device("CPU"):
            return decoding.resize(pixels, (size, size)), decoding.thumbnail(pixels)

    signature = [tf.TensorSpec([None, None, 3], tf.uint8)]
    return tf.function(shrink, signature, autograph=False).get_concrete_function()
