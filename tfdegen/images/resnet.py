"""ResNets of any depth, from the checkpoints of timm and of Hugging Face's Transformers."""

import keras
import numpy as np
import tensorflow as tf

from tfdegen.images import layers
from tfdegen.images.checkpoints import Checkpoint


class ResNet(keras.Model):
    """Images to the mean of the last stage's grid, and that grid."""

    def __init__(self, checkpoint: Checkpoint, size: int) -> None:
        super().__init__(name="resnet")
        config = checkpoint.config
        stem, stages = (_transformers_parts if "model_type" in config else _timm_parts)(checkpoint)
        self.stem = _convolution("stem", stem, 2, "relu")
        self.blocks = []
        for stage, blocks in enumerate(stages):
            for number, (path, shortcut) in enumerate(blocks):
                halves = not number and (stage or config.get("downsample_in_first_stage"))
                # A bottleneck takes its stride at the 3×3 convolution, except in the first ResNets.
                strided = int(len(path) == 3 and not config.get("downsample_in_bottleneck"))
                name = f"block_{stage}_{number}"
                self.blocks.append(_Block(name, path, shortcut, 2 if halves else 1, strided))
        self.built = True

    def call(self, images: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        # After a ReLU, a margin of zeros changes no maximum.
        grid = tf.pad(self.stem(images), [[0, 0], [1, 1], [1, 1], [0, 0]])
        grid = tf.nn.max_pool2d(grid, 3, 2, "VALID")
        for block in self.blocks:
            grid = block(grid)
        return tf.reduce_mean(grid, [1, 2]), grid


class _Block(keras.layers.Layer):
    def __init__(
        self,
        name: str,
        path: list[layers.Affine],
        shortcut: layers.Affine | None,
        stride: int,
        strided: int,
    ) -> None:
        super().__init__(name=name)
        self.convolutions = [
            _convolution(
                f"convolution_{number}",
                affine,
                stride if number == strided else 1,
                "relu" if number < len(path) - 1 else None,
            )
            for number, affine in enumerate(path)
        ]
        self.shortcut = _convolution("shortcut", shortcut, stride, None) if shortcut else None
        self.built = True

    def call(self, grid: tf.Tensor) -> tf.Tensor:
        carried = self.shortcut(grid) if self.shortcut else grid
        for convolution in self.convolutions:
            grid = convolution(grid)
        return tf.nn.relu(grid + carried)


# The stem, and for each block of each stage, its main path and any convolution on its shortcut.
_Parts = tuple[layers.Affine, list[list[tuple[list[layers.Affine], layers.Affine | None]]]]


def _timm_parts(model: Checkpoint) -> _Parts:
    return _folded(model, "conv1", "bn1"), [
        [
            (
                [_folded(block, f"conv{n}", f"bn{n}") for n in "123" if block.has(f"conv{n}.")],
                _folded(block, "downsample.0", "downsample.1") if block.has("downsample") else None,
            )
            for block in model.numbered(f"layer{stage}.")
        ]
        for stage in "1234"
    ]


def _transformers_parts(checkpoint: Checkpoint) -> _Parts:
    def folded(part: Checkpoint) -> layers.Affine:
        return _folded(part, "convolution", "normalization")

    model = checkpoint.under("resnet.", "")
    return folded(model.under("embedder.embedder.")), [
        [
            (
                [folded(part) for part in block.numbered("layer.")],
                folded(block.under("shortcut.")) if block.has("shortcut.") else None,
            )
            for block in stage.numbered("layers.")
        ]
        for stage in model.numbered("encoder.stages.")
    ]


def _folded(part: Checkpoint, convolution: str, norm: str) -> layers.Affine:
    """One convolution that equals this one and the batch normalisation after it."""
    gain, bias = part.affine(norm)
    gain = gain / np.sqrt(part[f"{norm}.running_var"] + 1e-5)
    kernel, _ = layers.scaled(part.affine(convolution), gain)
    return kernel, bias - gain * part[f"{norm}.running_mean"]


def _convolution(
    name: str, affine: layers.Affine, stride: int, activation: str | None
) -> layers.Convolution:
    padding = affine[0].shape[-1] // 2
    return layers.Convolution(name, affine, activation, stride=stride, padding=padding)
