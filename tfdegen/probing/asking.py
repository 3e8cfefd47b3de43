"""Asks a model for its scores in batches, and saves them so that a probe can resume."""

import dataclasses
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from tfdegen import progress
from tfdegen.formats.text import read_json
from tfdegen.shapeworld.generation.suites import Pairs
from tfdegen.store.folder import OutputFolder, digest

Phenomena = Mapping[str, Pairs]
# A phenomenon's examples and some of their rows, to a score for each row.
Ask = Callable[[Pairs, slice], np.ndarray]
_SECONDS_BETWEEN_SAVES = 2


@dataclasses.dataclass(frozen=True)
class Interview:
    """One model's part of a probe.

    Attributes:
        phenomena: the examples.
        batch_size: the most images in one call.
        output: the probe's folder.
        role: "model" or "baseline", which names the folder of its scores.
        results: files that are out of date as soon as any score is new.
    """

    phenomena: Phenomena
    batch_size: int
    output: OutputFolder
    role: str
    results: Sequence[str]

    def scores(self, ask: Ask, identity: Any, is_opaque: bool = False) -> dict[str, np.ndarray]:
        """Every score, asking only for those that the same model has not given before.

        Args:
            ask: the model.
            identity: JSON that changes when the model does.
            is_opaque: the model may change while its identity does not, as a user's function
                may. Its saved scores are then kept only if it repeats a sample of them.
        """
        identity = digest(identity)
        saved = {name: self._read(name, identity) for name in self.phenomena}
        if is_opaque and not self._are_current(saved, ask):
            self.output.remove(f"scores/{self.role}")
            saved = {name: [] for name in self.phenomena}
        total = sum(len(pairs.names) for pairs in self.phenomena.values())
        done = sum(map(len, saved.values()))
        with progress.bar(None, self.role, unit="image", total=total, initial=done, delay=1) as bar:
            for name, scores in saved.items():
                self._complete(name, scores, ask, identity, bar.update)
        return {name: np.array(scores) for name, scores in saved.items()}

    def _complete(
        self, name: str, scores: list[float], ask: Ask, identity: str, advance: Callable[[int], Any]
    ) -> None:
        pairs, written, written_at = self.phenomena[name], len(scores), time.monotonic()
        try:
            while len(scores) < len(pairs.names):
                rows = slice(len(scores), len(scores) + self.batch_size)
                # The first pair is asked alone, so that the very same call can check it later.
                new = ask(pairs, rows) if scores else self._ask_first(ask, pairs)
                scores += new.tolist()
                advance(len(new))
                if time.monotonic() > written_at + _SECONDS_BETWEEN_SAVES:
                    self._write(name, scores, identity)
                    written, written_at = len(scores), time.monotonic()
        finally:
            if len(scores) > written:
                self._write(name, scores, identity)

    def _ask_first(self, ask: Ask, pairs: Pairs) -> np.ndarray:
        return ask(pairs, slice(0, min(2, self.batch_size)))

    def _are_current(self, saved: Mapping[str, list[float]], ask: Ask) -> bool:
        is_finished = all(len(saved[name]) == len(p.names) for name, p in self.phenomena.items())
        # Two models that say only yes or no may well agree on a sample.
        if is_finished and len(set().union(*saved.values())) <= 2:
            return False
        for name in filter(saved.get, saved):
            again = self._ask_first(ask, self.phenomena[name])
            if not np.allclose(again[: len(saved[name])], saved[name][: len(again)], 1e-5, 0):
                print(f"The {self.role} has changed, so it is asked again.", file=sys.stderr)
                return False
        return True

    def _file(self, name: str) -> str:
        return f"scores/{self.role}/{name}.json"

    def _read(self, name: str, identity: str) -> list[float]:
        if not self.output.has(self._file(name)):
            return []
        document = read_json(self.output.path / self._file(name))
        return document["scores"] if document["identity"] == identity else []

    def _write(self, name: str, scores: list[float], identity: str) -> None:
        for result in self.results:
            self.output.remove(result)
        self.output.write_json(self._file(name), {"identity": identity, "scores": scores})
