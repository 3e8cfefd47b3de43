"""What an export gives a task, and what it gets back."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import keras
import tensorflow as tf

from tfdegen.nn.damage import Damage


@dataclasses.dataclass(frozen=True)
class Serving:
    # From each request's key, dropout rate and seed, all [N].
    damage: Callable[[tf.Tensor, tf.Tensor, tf.Tensor], Damage]
    beam_size: int
    # Where the image encoder's weights are, if they have moved.
    weights: str | None


@dataclasses.dataclass(frozen=True)
class Endpoints:
    functions: dict[str, Any]
    # Those that the functions use, besides the task's network.
    layers: Sequence[keras.layers.Layer] = ()


def endpoint(function: Callable[..., Any], **inputs: tf.DType | tf.TensorSpec) -> Any:
    """Traces a function of the named inputs, then `inference_dropout` and `seed`.

    A bare type stands for a vector of it.
    """
    inputs |= {"inference_dropout": tf.float32, "seed": tf.int64}
    signature = [
        tf.TensorSpec(getattr(form, "shape", [None]), getattr(form, "dtype", form), name)
        for name, form in inputs.items()
    ]
    return tf.function(function, signature, autograph=False)
