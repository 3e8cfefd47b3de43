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

from tfdegen import files
from tfdegen.errors import UserError
from tfdegen.lesion import Lesion
from tfdegen.reporting.spoken import ENGLISH, spoken_words
from tfdegen.scoring import profiles
from tfdegen.scoring.transcripts import Transcript, read_transcripts
from tfdegen.sweeps import Sweep

_FEWEST_UTTERANCES = 5
_NO_FIT_BELOW = 0.002
# Kinds whose odds are within this factor of the best fit equally.
_EQUAL_WITHIN = 3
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


class _Fitter:
    def __init__(self, sweep: Sweep) -> None:
        self._sweep = sweep
        self._conditions = sweep.distinct()
        run, lesion = min(self._conditions, key=lambda condition: condition[1].strength)
        speakers = self._speakers(run, lesion)
        # Drawing most of a speaker's utterances would give near copies of one transcript.
        self._longest = max(min(map(len, speakers)) // 2, 1)
        if self._longest < _FEWEST_UTTERANCES:
            raise UserError(
                f"{sweep.folder} has too little speech for each patient to fit to; sweep a "
                "captioner or language model, with a larger --count"
            )
        training = files.read_json(sweep.normal_speech(run))
        self._profiler = profiles.Profiler(training, list(itertools.chain(*speakers)))
        self._simulations = functools.cache(self._simulate)

    def fit(self, transcript: Transcript) -> dict[str, Any]:
        said = transcript.utterances
        length = max(size for size in _LENGTHS if size <= min(len(said), self._longest))
        # Interleaved, so that each part spans the whole transcript.
        count = len(said) // length
        parts = [self._profiler(said[start::count][:length]) for start in range(count)]
        compared = [profiles.compare(part, self._simulations(length)) for part in parts]
        # One speaker's parts are not independent evidence, so they are averaged and not added.
        closeness = np.mean([[dataclasses.astuple(each) for each in part] for part in compared], 0)
        kinds = ["intact" if lesion.is_intact else lesion.kind for _, lesion in self._conditions]
        # Each kind is as likely as another beforehand, however many strengths it has.
        priors = -np.log([kinds.count(kind) for kind in kinds])
        chances = special.softmax(closeness[:, 0] + priors)
        ranking = [
            {
                "run": self._conditions[row][0],
                "lesion": "intact" if kinds[row] == "intact" else self._conditions[row][1].label,
                "kind": kinds[row],
                "strength": self._conditions[row][1].strength,
                "probability": float(chances[row]),
                "distance": float(closeness[row, 1]),
            }
            for row in np.argsort(-(closeness[:, 0] + priors), kind="stable")
        ]
        by_kind: dict[str, float] = collections.defaultdict(float)
        for kind, chance in zip(kinds, chances, strict=True):
            by_kind[kind] += chance
        ranked = sorted(by_kind, key=lambda kind: -by_kind[kind])
        best = [kind for kind in ranked if by_kind[kind] * _EQUAL_WITHIN >= by_kind[ranked[0]]]
        if closeness[:, 2].max() < _NO_FIT_BELOW:
            best = []
        verdict = {0: "none", 1: "fits"}.get(len(best), "several")
        return {"path": str(transcript.path), "verdict": verdict, "kinds": best, "ranking": ranking}

    def _simulate(self, length: int) -> list[np.ndarray]:
        conditions = tqdm.tqdm(
            self._conditions, f"simulating {length} utterances", unit="condition", delay=2
        )
        return [self._profiler.simulate(self._speakers(*each), length) for each in conditions]

    def _speakers(self, run: str, lesion: Lesion) -> list[profiles.Utterances]:
        captions, patients = self._sweep.read(run, lesion).captions, self._sweep.study.patients
        said = [spoken_words(caption) for caption in captions]
        return [said[number::patients] for number in range(patients)]
