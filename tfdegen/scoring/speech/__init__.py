"""Measures of connected speech, for one transcript or for a group of simulated patients."""

import functools
import math
from collections.abc import Sequence

import numpy as np

from tfdegen.formats.spoken import ENGLISH, repeats, sentences_in, spoken_words
from tfdegen.scoring import intervals as resampling
from tfdegen.scoring.intervals import Computation, Labels, Scores
from tfdegen.scoring.speech import diversity, lexicon
from tfdegen.scoring.speech.patterns import NormalSpeech, error_patterns

_COUNTS = ("words", "utterances")
_DIVERSITY = {
    "mattr": diversity.mattr,
    "mtld": diversity.mtld,
    "brunet": diversity.brunet,
    "honore": diversity.honore,
}
_WORD_RATES = ("pronoun_rate", "closed_class_rate", "repetition_rate")
_PATTERNS = ("repetition_after_normal_start", "nonsense_after_normal_start")
MEASURES = (
    *_COUNTS,
    "words_per_utterance",
    *_DIVERSITY,
    "mean_word_frequency",
    *_WORD_RATES,
    *_PATTERNS,
)
# Each group left out means measuring every transcript again.
_JACKKNIFE_GROUPS = 20


def measure_speech(
    utterances: Sequence[Sequence[str]],
    *,
    normal: NormalSpeech | None = None,
    language: str = ENGLISH,
) -> Scores:
    """One speaker's measures; those that the text is too short for are None.

    Each utterance is a list of words, from `spoken_words` or a transcript. `language` is a
    three-letter code, as in CHAT.
    """
    values = _Utterances(utterances, normal, language).measure(np.arange(len(utterances)))
    return {
        name: None if math.isnan(value) else int(value) if name in _COUNTS else float(value)
        for name, value in zip(MEASURES, values, strict=True)
    }


def measure_condition(
    captions: Sequence[str],
    *,
    images: Labels | None = None,
    patients: Labels | None = None,
    normal: NormalSpeech | None = None,
    intervals: bool = True,
) -> Scores:
    """The mean over patients of `measure_speech` on each one's captions, with 95% intervals.

    `images` and `patients` label the captions; by default one speaker describes each image once.
    The two counts have no interval.
    """
    images = np.arange(len(captions)) if images is None else images
    speakers = np.zeros(len(captions)) if patients is None else np.asarray(patients)
    if not len(captions) == len(images) == len(speakers) > 0:
        raise ValueError("expected one image and patient for each caption")
    parts = [computation(captions, speakers, normal)]
    scores = resampling.score(parts, images, patients, intervals=intervals)
    uncounted = {name + end for name in _COUNTS for end in ("_low", "_high")}
    return {name: value for name, value in scores.items() if name not in uncounted}


def computation(
    captions: Sequence[str], speakers: np.ndarray, normal: NormalSpeech | None
) -> Computation:
    """What `measure_condition` resamples: for measures of saved answers."""
    sentences = list(map(sentences_in, captions))
    owners = np.repeat(np.arange(len(captions)), list(map(len, sentences)))
    said = [spoken_words(sentence) for each in sentences for sentence in each]
    speech, speakers = _Utterances(said, normal, ENGLISH), speakers[owners]
    transcripts = [np.flatnonzero(speakers == speaker) for speaker in np.unique(speakers)]
    whole = [speech.measure(rows) for rows in transcripts]

    def group_mean(kept: np.ndarray) -> np.ndarray:
        values = [
            measures if kept[rows].all() else speech.measure(rows[kept[rows]])
            for rows, measures in zip(transcripts, whole, strict=True)
            if kept[rows].any()
        ]
        return np.nansum(values, axis=0) / np.isfinite(values).sum(axis=0)

    of_all = functools.cache(lambda: group_mean(np.ones(len(owners), bool)))

    def statistic(weights: np.ndarray) -> dict[str, np.ndarray]:
        # Where speakers are pooled, most resamples leave this one whole.
        means = [of_all() if kept.all() else group_mean(kept[owners]) for kept in weights > 0]
        return dict(zip(MEASURES, np.transpose(means), strict=True))

    bounds = dict.fromkeys(("mattr", *_WORD_RATES, *_PATTERNS), resampling.SHARE)
    margins = {
        name: resampling.share_margins(np.nansum(flags), int(np.isfinite(flags).sum()))
        for name, flags in speech.events().items()
    }
    return Computation(statistic, bounds, margins, _JACKKNIFE_GROUPS)


class _Utterances:
    """Utterances examined once, so that any selection of them is quick to measure."""

    def __init__(
        self, utterances: Sequence[Sequence[str]], normal: NormalSpeech | None, language: str
    ) -> None:
        numbers: dict[str, int] = {}
        words = [numbers.setdefault(word, len(numbers)) for said in utterances for word in said]
        self._words = np.array(words, int)
        self._lengths = np.array([len(said) for said in utterances], int)
        self._starts = np.cumsum(self._lengths) - self._lengths
        kinds = np.reshape([lexicon.describe(word, language) for word in numbers], (-1, 3))
        # For each word said: its frequency, then a flag for each of `_WORD_RATES`.
        self._traits = np.column_stack([kinds[self._words], np.zeros(len(words))])
        repeated = [list(repeats(said)) for said in utterances]
        for start, phrases in zip(self._starts, repeated, strict=True):
            for phrase in phrases:
                self._traits[start + phrase.start : start + phrase.stop, -1] = 1
        found = [error_patterns(*pair, normal) for pair in zip(utterances, repeated, strict=True)]
        self._patterns = np.array(found, float).reshape(-1, len(_PATTERNS))

    def measure(self, rows: np.ndarray) -> list[float]:
        """The values of `MEASURES` for these utterances, read as one text."""
        rows = rows[self._lengths[rows] > 0]
        if not len(rows):
            return [0 if name in _COUNTS else math.nan for name in MEASURES]
        lengths = self._lengths[rows]
        shifts = self._starts[rows] - (np.cumsum(lengths) - lengths)
        places = np.arange(lengths.sum()) + np.repeat(shifts, lengths)
        words = self._words[places]
        return [
            len(words),
            len(rows),
            len(words) / len(rows),
            *(measure(words) for measure in _DIVERSITY.values()),
            *self._traits[places].mean(axis=0),
            *self._patterns[rows].mean(axis=0),
        ]

    def events(self) -> dict[str, np.ndarray]:
        """The flags behind each rate: one for each word, or for each utterance that has words."""
        flags = [*self._traits.T[1:], *self._patterns[self._lengths > 0].T]
        return dict(zip(_WORD_RATES + _PATTERNS, flags, strict=True))
