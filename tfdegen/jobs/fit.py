"""Ranks a sweep's lesions by how closely their speech measures match a transcript's."""

import collections
import dataclasses
import functools
import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tqdm
from scipy import special

from tfdegen.errors import UserError
from tfdegen.formats.spoken import ENGLISH, spoken_words
from tfdegen.lesion import Condition, Lesion
from tfdegen.scoring.speech import profiles
from tfdegen.scoring.transcripts import Transcript, read_transcripts
from tfdegen.store.sweeps import Sweep

_FEWEST_UTTERANCES = 5
_NO_FIT_BELOW = 0.002
# Kinds whose odds are within this factor of the best fit equally.
_EQUAL_WITHIN = 3
# A speaker's strength is seldom one of the sweep's, so these shares of each gap are tried too.
_BETWEEN = (0.2, 0.4, 0.6, 0.8)
# Transcripts are compared in parts of one of these lengths, so that few simulations serve many.
_LENGTHS = (5, 7, 10, 14, 20, 28, 36, 50, 70, 100, 140, 200)


def fit(
    sweep_dir: Path, paths: Sequence[Path], participant: str | None = None
) -> list[dict[str, Any]]:
    """For each transcript: `verdict` (`fits`, `several` or `none`), `kinds` and `ranking`."""
    transcripts = read_transcripts(paths, participant=participant)
    for transcript in transcripts:
        if transcript.language != ENGLISH or len(transcript.utterances) < _FEWEST_UTTERANCES:
            raise UserError(
                f"{transcript.path} has {len(transcript.utterances)} utterances in "
                f"'{transcript.language}'; fitting needs at least {_FEWEST_UTTERANCES}, in English"
            )
    fitter = _Fitter(Sweep.open(sweep_dir))
    return [fitter.fit(transcript) for transcript in transcripts]


@dataclasses.dataclass(frozen=True)
class _Candidate:
    """A condition of the sweep, or a strength that lies `share` of the way to the next."""

    run: str
    weaker: Lesion
    stronger: Lesion
    share: float = 0.0

    def describe(self) -> dict[str, Any]:
        if self.stronger.is_intact:
            return {"run": self.run, "lesion": "intact", "kind": "intact", "strength": 0.0}
        strength = self.weaker.strength + self.share * (
            self.stronger.strength - self.weaker.strength
        )
        return {
            "run": self.run,
            "lesion": self.stronger.label,
            "kind": self.stronger.kind,
            "strength": round(strength, 6),
        }


def _candidates(sweep: Sweep) -> list[_Candidate]:
    candidates = [_Candidate(run, each.first, each.first) for run, each in sweep.distinct()]
    for run, series in itertools.product(sweep.runs, sweep.study.lesions):
        lesions = sorted(series.lesions(sweep.seed), key=lambda lesion: lesion.strength)
        for pair in itertools.pairwise(lesion for lesion in lesions if not lesion.is_intact):
            candidates += [_Candidate(run, *pair, share) for share in _BETWEEN]
    return candidates


class _Fitter:
    def __init__(self, sweep: Sweep) -> None:
        self._sweep = sweep
        self._candidates = _candidates(sweep)
        run, lesion = min(
            ((r, c.first) for r, c in sweep.distinct()), key=lambda pair: pair[1].strength
        )
        speakers = self._speakers(run, lesion)
        # Drawing most of a speaker's utterances would give near copies of one transcript.
        self._longest = max(min(map(len, speakers)) // 2, 1)
        if self._longest < _FEWEST_UTTERANCES:
            raise UserError(
                f"{sweep.folder} has too little speech for each patient to fit to; sweep a "
                "captioner or language model, with a larger --count"
            )
        training = sweep.training_sentences(run)
        self._profiler = profiles.Profiler(training, list(itertools.chain(*speakers)))
        self._models = functools.cache(lambda length: profiles.Models(self._simulate(length)))

    def fit(self, transcript: Transcript) -> dict[str, Any]:
        said = transcript.utterances
        length = max(size for size in _LENGTHS if size <= min(len(said), self._longest))
        # Interleaved, so that each part spans the whole transcript.
        count = len(said) // length
        parts = [self._profiler(said[start::count][:length]) for start in range(count)]
        compared = [self._models(length).compare(part) for part in parts]
        # One speaker's parts are not independent evidence, so they are averaged and not added.
        closeness = profiles.Closeness(*np.mean(compared, 0))
        described = [candidate.describe() for candidate in self._candidates]
        kinds = [each["kind"] for each in described]
        # Each kind is as likely as another beforehand, however many strengths it has.
        priors = -np.log([kinds.count(kind) for kind in kinds])
        chances = special.softmax(closeness.log_likelihood + priors)
        ranking = [
            described[row]
            | {"probability": float(chances[row]), "distance": float(closeness.distance[row])}
            for row in np.argsort(-(closeness.log_likelihood + priors), kind="stable")
        ]
        by_kind: dict[str, float] = collections.defaultdict(float)
        for kind, chance in zip(kinds, chances, strict=True):
            by_kind[kind] += chance
        ranked = sorted(by_kind, key=lambda kind: -by_kind[kind])
        best = [kind for kind in ranked if by_kind[kind] * _EQUAL_WITHIN >= by_kind[ranked[0]]]
        if closeness.p_value.max() < _NO_FIT_BELOW:
            best = []
        verdict = {0: "none", 1: "fits"}.get(len(best), "several")
        return {"path": str(transcript.path), "verdict": verdict, "kinds": best, "ranking": ranking}

    def _simulate(self, length: int) -> list[np.ndarray]:
        @functools.cache
        def drawn(run: str, lesion: Lesion) -> np.ndarray:
            return self._profiler.simulate(self._speakers(run, lesion), length)

        candidates = tqdm.tqdm(self._candidates, f"simulating {length} utterances", delay=2)
        return [
            profiles.between(
                drawn(each.run, each.weaker), drawn(each.run, each.stronger), each.share
            )
            for each in candidates
        ]

    def _speakers(self, run: str, lesion: Lesion) -> list[profiles.Utterances]:
        answers = self._sweep.read(run, Condition.of(lesion)).answers
        captions, patients = answers.columns.get("caption", ()), self._sweep.study.patients
        said = [spoken_words(caption) for caption in captions]
        return [said[number::patients] for number in range(patients)]
