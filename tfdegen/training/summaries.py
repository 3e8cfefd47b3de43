"""TensorBoard logs."""

import contextlib
import io
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from PIL import Image, ImageDraw, ImageFont
from tensorboard.plugins.hparams import api as hparams

_SIDE, _TEXT_HEIGHT = 256, 84


class Summaries:
    """One TensorBoard run for each split, so that their curves share a chart.

    With no folder, it writes nothing.
    """

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._writers: dict[str, tf.summary.SummaryWriter] = {}

    def scalars(self, split: str, step: int, values: Mapping[str, float | None]) -> None:
        with self._writer(split).as_default(step):
            _write_scalars(values)

    def samples(self, split: str, step: int, samples: Sequence[tuple[bytes | None, str]]) -> None:
        """Each text is drawn under its picture, where no markup in it can act."""
        if samples:
            cards = np.stack([_card(image, text) for image, text in samples])
            with self._writer(split).as_default(step):
                tf.summary.image("samples", cards, max_outputs=len(cards))

    def flush(self) -> None:
        for writer in self._writers.values():
            writer.flush()

    def close(self) -> None:
        for writer in self._writers.values():
            writer.close()

    def _writer(self, split: str) -> tf.summary.SummaryWriter:
        if self._folder is None:
            return tf.summary.create_noop_writer()
        if split not in self._writers:
            self._writers[split] = tf.summary.create_file_writer(str(self._folder / split))
        return self._writers[split]


def write_trials(
    folder: Path, trials: Sequence[tuple[Mapping[str, Any], Mapping[str, float | None]]]
) -> None:
    """Settings and measures, as rows of the HParams dashboard."""
    for number, (settings, measures) in enumerate(trials):
        writer = tf.summary.create_file_writer(str(folder / f"{number:04}"))
        with contextlib.closing(writer), writer.as_default(0):
            hparams.hparams(dict(settings), trial_id=f"{number:04}")
            _write_scalars(measures)


def _write_scalars(values: Mapping[str, float | None]) -> None:
    for name, value in values.items():
        if value is not None:
            tf.summary.scalar(name, value)


def _card(image: bytes | None, text: str) -> np.ndarray:
    card = Image.new("RGB", (_SIDE, _SIDE + _TEXT_HEIGHT), "white")
    if image:
        picture = Image.open(io.BytesIO(image)).convert("RGB")
        scale = _SIDE / max(picture.size)
        picture = picture.resize([max(1, round(side * scale)) for side in picture.size])
        card.paste(picture, (0, _SIDE - picture.height))
    lines = "\n".join(textwrap.fill(line, 38) for line in text.splitlines())
    top = _SIDE + 2 if image else 2
    ImageDraw.Draw(card).multiline_text((4, top), lines, "black", ImageFont.load_default(13))
    return np.asarray(card)
