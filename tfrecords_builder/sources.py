"""Where a batch's records come from: image files and an encoder, or the user's own features."""

import functools
import io
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tensorflow as tf
from PIL import Image

from tfdegen.data import records
from tfdegen.formats.caption_files import CaptionedImage
from tfdegen.images import encoders, loading
from tfdegen.images.decoding import fingerprint
from tfdegen.store import files
from tfrecords_builder.given import GivenFeatures

WITHOUT_FEATURES = "without features"


class Seen(NamedTuple):
    """A batch's usable images, and by file name why each of the others is not."""

    images: list[CaptionedImage]
    fingerprints: list[int]
    thumbnails: list[bytes]
    failures: dict[str, str]
    pixels: np.ndarray | None = None


class Source:
    """`folder` may be None with given features. An encoder is loaded when first needed."""

    def __init__(self, folder: Path | None, features: encoders.Encoder | GivenFeatures) -> None:
        self.folder, self.description = folder, features.description
        self.given = features if isinstance(features, GivenFeatures) else None
        self._loading = threading.Lock()
        if isinstance(features, encoders.Encoder):
            self._encoder = functools.cache(features.traced)

    def checksum(self, image: CaptionedImage) -> str:
        """Of the image's file, or the reason why there is none."""
        try:
            return files.sha256(self.folder / image.file_name) if self.folder else ""
        except (OSError, ValueError) as error:
            return type(error).__name__

    def look(self, images: Sequence[CaptionedImage]) -> Seen:
        """Everything about a batch that needs no encoder."""
        given = self.given
        failures = {i.file_name: WITHOUT_FEATURES for i in images if given and not given.has(i)}
        usable = [image for image in images if image.file_name not in failures]
        if given and not self.folder:
            vectors = [given[image]["features"][None] for image in usable]
            keys = [int(fingerprint(vector)[0]) for vector in vectors]
            return Seen(usable, keys, [_blank_thumbnail()] * len(usable), failures)
        paths = [Path(self.folder or "", image.file_name) for image in usable]
        loaded = loading.load(paths, self.description.image_size)
        failures |= {usable[row].file_name: why for row, why in loaded.failures.items()}
        usable = [image for image in usable if image.file_name not in failures]
        keys = fingerprint(loaded.pixels).numpy().tolist() if usable else []
        return Seen(usable, keys, loaded.thumbnails, failures, loaded.pixels)

    def serialize(self, seen: Seen) -> list[bytes]:
        if self.given:
            rows = [self.given[image] for image in seen.images]
        else:
            with self._loading:
                encode = self._encoder()
            arrays = {name: each.numpy() for name, each in encode(tf.constant(seen.pixels)).items()}
            rows = [{n: each[row] for n, each in arrays.items()} for row in range(len(seen.images))]
        return [
            records.serialize(image, row["features"], key, thumbnail, row.get("grid"))
            for image, row, key, thumbnail in zip(
                seen.images, rows, seen.fingerprints, seen.thumbnails, strict=True
            )
        ]


@functools.cache
def _blank_thumbnail() -> bytes:
    buffer = io.BytesIO()
    Image.new("RGB", (32, 32), "lightgrey").save(buffer, "JPEG")
    return buffer.getvalue()
