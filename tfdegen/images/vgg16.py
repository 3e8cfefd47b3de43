"""Keras's VGG16 up to fc2, frozen, with the paper's weights or others."""

import logging
from pathlib import Path

import huggingface_hub
import keras
import numpy as np
import safetensors
import tensorflow as tf

from tfdegen.data import manifest
from tfdegen.errors import UserError
from tfdegen.images import winograd
from tfdegen.store import files

SIZE = 224
GRID = (7, 7, 512)
PAPER_WEIGHTS = "timm/vgg16.tv_in1k"
KERAS_WEIGHTS = "imagenet"
_KERAS_URL = (
    "https://storage.googleapis.com/tensorflow/keras-applications/vgg16/"
    "vgg16_weights_tf_dim_ordering_tf_kernels.h5"
)
_TORCH_CONVOLUTIONS = (0, 2, 5, 7, 10, 12, 14, 17, 19, 21, 24, 26, 28)
# The early blocks' activations fit the processor's cache only for one image at a time.
_BLOCKS_BY_IMAGE = 3
_UNITS_AT_ONCE = 64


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
    try:
        if path.suffix == ".safetensors":
            _load_torch_weights(whole, path)
        else:
            whole.load_weights(path)
    except (safetensors.SafetensorError, ValueError, OSError) as error:
        raise UserError(f"{path} does not hold VGG16's weights: {error}") from None
    outputs = [whole.get_layer(name).output for name in ("fc2", "block5_pool")]
    model = keras.Model(whole.input, outputs, name="vgg16")
    model.trainable = False
    return model


class Winograd(keras.layers.Layer):
    """The same function with no convolution op, which is faster on a CPU.

    Exports use it on any machine, since oneDNN's convolution can hang on a single image.
    """

    def __init__(self, source: keras.Model) -> None:
        super().__init__(name="vgg16")
        self.blocks = [
            winograd.Block([layer for layer in source.layers if f"block{n}_conv" in layer.name])
            for n in range(1, 6)
        ]
        self.head = [source.get_layer(name) for name in ("flatten", "fc1", "fc2")]
        self.built = True

    def call(self, images: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        middle = tf.map_fn(
            lambda image: winograd.through(self.blocks[:_BLOCKS_BY_IMAGE], image[None])[0],
            images,
            parallel_iterations=1,
        )
        features = grid = winograd.through(self.blocks[_BLOCKS_BY_IMAGE:], middle)
        for layer in self.head:
            features = layer(features)
        return features, grid


def _untrained() -> keras.Model:
    """Keras's own top would first draw its 120 million weights at random, which takes seconds."""
    base = keras.applications.VGG16(include_top=False, weights=None, input_shape=(SIZE, SIZE, 3))
    top = keras.layers.Flatten(name="flatten")(base.output)
    for name, units in [("fc1", 4096), ("fc2", 4096), ("predictions", 1000)]:
        top = keras.layers.Dense(units, "relu", kernel_initializer="zeros", name=name)(top)
    return keras.Model(base.input, top)


def _download(name: str) -> Path:
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        if name == KERAS_WEIGHTS:
            return Path(keras.utils.get_file(origin=_KERAS_URL, cache_subdir="models"))
        return Path(huggingface_hub.hf_hub_download(name, "model.safetensors"))
    # Keras reports a failed download as a bare Exception.
    except Exception as error:
        source = _KERAS_URL if name == KERAS_WEIGHTS else f"model.safetensors of {name}"
        raise UserError(
            f"cannot download VGG16's weights ({type(error).__name__}); fetch {source} on "
            "another machine and give it with --weights=FILE"
        ) from None


def _load_torch_weights(model: keras.Model, path: Path) -> None:
    convolutions = [layer for layer in model.layers if isinstance(layer, keras.layers.Conv2D)]
    layers = [*convolutions, model.get_layer("fc1"), model.get_layer("fc2")]
    names = [f"features.{number}" for number in _TORCH_CONVOLUTIONS]
    with safetensors.safe_open(path, "numpy") as file:
        from_timm = "pre_logits.fc1.weight" in file.keys()  # noqa: SIM118 (it is not a dict)
        names += (
            ["pre_logits.fc1", "pre_logits.fc2"] if from_timm else ["classifier.0", "classifier.3"]
        )
        for layer, name in zip(layers, names, strict=True):
            source, outputs = file.get_slice(f"{name}.weight"), layer.kernel.shape[-1]
            if source.get_shape()[0] != outputs:
                raise ValueError(f"{name} has {source.get_shape()[0]} outputs, not {outputs}")
            side = {"fc1": 7, "fc2": 1}.get(layer.name, 3)
            kernel = np.empty(layer.kernel.shape, np.float32)
            # In parts, because each whole copy of fc1 takes 400 MB.
            for start in range(0, outputs, _UNITS_AT_ONCE):
                units = slice(start, start + _UNITS_AT_ONCE)
                # PyTorch orders a kernel [out, in, y, x], and flattens channels first.
                part = tf.transpose(
                    source[units].reshape(_UNITS_AT_ONCE, -1, side, side), [2, 3, 1, 0]
                )
                kernel[..., units] = part.numpy().reshape(*kernel.shape[:-1], _UNITS_AT_ONCE)
            layer.kernel.assign(kernel)
            layer.bias.assign(file.get_tensor(f"{name}.bias"))
