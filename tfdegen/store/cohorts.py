"""The record in a cohort's folder: what was asked for, and the strengths that were found."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tfdegen.formats import schema
from tfdegen.lesion import Study
from tfdegen.store import files

FORMAT_VERSION = 2
RECORD = "cohort.json"


@dataclasses.dataclass(frozen=True)
class Cohort:
    """`run` is the checksum of the weights, and `settings` has the command's other choices."""

    run: str
    study: Study
    settings: Mapping[str, Any]
    format_version: int = FORMAT_VERSION

    @classmethod
    def open(cls, folder: Path) -> Cohort | None:
        if not (path := folder / RECORD).is_file():
            return None
        record = files.read_record(path, FORMAT_VERSION)
        study = schema.build(Study, record["lesions"], path)
        return cls(record["run"], study, record["settings"], record["format_version"])

    def to_json(self) -> dict[str, Any]:
        return {
            "format_version": self.format_version,
            "run": self.run,
            "lesions": schema.as_document(self.study),
            "settings": self.settings,
        }

    def identity(self) -> dict[str, Any]:
        return {"weights": self.run, "lesions": self.study.identity(), **self.settings}

    def files_of_format_1(self) -> list[str]:
        """Those that such a cohort has written, which kept no list of them."""
        patients = self.study.patients
        lesions = sum(not each.is_intact for each in self.study.conditions(self.settings["seed"]))
        names = [RECORD, "cohort.csv", "utterances.csv", *["heat_map.png"] * bool(lesions)]
        return names + [
            f"chat/{'control' if number < patients else 'patient'}-{number:04}.cha"
            for number in range(patients * (1 + lesions))
        ]
