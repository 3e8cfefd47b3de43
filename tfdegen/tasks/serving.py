"""What an export gives a task, and what it gets back."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import keras
import tensorflow as tf

from tfdegen.lesion.hooks import Hooks

type Form = tf.DType | tf.TensorSpec


@dataclasses.dataclass(frozen=True)
class Endpoints:
    functions: dict[str, Any]
    # Those that the functions use, besides the task's network.
    layers: Sequence[keras.layers.Layer] = ()


@dataclasses.dataclass(frozen=True)
class Serving:
    # From each request's key, dropout rate and seed, all [N].
    hooks: Callable[[tf.Tensor, tf.Tensor, tf.Tensor], Hooks]
    beam_size: int
    # Where the image encoder's weights are, if they have moved.
    weights: str | None
    # For requests that give none.
    seed: int

    def plain_and_lesioned(self, function: Callable[..., Any], **inputs: Form) -> Endpoints:
        """`serving_default` takes the inputs alone, and `lesioned` a rate and a seed as well."""
        plain, lesioned = self.plain(function, **inputs), endpoint(function, **inputs)
        return Endpoints({"serving_default": plain, "lesioned": lesioned})

    def plain(self, function: Callable[..., Any], **inputs: Form) -> Any:
        """As `endpoint`, for requests that give no dropout and no seed."""

        def plain(*tensors: tf.Tensor) -> Any:
            count = tf.shape(tensors[0])[:1]
            return function(
                *tensors, tf.zeros(count), tf.fill(count, tf.constant(self.seed, tf.int64))
            )

        return _traced(plain, inputs)


def endpoint(function: Callable[..., Any], **inputs: Form) -> Any:
    """Traces a function of the named inputs, then `inference_dropout` and `seed`."""
    return _traced(function, {**inputs, "inference_dropout": tf.float32, "seed": tf.int64})


def _traced(function: Callable[..., Any], inputs: dict[str, Form]) -> Any:
    """A bare type stands for a vector of it."""
    signature = [
        tf.TensorSpec(getattr(form, "shape", [None]), getattr(form, "dtype", form), name)
        for name, form in inputs.items()
    ]
    return tf.function(function, signature, autograph=False)
