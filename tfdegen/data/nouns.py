"""The nouns that a naming network knows: their sounds, frequencies and meanings."""

import dataclasses
import functools
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np
import wordfreq
from scipy import sparse

from tfdegen.data.splits import Batch, Data, Picture
from tfdegen.scoring.naming import lexicon, phonemes, relations
from tfdegen.scoring.naming.phonemes import Sounds
from tfdegen.store.folder import digest

# A network's phonemes, by number. The first ends a word.
PHONEMES = ("", *phonemes.INVENTORY)
# Room for the longest noun and its end.
SLOTS = 14
_NUMBER_OF = {phoneme: number for number, phoneme in enumerate(PHONEMES)}
# Likeness by definitions and associates counts for this much beside likeness by kind.
_ASSOCIATION = 0.5


@dataclasses.dataclass(frozen=True)
class Nouns(Data):
    """The `test` split is the Philadelphia Naming Test, and `validation` is every noun.

    A speaker is tested on words that they have learnt, so these are training words too.

    Attributes:
        words: the nouns.
        sounds: each one's phonemes, with stress.
        frequencies: each one's share of the uses of them all.
        other_sounds: those of common words of any class, which it learns only to pronounce.
    """

    words: tuple[str, ...]
    sounds: tuple[Sounds, ...]
    frequencies: tuple[float, ...]
    other_sounds: tuple[Sounds, ...]
    name = "the list of nouns"

    @classmethod
    def gather(cls, count: int, other_words: int) -> Self:
        """The test's words and the commonest other picturable nouns, `count` in all."""
        # Running text counts every sense ("well", "can"), and a dictionary's text favours things.
        uses = {
            noun: (lexicon.frequency(noun) * relations.dictionary_frequency(noun)) ** 0.5
            for noun in lexicon.nouns()
        }
        tested = set(lexicon.philadelphia_targets())
        words = sorted(sorted(uses, key=lambda noun: (noun not in tested, -uses[noun]))[:count])
        total = sum(uses[word] for word in words)
        others = map(
            lexicon.pronounce, filter(lexicon.is_listed, wordfreq.top_n_list("en", other_words))
        )
        return cls(
            tuple(words),
            tuple(map(lexicon.pronounce, words)),
            tuple(float(f"{uses[word] / total:.4g}") for word in words),
            tuple(sounds for sounds in others if len(sounds) < SLOTS),
        )

    @classmethod
    def from_summary(cls, data_summary: Mapping[str, Any]) -> Self:
        sounds, others = (
            tuple(tuple(each.split()) for each in data_summary[key])
            for key in ("sounds", "other_sounds")
        )
        return cls(tuple(data_summary["words"]), sounds, tuple(data_summary["frequencies"]), others)

    def as_summary(self) -> dict[str, Any]:
        return {
            "words": list(self.words),
            "sounds": list(map(" ".join, self.sounds)),
            "frequencies": list(self.frequencies),
            "other_sounds": list(map(" ".join, self.other_sounds)),
        }

    @functools.cached_property
    def numbers(self) -> dict[str, int]:
        return {word: number for number, word in enumerate(self.words)}

    def splits(self) -> Sequence[str]:
        return ["train", "validation", "test"]

    def size(self, split: str) -> int:
        return len(self._split(split))

    def identity(self, split: str) -> object:
        return digest(self.sentences(split, np.arange(self.size(split))).tolist())

    def stimuli(self, split: str, rows: np.ndarray) -> Batch:
        words = self._split(split)[rows]
        return {"words": words, "keys": words.astype(np.int64)}

    def sentences(self, split: str, rows: np.ndarray) -> np.ndarray:
        return np.array(self.words, object)[self._split(split)[rows]]

    def names(self, split: str, rows: Sequence[int]) -> list[str]:
        return self.sentences(split, np.array(rows, int)).tolist()

    def pictures(self, split: str, rows: Sequence[int]) -> list[Picture]:
        return [Picture(word, None, (word,)) for word in self.names(split, rows)]

    def meanings(self, size: int, neighbors: int, weight: float, seed: int) -> np.ndarray:
        """[words, size] unit vectors: a random one of the word's own, plus those of the words
        nearest to it in WordNet, each times `weight`.

        Every word has as many neighbours, since WordNet's own density follows its makers' interest
        (it has hundreds of birds) and would make some words far harder than people find them.
        """
        described = [relations.meaning(word, pictured=True) for word in self.words]
        kinds = [each.senses | each.ancestors | each.families for each in described]
        company = [
            each.names | each.defined_by | relations.associates(word)
            for word, each in zip(self.words, described, strict=True)
        ]
        likeness = _cosines(kinds) + _ASSOCIATION * _cosines(company)
        np.fill_diagonal(likeness, -1)
        generator = np.random.default_rng(seed % 2**63)
        # Ties are broken at random, or the first words of the alphabet would be everyone's nearest.
        likeness += 1e-6 * generator.random(likeness.shape)
        nearest = np.argsort(-likeness, 1)[:, :neighbors]
        own = _unit(generator.standard_normal((len(self.words), size)))
        return _unit(own + weight * own[nearest].sum(1))

    def sound_features(self) -> np.ndarray:
        """[words, features] unit vectors, centred: how each word begins and ends, its stressed
        vowel, and its consonants and stressed vowels wherever they are."""
        features = []
        for sounds in self.sounds:
            clear = [phonemes.bare(each) for each in sounds if not each.endswith("0")]
            ends = {("first", phonemes.bare(sounds[0])), ("last", phonemes.bare(sounds[-1]))}
            stressed = {("stressed", each) for each in sounds if each.endswith("1")}
            features.append(ends | stressed | {("anywhere", each) for each in clear})
        present = _incidence(features).toarray()
        return _unit(present - present.mean(0))

    def _split(self, split: str) -> np.ndarray:
        if split == "test":
            return np.array(
                [self.numbers[word] for word in lexicon.philadelphia_targets()], np.int32
            )
        return np.arange(len(self.words), dtype=np.int32)


def encode(words: Iterable[Sounds]) -> np.ndarray:
    """[N, SLOTS] numbers of phonemes. Each word must be shorter than `SLOTS`."""
    rows = [[_NUMBER_OF[each] for each in phonemes.as_said(sounds)] for sounds in words]
    return np.array([row + [0] * (SLOTS - len(row)) for row in rows], np.int32).reshape(-1, SLOTS)


def _incidence(sets: Sequence[Iterable[Hashable]]) -> sparse.csr_array:
    columns = {each: n for n, each in enumerate(sorted({*map(repr, set().union(*sets))}))}
    places = [(row, columns[repr(each)]) for row, members in enumerate(sets) for each in members]
    return sparse.csr_array((np.ones(len(places)), tuple(np.transpose(places))))


def _cosines(sets: Sequence[Iterable[Hashable]]) -> np.ndarray:
    """Between sets, in which rarer members count for more."""
    present = _incidence(sets)
    weighted = present * np.log(len(sets) / present.sum(0))
    products = (weighted @ weighted.T).toarray()
    lengths = np.sqrt(products.diagonal()) + 1e-9
    return products / lengths / lengths[:, None]


def _unit(rows: np.ndarray) -> np.ndarray:
    return (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float32)
