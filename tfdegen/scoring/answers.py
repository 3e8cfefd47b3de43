"""What a model answered, in a form that can be saved and measured again."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike


class MissingColumnError(KeyError):
    """The answers are from an evaluation that has no such column."""


@dataclasses.dataclass(frozen=True, eq=False)
class Answers:
    """A table with one entry for each answer.

    Attributes:
        columns: Arrays whose first axis is the answers, such as `caption` or `right`.
        rows: The example that each answer is about.
        patients: The patient who gave it.
        norms: What measures need beside the answers. `references` is a `CaptionScorer`, and
            `normal_speech` a `NormalSpeech`. The speech measures divide the answers among
            `speakers` speakers. `chance` maps measures to their chance levels in this evaluation.
        runs: The training run that gave each answer, if there are several.

    >>> answers = Answers({"right": np.array([True, False])}, np.arange(2), np.zeros(2, int))
    >>> len(answers), "right" in answers, answers.take([1])["right"].tolist()
    (2, True, [False])
    """

    columns: Mapping[str, np.ndarray]
    rows: np.ndarray
    patients: np.ndarray
    norms: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    runs: np.ndarray | None = None

    def __post_init__(self) -> None:
        named = {**self.columns, "patients": self.patients, "runs": self.runs}
        for name, values in named.items():
            if values is not None and len(values) != len(self):
                raise ValueError(f"{name} has {len(values)} entries for {len(self)} answers")

    def __len__(self) -> int:
        return len(self.rows)

    def __contains__(self, name: str) -> bool:
        return name in self.columns

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self.columns:
            raise MissingColumnError(f"no column {name!r} among {', '.join(self.columns)}")
        return self.columns[name]

    def take(self, entries: ArrayLike) -> Self:
        """The answers at some places, or under a mask."""
        at = np.asarray(entries)
        columns = {name: np.asarray(values)[at] for name, values in self.columns.items()}
        runs = None if self.runs is None else self.runs[at]
        return type(self)(columns, self.rows[at], self.patients[at], self.norms, runs)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """The parts one after another, with the norms of the first."""
        runs = [part.runs for part in parts if part.runs is not None]
        return cls(
            {name: np.concatenate([part[name] for part in parts]) for name in parts[0].columns},
            np.concatenate([part.rows for part in parts]),
            np.concatenate([part.patients for part in parts]),
            parts[0].norms,
            np.concatenate(runs) if runs else None,
        )

    def to_json(self) -> dict[str, Any]:
        """The columns, rows and patients, as a document of strict JSON."""
        columns = {name: _encode(np.asarray(values)) for name, values in self.columns.items()}
        return {"columns": columns, "rows": self.rows.tolist(), "patients": self.patients.tolist()}

    @classmethod
    def from_json(cls, document: Mapping[str, Any], norms: Mapping[str, Any] | None = None) -> Self:
        """The inverse of `to_json`, with the norms given again."""
        return cls(
            {name: np.array(c["values"], c["type"]) for name, c in document["columns"].items()},
            np.array(document["rows"], int),
            np.array(document["patients"], int),
            norms or {},
        )


def _encode(values: np.ndarray) -> dict[str, Any]:
    kind = values.dtype.name if values.dtype.kind in "biuf" else "object"
    if values.dtype.kind == "f" and not (finite := np.isfinite(values)).all():
        # JSON has no NaN or infinity. NumPy reads both null and "inf" back as floats.
        spelled = values.astype(object)
        spelled[~finite] = [None if np.isnan(value) else str(value) for value in values[~finite]]
        values = spelled
    return {"type": kind, "values": values.tolist()}
