"""The image encoders: each turns pixels into a feature vector and, if asked, a grid of them."""

import dataclasses
import functools
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf

from tfdegen.data import manifest
from tfdegen.errors import UserError
from tfdegen.images import checkpoints, resnet, transformers, vgg16
from tfdegen.store import files
from tfdegen.store.folder import digest

NAMED = {
    "vgg16": vgg16.PAPER_WEIGHTS,
    "siglip": "google/siglip-base-patch16-224",
    "dinov2": "facebook/dinov2-small",
    "vit": "google/vit-base-patch16-224",
    "resnet": "timm/resnet50.a1_in1k",
    "resnet50": "timm/resnet50.a1_in1k",
    "resnet18": "timm/resnet18.a1_in1k",
}
DEFAULT_GRID = 7
_IMAGENET = ([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
_CENTRED = ([0.5] * 3, [0.5] * 3)
# Each with the mean and deviation that its pixels have where a checkpoint states none.
_ARCHITECTURES: dict[str, tuple[type[keras.Model], tuple[list[float], list[float]]]] = {
    "siglip": (transformers.Siglip, _CENTRED),
    "vit": (transformers.VisionTransformer, _CENTRED),
    "dinov2": (transformers.VisionTransformer, _IMAGENET),
    "resnet": (resnet.ResNet, _IMAGENET),
}
Features = dict[str, tf.Tensor]


class EncodingLayer(keras.layers.Layer):
    """uint8 RGB [N, size, size, 3] to `features` [N, ·] and, if there is one, a float16 `grid`.

    `network` is the Keras model inside, from normalised images to the vector and the whole grid.
    """

    def __init__(
        self,
        description: manifest.Encoder,
        normalize: Callable[[tf.Tensor], tf.Tensor],
        network: Callable[[tf.Tensor], tuple[tf.Tensor, tf.Tensor]],
    ) -> None:
        super().__init__(name="encoder")
        self._grid, self._normalize, self.network = description.grid, normalize, network
        self.built = True

    def call(self, pixels: tf.Tensor) -> Features:
        features, grid = self.network(self._normalize(tf.cast(pixels, tf.float32)))
        if not self._grid:
            return {"features": features}
        # Rounded as the records store it, so that an export sees what training saw.
        pooled = tf.cast(tf.image.resize(grid, self._grid[:2], "area"), tf.float16)
        return {"features": features, "grid": pooled}


@dataclasses.dataclass(frozen=True)
class Encoder:
    """Made by `find`. `layer(portable)` loads it; a portable layer suits any device.

    `streamed`, if there is one, needs no loading but reads the weights again for each batch.
    """

    description: manifest.Encoder
    layer: Callable[[bool], EncodingLayer]
    streamed: EncodingLayer | None = None

    def traced(self) -> Callable[[tf.Tensor], Features]:
        """The layer as a graph, in the form that is fastest on this machine."""
        size = self.description.image_size
        layer = self.layer(not tf.config.list_logical_devices("GPU"))
        signature = [tf.TensorSpec([None, size, size, 3], tf.uint8)]
        function = tf.function(lambda pixels: layer(pixels), signature, autograph=False)
        function.get_concrete_function()
        return function


def find(name: str = "vgg16", weights: str | None = None, grid: int | None = None) -> Encoder:
    """Finds an encoder's weights, and downloads them if need be.

    Args:
        name: a key of `NAMED`, or the Hugging Face name or folder of a SigLIP, DINOv2, ViT or
            ResNet.
        weights: where a named encoder's weights are, if not in their usual place.
        grid: the side that its grid is averaged down to, or 0 for no grid. By default, VGG16 has
            none and the others have `DEFAULT_GRID`.

    Returns:
        The encoder. `find("siglip").traced()(pixels)["features"]` is SigLIP's image embedding.
    """
    source = NAMED.get(name.lower(), name)
    if source == vgg16.PAPER_WEIGHTS:
        return _vgg16(weights or source, grid or 0)
    source = weights or source
    if "/" not in source and not Path(source).is_dir():
        raise UserError(
            f"there is no encoder '{source}'; give one of {', '.join(NAMED)}, a model's folder, "
            "or its Hugging Face name with the owner's"
        )
    return _published(source, DEFAULT_GRID if grid is None else grid)


def reopen(description: manifest.Encoder, weights: str | None = None) -> Encoder:
    """The encoder that made some records, from where it was then or from `weights`."""
    if description.architecture == manifest.GIVEN:
        raise UserError(
            "this run was trained on --features, so it has no encoder for image files; export it, "
            "and send features to the `from_features` signature"
        )
    side = description.grid[0] if description.grid else 0
    is_vgg16 = description.architecture == "vgg16"
    found = (_vgg16 if is_vgg16 else _published)(weights or description.weights, side)
    if found.description != description:
        raise UserError(
            f"{found.description.weights} are not the {description.architecture} weights that made "
            f"this run's records (SHA-256 {description.sha256[:12]}); name those with --weights"
        )
    return found


def _vgg16(weights: str, side: int) -> Encoder:
    description, path = vgg16.find_weights(weights)
    description = dataclasses.replace(description, grid=_pooled(vgg16.GRID, side))

    is_caffe = description.preprocessing == "caffe"
    normalize = keras.applications.vgg16.preprocess_input if is_caffe else _normalizer(*_IMAGENET)

    def layer(portable: bool) -> EncodingLayer:
        network = vgg16.Winograd(path) if portable else vgg16.load(path)
        return EncodingLayer(description, normalize, network)

    streamed = EncodingLayer(description, normalize, functools.partial(vgg16.streamed, path))
    return Encoder(description, layer, None if is_caffe else streamed)


def _published(source: str, side: int) -> Encoder:
    architecture = _architecture(checkpoints.read_config(source), source)
    checkpoint = checkpoints.Checkpoint.find(source)
    make, (mean, deviation) = _ARCHITECTURES[architecture]
    stated = checkpoint.config.get("pretrained_cfg", {}) | checkpoint.preprocessor
    mean = stated.get("image_mean", stated.get("mean", mean))
    deviation = stated.get("image_std", stated.get("std", deviation))
    normalize = _normalizer(mean, deviation)
    try:
        size = _image_size(architecture, checkpoint)
        network = make(checkpoint, size)
        trace = tf.function(lambda images: network(normalize(images)), autograph=False)
        vector, grid = trace.get_concrete_function(tf.TensorSpec([None, size, size, 3])).outputs
    except ValueError, TypeError, KeyError, ZeroDivisionError:
        raise UserError(
            f"the weights of {source} do not fit a plain {architecture} with its config.json; "
            "choose another model"
        ) from None
    checksums = [files.sha256(path) for path in sorted(set(checkpoint.arrays.values()))]
    description = manifest.Encoder(
        str(checkpoint.folder.absolute()) if Path(source).is_dir() else source,
        None,
        digest([checksums, mean, deviation]),
        architecture,
        size,
        vector.shape[1],
        _pooled(tuple(grid.shape[1:]), side),
    )
    return Encoder(description, lambda portable: EncodingLayer(description, normalize, network))


def _architecture(config: dict[str, Any], source: str) -> str:
    # timm's variants with a suffix, such as resnet50d, have other stems and shortcuts.
    name = str(config.get("model_type", config.get("architecture")))
    name = re.sub(r"^(?:wide_)?resnet\d+(?:_2)?$", "resnet", name).removesuffix("_vision_model")
    if name not in _ARCHITECTURES:
        raise UserError(
            f"{source} is a '{name}', and the encoders are VGG16, SigLIP, DINOv2, ViT and ResNet; "
            "for any other, compute its features and give them with --features"
        )
    return name


def _image_size(architecture: str, checkpoint: checkpoints.Checkpoint) -> int:
    if architecture in ("siglip", "vit"):
        return checkpoint.config.get("vision_config", checkpoint.config).get("image_size", 224)
    # The others take any size. DINOv2's config has that of its last training, which is larger.
    crop = checkpoint.preprocessor.get("crop_size") or 224
    return crop["height"] if isinstance(crop, dict) else crop


def _pooled(shape: tuple[int, ...], side: int) -> tuple[int, int, int] | None:
    side = min(side, shape[0])
    return (side, side, shape[2]) if side else None


def _normalizer(mean: list[float], deviation: list[float]) -> Callable[[tf.Tensor], tf.Tensor]:
    return lambda images: (images / 255 - mean) / deviation
