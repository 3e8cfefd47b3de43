"""How likely a transcript's measures are under a lesion, judged from simulated transcripts."""

import collections
import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from tfdegen.scoring.speech import MEASURES, measure_speech
from tfdegen.scoring.speech.patterns import NormalSpeech

Utterances = Sequence[Sequence[str]]
_SIMULATIONS = 60
# Heavy tails, since real speakers and strengths between the sweep's are not quite the simulated.
_DEGREES_OF_FREEDOM = 6
# The share of each covariance that is given up for its diagonal, as few speakers support it.
_SHRINKAGE = 0.3
_COMMON_WORDS = 12


class Profiler:
    """Turns utterances into a vector: the speech measures, and a few more that tell kinds apart."""

    def __init__(self, training: Sequence[str], intact: Utterances) -> None:
        self._normal = NormalSpeech(training)
        self._counts = collections.Counter(word for words in intact for word in words)
        self._pairs = {pair for words in intact for pair in itertools.pairwise(words)}
        self._common = [word for word, _ in self._counts.most_common(_COMMON_WORDS)]

    def __call__(self, utterances: Utterances) -> np.ndarray:
        speech = measure_speech(utterances, normal=self._normal)
        spoken = [words for words in utterances if words]
        counts = collections.Counter(word for words in spoken for word in words)
        total, lengths = max(counts.total(), 1), [len(words) for words in utterances]
        pairs = [pair for words in spoken for pair in itertools.pairwise(words)]
        odd = [not each for words in spoken for each in self._normal.attested(words)]
        odd_pairs = [pair for pair in pairs if pair not in self._pairs]
        rates = [
            *(speech[name] for name in MEASURES if name.endswith(("_rate", "_start"))),
            sum(odd) / total,
            len(odd_pairs) / total,
            len(set(odd_pairs)) / (len(odd_pairs) + 1),
            len(set(pairs)) / total,
            len(set(map(tuple, utterances))) / len(utterances),
            len({tuple(words[:3]) for words in spoken}) / len(utterances),
            sum(count for word, count in counts.items() if word not in self._counts) / total,
            # How far the common words' shares are from the intact network's.
            sum(
                abs(counts[w] / total - self._counts[w] / max(self._counts.total(), 1))
                for w in self._common
            ),
        ]
        sizes = [speech[name] for name in ("words_per_utterance", "mattr", "mtld", "brunet")]
        others = [speech["mean_word_frequency"], np.std(lengths)]
        # Roots and logarithms make the spreads of rates and of sizes about even.
        return np.concatenate(
            [
                np.sqrt(np.array(rates, float)),
                np.log(np.array(sizes, float)),
                np.array(others, float),
            ]
        )

    def simulate(self, speakers: Sequence[Utterances], length: int, seed: int = 0) -> np.ndarray:
        """Profiles of transcripts of `length` utterances, each drawn from one speaker."""
        generator = np.random.default_rng(seed)
        return np.array(
            [
                self([said[row] for row in np.sort(generator.permutation(len(said))[:length])])
                for said in itertools.islice(itertools.cycle(speakers), _SIMULATIONS)
            ]
        )


def between(weaker: np.ndarray, stronger: np.ndarray, share: float) -> np.ndarray:
    """The nearer set of profiles, moved to a centre that lies `share` of the way to `stronger`."""
    gap = np.ma.masked_invalid(stronger).mean(0) - np.ma.masked_invalid(weaker).mean(0)
    return weaker + share * gap.filled(0) if share < 0.5 else stronger - (1 - share) * gap.filled(0)


class Closeness(NamedTuple):
    """Each field has an entry for each lesion."""

    log_likelihood: np.ndarray
    # The Mahalanobis distance for each measure: about 1 for one of the lesion's own patients.
    distance: np.ndarray
    # The chance that one of its own patients lies as far out.
    p_value: np.ndarray


class Models:
    """A multivariate t distribution for each lesion's simulated profiles."""

    def __init__(self, simulations: Sequence[np.ndarray]) -> None:
        table = np.ma.masked_invalid(simulations)
        self._defined = table.mask.mean((0, 1)) < 0.5
        # An undefined measure means next to no speech, which stands beyond every defined value.
        values = np.where(table.mask, table.min((0, 1)).filled(0), table.data)
        self._means, variances = values.mean(1), values.var(1)
        # Keeps a measure that never varies under one lesion from deciding alone.
        floor = 0.1 * np.median(variances, 0) + 1e-4
        covariances = np.array([np.cov(each, rowvar=False) for each in values])
        diagonals = (_SHRINKAGE * variances + floor)[:, None] * np.eye(len(floor))
        self._scales = (1 - _SHRINKAGE) * covariances + diagonals

    def compare(self, profile: np.ndarray) -> Closeness:
        """On the measures that the profile has. Likelihoods leave out a constant that all share."""
        used = self._defined & np.isfinite(profile)
        scales, gaps = self._scales[:, used][:, :, used], (profile - self._means)[:, used]
        squared = np.einsum("ni,ni->n", gaps, np.linalg.solve(scales, gaps[..., None])[..., 0])
        size, freedom = used.sum(), _DEGREES_OF_FREEDOM
        density = (
            -(np.linalg.slogdet(scales)[1] + (freedom + size) * np.log1p(squared / freedom)) / 2
        )
        return Closeness(
            density, np.sqrt(squared / size), special.fdtrc(size, freedom, squared / size)
        )
