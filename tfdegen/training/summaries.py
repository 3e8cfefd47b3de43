"""TensorBoard logs."""

import io
import textwrap
import uuid
from collections.abc import Mapping, Sequence

import keras
import numpy as np
import tensorflow as tf
import yaml
from PIL import Image, ImageDraw, ImageFont
from tensorboard.plugins.hparams import api as hparams

from tfdegen.formats import schema
from tfdegen.store import grids, runs
from tfdegen.store.folder import OutputFolder

_SIDE, _TEXT_HEIGHT = 256, 84
# TensorBoard groups tags by the part before the slash, and sorts the groups by name.
_MAIN, _MEASURES, _OPTIMIZER, _BEST = "1_main", "2_measures", "3_optimizer", "4_best"
_MOST_IN_A_HISTOGRAM, _MOST_WORDS_PROJECTED = 20_000, 5000


class Summaries:
    """One TensorBoard run for each split, so that their curves share a chart.

    With no folder, it writes nothing.
    """

    def __init__(self, folder: OutputFolder | None, headline: str) -> None:
        self._folder, self._main = folder, ("loss", headline)
        self._writers: dict[str, tf.summary.SummaryWriter] = {}

    def config(self, run: runs.Run) -> None:
        """As text, and as a row of HParams, which takes its measures from the folders below."""
        text = yaml.safe_dump(schema.as_document(run.config), sort_keys=False, allow_unicode=True)
        # The table shows only the start of a trial's name, and a grid's run is named by its keys.
        folder = run.folder.resolve()
        row = {
            key: value if isinstance(value, int | float) else grids.as_text(value)
            for key, value in runs.settings(run.config).items()
            if value is not None
        }
        with self._writer("").as_default(0):
            # Indented, so that Markdown leaves it alone.
            tf.summary.text("config", textwrap.indent(text, "    "))
            hparams.hparams(row, trial_id=f"{folder.name} in {folder.parent}")

    def scalars(self, split: str, step: int, values: Mapping[str, float | None]) -> None:
        tagged = {f"{_MAIN if k in self._main else _MEASURES}/{k}": v for k, v in values.items()}
        with self._writer(split).as_default(step):
            _write_scalars(tagged)

    def optimizer(self, step: int, **values: float) -> None:
        with self._writer("train").as_default(step):
            _write_scalars({f"{_OPTIMIZER}/{name}": value for name, value in values.items()})

    def best(self, step: int, values: Mapping[str, float | None], monitor: str) -> None:
        """HParams shows a curve's last value, and the checkpoint that is kept has these."""
        with self._writer("validation").as_default(step):
            _write_scalars({f"{_BEST}/{name}": values.get(name) for name in (*self._main, monitor)})

    def histograms(self, step: int, weights: Sequence[keras.Variable]) -> None:
        """Of an even sample of each weight, so that a large network costs no more."""
        with self._writer("train").as_default(step):
            for weight in weights if self._folder else ():
                values = weight.numpy().ravel()
                places = np.linspace(0, len(values) - 1, min(len(values), _MOST_IN_A_HISTOGRAM))
                tf.summary.histogram(weight.path, values[places.astype(int)])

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
            logs, suffix = self._folder.path / runs.TENSORBOARD / split, f".{uuid.uuid4().hex[:8]}"
            self._writers[split] = tf.summary.create_file_writer(str(logs), filename_suffix=suffix)
            for path in logs.glob(f"*{suffix}"):
                self._folder.own_log(path.relative_to(self._folder.path).as_posix())
        return self._writers[split]


def write_word_vectors(folder: OutputFolder, words: Sequence[str], table: np.ndarray) -> None:
    """For the projector. A vocabulary of sentences starts with its commonest words."""
    words, table = words[:_MOST_WORDS_PROJECTED], table[:_MOST_WORDS_PROJECTED]
    with folder.replacing(f"{runs.TENSORBOARD}/word_vectors.tsv") as temporary:
        np.savetxt(temporary, table, "%.4g", "\t")
    folder.write_text(f"{runs.TENSORBOARD}/words.tsv", "".join(f"{word}\n" for word in words))
    folder.write_text(
        f"{runs.TENSORBOARD}/projector_config.pbtxt",
        'embeddings { tensor_name: "words" tensor_path: "word_vectors.tsv" '
        'metadata_path: "words.tsv" }\n',
    )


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
