"""How surprising each transcript is to a language model, intact and lesioned.

A lesioned model is less surprised by disordered speech than its intact self would suggest, so the
ratio of the two perplexities rises with the disorder (Li et al. 2022). Each function here gives
[transcripts, 2]: the logarithms of the intact perplexity and of that ratio.
"""

import itertools
from collections.abc import Sequence

import numpy as np

from tfdegen.data.splits import Batch, chunks
from tfdegen.data.utterances import learnt_from
from tfdegen.errors import UserError
from tfdegen.lesion import Condition
from tfdegen.lesion.draws import key_of
from tfdegen.models import Model
from tfdegen.models.foreign import ForeignModel
from tfdegen.scoring.speech import lexicon
from tfdegen.screening.samples import Sample

NAMES = ("log_perplexity", "log_perplexity_ratio")
# The priors count for this many words.
_PAIR_PRIOR, _WORD_PRIOR = 10, 100
_BOUNDARY, _CHANCE_OF_ENDING = "", 0.1
# For a language that has no list of frequencies, on Zipf's scale.
_USUAL_FREQUENCY = 5.0
_AT_ONCE, _PICTURES_AVERAGED = 500, 64


class WordPairs:
    """A bigram model, which needs no download and is quick enough to learn again in every fold.

        intact:    p(w | v) = (count(v w) + 10 p(w)) / (count(v) + 10)
        lesioned:  p(w) = (count(w) + 100 q(w)) / (words + 100)

    q is the word's frequency in the language, and the lesion cuts the model off from the word
    before. It reads no label.

    Args:
        samples: all that it may learn from or be asked about.
    """

    def __init__(self, samples: Sequence[Sample]) -> None:
        numbers = {_BOUNDARY: 0}
        found = [
            (row, *(numbers.setdefault(word, len(numbers)) for word in pair))
            for row, sample in enumerate(samples)
            for words in sample.transcript.utterances
            for pair in itertools.pairwise([_BOUNDARY, *words, _BOUNDARY])
        ]
        distinct, self._counts = np.unique(np.reshape(found, (-1, 3)), axis=0, return_counts=True)
        self._rows, before, words = distinct.astype(np.int64).T
        language = samples[0].transcript.language
        zipf = [lexicon.describe(word, language)[0] for word in list(numbers)[1:]]
        chances = 10 ** (np.nan_to_num(zipf, nan=_USUAL_FREQUENCY) - 9)
        self._prior = np.append(_CHANCE_OF_ENDING, (1 - _CHANCE_OF_ENDING) * chances)[words]
        speakers = _numbered([each.speaker for each in samples])[self._rows]
        # What is counted: pairs, first words, second words, and all.
        self._events = [_numbered(before * len(numbers) + words), before, words, 0 * words]
        self._own_events = [_numbered(speakers * len(found) + each) for each in self._events]
        self._lengths = np.bincount(self._rows, self._counts, len(samples))

    def measure(self, learnt: np.ndarray) -> np.ndarray:
        """By a model of the transcripts that `learnt` marks, less those of the speaker asked about.

        So a speaker who is trained on is as new to it as one who is tested.
        """
        counts = self._counts * learnt[self._rows]
        pair, before, word, total = (
            np.bincount(each, counts)[each] - np.bincount(own, counts)[own]
            for each, own in zip(self._events, self._own_events, strict=True)
        )
        lesioned = (word + _WORD_PRIOR * self._prior) / (total + _WORD_PRIOR)
        intact = (pair + _PAIR_PRIOR * lesioned) / (before + _PAIR_PRIOR)
        nats = [-self._counts * np.log(each) for each in (intact, lesioned)]
        return _per_word(self._rows, nats[0], nats[1], self._lengths)


def of_network(model: Model, lesion: Condition, samples: Sequence[Sample]) -> np.ndarray:
    """By a network that has met none of these transcripts."""
    shown = _neutral_picture(model)
    model.check(lesion, abilities=["surprisal"])
    if lesion.is_intact or any(each.definition.target == "choice" for each in lesion.active):
        raise UserError(f"'{lesion}' changes no perplexity; give another --lesion")
    summary = getattr(getattr(model, "task", None), "data_summary", {})
    if seen := [each.transcript.path for each in samples if learnt_from(summary, each.transcript)]:
        raise UserError(
            f"{model.name} was trained on {seen[0]}, which would leak into its test; give a model "
            "of other transcripts, or none"
        )
    # A run reads no further than its limit.
    limit = model.traits()["max_words"]
    pieces = [
        (row, " ".join(words[start : start + limit]))
        for row, sample in enumerate(samples)
        for words in sample.transcript.utterances
        for start in range(0, len(words), limit)
    ]
    rows, sentences = np.array([row for row, _ in pieces]), np.array(pieces, object)[:, 1]

    def batch(texts: np.ndarray) -> Batch:
        pictures = {name: np.repeat(values, len(texts), 0) for name, values in shown.items()}
        return {**pictures, "sentences": texts, "keys": np.array(list(map(key_of, texts)))}

    intact, lesioned = (
        model.predict("surprisal", map(batch, chunks(sentences, _AT_ONCE)), each)
        for each in (None, lesion)
    )
    lengths = np.bincount(rows, intact["predicted"], len(samples))
    return _per_word(rows, intact["surprisal"], lesioned["surprisal"], lengths)


def _neutral_picture(model: Model) -> Batch:
    """A captioner is shown the mean of some of its pictures, and a language model nothing."""
    is_foreign = isinstance(model, ForeignModel)
    if "surprisal" not in model.abilities or (is_foreign and getattr(model, "sees", True)):
        raise UserError(
            f"{model.name} gives no perplexity of text alone; give a language model, or none"
        )
    # Of the runs, only a language model samples when intact.
    if is_foreign or model.temperature:
        return {}
    rows = np.arange(model.data.count("validation", _PICTURES_AVERAGED))
    return {
        name: values.mean(0, keepdims=True).astype(values.dtype)
        for name, values in model.data.stimuli("validation", rows).items()
        if name != "keys"
    }


def _per_word(
    rows: np.ndarray, intact: np.ndarray, lesioned: np.ndarray, lengths: np.ndarray
) -> np.ndarray:
    totals = [np.bincount(rows, nats, len(lengths)) for nats in (intact, intact - lesioned)]
    return np.column_stack(totals) / np.where(lengths > 0, lengths, np.nan)[:, None]


def _numbered(values: Sequence[str] | np.ndarray) -> np.ndarray:
    return np.unique(values, return_inverse=True)[1]
