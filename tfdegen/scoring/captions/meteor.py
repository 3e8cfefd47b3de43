"""METEOR 1.5 (Denkowski and Lavie 2014), from the authors' Java program in pycocoevalcap.

The program aligns each caption with its references. The corpus score comes from the sums of its
counts, and is computed here so that a thousand resamples need no further alignment.
"""

import functools
import importlib.resources
import re
import shutil
import sys
from collections.abc import Sequence
from concurrent import futures

import numpy as np

from tfdegen.errors import UserError
from tfdegen.scoring.captions import java
from tfdegen.scoring.captions.ngrams import Words
from tfdegen.scoring.intervals import Statistic

_REMEDY = "install a Java runtime (`apt install default-jre-headless`, or conda-forge's openjdk)"
# Its parameters for English; the stages match exact words, stems, synonyms and paraphrases.
_ALPHA, _BETA, _GAMMA, _DELTA = 0.85, 0.2, 0.6, 0.75
_STAGE_WEIGHTS = np.array([1.0, 0.6, 0.8, 0.6])
_COUNTS = 23
_UNUSUAL = re.compile("[^a-z0-9 ]")
_ALIGNMENTS_KEPT, _SETS_IN_HAND = 200_000, 6


class Meteor:
    """The program loads its paraphrase table in the background."""

    def __init__(self, references: Sequence[Sequence[Words]]) -> None:
        self._references = references
        # Mild lesions repeat captions, and pooling over seeds measures them all again.
        self._kept: dict[tuple[int, str], str] = {}
        aligning = futures.ThreadPoolExecutor(1)
        self._aligned = functools.lru_cache(_SETS_IN_HAND)(
            lambda pairs: aligning.submit(self._counts, pairs)
        )
        self._programs: list[java.Program] = []
        if not shutil.which("java"):
            _warn(f"java is not on PATH; {_REMEDY}")
            return
        jar = str(importlib.resources.files("pycocoevalcap.meteor") / "meteor-1.5.jar")
        # With `-norm`, the aligner would normalise both sentences again for each pair, which is a
        # third of its work. Its normaliser runs apart, on the few sentences that it might change.
        self._programs = [
            java.Program("-jar", jar, "-", "-", "-stdio", "-l", "en", "-lower"),
            java.Program("-cp", jar, "edu.cmu.meteor.util.Normalizer", "en", "true"),
        ]

    def close(self) -> None:
        while self._programs:
            self._programs.pop().close()

    def statistic(self, captions: Sequence[Words], images: Sequence[int]) -> Statistic:
        """Returns at once, and waits when first used. It is undefined if Java cannot start."""
        aligned = self._aligned(tuple(zip(images, map(" ".join, captions), strict=True)))

        def measure(weights: np.ndarray) -> dict[str, np.ndarray]:
            if (table := aligned.result()) is None:
                return {"meteor": np.full(len(weights), np.nan)}
            return {"meteor": _from_sums(weights @ table)}

        return measure

    def _counts(self, pairs: Sequence[tuple[int, str]]) -> np.ndarray | None:
        questions = [pair for pair in dict.fromkeys(pairs) if pair not in self._kept]
        if not self._programs or (replies := self._align(questions)) is None:
            return None
        new = dict(zip(questions, replies, strict=True))
        lines = [new.get(pair) or self._kept[pair] for pair in pairs]
        if len(self._kept) < _ALIGNMENTS_KEPT:
            self._kept |= new
        return _summable(np.loadtxt(lines, ndmin=2))

    def _align(self, questions: Sequence[tuple[int, str]]) -> list[str] | None:
        aligner, normalizer = self._programs
        asked = [[*map(" ".join, self._references[image]), text] for image, text in questions]
        unusual = list({text for each in asked for text in each if _UNUSUAL.search(text)})
        try:
            normal = dict(zip(unusual, map(str.strip, normalizer.ask(unusual)), strict=True))
            lines = [
                " ||| ".join(["SCORE", *map(normal.get, each, each, strict=True)]) + " "
                for each in asked
            ]
            return aligner.ask(lines, lambda reply: len(reply.split()) == _COUNTS)
        except java.StoppedError as reason:
            self.close()
            if aligner.has_answered:
                raise UserError(
                    f"METEOR stopped ({reason}); free 2 GB of memory for it and run again"
                ) from None
            _warn(f"Java did not start ({reason}); it needs 2 GB of memory, or else {_REMEDY}")
            return None


def _warn(reason: str) -> None:
    print(f"METEOR is left out: {reason}", file=sys.stderr)


def _summable(counts: np.ndarray) -> np.ndarray:
    """Columns: weighted lengths (2), weighted matches (2), chunks, and matched words.

    The program gives pairs of (caption, reference): lengths, function words, then for each stage
    matched content words and matched function words; then chunks, and the pair of matched words.
    """
    lengths, function_words, chunks = counts[:, 0:2], counts[:, 2:4], counts[:, 20]
    stages = counts[:, 4:20].reshape(-1, 4, 2, 2)
    weighted_lengths = _DELTA * (lengths - function_words) + (1 - _DELTA) * function_words
    weighted_matches = np.einsum("nskp,s,k->np", stages, _STAGE_WEIGHTS, [_DELTA, 1 - _DELTA])
    perfect = (stages.sum(axis=(1, 2)) == lengths).all(axis=1) & (chunks == 1)
    matched = counts[:, 21:23].mean(axis=1)
    return np.column_stack([weighted_lengths, weighted_matches, chunks * ~perfect, matched])


def _from_sums(sums: np.ndarray) -> np.ndarray:
    precision, recall = (sums[:, 2:4] / sums[:, 0:2]).T
    chunks, matched = sums[:, 4], sums[:, 5]
    mean = precision * recall / (_ALPHA * precision + (1 - _ALPHA) * recall)
    return np.where(matched > 0, 100 * mean * (1 - _GAMMA * (chunks / matched) ** _BETA), 0)
