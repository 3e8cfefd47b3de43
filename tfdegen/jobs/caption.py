"""Describes image files."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import tensorflow as tf

from tfdegen import models
from tfdegen.data.splits import Batch
from tfdegen.errors import UserError
from tfdegen.images import BATCH_SIZE, loading
from tfdegen.images.decoding import fingerprint
from tfdegen.lesion import Lesions
from tfdegen.streams import in_streams
from tfdegen.tasks.decoder import CaptionerTask


def caption(
    workdir: Path,
    paths: Sequence[Path],
    lesion: Lesions = None,
    *,
    beam_size: int = 1,
    weights: str | None = None,
    pronouncer: Path | None = None,
) -> Iterator[tuple[int, str]]:
    """Yields each file's index and caption. Files that fail are named in an error at the end."""
    run = models.load_run(workdir)
    task = run.task
    if not isinstance(task, CaptionerTask):
        raise UserError(f"{workdir} is a run of '{task.config.task}', which captions no images")
    model: models.Model = run
    if pronouncer:
        # Its word lists are slow to import.
        from tfdegen.models.pronounced import Pronounced

        model = Pronounced(run, models.load(pronouncer))
    model.check(lesion, beam_size)
    if len(paths) > BATCH_SIZE:
        see, _ = task.image_input(weights, portable=False)
    else:
        see = task.single_batch_input(weights)

    def look(start: int) -> tuple[int, loading.Loaded, Batch]:
        loaded = loading.load(paths[start : start + BATCH_SIZE], task.image_size)
        if not len(loaded.pixels):
            return start, loaded, {}
        pixels = tf.constant(loaded.pixels)
        stimuli = see(pixels) | {"keys": fingerprint(pixels)}
        return start, loaded, {name: values.numpy() for name, values in stimuli.items()}

    failures = []
    starts = range(0, len(paths), BATCH_SIZE)
    for start, loaded, stimuli in in_streams(look, starts):
        failures += [f"{paths[start + row]} is {why}" for row, why in loaded.failures.items()]
        if stimuli:
            rows = range(len(loaded.pixels) + len(loaded.failures))
            read = [start + row for row in rows if row not in loaded.failures]
            captions = model.predict("describe", [stimuli], lesion, beam_size)["caption"]
            yield from zip(read, captions, strict=True)
    if failures:
        others = f"; and {len(failures) - 20:,} more" if len(failures) > 20 else ""
        raise UserError(f"{'; '.join(failures[:20])}{others} (give whole files that Pillow opens)")
