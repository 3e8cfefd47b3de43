"""How likely a transcript's measures are under a lesion, judged from simulated transcripts."""

import collections
import dataclasses
import itertools
from collections.abc import Sequence

import numpy as np
from scipy import stats

from tfdegen.scoring.patterns import NormalSpeech
from tfdegen.scoring.speech import MEASURES, measure_speech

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


@dataclasses.dataclass(frozen=True)
class Closeness:
    log_likelihood: float
    # The Mahalanobis distance for each measure: about 1 for one of the lesion's own patients.
    distance: float
    # The chance that one of its own patients lies as far out.
    p_value: float


def compare(profile: np.ndarray, simulations: Sequence[np.ndarray]) -> list[Closeness]:
    """Fits a multivariate t to each condition's profiles, on the measures that are defined."""
    everything = np.concatenate(simulations)
    used = np.isfinite(profile) & (np.isfinite(everything).mean(0) > 0.5)
    # An undefined measure means next to no speech, which stands beyond every defined value.
    filler = np.nanmin(everything[:, used], 0)
    filled = [np.where(np.isnan(each[:, used]), filler, each[:, used]) for each in simulations]
    # Keeps a measure that never varies under one lesion from deciding alone.
    floor = 0.1 * np.median([each.var(0) for each in filled], 0) + 1e-4
    results = []
    for each in filled:
        covariance = np.cov(each, rowvar=False)
        scale = (1 - _SHRINKAGE) * covariance + np.diag(_SHRINKAGE * covariance.diagonal() + floor)
        gap = profile[used] - each.mean(0)
        ratio = float(gap @ np.linalg.solve(scale, gap)) / len(gap)
        density = stats.multivariate_t(shape=scale, df=_DEGREES_OF_FREEDOM).logpdf(gap)
        p_value = stats.f.sf(ratio, len(gap), _DEGREES_OF_FREEDOM)
        results.append(Closeness(float(density), ratio**0.5, float(p_value)))
    return results
