import numpy as np
import pytest
import wordfreq
from hypothesis import given, settings
from hypothesis import strategies as st
from textcomplexity import surface
from textcomplexity.utils.text import Text
from textcomplexity.utils.token import Token

from tfdegen.formats.spoken import spoken_words
from tfdegen.scoring.speech import MEASURES, measure_condition, measure_speech
from tfdegen.scoring.speech.patterns import NormalSpeech

NORMAL = NormalSpeech(["A man in a red hat rides a horse.", "A small white kitten with a collar."])


def measure(*texts, **options):
    return measure_speech([spoken_words(text) for text in texts], **options)


def babble(generator, count, exponent=1.6):
    rows = generator.zipf(exponent, (count, 8))
    return [" ".join(f"w{chr(97 + n % 26)}{chr(97 + n // 26 % 26)}" for n in row) for row in rows]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.integers(0, 10**6), st.integers(50, 400), st.integers(1, 40))
def test_diversity_matches_textcomplexity(seed, length, vocabulary):
    words = [f"w{n}" for n in np.random.default_rng(seed).integers(vocabulary, size=length)]
    text = Text.from_tokens([Token(word, "") for word in words])
    scores = measure_speech([words[:7], [], words[7:]])
    assert scores["mattr"] == pytest.approx(surface.mattr(text, window_size=50))
    assert scores["mtld"] == pytest.approx(surface.mtld(text))
    assert scores["brunet"] == pytest.approx(surface.brunet_w(text, a=0.165))
    assert scores["honore"] == pytest.approx(surface.honore_h(text))


def test_counts_and_rates():
    scores = measure("She's on the the stool.", "", "Um, it doesn't fall.")
    assert (scores["words"], scores["utterances"], scores["words_per_utterance"]) == (8, 2, 4)
    assert scores["pronoun_rate"] == 2 / 8
    assert scores["closed_class_rate"] == 6 / 8
    assert scores["repetition_rate"] == 1 / 8


def test_word_frequency_counts_an_unknown_word_as_the_rarest():
    expected = (wordfreq.zipf_frequency("dog", "en") + 1) / 2
    assert measure("dog acoushner")["mean_word_frequency"] == pytest.approx(expected)


def test_other_languages_have_no_english_word_classes():
    german, unlisted = (measure("der Hund", language=code) for code in ("deu", "yue"))
    assert german["mean_word_frequency"] > measure("der Hund")["mean_word_frequency"]
    assert german["pronoun_rate"] is german["closed_class_rate"] is None
    assert unlisted["mean_word_frequency"] is None


def test_undefined_measures_are_none():
    assert measure() == measure("") == dict.fromkeys(MEASURES) | {"words": 0, "utterances": 0}
    undefined = {key for key, value in measure("a boy falls").items() if value is None}
    assert undefined == {"mattr", "mtld", "honore", "nonsense_after_normal_start"}
    assert measure_speech([[f"w{n}" for n in range(60)]])["mtld"] is None


@pytest.mark.parametrize(
    ("text", "repetition", "nonsense"),
    [
        ("a man in a red hat", 0, 0),
        ("a man in a blue hat", 0, 0),
        ("a man in a hat hat", 0, 0),
        ("a small white kitten with chihuahua chihuahua chihuahua chihuahua chihuahua", 1, 0),
        ("a man in a red hat a red hat a red hat", 1, 0),
        ("a man in a red hat preparing their handles won while too frown", 0, 1),
        ("a a a a man", 0, 0),
        ("professional clothing great overstuffed handlebars twp twp twp", 0, 0),
    ],
)
def test_error_patterns(text, repetition, nonsense):
    scores = measure(text, normal=NORMAL)
    assert scores["repetition_after_normal_start"] == repetition
    assert scores["nonsense_after_normal_start"] == nonsense


def test_a_condition_is_the_mean_of_its_patients():
    captions = babble(np.random.default_rng(0), 60)
    captions[2::3] = [""] * 20
    images, patients = np.divmod(np.arange(60), 3)
    options = {"images": images, "patients": patients, "normal": NORMAL}
    scores = measure_condition(captions, **options)
    each = [measure(*captions[patient::3], normal=NORMAL) for patient in range(3)]
    for key in MEASURES:
        assert scores[key] == pytest.approx(np.mean([s[key] for s in each if s[key] is not None]))
    for key in MEASURES[2:]:
        assert scores[f"{key}_low"] <= scores[key] <= scores[f"{key}_high"]
    for unseen in ("pronoun_rate", "nonsense_after_normal_start"):
        assert scores[unseen] == 0 < scores[f"{unseen}_high"]
    assert measure_condition(captions, intervals=False, **options).items() <= scores.items()


def test_a_silent_condition():
    assert set(measure_condition(["", ""]).values()) == {0, None}


@pytest.mark.parametrize("patient_count", [1, 6])
def test_intervals_cover_the_mean_over_samples(patient_count):
    generator = np.random.default_rng(0)
    patients, images = np.divmod(np.arange(patient_count * 40), 40)
    samples = []
    for _ in range(60):
        exponents = generator.normal(1.6, 0.1 * (patient_count > 1), patient_count)
        captions = [text for exponent in exponents for text in babble(generator, 40, exponent)]
        samples.append(measure_condition(captions, images=images, patients=patients))
    for key in ("mattr", "mtld", "brunet", "honore", "repetition_rate"):
        truth = np.mean([sample[key] for sample in samples])
        assert np.mean([s[f"{key}_low"] < truth < s[f"{key}_high"] for s in samples]) >= 0.88
