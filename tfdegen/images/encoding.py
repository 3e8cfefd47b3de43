"""Image files to batches of pixels, and VGG16 over many batches at once."""

import collections
import concurrent.futures
import dataclasses
import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np
import tensorflow as tf

from tfdegen import machine
from tfdegen.images import decoding

BATCH_SIZE = 16
MISSING, UNDECODABLE = "missing", "undecodable"
Item = TypeVar("Item")
Result = TypeVar("Result")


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


def in_streams(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map` on several threads, in order, holding only a few results at a time.

    One batch alone leaves cores idle during its gathers and small products.
    """
    streams = min(machine.cores(), machine.MOST_STREAMS)
    pool = concurrent.futures.ThreadPoolExecutor(streams)
    pending: collections.deque[concurrent.futures.Future[Result]] = collections.deque()
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * streams:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


@functools.cache
def _decoder(size: int) -> Callable[[tf.Tensor], tuple[tf.Tensor, tf.Tensor]]:
    def decode(encoded: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        with tf.device("CPU"):
            pixels = decoding.decode(encoded)
            return decoding.resize(pixels, (size, size)), decoding.thumbnail(pixels)

    signature = [tf.TensorSpec([], tf.string)]
    return tf.function(decode, signature, autograph=False).get_concrete_function()
