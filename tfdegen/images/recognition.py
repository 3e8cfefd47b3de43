"""Which of some nouns a picture shows, by SigLIP's likeness of pictures to descriptions.

Nothing is trained on pictures here. Embeddings are kept in Hugging Face's cache of assets.
"""

import functools
import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path

import huggingface_hub
import numpy as np
from scipy import special

from tfdegen import progress
from tfdegen.images import checkpoints, encoders
from tfdegen.scoring.naming import lexicon
from tfdegen.store import files
from tfdegen.store.folder import digest
from tfdegen.streams import in_streams

MODEL, IMAGE_SIZE = encoders.NAMED["siglip"], 224
# SigLIP's own scale of cosines, and the weight of a noun's log frequency beside that.
_SCALE, _PRIOR = 115, 0.7
# Only near ties leave a blend of meanings.
_TEMPERATURE = 0.1
_TEXTS_AT_ONCE = 20


class Recognizer:
    """For these nouns, each with its frequency."""

    def __init__(self, nouns: Sequence[str], frequencies: Sequence[float]) -> None:
        self._nouns, self._log_prior = nouns, np.log(frequencies)
        revision = checkpoints.Checkpoint.find(MODEL).folder.name
        self._cache = huggingface_hub.cached_assets_path("tfdegen", "siglip", revision)

    def recognize(self, pixels: np.ndarray) -> np.ndarray:
        """[N, 224, 224, 3] uint8 to [N, nouns] probabilities."""
        name = hashlib.sha256(pixels.tobytes()).hexdigest()
        seen = self._cached(f"pictures-{name}", lambda: self._see(pixels)["features"].numpy())
        scores = _SCALE * _unit(seen) @ self._descriptions.T + _PRIOR * self._log_prior
        return special.softmax(scores / _TEMPERATURE, 1).astype(np.float32)

    @functools.cached_property
    def _descriptions(self) -> np.ndarray:
        """This takes minutes the first time, and resumes if it is stopped."""
        phrases = list(map(_phrases, self._nouns))
        texts = [f"clip art of {phrase}" for each in phrases for phrase in each]
        parts = [texts[at : at + _TEXTS_AT_ONCE] for at in range(0, len(texts), _TEXTS_AT_ONCE)]

        def embed(part: list[str]) -> np.ndarray:
            return self._cached(f"texts-{digest(part)}", lambda: self._read(part))

        done = in_streams(embed, parts)
        bar = progress.bar(done, "Embedding the nouns", unit="batch", total=len(parts), delay=2)
        starts = np.cumsum([0, *map(len, phrases[:-1])])
        return _unit(np.add.reduceat(np.concatenate(list(bar)), starts))

    @functools.cached_property
    def _see(self) -> Callable:
        return encoders.find(MODEL, grid=0).traced()

    @functools.cached_property
    def _read(self) -> Callable[[list[str]], np.ndarray]:
        from tfdegen.images.descriptions import TextEncoder

        return TextEncoder(MODEL).embed

    def _cached(self, name: str, compute: Callable[[], np.ndarray]) -> np.ndarray:
        path = Path(self._cache) / f"{name}.npy"
        if not path.is_file():
            with files.replacing(path) as temporary:
                np.save(temporary, compute())
        return np.load(path)


def _phrases(noun: str) -> list[str]:
    """A picture for "grapes" may show one grape."""
    singulars = sorted(filter(lexicon.is_word, lexicon.singulars(noun) - {noun}))
    return [noun, _with_article(singulars[0])] if singulars else [_with_article(noun)]


def _with_article(noun: str) -> str:
    return f"{'an' if noun[0] in 'aeiou' else 'a'} {noun}"


def _unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)
