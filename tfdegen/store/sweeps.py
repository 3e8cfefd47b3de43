"""A sweep's folder: what was asked for, and one file for each finished condition."""

import dataclasses
import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from tfdegen.errors import UserError
from tfdegen.formats import schema
from tfdegen.formats.text import read_json
from tfdegen.lesion import Lesion, Study
from tfdegen.store import files

FORMAT_VERSION = 1


@dataclasses.dataclass(frozen=True)
class Result:
    """`captions[i]` is speaker i % patients's. `statements` are those of the report's examples."""

    measures: dict[str, float | None]
    statements: Sequence[Sequence[Any]]
    captions: Sequence[str]


@dataclasses.dataclass(frozen=True)
class Sweep:
    folder: Path
    # Each run's name, and the checksum of its weights.
    runs: dict[str, str]
    study: Study
    seed: int

    @classmethod
    def open(cls, folder: Path) -> "Sweep":
        path = folder / "sweep.json"
        if not path.is_file():
            raise UserError(f"{folder} holds no sweep; give the --output_dir of a `tfdegen sweep`")
        request = read_json(path)
        files.check_format_version(request, FORMAT_VERSION, path)
        study = schema.build(Study, request["lesions"], path)
        return cls(folder, request["runs"], study, request["seed"])

    def claim(self, **choices: Any) -> None:
        request = {
            "runs": self.runs,
            "lesions": schema.as_document(self.study),
            "seed": self.seed,
        }
        outputs = [
            "results.csv",
            "report.html",
            "table.md",
            "table.tex",
            "curves.png",
            "conditions",
        ]
        files.claim(
            self.folder / "sweep.json",
            {"format_version": FORMAT_VERSION, **request, **choices},
            outputs,
        )

    def conditions(self) -> Iterator[tuple[str, Lesion]]:
        return ((run, lesion) for run in self.runs for lesion in self.study.conditions(self.seed))

    def distinct(self) -> list[tuple[str, Lesion]]:
        """The conditions, with each run's intact ones as one."""
        intact = Lesion(seed=self.seed)
        pairs = ((run, intact if lesion.is_intact else lesion) for run, lesion in self.conditions())
        return list(dict.fromkeys(pairs))

    def has(self, run: str, lesion: Lesion) -> bool:
        return self._path(run, lesion).exists()

    def write(self, run: str, lesion: Lesion, result: Result) -> None:
        files.write_json(self._path(run, lesion), dataclasses.asdict(result))

    def read(self, run: str, lesion: Lesion) -> Result:
        if not self.has(run, lesion):
            raise UserError(f"the sweep in {self.folder} is unfinished; run it again")
        return Result(**read_json(self._path(run, lesion)))

    def normal_speech(self, run: str) -> Path:
        """The sentences that the run was trained on."""
        return self.folder / "conditions" / f"{list(self.runs).index(run)}-training.json"

    def _path(self, run: str, lesion: Lesion) -> Path:
        # Every lesion at strength 0 is the one intact network.
        name = "intact" if lesion.is_intact else f"{lesion.label} {float(lesion.strength)!r}"
        digest = hashlib.sha256(name.encode()).hexdigest()[:16]
        return self.folder / "conditions" / f"{list(self.runs).index(run)}-{digest}.json"
