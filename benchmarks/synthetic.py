"""Records of invented photographs, with captions of about the length of real ones."""

import dataclasses
import io
from pathlib import Path

import numpy as np
import tensorflow as tf
import wordfreq
from PIL import Image

from tfdegen.data import manifest, records
from tfdegen.formats.caption_files import CaptionedImage
from tfdegen.images import vgg16
from tfdegen.lesion.draws import key_of
from tfdegen.store import files

_TOPICS, _CAPTIONS, _SHARD = 64, 5, 2048
# Flickr8k's words in a caption.
_MEAN_LENGTH, _LENGTH_DEVIATION = 10.8, 3.8


def write_records(
    folder: Path, sizes: dict[str, int], vocabulary: int, grid: tuple[int, int, int] | None = None
) -> None:
    """Each image has a topic, which its features show. Its captions vary that topic's sentence."""
    generator, thumbnail = np.random.default_rng(0), io.BytesIO()
    Image.effect_noise((128, 128), 40).save(thumbnail, "JPEG")
    common = (word for word in wordfreq.iter_wordlist("en") if word.isascii() and word.isalpha())
    words = np.array([next(common) for _ in range(vocabulary)])
    zipf = np.cumsum(1 / np.arange(1, vocabulary + 1))

    def draw(*shape: int) -> np.ndarray:
        return np.searchsorted(zipf, zipf[-1] * generator.random(shape))

    lengths = np.clip(generator.normal(_MEAN_LENGTH, _LENGTH_DEVIATION, _TOPICS).round(), 3, 20)
    sentences = [draw(int(length)) for length in lengths]
    looks = generator.normal(size=(_TOPICS, manifest.Encoder.features))

    def record(name: str, number: int) -> bytes:
        topic = generator.integers(_TOPICS)
        shape = (_CAPTIONS, len(sentences[topic]))
        tokens = np.where(generator.random(shape) < 0.3, draw(*shape), sentences[topic])
        # So that every word occurs.
        tokens[:, -1] = (number * _CAPTIONS + np.arange(_CAPTIONS)) % vocabulary
        features = np.maximum(
            looks[topic] + generator.normal(size=manifest.Encoder.features) - 1, 0
        )
        image = CaptionedImage(name, name, tuple(" ".join(row) for row in words[tokens]))
        cells = grid and np.resize(features.astype(np.float16), grid)
        return records.serialize(image, features, key_of(name), thumbnail.getvalue(), cells)

    folder.mkdir(parents=True, exist_ok=True)
    splits = {}
    for split, size in sizes.items():
        shards = []
        for start in range(0, size, _SHARD):
            path, numbers = (
                folder / f"{split}-{start}.tfrecord",
                range(start, min(start + _SHARD, size)),
            )
            with tf.io.TFRecordWriter(str(path)) as writer:
                for number in numbers:
                    writer.write(record(f"{split}{number}", number))
            shards.append(manifest.Shard(path.name, len(numbers), files.sha256(path)))
        splits[split] = manifest.Split(size, _CAPTIONS * size, tuple(shards), split, {})
    encoder = dataclasses.replace(vgg16.find_weights(vgg16.PAPER_WEIGHTS)[0], grid=grid)
    manifest.Manifest(encoder, splits).write(folder)
