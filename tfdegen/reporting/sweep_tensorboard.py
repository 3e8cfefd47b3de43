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

from tfdegen.reporting.sweep_report import Example, divide
from tfdegen.reporting.sweep_rows import labelled
from tfdegen.scoring.measures import Row, measured

_SETTINGS = ("run", "train_dropout", "lesion", "kind", "site", "schedule", "strength")
# A step is a whole number.
_STEPS_IN_A_STRENGTH = 1000
_HOW_TO_READ = f"The step is {_STEPS_IN_A_STRENGTH:,} times the strength. Set Smoothing to 0."
Event = tuple[int, summary_pb2.Summary]


def write(folder: Path, rows: Sequence[Row], examples: Sequence[Example], sweep: str) -> None:
    """`sweep` tells these trials from those of other sweeps under one `--logdir`."""
    keys, (main, _) = measured(rows), divide(rows)
    curves: dict[Path, list[Event]] = collections.defaultdict(list)
    for number, row in sorted(enumerate(labelled(rows)), key=lambda pair: pair[1]["strength"]):
        values = {key: row[key] for key in keys if row.get(key) is not None}
        lesion, strength = Path(_as_name(row["run"]), _as_name(row["lesion"])), row["strength"]
        settings = {key: row[key] for key in _SETTINGS} | {"sweep": sweep}
        # The table shows only the start of a trial's name, and at first only five settings.
        name = f"{strength:g} {row['lesion']} of {row['run']} in {sweep}"
        trial = hparams.hparams_pb(settings, name, start_time_secs=0)
        # HParams reads these lone points. In one group, they stay out of the curves' way.
        points = [(0, scalar_pb(f"each_condition/{key}", value)) for key, value in values.items()]
        _write(folder / "conditions" / lesion / f"{strength:g}", [(0, trial), *points])

        step = round(_STEPS_IN_A_STRENGTH * strength)
        for key, value in values.items():
            tag = f"by_strength/{key}" if key in main else f"by_strength_others/{key}"
            curves[lesion].append((step, scalar_pb(tag, value, _HOW_TO_READ)))
        lines = [f"{row['lesion']} {strength:g}", "", *(_said(each, number) for each in examples)]
        # Indented, which Markdown shows as it is.
        text = "\n".join(f"    {' '.join(line.split())}" for line in lines)
        curves[lesion].append((step, text_pb("answers", text)))
    for lesion, events in curves.items():
        _write(folder / "lesions" / lesion, events)


def _said(example: Example, row: int) -> str:
    verdict = f" ({example.verdicts[row]})" if example.verdicts else ""
    return f"{example.name}{verdict}: {example.captions[row]}"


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
