"""Describes image files."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import tensorflow as tf

from tfdegen.errors import UserError
from tfdegen.images import encoding, loading
from tfdegen.images.decoding import fingerprint
from tfdegen.lesion import Lesion
from tfdegen.tasks import catalogue, examining
from tfdegen.tasks.describing import Seeing


def caption(
    workdir: Path,
    paths: Sequence[Path],
    lesion: Lesion | None = None,
    *,
    beam_size: int = 1,
    weights: str | None = None,
) -> Iterator[tuple[int, str]]:
    """Yields each file's index and caption. Files that fail are named in an error at the end."""
    task = catalogue.load(workdir)
    if not isinstance(task, Seeing):
        raise UserError(f"{workdir} is a run of '{task.config.task}', which captions no images")
    lesion = examining.resolve(task, lesion or Lesion(), beam_size)
    see, _ = task.eye(weights, portable=False)

    def look(start: int) -> tuple[int, loading.Loaded, dict[str, tf.Tensor]]:
        loaded = loading.load(paths[start : start + encoding.BATCH_SIZE], task.image_size)
        if not len(loaded.pixels):
            return start, loaded, {}
        pixels = tf.constant(loaded.pixels)
        return start, loaded, {**see(pixels), "keys": fingerprint(pixels)}

    failures = []
    starts = range(0, len(paths), encoding.BATCH_SIZE)
    for start, loaded, stimuli in encoding.in_streams(look, starts):
        failures += [f"{paths[start + row]} is {why}" for row, why in loaded.failures.items()]
        if stimuli:
            rows = range(len(loaded.pixels) + len(loaded.failures))
            read = [start + row for row in rows if row not in loaded.failures]
            captions = task.answer(iter([stimuli]), lesion, beam_size)["caption"]
            yield from zip(read, captions, strict=True)
    if failures:
        raise UserError(f"{'; '.join(failures)} (give whole JPEG, PNG, WebP, GIF or BMP files)")
