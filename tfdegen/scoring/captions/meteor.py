"""METEOR 1.5 (Denkowski and Lavie 2014), from the authors' Java program in pycocoevalcap.

The program aligns each caption with its references. The corpus score comes from the sums of its
counts, and is computed here so that a thousand resamples need no further alignment.
"""

import contextlib
import functools
import importlib.resources
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Sequence
from concurrent import futures
from typing import IO, cast

import numpy as np

from tfdegen.errors import UserError
from tfdegen.scoring.captions.ngrams import Words
from tfdegen.scoring.intervals import Statistic

_REMEDY = "install a Java runtime (`apt install default-jre-headless`, or conda-forge's openjdk)"
# The program reads its own numbers in the user's locale, and fails where the decimal mark is ",".
_JAVA_OPTIONS = ["-Duser.language=en", "-Duser.country=US", "-Dfile.encoding=UTF-8"]
_JAVA_OPTIONS += ["-Xmx2G", "-XX:+UseSerialGC"]
# Its parameters for English; the stages match exact words, stems, synonyms and paraphrases.
_ALPHA, _BETA, _GAMMA, _DELTA = 0.85, 0.2, 0.6, 0.75
_STAGE_WEIGHTS = np.array([1.0, 0.6, 0.8, 0.6])
_COUNTS = 23
_ALIGNMENTS_KEPT, _SETS_IN_HAND = 200_000, 6


class Meteor:
    """One Java process, which loads its paraphrase table in the background."""

    def __init__(self, references: Sequence[Sequence[Words]]) -> None:
        self._references = references
        self._answered = False
        # Mild lesions repeat captions, and pooling over seeds measures them all again.
        self._kept: dict[tuple[int, str], bytes] = {}
        aligning = futures.ThreadPoolExecutor(1)
        self._aligned = functools.lru_cache(_SETS_IN_HAND)(
            lambda pairs: aligning.submit(self._counts, pairs)
        )
        self._process: subprocess.Popen[bytes] | None = None
        self._resources = contextlib.ExitStack()
        java = shutil.which("java")
        if java is None:
            _warn(f"java is not on PATH; {_REMEDY}")
            return
        jar = importlib.resources.files("pycocoevalcap.meteor") / "meteor-1.5.jar"
        self._errors = self._resources.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self._process = subprocess.Popen(
            [java, *_JAVA_OPTIONS, "-jar", str(jar), "-", "-", "-stdio", "-l", "en", "-norm"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            # Ctrl-C is for the caller, which may want to finish the scores it has begun.
            start_new_session=True,
        )
        self._resources.enter_context(self._process)
        self._resources.callback(self._process.kill)

    def close(self) -> None:
        self._process = None
        with contextlib.suppress(BrokenPipeError):
            self._resources.close()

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
        if self._process is None or (replies := self._align(self._process, questions)) is None:
            return None
        new = dict(zip(questions, replies, strict=True))
        lines = [new.get(pair) or self._kept[pair] for pair in pairs]
        if len(self._kept) < _ALIGNMENTS_KEPT:
            self._kept |= new
        return _summable(np.loadtxt(lines, ndmin=2))

    def _align(
        self, process: subprocess.Popen[bytes], questions: Sequence[tuple[int, str]]
    ) -> list[bytes] | None:
        source, sink = cast(IO[bytes], process.stdout), cast(IO[bytes], process.stdin)

        def ask() -> None:
            # If the process has ended, the reader finds out and reports it.
            with contextlib.suppress(OSError, ValueError):
                for image, text in questions:
                    references = " ||| ".join(map(" ".join, self._references[image]))
                    sink.write(f"SCORE ||| {references} ||| {text} \n".encode())
                sink.flush()

        # Writing from a second thread keeps both pipes moving.
        threading.Thread(target=ask, daemon=True).start()
        replies = []
        for _ in questions:
            replies.append(source.readline())
            if len(replies[-1].split()) != _COUNTS:
                self._give_up(replies[-1])
                return None
            self._answered = True
        return replies

    def _give_up(self, reply: bytes) -> None:
        self._errors.seek(0)
        said = (self._errors.read() + reply).decode(errors="replace").strip()
        reason = said.splitlines()[0] if said else "it was killed"
        self.close()
        if self._answered:
            raise UserError(f"METEOR stopped ({reason}); free 2 GB of memory for it and run again")
        _warn(f"Java did not start ({reason}); it needs 2 GB of memory, or else {_REMEDY}")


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
