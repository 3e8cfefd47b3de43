"""Decides whether a transcript is healthy speech, is like one of some lesions, or is neither."""

import collections
import dataclasses
import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from tfdegen.fitting.transcripts.candidates import Distributions, Spread, along
from tfdegen.fitting.transcripts.profiles import FORM, Profiler, Speech, Words
from tfdegen.scoring.intervals import wilson

HEALTHY, INTACT = "healthy", "intact"
# Transcripts are compared in parts of one of these lengths, so that few simulations serve many.
LENGTHS = (5, 10, 20, 50)
_PARTS = 200

# These were chosen on other runs and trials than those that `docs/results.md` reports.
# The distributions are approximate, so their likelihoods are too sure, and this root is taken.
_TEMPERING = 3
# How much more probable a lesion must be to rule out health, another lesion, or another strength.
_ODDS_OVER_HEALTH, _ODDS_OVER_LESION, _ODDS_OVER_STRENGTH = 5, 50, 5
# The distance beyond which a candidate does not explain a transcript.
_FURTHEST = 1.2
# A lesion whose typical transcript lies this near the intact network's is too mild to name.
_UNNOTICED = 0.5
# The variance between healthy people, as a share of that between one person's utterances.
_HABIT = 0.1
# The share of utterances in which anyone may slip.
_HEALTHY_ERRORS = 0.04


class Source(NamedTuple):
    """What may have produced a transcript: a run with a lesion, an intact run, or people."""

    run: str | None
    lesion: str
    kind: str


class Dose(NamedTuple):
    """One strength of a lesion, with each patient's speech, or one `Speech` if all are alike."""

    strength: float
    is_intact: bool
    speakers: Sequence[Speech]


@dataclasses.dataclass(frozen=True)
class Candidate:
    """A source at one strength. A `distance` near 1 is that of its own speakers."""

    run: str | None
    lesion: str
    kind: str
    strength: float
    probability: float
    distance: float


@dataclasses.dataclass(frozen=True)
class Fit:
    """`lesions` and `kinds` are those that are not ruled out, and `ranking` has every candidate."""

    verdict: str
    kinds: list[str]
    lesions: list[str]
    ranking: list[Candidate]


class _Model(NamedTuple):
    source: Source
    strength: float
    spread: Spread


@dataclasses.dataclass(frozen=True)
class Speakers:
    """What transcripts are compared with.

    Attributes:
        profiler: the one that examined all this speech.
        healthy: one or more samples of healthy speech.
        doses: the strengths that each lesion was run at.
        longest: the most utterances to draw at once from one speaker.
        intact_errors: the share of the intact network's sentences that are known to be wrong.
    """

    profiler: Profiler
    healthy: Sequence[Speech]
    doses: Mapping[Source, Sequence[Dose]]
    longest: int
    intact_errors: float = 0.0


class Fitter:
    """Compares transcripts with healthy speech and with lesioned speakers."""

    def __init__(self, speakers: Speakers) -> None:
        self._speakers = speakers
        self._models = functools.cache(lambda length: list(self._simulate(length)))
        self._rankers = functools.lru_cache(4)(self._make_rankers)

    def fit(self, utterances: Sequence[Words], marked_wrong: int = 0) -> Fit:
        """The verdict is `healthy`, `fits` (one lesion), `several` or `none`.

        `marked_wrong` counts the utterances in which a transcriber has coded an error. Words alone
        cannot show that a well-formed sentence is false of its picture.
        """
        fit = self._fit_words(utterances)
        allowed = self._speakers.intact_errors + _HEALTHY_ERRORS
        if fit.verdict == HEALTHY and wilson(marked_wrong, len(utterances))[0] > allowed:
            return Fit("none", [], [], fit.ranking)
        return fit

    def _fit_words(self, utterances: Sequence[Words]) -> Fit:
        longest, speech = self._speakers.longest, self._speakers.profiler.examine(utterances)
        length = max(size for size in LENGTHS if size <= min(len(speech), longest))
        profile = speech.profiles(_PARTS, length, np.random.default_rng(0)).mean(axis=0)
        whole, form = (ranker.rank(profile) for ranker in self._rankers(length, len(speech)))
        # People may describe other pictures than the sweep's, so they are first known by form.
        has_human_form = form.best == HEALTHY
        if has_human_form and form.explains(HEALTHY):
            return Fit(HEALTHY, [], [], form.candidates)
        undamaged = [each for each in whole.within(_ODDS_OVER_HEALTH) if each in (HEALTHY, INTACT)]
        if near := list(filter(whole.explains, undamaged)):
            return Fit(HEALTHY, [INTACT] * (INTACT in near), [], whole.candidates)
        if has_human_form or undamaged or not whole.explains(whole.best):
            return Fit("none", [], [], whole.candidates)
        lesions = [
            each for each in whole.within(_ODDS_OVER_LESION) if each not in (HEALTHY, INTACT)
        ]
        kinds = list(dict.fromkeys(whole.likeliest(lesion).kind for lesion in lesions))
        return Fit("fits" if len(lesions) == 1 else "several", kinds, lesions, whole.candidates)

    def _simulate(self, length: int) -> Iterator[_Model]:
        for speech in self._speakers.healthy:
            yield _Model(Source(None, HEALTHY, HEALTHY), 0.0, Spread.of([speech], length))
        intact: dict[str | None, Spread] = {}
        for source, doses in self._speakers.doses.items():
            spreads, undamaged = {}, None
            for strength, is_intact, speakers in sorted(doses, key=lambda dose: dose.strength):
                # A patient who is all but silent has no transcript to be like.
                if not (heard := [speech for speech in speakers if len(speech) > length]):
                    continue
                if is_intact and source.run not in intact:
                    intact[source.run] = Spread.of(heard, length)
                    yield _Model(Source(source.run, INTACT, INTACT), 0.0, intact[source.run])
                undamaged = strength if is_intact else undamaged
                spreads[strength] = intact[source.run] if is_intact else Spread.of(heard, length)
            for strength, spread in along(spreads):
                if strength != undamaged:
                    yield _Model(source, round(strength, 6), spread)

    def _make_rankers(self, length: int, utterances: int) -> tuple[_Ranker, _Ranker]:
        """One for whole profiles, and one for their form, in which people have habits."""
        models, parts = self._models(length), utterances / length
        everything = Distributions([model.spread for model in models], parts)
        intact = {m.source.run: at for at, m in enumerate(models) if m.source.kind == INTACT}
        noticed = [
            model
            for at, model in enumerate(models)
            if intact.get(model.source.run, at) == at
            or everything.distance(intact[model.source.run], model.spread.centre) >= _UNNOTICED
        ]
        with_habits = [
            m._replace(spread=m.spread.of_people(length, _HABIT)) if m.source.run is None else m
            for m in noticed
        ]
        return _Ranker(noticed, parts), _Ranker(with_habits, parts, FORM)


class _Ranker:
    def __init__(self, models: Sequence[_Model], parts: float, size: int | None = None) -> None:
        self._models = models
        self._distributions = Distributions([model.spread for model in models], parts, size)
        # Each lesion is as likely as another beforehand, however many strengths and runs it has.
        counts = collections.Counter(model.source.lesion for model in models)
        self._priors = -np.log([counts[model.source.lesion] for model in models])

    def rank(self, profile: np.ndarray) -> _Ranking:
        log_likelihoods, distances = self._distributions.compare(profile)
        chances = special.softmax(log_likelihoods / _TEMPERING + self._priors)
        candidates = [
            Candidate(*model.source, model.strength, float(chance), float(distance))
            for model, chance, distance in zip(self._models, chances, distances, strict=True)
        ]
        return _Ranking(sorted(candidates, key=lambda candidate: -candidate.probability))


class _Ranking:
    def __init__(self, candidates: list[Candidate]) -> None:
        self.candidates = candidates
        self._chances: dict[str, float] = collections.defaultdict(float)
        for candidate in candidates:
            self._chances[candidate.lesion] += candidate.probability
        self._lesions = sorted(self._chances, key=lambda lesion: -self._chances[lesion])
        self.best = self._lesions[0]

    def within(self, odds: float) -> list[str]:
        """The lesions that the best is at most so many times as probable as, in order."""
        least = self._chances[self.best] / odds
        return [lesion for lesion in self._lesions if self._chances[lesion] >= least]

    def likeliest(self, lesion: str) -> Candidate:
        return next(candidate for candidate in self.candidates if candidate.lesion == lesion)

    def explains(self, lesion: str) -> bool:
        """Whether it fits on its own, and not only better than others, at a likely strength."""
        least = self.likeliest(lesion).probability / _ODDS_OVER_STRENGTH
        own = (each for each in self.candidates if each.lesion == lesion)
        return any(each.probability >= least and each.distance <= _FURTHEST for each in own)
