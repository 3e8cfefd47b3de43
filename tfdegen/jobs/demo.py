"""The default job: trains, sweeps and exports a captioner, and examines the speaker."""

import dataclasses
from pathlib import Path

from tfdegen.config import Config, load
from tfdegen.jobs.examine import examine_syndromes
from tfdegen.jobs.export import export
from tfdegen.jobs.sweep import Row, sweep
from tfdegen.jobs.train import train
from tfdegen.lesion import read_study
from tfdegen.reporting import clinic_report

_SCENES, _ITEMS = 1000, 200


@dataclasses.dataclass(frozen=True)
class Demo:
    rows: list[Row]
    report: Path
    saved_model: Path
    patients: list[Row]
    clinic: Path


def demo(config: Config, workdir: Path, num_replicas: int | None = None) -> Demo:
    train(config, workdir, num_replicas=num_replicas)
    rows = sweep([workdir], workdir / "sweep", read_study("dropout"), count=_SCENES)
    saved_model, speaker = export(workdir, workdir / "export"), workdir / "clinic"
    train(_speaker_config(config), speaker, num_replicas=num_replicas)
    patients = examine_syndromes(speaker, count=_ITEMS, output_dir=speaker / "syndromes")
    clinic = speaker / "syndromes" / clinic_report.PAGE
    return Demo(rows, workdir / "sweep" / "report.html", saved_model, patients, clinic)


def _speaker_config(captioner: Config) -> Config:
    """With the captioner's seed, and cut short if the captioner is."""
    # Half the usual steps give the same syndromes, and keep the demo within five minutes.
    speaker = load("clinic/speaker", ["training.steps=1000"])
    shorter = {
        key: min(getattr(speaker.training, key), getattr(captioner.training, key))
        for key in ("steps", "warmup_steps", "validation_examples")
    }
    training = dataclasses.replace(speaker.training, **shorter)
    return dataclasses.replace(speaker, seed=captioner.seed, training=training)
