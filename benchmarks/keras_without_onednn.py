"""The Keras server for a processor without AVX-512, where oneDNN can hang on a single image."""

# Once TensorFlow has started, `keras_peers` cannot turn oneDNN on.
import tensorflow  # noqa: F401

from benchmarks.keras_peers import serve

__all__ = ["serve"]
