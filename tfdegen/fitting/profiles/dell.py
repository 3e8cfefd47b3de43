"""Dell's semantic-phonological model of naming (Foygel and Dell 2000), the one to beat.

Features, words and phonemes are joined both ways: by the weight s between features and words, and
by p between words and phonemes. At each step, for all units at once,

    a ← 0.4 a + Σ w max(aᵢ, 0),  and then  a ← a + N(0, 0.01) + N(0, 0.16 max(a, 0)).

The features of CAT get 10. After 8 steps the most active word gets 100, and after 8 more the most
active onset, vowel and coda are said.
"""

import functools
import itertools
from importlib import resources

import numpy as np

from tfdegen.fitting.profiles.grids import ShareGrid
from tfdegen.scoring.naming import ATTEMPTS

# The values of s and p at which `dell.csv` holds the model's responses. Healthy is 0.04.
WEIGHTS = np.r_[np.arange(1, 36, 2), 38, 42, 46, 52, 60, 70] / 1000
_RETAINED, _INTRINSIC_NOISE, _ACTIVATION_NOISE = 0.4, 0.01, 0.16
_STEPS, _FEATURES, _SHARED_FEATURES = 8, 10, 3
_SLOTS = ("cdmhlfr", "ao", "tg")
_COMMON = {"cat": "correct", "dog": "semantic", "mat": "formal", "log": "unrelated"}
_COMMON |= {"fog": "unrelated"}
# Each neighbourhood, with the share of trials that have it.
_LEXICONS = (({**_COMMON, "hat": "formal"}, 0.8), ({**_COMMON, "rat": "mixed"}, 0.2))


def simulate(pairs: np.ndarray, trials: int, seed: int = 0) -> np.ndarray:
    """Runs the model. All pairs of weights meet the same noise, so that a grid is smooth.

    Args:
        pairs: [M, 2] values of s and p.
        trials: for each pair.

    Returns:
        [M, 6] shares of the categories of attempts.

    >>> float(simulate(np.array([[0.04, 0.04]]), 500)[0, 0]) > 0.95
    True
    """
    generator = np.random.default_rng(seed)
    shares = np.zeros((len(pairs), len(ATTEMPTS)))
    for lexicon, share in _LEXICONS:
        network = _Network(lexicon)
        shape = (2 * _STEPS, len(network.semantic), round(trials * share))
        noise = generator.standard_normal(shape, np.float32)
        shares += share * np.array([network.name(s, p, noise) for s, p in pairs])
    return shares


@functools.cache
def grid() -> ShareGrid:
    """The stored result of `simulate` at `WEIGHTS`. The model never omits."""
    with (resources.files(__package__) / "dell.csv").open(encoding="utf-8") as file:
        shares = np.loadtxt(file, delimiter=",")[:, 2:]
    with_omissions = np.pad(shares, [(0, 0), (0, 1)]).reshape(len(WEIGHTS), len(WEIGHTS), -1)
    return ShareGrid(("s", "p"), (WEIGHTS, WEIGHTS), with_omissions)


class _Network:
    """The units are the words, then their phonemes, then their features."""

    def __init__(self, lexicon: dict[str, str]) -> None:
        self.words = list(lexicon)
        slots = [[each for each in slot if each in "".join(lexicon)] for slot in _SLOTS]
        features, borrowed = {}, itertools.count()
        for word, category in lexicon.items():
            shared = _SHARED_FEATURES if category in ("semantic", "mixed") else 0
            features[word] = [f"cat {next(borrowed)}" for _ in range(shared)]
            features[word] += [f"{word} {number}" for number in range(_FEATURES - shared)]
        units = [*lexicon, *itertools.chain(*slots), *itertools.chain(*features.values())]
        place = {unit: number for number, unit in enumerate(dict.fromkeys(units))}
        self.semantic, self.phonological = np.zeros((2, len(place), len(place)), np.float32)
        for word in lexicon:
            for links, others in ((self.semantic, features[word]), (self.phonological, word)):
                ends = [place[other] for other in others]
                links[place[word], ends] = links[ends, place[word]] = 1
        self.seen = [place[feature] for feature in features["cat"]]
        self.slots = [[place[each] for each in slot] for slot in slots]
        self.categories = np.reshape(
            [
                ATTEMPTS.index(lexicon.get("".join(said), "nonword"))
                for said in itertools.product(*slots)
            ],
            [len(slot) for slot in slots],
        )

    def name(self, s: float, p: float, noise: np.ndarray) -> np.ndarray:
        weights = np.float32(s) * self.semantic + np.float32(p) * self.phonological
        active = np.zeros_like(noise[0])
        trials = np.arange(active.shape[1])
        active[self.seen] = 10
        for step, normal in enumerate(noise):
            if step == _STEPS:
                active[active[: len(self.words)].argmax(0), trials] += 100
            active = _RETAINED * active + weights @ np.maximum(active, 0)
            # The sum of two Gaussians is one.
            variance = _INTRINSIC_NOISE**2 + (_ACTIVATION_NOISE * np.maximum(active, 0)) ** 2
            active += np.sqrt(variance) * normal
        said = self.categories[tuple(active[slot].argmax(0) for slot in self.slots)]
        return np.bincount(said, minlength=len(ATTEMPTS)) / len(trials)
