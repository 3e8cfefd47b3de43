"""SigLIP's text side, which puts descriptions in the space of its image embeddings."""

import functools
import string
from collections.abc import Sequence

import keras
import numpy as np
import tensorflow as tf
import tensorflow_text

from tfdegen.images import checkpoints, layers, transformers

_VOCABULARY = "spiece.model"
# Ends a text, and pads it. SigLIP was trained with no mask, so the padding cannot be left out.
_END = 1


class TextEncoder(keras.Model):
    """Made from the Hugging Face name or folder of a SigLIP model."""

    def __init__(self, source: str) -> None:
        super().__init__(name="siglip_text")
        checkpoint = checkpoints.Checkpoint.find(source)
        settings = transformers.siglip_settings(checkpoint.config["text_config"])
        tower = checkpoint.under("text_model.")
        self.tokens = layers.frozen(tower["embeddings.token_embedding.weight"], "tokens")
        self.positions = layers.frozen(tower["embeddings.position_embedding.weight"], "positions")
        self.blocks = transformers.blocks(tower.numbered("encoder.layers."), settings)
        self.norm = layers.LayerNorm("norm", tower.affine("final_layer_norm"), settings.epsilon)
        self.head = layers.Linear("head", tower.affine("head"))
        self._source, self.built = source, True
        signature = [tf.TensorSpec([None, self.positions.shape[0]], tf.int32)]
        self._traced = tf.function(self.call, signature, autograph=False)

    def call(self, numbers: tf.Tensor) -> tf.Tensor:
        """[N, length] tokens to [N, width] embeddings of unit length."""
        states = tf.gather(self.tokens, numbers) + self.positions
        for block in self.blocks:
            states = block(states)
        return tf.math.l2_normalize(self.head(self.norm(states[:, -1])), 1)

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        plain = [
            text.lower().translate(str.maketrans("", "", string.punctuation)) for text in texts
        ]
        shape = [len(texts), self.positions.shape[0]]
        return self._traced(self._tokenizer.tokenize(plain).to_tensor(_END, shape=shape)).numpy()

    @functools.cached_property
    def _tokenizer(self) -> tensorflow_text.SentencepieceTokenizer:
        model = (checkpoints.fetch(self._source, [_VOCABULARY]) / _VOCABULARY).read_bytes()
        return tensorflow_text.SentencepieceTokenizer(model)
