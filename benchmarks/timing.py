"""What every side of a comparison shares."""

import dataclasses
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

REPEATS = 3
BATCH = 150
STEPS = {"flickr8k": 10, "paper": 1}
AGREEMENT_STEPS = 40
DECODED, SWEPT = 2000, 5000
RATES = (0.0, 0.2, 0.4, 0.6, 0.8)
REQUESTS = 30


@dataclasses.dataclass(frozen=True)
class Timing:
    """`seconds` has an entry for each repeat of `work` units. Both sides must give one `answer`."""

    work: float
    seconds: list[float]
    answer: Any


@dataclasses.dataclass(frozen=True)
class Materials:
    """The inputs, which `materials.py` writes once."""

    folder: Path

    @property
    def pictures(self) -> list[Path]:
        return sorted((self.folder / "pictures").glob("*.jpg"))

    @property
    def captioners(self) -> list[Path]:
        """Two trained runs: without training dropout, and with."""
        return [self.folder / "gru", self.folder / "gru_dropout"]

    def arrays(self, name: str) -> Path:
        """An `.npz` file for the peers, which do not read our formats."""
        return self.folder / f"{name}.npz"


def repeat(action: Callable[[], object], times: int = REPEATS) -> list[float]:
    seconds = []
    for _ in range(times):
        start = time.perf_counter()
        action()
        seconds.append(time.perf_counter() - start)
    return seconds
