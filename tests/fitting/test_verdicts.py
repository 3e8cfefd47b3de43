"""Verdicts on speakers made by rule, so that no network is needed."""

import numpy as np
import pytest

from tfdegen.fitting.transcripts.profiles import Profiler
from tfdegen.fitting.transcripts.verdicts import Dose, Fitter, Source, Speakers

SLOTS = [
    ["a", "the", "one", "this"],
    ["small", "black", "young", "happy", "wet", "old", "brown", "tall"],
    ["dog", "man", "girl", "boy", "horse", "bird", "woman", "cat"],
    ["runs", "sits", "jumps", "plays", "waits", "rests"],
    ["on", "in", "near", "behind"],
    ["grass", "snow", "sand", "water", "rocks", "steps"],
]
WORDS = [word for slot in SLOTS for word in slot]


def human(generator):
    words = [generator.choice(slot) for slot in SLOTS]
    return tuple(words[: generator.choice([4, 6])])


def greedy(generator):
    """As a network does, it keeps to the likeliest words."""
    return ("a", *(generator.choice(slot[:3]) for slot in SLOTS[1:]))


def damaged(kind, strength):
    def speak(generator):
        words = []
        for word in greedy(generator):
            hit = {"jargon": [generator.choice(WORDS)], "stutter": [word] * 2, "gaps": []}[kind]
            words += hit if generator.random() < strength else [word]
        return tuple(words) or ("a",)

    return speak


def said(speaker, seed, count=50):
    generator = np.random.default_rng(seed)
    return [tuple(map(str, speaker(generator))) for _ in range(count)]


@pytest.fixture(scope="module")
def fitter():
    intact = said(greedy, 0, 500)
    profiler = Profiler(said(human, 1, 2000), intact)
    doses = {
        Source("run", kind, kind): [
            Dose(s, not s, [profiler.examine(said(damaged(kind, s), 2, 500) if s else intact)])
            for s in (0, 0.2, 0.5)
        ]
        for kind in ("jargon", "stutter")
    }
    return Fitter(Speakers(profiler, [profiler.examine(said(human, 3, 500))], doses, 250))


@pytest.mark.parametrize(
    ("speaker", "verdict", "kinds"),
    [
        (human, "healthy", []),
        (greedy, "healthy", ["intact"]),
        (damaged("jargon", 0.3), "fits", ["jargon"]),
        (damaged("stutter", 0.3), "fits", ["stutter"]),
        (damaged("gaps", 0.3), "none", []),
    ],
)
def test_verdicts_on_fresh_speakers(fitter, speaker, verdict, kinds):
    fits = [fitter.fit(said(speaker, seed)) for seed in range(100, 120)]
    assert sum((fit.verdict, fit.kinds) == (verdict, kinds) for fit in fits) >= 18
    if verdict == "fits":
        assert np.median([fit.ranking[0].strength for fit in fits]) == pytest.approx(0.3, abs=0.06)
    assert sum(candidate.probability for candidate in fits[0].ranking) == pytest.approx(1)


def test_people_who_keep_to_one_topic_are_still_healthy(fitter):
    for seed, subject in enumerate(SLOTS[2]):
        narrow = [(*words[:2], subject, *words[3:]) for words in said(human, 200 + seed)]
        assert fitter.fit(narrow).verdict == "healthy"


def test_well_formed_speech_with_many_coded_errors_is_not_healthy(fitter):
    verdicts = [fitter.fit(said(greedy, 100), wrong).verdict for wrong in (2, 12)]
    assert verdicts == ["healthy", "none"]
