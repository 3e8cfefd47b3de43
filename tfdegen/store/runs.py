"""A work directory. This is the only code that knows the names of the files in it."""

import dataclasses
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from tfdegen import config as configs
from tfdegen.errors import UserError
from tfdegen.formats import schema
from tfdegen.formats.text import read_json
from tfdegen.store import files

FORMAT_VERSION = 1
_RECORD = "run.json"


@dataclasses.dataclass(frozen=True)
class Run:
    """`facts` is what the task learnt of its data before training, such as the vocabulary."""

    folder: Path
    config: configs.Config
    data_dir: Path | None
    facts: Mapping[str, Any]

    @classmethod
    def exists(cls, folder: Path) -> bool:
        return (folder / _RECORD).is_file()

    @classmethod
    def open(cls, folder: Path, data_dir: Path | None = None) -> "Run":
        """`data_dir` is needed only if the data has moved since training."""
        path = folder / _RECORD
        if not cls.exists(folder):
            raise UserError(f"{folder} holds no run; give the --workdir of a `tfdegen train`")
        record = read_json(path)
        files.check_format_version(record, FORMAT_VERSION, path)
        if data_dir is None and record["data_dir"]:
            data_dir = Path(record["data_dir"])
        return cls(folder, configs.from_document(record["config"], path), data_dir, record["facts"])

    @classmethod
    def open_trained(cls, folder: Path, data_dir: Path | None = None) -> "Run":
        run = cls.open(folder, data_dir)
        if not run.best_checkpoint.is_file():
            raise UserError(f"{folder} has no validated checkpoint yet; let `tfdegen train` go on")
        return run

    def save(self) -> None:
        record = {
            "format_version": FORMAT_VERSION,
            "config": schema.as_document(self.config),
            "data_dir": str(self.data_dir.absolute()) if self.data_dir else None,
            "facts": self.facts,
        }
        files.write_json(self.folder / _RECORD, record)

    def require_config(self, config: configs.Config) -> None:
        before, now = (dict(_flatten(schema.as_document(c))) for c in (self.config, config))
        for key in {**before, **now}:
            if before.get(key) != now.get(key):
                raise UserError(
                    f"{self.folder} was trained with {key}={before.get(key)}, not {now.get(key)}; "
                    "give the same config to resume, or another --workdir"
                )

    @property
    def best_checkpoint(self) -> Path:
        return self.folder / "checkpoints" / "best.npz"

    @property
    def last_checkpoint(self) -> Path:
        return self.folder / "checkpoints" / "last.npz"

    @property
    def tensorboard(self) -> Path:
        return self.folder / "tensorboard"

    @property
    def history(self) -> Path:
        return self.folder / "history.json"

    @property
    def curves(self) -> Path:
        return self.folder / "curves.png"


def _flatten(document: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in document.items():
        if isinstance(value, Mapping):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
