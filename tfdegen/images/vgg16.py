"""Keras's VGG16 up to fc2, frozen, with the paper's weights or others."""

import contextlib
import itertools
import logging
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import huggingface_hub
import keras
import safetensors
import tensorflow as tf

from tfdegen.data import manifest
from tfdegen.errors import UserError
from tfdegen.images import winograd
from tfdegen.images.layers import Affine
from tfdegen.images.sparse_dense import SparseDense
from tfdegen.images.vgg16_weights import CHANNELS, GRID, UNITS, StoredLayer, stored_layers
from tfdegen.store import files

SIZE = 224
PAPER_WEIGHTS = "timm/vgg16.tv_in1k"
KERAS_WEIGHTS = "imagenet"
_KERAS_URL = (
    "https://storage.googleapis.com/tensorflow/keras-applications/vgg16/"
    "vgg16_weights_tf_dim_ordering_tf_kernels.h5"
)
_TORCH_FILE = "model.safetensors"
# The early blocks' activations fit the processor's cache only for one image at a time.
_BLOCKS_BY_IMAGE = 3


def find_weights(weights: str) -> tuple[manifest.Encoder, Path]:
    """`weights` is one of the two names above, a `.safetensors` file or a Keras `.h5` file."""
    if weights in (PAPER_WEIGHTS, KERAS_WEIGHTS):
        path = _download(weights)
    else:
        path = Path(weights).absolute()
        weights = str(path)
        if not path.is_file() or path.suffix not in (".safetensors", ".h5"):
            raise UserError(
                f"--weights: {path} is not a .safetensors or .h5 file; the named choices are "
                f"{PAPER_WEIGHTS} and {KERAS_WEIGHTS}"
            )
    from_torch = path.suffix == ".safetensors"
    return manifest.Encoder(weights, "torch" if from_torch else "caffe", files.sha256(path)), path


def load(path: Path) -> keras.Model:
    """Normalised images [N, 224, 224, 3] to fc2 after its ReLU, and the grid that fc1 reads."""
    whole = _untrained()
    with _reading(path):
        if path.suffix == ".safetensors":
            for layer, stored in zip(_weighted(whole), stored_layers(path), strict=False):
                kernel, bias = stored.read()
                layer.set_weights([kernel.reshape(layer.kernel.shape), bias])
        else:
            whole.load_weights(path)
    outputs = [whole.get_layer(name).output for name in ("fc2", "block5_pool")]
    model = keras.Model(whole.input, outputs, name="vgg16")
    model.trainable = False
    return model


class Winograd(keras.layers.Layer):
    """The same function with no convolution op, which is faster on a CPU.

    Exports use it on any machine, since oneDNN's convolution can hang on a single image.
    """

    def __init__(self, path: Path) -> None:
        super().__init__(name="vgg16")
        layers: Iterator[Any]
        with _reading(path):
            if path.suffix == ".safetensors":
                layers = map(StoredLayer.read, stored_layers(path))
            else:
                layers = (layer.get_weights() for layer in _weighted(load(path)))
            self.blocks = list(_blocks(layers))
            self.head = [SparseDense(kernel.reshape(-1, UNITS), bias) for kernel, bias in layers]
        self.built = True

    def call(self, images: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        grid = _convolved(iter(self.blocks), images)
        features = tf.reshape(grid, [-1, math.prod(GRID)])
        for layer in self.head:
            features = layer(features)
        return features, grid


def streamed(path: Path, images: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The same function, from a `.safetensors` file whose layers are read, used and dropped.

    For a single batch, that takes less time and memory than loading the network.
    """
    with _reading(path):
        *convolutions, fc1, fc2 = stored_layers(path)
    grid = _convolved(_blocks(map(StoredLayer.read, convolutions)), images)
    return tf.constant(fc2.dense(fc1.dense(grid.numpy()))[:, 0, 0]), grid


def _blocks(layers: Iterator[Affine]) -> Iterator[winograd.Block]:
    return (winograd.Block([next(layers) for _ in block]) for block in CHANNELS)


def _convolved(blocks: Iterator[winograd.Block], images: tf.Tensor) -> tf.Tensor:
    early = list(itertools.islice(blocks, _BLOCKS_BY_IMAGE))

    # Outside a graph, `map_fn` would spend half a second in AutoGraph.
    @tf.autograph.experimental.do_not_convert
    def through_early(image: tf.Tensor) -> tf.Tensor:
        return winograd.through(early, image[None])[0]

    return winograd.through(blocks, tf.map_fn(through_early, images, parallel_iterations=1))


@contextlib.contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (safetensors.SafetensorError, ValueError, OSError) as error:
        raise UserError(f"{path} does not hold VGG16's weights: {error}") from None


def _weighted(model: keras.Model) -> list[keras.layers.Layer]:
    return [layer for layer in model.layers if layer.weights]


def _untrained() -> keras.Model:
    """Keras's own top would first draw its 120 million weights at random, which takes seconds."""
    base = keras.applications.VGG16(include_top=False, weights=None, input_shape=(SIZE, SIZE, 3))
    top = keras.layers.Flatten(name="flatten")(base.output)
    for name, units in [("fc1", UNITS), ("fc2", UNITS), ("predictions", 1000)]:
        top = keras.layers.Dense(units, "relu", kernel_initializer="zeros", name=name)(top)
    return keras.Model(base.input, top)


def _download(name: str) -> Path:
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        if name == KERAS_WEIGHTS:
            return Path(keras.utils.get_file(origin=_KERAS_URL, cache_subdir="models"))
        cached = huggingface_hub.try_to_load_from_cache(name, _TORCH_FILE)
        if isinstance(cached, str):
            return Path(cached)
        return Path(huggingface_hub.hf_hub_download(name, _TORCH_FILE))
    # Keras reports a failed download as a bare Exception.
    except Exception as error:
        source = _KERAS_URL if name == KERAS_WEIGHTS else f"{_TORCH_FILE} of {name}"
        raise UserError(
            f"cannot download VGG16's weights ({type(error).__name__}); fetch {source} on "
            "another machine and give it with --weights=FILE"
        ) from None
