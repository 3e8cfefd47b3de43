"""What a task trains on and an evaluation asks about: examples, divided into splits."""

import abc
import dataclasses
import sys
from collections.abc import Mapping, Sequence

import numpy as np

from tfdegen.errors import UserError

Batch = Mapping[str, np.ndarray]
_ENDLESS_SPLIT_EXAMPLES = 5000
_NAMED = 20


@dataclasses.dataclass(frozen=True)
class Picture:
    """An example as a report shows it."""

    name: str
    image: bytes | None
    references: tuple[str, ...]


class Data(abc.ABC):
    # Names it in errors.
    name: str

    @abc.abstractmethod
    def splits(self) -> Sequence[str]: ...

    @abc.abstractmethod
    def size(self, split: str) -> int | None:
        """None if the split is endless."""

    @abc.abstractmethod
    def identity(self, split: str) -> object:
        """JSON that changes whenever the split's examples do."""

    @abc.abstractmethod
    def stimuli(self, split: str, rows: np.ndarray) -> Batch:
        """What a model is shown: `images`, or else `keys` and perhaps `features`."""

    @abc.abstractmethod
    def sentences(self, split: str, rows: np.ndarray) -> np.ndarray:
        """One for each example."""

    @abc.abstractmethod
    def pictures(self, split: str, rows: Sequence[int]) -> list[Picture]: ...

    def names(self, split: str, rows: Sequence[int]) -> list[str]:
        return [f"{split} {row}" for row in rows]

    def choose_split(self, split: str | None) -> str:
        """By default `test`, which played no part in stopping; `validation` if there is none."""
        splits = self.splits()
        chosen = split or ("test" if "test" in splits else "validation")
        if chosen not in splits:
            raise UserError(f"{self.name} has no '{chosen}' split; use {', '.join(splits)}")
        return chosen

    def count(self, split: str, limit: int | None) -> int:
        size = self.size(split)
        if size is None:
            return limit or _ENDLESS_SPLIT_EXAMPLES
        return min(size, limit or size)

    def unseen_rows(self, split: str, limit: int | None, twins: Sequence[int]) -> np.ndarray:
        """The first `limit` rows, less a few twins of training pictures. Many are an error."""
        rows = np.setdiff1d(np.arange(self.count(split, limit)), np.array(twins, int))
        if not twins:
            return rows
        size = self.count(split, None)
        names = ", ".join(self.names(split, twins[:_NAMED]))
        found = f"{len(twins):,} of the {size:,} '{split}' pictures in {self.name}"
        if are_too_many_twins(len(twins), size) or not len(rows):
            raise UserError(
                f"{found} are training pictures, such as {names}; make the split without them"
            )
        print(f"Left out {found}, which are training pictures: {names}", file=sys.stderr)
        return rows


def are_too_many_twins(twins: int, size: int) -> bool:
    """Scraped collections hold a few copies. More than a few is a mistake in the lists."""
    return twins > min(max(3, 0.05 * size), size / 2)


def chunks(rows: np.ndarray, size: int) -> list[np.ndarray]:
    size = max(size, 1)
    return [rows[start : start + size] for start in range(0, len(rows), size)]
