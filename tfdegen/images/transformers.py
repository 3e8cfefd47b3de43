"""SigLIP's image side, ViT and DINOv2, from the checkpoints of Hugging Face's Transformers."""

import math

import keras
import numpy as np
import tensorflow as tf

from tfdegen.images import layers
from tfdegen.images.checkpoints import Checkpoint

_VIT_NAMES = layers.BlockNames(
    "layernorm_before",
    "attention.attention.query",
    "attention.attention.key",
    "attention.attention.value",
    "attention.output.dense",
    "layernorm_after",
    "intermediate.dense",
    "output.dense",
)
_DINOV2_NAMES = layers.BlockNames(
    "norm1", _VIT_NAMES.query, _VIT_NAMES.key, _VIT_NAMES.value, _VIT_NAMES.mix, "norm2"
)


class Siglip(keras.Model):
    """Images to SigLIP's embedding, not yet of unit length, and its grid of last hidden states."""

    def __init__(self, checkpoint: Checkpoint, size: int) -> None:
        super().__init__(name="siglip")
        config = checkpoint.config.get("vision_config", checkpoint.config)
        settings = siglip_settings(config)
        tower = checkpoint.under("vision_model.", "")
        self.patches = _patches(tower.affine("embeddings.patch_embedding"))
        self.positions = layers.frozen(tower["embeddings.position_embedding.weight"], "positions")
        self.blocks = blocks(tower.numbered("encoder.layers."), settings)
        self.norm = layers.LayerNorm("norm", tower.affine("post_layernorm"), settings.epsilon)
        self.head = _AttentionPooling(tower.under("head."), settings)
        self.built = True

    def call(self, images: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        cells = self.patches(images)
        tokens = _as_tokens(cells) + self.positions
        for block in self.blocks:
            tokens = block(tokens)
        tokens = self.norm(tokens)
        return self.head(tokens), tf.reshape(tokens, [-1, *cells.shape[1:]])


class VisionTransformer(keras.Model):
    """ViT or DINOv2: images to the last hidden states of the class token and of the patches."""

    def __init__(self, checkpoint: Checkpoint, size: int) -> None:
        config = checkpoint.config
        super().__init__(name=config["model_type"])
        is_vit = self.name == "vit"
        settings = layers.BlockSettings(
            config.get("num_attention_heads", 12),
            config.get("hidden_act", "gelu"),
            config.get("layer_norm_eps", 1e-12 if is_vit else 1e-6),
            _VIT_NAMES if is_vit else _DINOV2_NAMES,
        )
        tower = checkpoint.under(f"{self.name}.", "")
        projection = tower.affine("embeddings.patch_embeddings.projection")
        self.patches = _patches(projection)
        positions = tower["embeddings.position_embeddings"][0]
        self.class_token = layers.frozen(tower["embeddings.cls_token"] + positions[0], "class")
        side = size // projection[0].shape[-1]
        self.positions = layers.frozen(_resized(positions[1:], side), "positions")
        self.blocks = blocks(tower.numbered("encoder.layer."), settings)
        self.norm = layers.LayerNorm("norm", tower.affine("layernorm"), settings.epsilon)
        self.built = True

    def call(self, images: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        cells = self.patches(images)
        tokens = _as_tokens(cells) + self.positions
        tokens = tf.concat([self.class_token + tf.zeros_like(tokens[:, :1]), tokens], 1)
        for block in self.blocks:
            tokens = block(tokens)
        tokens = self.norm(tokens)
        return tokens[:, 0], tf.reshape(tokens[:, 1:], [-1, *cells.shape[1:]])


def siglip_settings(config: dict) -> layers.BlockSettings:
    """For either of SigLIP's towers, whose configs leave out the values that are defaults."""
    return layers.BlockSettings(
        config.get("num_attention_heads", 12),
        config.get("hidden_act", "gelu_pytorch_tanh"),
        config.get("layer_norm_eps", 1e-6),
    )


def blocks(parts: list[Checkpoint], settings: layers.BlockSettings) -> list[keras.layers.Layer]:
    return [layers.TransformerBlock(f"block_{n}", part, settings) for n, part in enumerate(parts)]


class _AttentionPooling(keras.layers.Layer):
    """One learnt query attends to all the tokens, and an MLP refines what it finds."""

    def __init__(self, part: Checkpoint, settings: layers.BlockSettings) -> None:
        super().__init__(name="head")
        self._heads = settings.heads
        joined = (np.split(part[f"attention.in_proj_{name}"], 3) for name in ("weight", "bias"))
        (weight, bias), key, value = zip(*joined, strict=True)
        query = (part["probe"] @ weight.T + bias) * (len(bias) // settings.heads) ** -0.5
        self.query = layers.frozen(query, "query")
        self.key = layers.Linear("key", key)
        self.value = layers.Linear("value", value)
        self.mix = layers.Linear("mix", part.affine("attention.out_proj"))
        self.norm = layers.LayerNorm("norm", part.affine("layernorm"), settings.epsilon)
        self.expand = layers.Linear(
            "expand", part.affine("mlp.fc1"), activation=settings.activation
        )
        self.contract = layers.Linear("contract", part.affine("mlp.fc2"))
        self.built = True

    def call(self, tokens: tf.Tensor) -> tf.Tensor:
        queries = tf.repeat(self.query, tf.shape(tokens)[0], axis=0)
        pooled = self.mix(layers.attend(queries, self.key(tokens), self.value(tokens), self._heads))
        return (pooled + self.contract(self.expand(self.norm(pooled))))[:, 0]


def _patches(projection: layers.Affine) -> layers.Convolution:
    return layers.Convolution("patches", projection, stride=projection[0].shape[-1])


def _as_tokens(cells: tf.Tensor) -> tf.Tensor:
    _, height, width, channels = cells.shape
    return tf.reshape(cells, [-1, height * width, channels])


def _resized(positions: np.ndarray, side: int) -> np.ndarray:
    """A square of position vectors at another side, by PyTorch's bicubic interpolation.

    Its kernel has a = -0.75, where those of TensorFlow and Pillow have -0.5.
    """
    before = math.isqrt(len(positions))
    centres = (np.arange(side) + 0.5) * before / side - 0.5
    taps = np.floor(centres).astype(int)[:, None] + np.arange(-1, 3)
    gap, a = np.abs(centres[:, None] - taps), -0.75
    near, far = ((a + 2) * gap - a - 3) * gap**2 + 1, a * (((gap - 5) * gap + 8) * gap - 4)
    sources = np.eye(before)[taps.clip(0, before - 1)]
    matrix = np.einsum("ot,oti->oi", np.where(gap <= 1, near, far), sources)
    return (np.kron(matrix, matrix) @ positions).astype(np.float32)
