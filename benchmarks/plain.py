"""The NumPy and Pillow parts that the Keras and PyTorch peers share."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from benchmarks import timing
from benchmarks.timing import Job, Materials
from tfdegen.images import BATCH_SIZE
from tfdegen.streams import in_streams

# Twenty words and the end.
WIDTH = 21
DECODING_BATCH = 500
_MEAN, _DEVIATION = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)


def load_pictures(paths: Sequence[Path]) -> np.ndarray:
    pixels = np.array([Image.open(path).convert("RGB").resize((224, 224)) for path in paths])
    return (pixels / np.float32(255) - _MEAN) / _DEVIATION


def encoding_job(materials: Materials, features: Callable[[np.ndarray], np.ndarray]) -> Job:
    """A stream of batches for each core, as in our builder."""

    def encode(paths: list[Path]) -> list:
        size = BATCH_SIZE
        batches = (paths[start : start + size] for start in range(0, len(paths), size))
        results = in_streams(lambda batch: features(load_pictures(batch)), batches)
        return np.concatenate(list(results))[:4].tolist()

    paths = materials.pictures
    return Job(len(paths), lambda: encode(paths), encode(paths[:32]))


def training_job(arrays: Mapping[str, np.ndarray], advance: Callable[..., float]) -> Job:
    """`advance` takes features, previous words, targets and lengths, and returns the mean loss.

    The answer is the loss of the first unsorted batch, which is ours too. The timed batches are cut
    from all the captions in order of length, so they hold almost no padding.
    """
    tokens = arrays["tokens"][:, 0]
    lengths = np.minimum(np.count_nonzero(tokens, 1) + 1, WIDTH)
    previous = np.pad(tokens[:, :-1], [(0, 0), (1, 0)])

    def batch(rows: np.ndarray) -> tuple[np.ndarray, ...]:
        words = np.s_[rows, : lengths[rows].max()]
        return arrays["features"][rows], previous[words], tokens[words], lengths[rows]

    first = float(advance(*batch(np.arange(timing.BATCH))))
    batches = list(map(batch, np.argsort(lengths).reshape(-1, timing.BATCH)))

    def epoch() -> list[float]:
        return [float(advance(*each)) for each in batches]

    epoch()
    return Job(int(lengths.sum()), epoch, first)


def decoding_job(arrays: Mapping[str, np.ndarray], captioner: Any, rate: float) -> Job:
    """The answer is the intact captions, since each side draws its own masks."""
    features = arrays["features"][: timing.DECODED]
    captioner.captions(features, rate)
    return Job(
        len(features), lambda: captioner.captions(features, rate), captioner.captions(features, 0)
    )


def spell(tokens: np.ndarray, words: np.ndarray) -> list[str]:
    return [" ".join(itertools.takewhile(bool, row)) for row in words[tokens].tolist()]
