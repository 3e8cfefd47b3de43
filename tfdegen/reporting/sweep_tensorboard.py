"""A sweep for TensorBoard: a dose-response curve for each lesion, and a row of HParams each."""

import collections
import urllib.parse
from collections.abc import Iterable, Sequence
from pathlib import Path

from tensorboard.compat.proto import event_pb2, summary_pb2
from tensorboard.plugins.hparams import summary_v2 as hparams
from tensorboard.plugins.scalar.summary_v2 import scalar_pb
from tensorboard.plugins.text.summary_v2 import text_pb
from tensorboard.summary.writer.record_writer import RecordWriter

from tfdegen.reporting.sweep_report import Example
from tfdegen.scoring.measures import Row, measured

_SETTINGS = ("run", "train_dropout", "lesion", "kind", "site", "schedule", "strength")
# A step is a whole number.
_STEPS_IN_A_STRENGTH = 1000
Event = tuple[int, summary_pb2.Summary]


def write(folder: Path, rows: Sequence[Row], examples: Sequence[Example], sweep: str) -> None:
    """`sweep` tells these trials from those of other sweeps under one `--logdir`."""
    keys = measured(rows)
    curves: dict[Path, list[Event]] = collections.defaultdict(list)
    for number, row in sorted(enumerate(rows), key=lambda pair: pair[1]["strength"]):
        values = {key: row[key] for key in keys if row.get(key) is not None}
        lesion = Path(_as_name(row["run"]), _as_name(row["lesion"]))
        condition = lesion / f"{row['strength']:g}"
        settings = {key: row[key] for key in _SETTINGS}
        trial = hparams.hparams_pb(settings, f"{sweep} {condition}", start_time_secs=0)
        scalars = [(0, scalar_pb(key, value)) for key, value in values.items()]
        _write(folder / "conditions" / condition, [(0, trial), *scalars])

        step = round(_STEPS_IN_A_STRENGTH * row["strength"])
        curves[lesion] += [(step, scalar_pb(f"by_strength/{k}", v)) for k, v in values.items()]
        # Indented, which Markdown shows as it is.
        lines = [f"{example.name}: {example.captions[number]}".split() for example in examples]
        text = "\n".join(f"    {' '.join(words)}" for words in lines)
        curves[lesion].append((step, text_pb("answers", text)))
    for lesion, events in curves.items():
        _write(folder / "lesions" / lesion, events)


def _as_name(text: str) -> str:
    return urllib.parse.quote(text, safe=" @+=[],").strip(".") or "_"


def _write(folder: Path, events: Iterable[Event]) -> None:
    """With no times in it, so that the same results make the same file."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "events.out.tfevents.0").open("wb") as file:
        writer = RecordWriter(file)
        writer.write(event_pb2.Event(file_version="brain.Event:2").SerializeToString())
        for step, summary in events:
            event = event_pb2.Event(step=step)
            event.summary.ParseFromString(summary.SerializeToString())
            writer.write(event.SerializeToString(deterministic=True))
