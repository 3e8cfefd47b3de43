"""Frozen Keras layers that are made from PyTorch's arrays."""

import dataclasses
import functools
from collections.abc import Callable

import keras
import numpy as np
import tensorflow as tf

from tfdegen.errors import UserError
from tfdegen.images.checkpoints import Checkpoint

_ACTIVATIONS: dict[str | None, Callable[[tf.Tensor], tf.Tensor]] = {
    None: lambda values: values,
    "relu": tf.nn.relu,
    "gelu": tf.nn.gelu,
    "gelu_pytorch_tanh": functools.partial(tf.nn.gelu, approximate=True),
}
Affine = tuple[np.ndarray, np.ndarray]


def frozen(array: np.ndarray, name: str) -> keras.Variable:
    return keras.Variable(np.ascontiguousarray(array, np.float32), trainable=False, name=name)


class Linear(keras.layers.Layer):
    """`activation(x Wᵀ + b)` on the last axis.

    Args:
        affine: W as [outputs, inputs], and b.
    """

    def __init__(self, name: str, affine: Affine, activation: str | None = None) -> None:
        super().__init__(name=name)
        if activation not in _ACTIVATIONS:
            raise UserError(f"the activation '{activation}' is not supported; choose another model")
        self.kernel = frozen(affine[0].T, "kernel")
        self.bias = frozen(affine[1], "bias")
        self._activation = _ACTIVATIONS[activation]
        self.built = True

    def call(self, values: tf.Tensor) -> tf.Tensor:
        inputs, outputs = self.kernel.shape
        # As one matrix, so that TensorFlow fuses the product, the bias and the activation.
        rows = tf.reshape(values, [-1, inputs])
        rows = self._activation(tf.nn.bias_add(tf.matmul(rows, self.kernel), self.bias))
        return tf.reshape(rows, [-1, *values.shape[1:-1], outputs])


class Convolution(Linear):
    """A product with each patch. It has no convolution op, which can hang on one image in oneDNN.

    Args:
        affine: the kernel as [outputs, inputs, side, side], and the bias.
    """

    def __init__(
        self,
        name: str,
        affine: Affine,
        activation: str | None = None,
        *,
        stride: int,
        padding: int = 0,
    ) -> None:
        kernel, bias = affine
        matrix = kernel.transpose(0, 2, 3, 1).reshape(len(kernel), -1)
        super().__init__(name, (matrix, bias), activation)
        self._side, self._stride, self._padding = kernel.shape[-1], stride, padding

    def call(self, values: tf.Tensor) -> tf.Tensor:
        if self._side == 1:
            return super().call(values[:, :: self._stride, :: self._stride])
        margin, side, stride = [self._padding] * 2, self._side, self._stride
        padded = tf.pad(values, [[0, 0], margin, margin, [0, 0]])
        return super().call(
            tf.image.extract_patches(
                padded, [1, side, side, 1], [1, stride, stride, 1], [1] * 4, "VALID"
            )
        )


class LayerNorm(keras.layers.Layer):
    def __init__(self, name: str, affine: Affine, epsilon: float) -> None:
        super().__init__(name=name)
        self.gain, self.bias = frozen(affine[0], "gain"), frozen(affine[1], "bias")
        self._epsilon = epsilon
        self.built = True

    def call(self, values: tf.Tensor) -> tf.Tensor:
        centred = values - tf.reduce_mean(values, -1, keepdims=True)
        variance = tf.reduce_mean(tf.square(centred), -1, keepdims=True)
        return centred * tf.math.rsqrt(variance + self._epsilon) * self.gain + self.bias


def attend(queries: tf.Tensor, keys: tf.Tensor, values: tf.Tensor, heads: int) -> tf.Tensor:
    """Multi-head attention over [N, tokens, width], with the queries already scaled."""

    def by_head(tokens: tf.Tensor) -> tf.Tensor:
        _, count, width = tokens.shape
        return tf.transpose(tf.reshape(tokens, [-1, count, heads, width // heads]), [0, 2, 1, 3])

    scores = tf.matmul(by_head(queries), by_head(keys), transpose_b=True)
    mixed = tf.transpose(tf.matmul(tf.nn.softmax(scores), by_head(values)), [0, 2, 1, 3])
    return tf.reshape(mixed, [-1, *queries.shape[1:]])


def scaled(affine: Affine, gain: float | np.ndarray) -> Affine:
    """The layer that also multiplies each output by its gain."""
    weight, bias = affine
    return (weight.T * gain).T, bias * gain


@dataclasses.dataclass(frozen=True)
class BlockNames:
    """What a checkpoint calls the parts of a transformer block. The defaults are SigLIP's."""

    attention_norm: str = "layer_norm1"
    query: str = "self_attn.q_proj"
    key: str = "self_attn.k_proj"
    value: str = "self_attn.v_proj"
    mix: str = "self_attn.out_proj"
    mlp_norm: str = "layer_norm2"
    expand: str = "mlp.fc1"
    contract: str = "mlp.fc2"


@dataclasses.dataclass(frozen=True)
class BlockSettings:
    heads: int
    activation: str
    epsilon: float
    names: BlockNames = dataclasses.field(default_factory=BlockNames)


class TransformerBlock(keras.layers.Layer):
    """x ← x + attention(norm(x)), then x ← x + mlp(norm(x)), on [N, tokens, width]."""

    def __init__(self, name: str, part: Checkpoint, settings: BlockSettings) -> None:
        super().__init__(name=name)
        names, self._heads = settings.names, settings.heads
        query = part.affine(names.query)
        query = scaled(query, (len(query[1]) // settings.heads) ** -0.5)
        mix, contract = part.affine(names.mix), part.affine(names.contract)
        if part.has("layer_scale1."):
            mix = scaled(mix, part["layer_scale1.lambda1"])
            contract = scaled(contract, part["layer_scale2.lambda1"])
        self.attention_norm = LayerNorm(
            "attention_norm", part.affine(names.attention_norm), settings.epsilon
        )
        self.query = Linear("query", query)
        self.key = Linear("key", part.affine(names.key))
        self.value = Linear("value", part.affine(names.value))
        self.mix = Linear("mix", mix)
        self.mlp_norm = LayerNorm("mlp_norm", part.affine(names.mlp_norm), settings.epsilon)
        self.expand = Linear("expand", part.affine(names.expand), settings.activation)
        self.contract = Linear("contract", contract)
        self.built = True

    def call(self, tokens: tf.Tensor) -> tf.Tensor:
        normed = self.attention_norm(tokens)
        heard = attend(self.query(normed), self.key(normed), self.value(normed), self._heads)
        tokens += self.mix(heard)
        return tokens + self.contract(self.expand(self.mlp_norm(tokens)))
