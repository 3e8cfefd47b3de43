"""The default job: train, sweep the paper's dropout rates, and export."""

import dataclasses
from pathlib import Path

from tfdegen.config import Config
from tfdegen.jobs.export import export
from tfdegen.jobs.sweep import Row, sweep
from tfdegen.jobs.train import train
from tfdegen.lesion import read_study

_SCENES = 1000


@dataclasses.dataclass(frozen=True)
class Demo:
    rows: list[Row]
    report: Path
    saved_model: Path


def demo(config: Config, workdir: Path, num_replicas: int | None = None) -> Demo:
    train(config, workdir, num_replicas=num_replicas)
    rows = sweep([workdir], workdir / "sweep", read_study("dropout"), count=_SCENES)
    return Demo(rows, workdir / "sweep" / "report.html", export(workdir, workdir / "export"))
