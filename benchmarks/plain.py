"""The NumPy and Pillow parts that the Keras and PyTorch peers share."""

import itertools
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

# Twenty words and the end.
WIDTH = 21
PADDING = -1


def load_pictures(paths: Sequence[Path]) -> np.ndarray:
    pixels = np.stack(
        [np.array(Image.open(path).convert("RGB").resize((224, 224))) for path in paths]
    )
    return ((pixels / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]).astype(np.float32)


def normalize(features: np.ndarray, arrays: Mapping[str, np.ndarray]) -> np.ndarray:
    """As `flickr8k_gru` does."""
    lengths = np.linalg.norm(features, axis=1, keepdims=True)
    return 16 * (features / lengths - arrays["captioner/feature_mean"])


def teacher_forcing(tokens: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each step's input word and target word."""
    previous = np.pad(tokens[:, :-1], [(0, 0), (1, 0)])
    return previous, np.where(
        np.arange(WIDTH) <= np.count_nonzero(tokens, 1)[:, None], tokens, PADDING
    )


def spell(tokens: np.ndarray, words: np.ndarray) -> list[str]:
    return [" ".join(itertools.takewhile(bool, row)) for row in words[tokens].tolist()]
