"""Gives a naming network the test at every combination of a few lesions' strengths.

Each of its three stages passes on a single word, and draws its own random numbers. So a stage is
run once for each strength that touches it, on every word, and a trial of the whole network is
looked up through those results. The cost is the sum of the stages', and not the product.
"""

import itertools
from collections.abc import Callable, Sequence

import numpy as np

from tfdegen import progress
from tfdegen.data import nouns
from tfdegen.errors import UserError
from tfdegen.fitting.profiles.grids import ShareGrid
from tfdegen.lesion import Lesion, sites
from tfdegen.models import Model
from tfdegen.scoring.naming import CATEGORIES, lexicon, scorer

_STAGES = {
    "select": {"meaning", "feedback", "words"},
    "retrieve": {"sound_form"},
    "articulate": {"sound_plan", "state", "output"},
}
# How many strengths of a lesion are run, by the number of lesions that share its stage.
_LEVELS = {1: 24, 2: 14, 3: 7}
_MOST_LESIONS = 4
# Trials of each test word at each strength, and of each other noun in the later stages.
TRIALS, _OTHER_TRIALS = 64, 4
_SILENCE, _NONWORD = CATEGORIES.index("omission"), CATEGORIES.index("nonword")


def simulate(model: Model, lesions: Sequence[Lesion], trials: int) -> ShareGrid:
    """Runs the 175 test words, from their meanings.

    Args:
        model: a run of the naming task.
        lesions: those whose strengths vary. Their own strengths are not read.
        trials: for each word at each point; halved if two lesions share a stage.

    Returns:
        The shares of the categories, at strengths from none to those that leave nothing correct.
    """
    if not 0 < len(lesions) <= _MOST_LESIONS:
        raise UserError(f"from 1 to {_MOST_LESIONS} strengths can be free, not {len(lesions)}")
    model.check([lesion.at(lesion.definition.strongest) for lesion in lesions], 1, ["name"])
    places = [set(sites.matching(lesion.site, model.sites())) for lesion in lesions]
    touching = {
        stage: [axis for axis, place in enumerate(places) if place & names]
        for stage, names in _STAGES.items()
    }
    crowding = max(map(len, touching.values()))
    if crowding not in _LEVELS:
        raise UserError(f"at most {max(_LEVELS)} free lesions can be in one stage of the network")
    levels: list[np.ndarray] = []
    for axis, lesion in enumerate(lesions):
        sharing = max((axes for axes in touching.values() if axis in axes), key=len)
        earlier = [(lesions[n], levels[n]) for n in sharing if n < axis]
        count = _LEVELS[max(len(sharing), len(lesions) - 2)]
        levels.append(_levels(model, lesion, count, earlier))

    test = _Test(model, trials if crowding == 1 else max(trials // 2, 1))
    runs = [
        (stage, cell)
        for stage, axes in touching.items()
        for cell in np.ndindex(*(len(levels[n]) for n in axes))
    ]
    results = {}
    for stage, cell in progress.bar(runs, "Simulating", unit="strength", delay=2):
        placed = zip(touching[stage], cell, strict=True)
        results[stage, cell] = test.run(stage, [lesions[n].at(levels[n][at]) for n, at in placed])
    shape, categorize = tuple(map(len, levels)), test.categorizer()
    shares = np.empty((*shape, len(CATEGORIES)))
    for cell in np.ndindex(shape):
        tables = (results[stage, tuple(cell[n] for n in axes)] for stage, axes in touching.items())
        found = categorize(test.follow(*tables))
        shares[cell] = np.bincount(found, minlength=len(CATEGORIES)) / len(found)
    return ShareGrid(tuple(lesion.label for lesion in lesions), tuple(levels), shares)


class _Test:
    """Each word has a few trials of the later stages. One last trial stands for saying nothing."""

    def __init__(self, model: Model, trials: int) -> None:
        self._model, data = model, model.data
        assert isinstance(data, nouns.Nouns)
        rows = np.arange(data.size("test"))
        self._targets, tested = data.sentences("test", rows), data.stimuli("test", rows)["words"]
        self._words, self._rows = np.repeat(tested, trials), np.repeat(rows, trials)
        self._counts = np.append(np.full(len(data.words), min(trials, _OTHER_TRIALS)), 1)
        self._counts[tested] = trials
        self._firsts = np.cumsum(self._counts) - self._counts
        self._forms = np.repeat(nouns.encode([*data.sounds, ()]), self._counts, axis=0)
        self._turns = np.arange(len(self._words))
        # What a listener can hear: each set of homophones, after the categories' own numbers.
        self._heard: dict[tuple[str, ...], int] = {}
        self._numbers = {"": _SILENCE}

    def run(self, stage: str, lesions: list[Lesion]) -> np.ndarray:
        """For each trial: the word chosen, the word that intrudes, or what is heard."""
        name, values = ("words", self._words) if stage == "select" else ("forms", self._forms)
        stimuli = {name: values, "keys": np.arange(len(values))}
        (found,) = self._model.predict(stage, [stimuli], lesions).values()
        return np.array(list(map(self._hear, found))) if stage == "articulate" else found

    def follow(self, chosen: np.ndarray, intruders: np.ndarray, heard: np.ndarray) -> np.ndarray:
        """What is heard on each trial of the whole network."""
        intruding = intruders[self._trial_of(chosen)]
        return heard[self._trial_of(np.where(intruding < 0, chosen, intruding))]

    def categorizer(self) -> Callable[[np.ndarray], np.ndarray]:
        """From what is heard to its category. A pair is scored only when it first occurs."""
        homophones, first = list(self._heard), len(CATEGORIES)
        known = np.full((len(self._targets), first + len(homophones)), -1, np.int8)
        known[:, :first] = range(first)

        def categorize(heard: np.ndarray) -> np.ndarray:
            new = np.flatnonzero(known[self._rows, heard] < 0)
            for row, number in zip(self._rows[new].tolist(), heard[new].tolist(), strict=True):
                target = self._targets[row]
                word = scorer.nearest_word(target, homophones[number - first])
                known[row, number] = CATEGORIES.index(scorer.word_category(target, word))
            return known[self._rows, heard]

        return categorize

    def _trial_of(self, words: np.ndarray) -> np.ndarray:
        return self._firsts[words] + self._turns % self._counts[words]

    def _hear(self, said: str) -> int:
        if said not in self._numbers:
            words = tuple(lexicon.words_that_sound(tuple(said.split())))
            following = len(CATEGORIES) + len(self._heard)
            self._numbers[said] = self._heard.setdefault(words, following) if words else _NONWORD
        return self._numbers[said]


def _levels(
    model: Model, lesion: Lesion, count: int, earlier: list[tuple[Lesion, np.ndarray]]
) -> np.ndarray:
    """Strengths from 0, between which accuracy falls by steps that are equally easy to detect.

    The lesions `earlier` in its stage can move that range, so it is tried beside them too.
    """
    strongest = lesion.definition.strongest
    ladder = np.linspace(0, 1, 33) if strongest <= 1 else np.r_[0, np.geomspace(1e-3, 1, 48)]
    ladder = ladder * strongest
    tested = model.data.stimuli("test", np.arange(model.data.count("test", None)))["words"]
    stimuli = [{"words": np.tile(tested, 2), "keys": np.arange(2 * len(tested))}]
    contexts = [
        [other.at(levels[round(share * (len(levels) - 1))]) for other, levels in earlier]
        for share in ((0, 0.5, 0.75) if earlier else (0,))
    ]
    said = [
        model.predict("name", stimuli, [*context, lesion.at(strength)])["phonemes"]
        for context, strength in itertools.product(contexts, ladder)
    ]
    accuracy = (np.array(said) == said[0]).mean(1).reshape(len(contexts), -1)
    kept = np.minimum.accumulate(accuracy, 1) / np.maximum(accuracy[:, :1], 1e-9)
    # The arcsine root of a proportion has the same standard error everywhere.
    harm = np.arccos(np.sqrt(kept)).mean(0)
    if harm[-1] == harm[0]:
        return np.array([0, strongest])
    first, last = np.flatnonzero(harm == harm[0])[-1], np.argmax(harm >= 0.95 * harm[-1])
    steps = np.linspace(harm[first], harm[last], count - 1)
    found = np.interp(steps, harm[first : last + 1], ladder[first : last + 1])
    return np.unique(np.r_[0, found].round(4))
