"""A transcript's profile: a vector of numbers that tell lesions apart.

The first `FORM` numbers say how its utterances are built, whatever they are about. The rest say
which words it uses and how varied they are, and so depend on the pictures too. Roots and logarithms
make the spreads of rates and of counts about even.
"""

import collections
import dataclasses
import itertools
import math
from collections.abc import Hashable, Iterable, Sequence

import numpy as np
from scipy import sparse

from tfdegen.formats.spoken import ENGLISH, repeats
from tfdegen.scoring.speech import lexicon

Words = tuple[str, ...]
FORM = 18
_RATES = slice(8, FORM)
_COMMON_WORDS = 30
_START_WORDS = 3
_USUAL_COUNT = 5


@dataclasses.dataclass(frozen=True)
class Speech:
    """Utterances examined once, so that any selection of them is quick to profile.

    Each matrix has a row for each utterance. `usual` holds the intact network's shares of the
    first columns of `words`.
    """

    traits: np.ndarray
    words: sparse.csr_array
    phrases: Sequence[sparse.csr_array]
    odd_pairs: sparse.csr_array
    usual: np.ndarray

    def __len__(self) -> int:
        return len(self.traits)

    def profiles(self, count: int, length: int, generator: np.random.Generator) -> np.ndarray:
        """[count, numbers], each for `length` utterances drawn without replacement."""
        drawn = [generator.choice(len(self), length, replace=False) for _ in range(count)]
        chosen = _matrix(drawn, len(self))
        form = chosen @ self.traits / length
        form[:, 1] = np.sqrt(np.maximum(form[:, 1] - form[:, 0] ** 2, 0) + 0.01)
        form[:, _RATES] = np.sqrt(form[:, _RATES] + 0.05 / length)
        words, odd = chosen @ self.words, chosen @ self.odd_pairs
        total = words.sum(axis=1)
        shares = words[:, : len(self.usual)].toarray() / total[:, None]
        distinct = [np.diff(x.indptr) for x in (words, *(chosen @ each for each in self.phrases))]
        variety = [
            *np.log(distinct),
            np.log(words.power(2).sum(axis=1) / total**2),
            # Lasting damage makes the same few slips again, and passing damage ever new ones.
            np.log((np.diff(odd.indptr) + 3) / (odd.sum(axis=1) + 3)),
            np.sqrt(1 - shares.sum(axis=1) + 1 / total),
            np.log(1.001 - np.sqrt(shares) @ np.sqrt(self.usual)),
        ]
        common = np.sqrt(shares[:, :_COMMON_WORDS] + 0.4 / total[:, None])
        return np.column_stack([form, *variety, common])


class Profiler:
    """Examines utterances, each a tuple of at least one word.

    Args:
        corpus: Human sentences, which say what runs of words are normal.
        intact: What the network says with no lesion, which says what words are usual.
    """

    def __init__(self, corpus: Iterable[Words], intact: Iterable[Words]) -> None:
        self._counts = collections.Counter(
            run for words in corpus for size in (2, 3) for run in _runs(words, size)
        )
        usual = collections.Counter(itertools.chain.from_iterable(intact))
        # Its rarest words are left out, or fresh speech would seem stranger than this sample.
        self._usual_words = [word for word, count in usual.most_common() if count >= _USUAL_COUNT]
        self._usual = np.array([usual[word] / usual.total() for word in self._usual_words])
        self._examined: dict[tuple[Words, bool], tuple[tuple[float, ...], list[Words]]] = {}

    def examine(self, utterances: Sequence[Words], in_corpus: bool = False) -> Speech:
        """With `in_corpus`, no utterance counts as evidence that it is normal itself."""
        for words in utterances:
            if (words, in_corpus) not in self._examined:
                self._examined[words, in_corpus] = self._examine(words, in_corpus)
        traits, odd = zip(*(self._examined[words, in_corpus] for words in utterances), strict=True)
        phrases = [
            _count(_runs(words, 2) for words in utterances),
            _count([words[:_START_WORDS]] for words in utterances),
            _count([words] for words in utterances),
        ]
        words_used = _count(utterances, self._usual_words)
        return Speech(np.array(traits), words_used, phrases, _count(odd), self._usual)

    def _examine(self, words: Words, in_corpus: bool) -> tuple[tuple[float, ...], list[Words]]:
        size, pairs = len(words), _runs(words, 2)
        pair_counts, triple_counts = (
            [self._counts[run] - (runs.count(run) if in_corpus else 0) for run in runs]
            for runs in (pairs, _runs(words, 3))
        )
        kinds = (lexicon.describe(word, ENGLISH) for word in words)
        frequency, pronouns, closed_class = map(sum, zip(*kinds, strict=True))
        odd = [pair for pair, count in zip(pairs, pair_counts, strict=True) if not count]
        traits = (
            math.log(size),
            math.log(size) ** 2,
            frequency / size,
            closed_class / size,
            sum(map(math.log1p, pair_counts)) / size,
            sum(map(math.log1p, triple_counts)) / size,
            math.log1p(triple_counts[0]),
            math.log1p(pair_counts[-1]),
            # The rates begin here.
            pronouns / size,
            sum(map(len, repeats(words))) / size,
            any(one == other for one, other in pairs),
            1 - len(set(pairs)) / len(pairs),
            len(odd) / size,
            triple_counts.count(0) / size,
            bool(odd),
            0 in triple_counts,
            0 in pair_counts[:_START_WORDS],
            not pair_counts[-1],
        )
        return traits, odd


def _runs(words: Words, size: int) -> list[Words]:
    """Each run of so many words, with "" before the first word and after the last."""
    padded = ("", *words, "")
    return list(zip(*(padded[start:] for start in range(size)), strict=False))


def _count(
    groups: Iterable[Sequence[Hashable]], first: Sequence[Hashable] = ()
) -> sparse.csr_array:
    """Counts [groups, distinct items]. The first columns are those of `first`."""
    numbers = {item: number for number, item in enumerate(first)}
    rows = [[numbers.setdefault(item, len(numbers)) for item in group] for group in groups]
    return _matrix(rows, len(numbers) + 1)


def _matrix(rows: Sequence[Sequence[int] | np.ndarray], width: int) -> sparse.csr_array:
    columns, ends = np.concatenate(rows).astype(int), np.cumsum([0, *map(len, rows)])
    return sparse.csr_array((np.ones(len(columns)), columns, ends), (len(rows), width))
