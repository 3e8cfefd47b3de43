"""The paper's two error patterns: a normal start followed by repetition, or by nonsense."""

import itertools
import math
from collections.abc import Iterable, Sequence

from tfdegen.formats.spoken import ENGLISH, spoken_words

_START_WORDS = 3
_NONSENSE_PAIRS = 4


class NormalSpeech:
    """The word pairs of a reference corpus, which say what is normal. Build it once."""

    def __init__(self, texts: Iterable[str], *, language: str = ENGLISH) -> None:
        utterances = (spoken_words(text, language) for text in set(texts))
        self._pairs = {pair for words in utterances for pair in self._pairs_of(words)}

    def attested(self, words: Sequence[str]) -> list[bool]:
        """Whether the corpus has each word after the one before it, or first in an utterance."""
        return [pair in self._pairs for pair in self._pairs_of(words)]

    def _pairs_of(self, words: Sequence[str]) -> Iterable[tuple[str | None, str | None]]:
        return itertools.pairwise([None, *words])


def error_patterns(
    words: Sequence[str], repeated: Sequence[range], normal: NormalSpeech | None
) -> tuple[float, float]:
    """Whether an utterance shows each pattern. `repeated` is `spoken.repeats(words)`.

    A start is normal if its three words repeat nothing and, given a corpus, are attested in it.
    Repetition is a word or phrase said three times running. Nonsense is four unattested pairs in
    a row, none of them in a repetition; without a corpus it is NaN.
    """
    attested = normal.attested(words) if normal else []
    starts_normally = all(attested[:_START_WORDS]) and all(
        phrase.stop >= _START_WORDS for phrase in repeated
    )
    repetition = starts_normally and any(
        one.stop == other.start and len(one) == len(other)
        for one, other in itertools.pairwise(repeated)
    )
    if normal is None:
        return repetition, math.nan
    echoes = {place + len(phrase) for phrase in repeated for place in phrase}
    strange = [not seen and place not in echoes for place, seen in enumerate(attested)]
    runs = (len(list(run)) for is_strange, run in itertools.groupby(strange) if is_strange)
    return repetition, starts_normally and max(runs, default=0) >= _NONSENSE_PAIRS
