"""A sweep's folder: what was asked for, and one file for each finished condition."""

import dataclasses
import hashlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tfdegen.errors import UserError
from tfdegen.formats import schema
from tfdegen.formats.text import read_json
from tfdegen.lesion import Condition, Lesion, Study
from tfdegen.scoring import measures
from tfdegen.scoring.answers import Answers
from tfdegen.store import files
from tfdegen.store.folder import digest

FORMAT_VERSION = 2
RECORD = "sweep.json"
HUMAN_SENTENCES = "conditions/human.json"
REPORTS = ("results.csv", "matched.csv", "table.md", "table.tex", "curves.png", "report.html")


@dataclasses.dataclass(frozen=True)
class Result:
    """One condition of one run.

    Attributes:
        statements: the text and verdict for each of the report's examples.
        is_whole: false for format 1, of whose answers only the captions were kept.
    """

    answers: Answers
    estimates: measures.Estimates
    statements: Sequence[Sequence[Any]]
    is_whole: bool = True

    def to_json(self) -> dict[str, Any]:
        scores = measures.flatten(self.estimates)
        return {
            "measures": scores,
            "statements": self.statements,
            "answers": self.answers.to_json(),
        }

    @classmethod
    def from_json(cls, document: Mapping[str, Any]) -> Result:
        if is_whole := "answers" in document:
            answers = Answers.from_json(document["answers"])
        else:
            rows = np.arange(len(document["captions"]))
            columns = {"caption": np.array(document["captions"], object)} if len(rows) else {}
            answers = Answers(columns, rows, np.zeros_like(rows))
        estimates = measures.unflatten(document["measures"])
        return cls(answers, estimates, document["statements"], is_whole)


@dataclasses.dataclass(frozen=True)
class Sweep:
    """`runs` has each run's name, and the checksum of its weights."""

    folder: Path
    runs: dict[str, str]
    study: Study
    seed: int
    format_version: int = FORMAT_VERSION

    @classmethod
    def open(cls, folder: Path) -> Sweep:
        path = folder / RECORD
        if not path.is_file():
            raise UserError(f"{folder} holds no sweep; give the --output_dir of a `tfdegen sweep`")
        record = files.read_record(path, FORMAT_VERSION)
        study = schema.build(Study, record["lesions"], path)
        return cls(folder, record["runs"], study, record["seed"], record["format_version"])

    def to_json(self, **choices: Any) -> dict[str, Any]:
        return {
            "format_version": self.format_version,
            "runs": dict(sorted(self.runs.items())),
            "lesions": schema.as_document(self.study),
            "seed": self.seed,
            **choices,
        }

    def identity(self) -> dict[str, Any]:
        return {"runs": self.runs, "lesions": self.study.identity(), "seed": self.seed}

    def conditions(self) -> Iterator[tuple[str, Condition]]:
        return ((run, each) for run in self.runs for each in self.study.conditions(self.seed))

    def distinct(self) -> list[tuple[str, Condition]]:
        """The conditions, without their lesions of strength 0 and so with no two alike."""
        return list(dict.fromkeys((run, self.plain(each)) for run, each in self.conditions()))

    def plain(self, condition: Condition) -> Condition:
        return Condition.of(condition.active or Lesion(seed=self.seed))

    def has(self, run: str, condition: Condition) -> bool:
        return (self.folder / self.file_of(run, condition)).exists()

    def read(self, run: str, condition: Condition) -> Result:
        if not self.has(run, condition):
            raise UserError(f"the sweep in {self.folder} is unfinished; run it again")
        return Result.from_json(read_json(self.folder / self.file_of(run, condition)))

    def training_sentences(self, run: str) -> list[str]:
        """Those that the run was trained on, each once."""
        return self._read_list(self.file_of(run, "training"))

    def human_sentences(self) -> list[list[str]]:
        """For each swept example, what healthy speakers said of it. Format 1 kept none."""
        return self._read_list(HUMAN_SENTENCES)

    def file_of(self, run: str, subject: Condition | str) -> str:
        """Relative to the folder."""
        if isinstance(subject, Condition):
            parts = [f"{lesion.label} {float(lesion.strength)!r}" for lesion in subject.active]
            subject = hashlib.sha256((" + ".join(parts) or "intact").encode()).hexdigest()[:16]
        # Format 1 numbered its runs in the order of its own record.
        prefix = list(self.runs).index(run) if self.format_version == 1 else digest(run)[:12]
        return f"conditions/{prefix}-{subject}.json"

    def files_of_format_1(self) -> list[str]:
        """Those that such a sweep has written, which kept no list of them."""
        names = [RECORD, *(self.file_of(*pair) for pair in self.distinct())]
        names += [self.file_of(run, "training") for run in self.runs]
        logs = self.folder.glob("tensorboard/conditions/[0-9][0-9][0-9][0-9]/events.out.*")
        if logged := [path.relative_to(self.folder).as_posix() for path in logs]:
            names += [*logged, "matched.csv"]
        return names + [name for name in REPORTS if name != "matched.csv"]

    def _read_list(self, name: str) -> list[Any]:
        return read_json(self.folder / name) if (self.folder / name).exists() else []
