"""How a comparison is declared, and what its sides share."""

import dataclasses
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal

import numpy as np

FLOAT32, BFLOAT16 = "float32", "bfloat16"
POLICIES: dict[str, Literal["float32", "mixed_bfloat16"]] = {
    FLOAT32: "float32",
    BFLOAT16: "mixed_bfloat16",
}
BATCH = 150
STEPS = {"flickr8k": 10, "paper": 2, "agreement": 40}
DECODED, SWEPT = 3000, 5000
REQUESTS = 10


@dataclasses.dataclass(frozen=True)
class Materials:
    """The folder of inputs, and the precision in which a side is to multiply."""

    folder: Path
    precision: str = FLOAT32

    @property
    def pictures(self) -> list[Path]:
        return sorted((self.folder / "pictures").glob("*.jpg"))

    @property
    def photographs(self) -> Path:
        """If it exists, the folder from which `pictures` are made."""
        return self.folder / "photographs"

    @property
    def captioners(self) -> list[Path]:
        """Two trained runs: without training dropout, and with."""
        return [self.folder / "gru", self.folder / "gru_dropout"]

    def arrays(self, name: str) -> Path:
        """An `.npz` file for the peers, which do not read our formats."""
        return self.folder / f"{name}.npz"


@dataclasses.dataclass(frozen=True)
class Job:
    """One side's work, loaded and warmed up.

    Attributes:
        work: how many of the row's units one call of `run` does.
        run: what is timed, once in each turn.
        answer: plain values that must agree with the other sides'. By default, it is what the
            first call of `run` returns.
    """

    work: float
    run: Callable[[], Any]
    answer: Any = None


def processor_has(feature: str) -> bool:
    about = Path("/proc/cpuinfo")
    return about.exists() and feature in about.read_text()


def same_answers(ours: Any, peer: Any, precision: str) -> None:
    """Raises `AssertionError` unless they differ by no more than that precision's rounding.

    Numbers are compared on the scale of the largest. Rounding can change a sentence where two
    words nearly tie, which in bfloat16 is common.
    """
    ours, peer = np.asarray(ours), np.asarray(peer)
    if ours.dtype.kind == "f":
        tolerance = {FLOAT32: 1e-4, BFLOAT16: 3e-2}[precision] * np.abs(ours).max()
        np.testing.assert_allclose(ours, peer, rtol=0, atol=tolerance)
    elif (same := np.mean(ours == peer)) < {FLOAT32: 0.995, BFLOAT16: 0.7}[precision]:
        raise AssertionError(f"only {same:.1%} of the answers are the same")


@dataclasses.dataclass(frozen=True)
class Row:
    """One comparison.

    A side is named as "MODULE FUNCTION [ARGUMENT...]", of `benchmarks`. In a process of its own,
    with the allocator that our commands use, `FUNCTION(materials, *arguments)` returns a `Job`.

    Attributes:
        unit: what is counted.
        ours: our side.
        peers: each by the name of its library. The fastest counts.
        precisions: each is a comparison of its own, with every side in that precision.
        turns: how often each side runs. Its rate is the median.
        inputs: functions, named as sides are, that write the inputs. Each runs once for a folder.
        check: takes our answer, a peer's and the precision, and raises if they differ.
    """

    unit: str
    ours: str
    peers: Mapping[str, str]
    precisions: tuple[str, ...] = (FLOAT32, BFLOAT16)
    turns: int = 5
    inputs: tuple[str, ...] = ("materials captioners",)
    check: Callable[[Any, Any, str], None] = same_answers


def requests(materials: Materials, caption: Callable[[Path], str]) -> Job:
    """Single pictures, one after another."""
    paths = materials.pictures[:REQUESTS]
    caption(paths[0])
    return Job(len(paths), lambda: list(map(caption, paths)))
