"""Words to token numbers, and back."""

import collections
import dataclasses
import functools
from collections.abc import Iterable, Sequence

import numpy as np


@dataclasses.dataclass(frozen=True)
class Vocabulary:
    """Token 0 is the empty word, which bounds and pads sentences."""

    words: tuple[str, ...]

    @classmethod
    def of(cls, words: Iterable[str]) -> Vocabulary:
        return cls(("", *words))

    @classmethod
    def commonest(cls, sentences: Iterable[Sequence[str]], size: int, min_count: int) -> Vocabulary:
        counts = collections.Counter(word for sentence in sentences for word in sentence)
        ranked = sorted(counts, key=lambda word: (-counts[word], word))
        return cls.of(word for word in ranked[:size] if counts[word] >= min_count)

    @functools.cached_property
    def _numbers(self) -> dict[str, int]:
        return {word: number for number, word in enumerate(self.words) if word}

    def encode(self, sentences: Iterable[Sequence[str]], width: int) -> np.ndarray:
        """[N, width] tokens, cut or padded. As in the paper's code, unknown words are deleted."""
        numbers = self._numbers
        rows = [[numbers[word] for word in words if word in numbers][:width] for words in sentences]
        tokens = np.zeros((len(rows), width), np.int32)
        lengths = np.fromiter(map(len, rows), int, len(rows))
        tokens[np.arange(width) < lengths[:, None]] = [token for row in rows for token in row]
        return tokens
