import json
import math
import shutil
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nltk.translate.bleu_score import corpus_bleu
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.meteor.meteor import Meteor
from pycocoevalcap.rouge.rouge import Rouge
from scipy import stats

from tfdegen.errors import UserError
from tfdegen.scoring import intervals
from tfdegen.scoring.captions import CaptionScorer, divergence

needs_java = pytest.mark.skipif(not shutil.which("java"), reason="needs Java")
REFERENCES = [
    ["a brown dog runs across the grass", "the dog is running on a lawn"],
    ["two children play with a red ball", "kids playing ball in the park", "a ball game"],
    ["a man rides a large bicycle down the hill"],
    ["a woman 's café near the well-lit station", "a lady drinks coffee"],
    ["a cat sleeps", "a cat is asleep on the sofa"],
]
CAPTIONS = [
    "a dog ran across a lawn",
    "two children play with a red ball",
    "a man is riding a big bike",
    "a woman 's café",
    "zebra zebra zebra",
]


def score(references, captions, **options):
    with CaptionScorer(references, meteor=False) as scorer:
        return scorer.score(captions, **options)


def coco_form(references, captions):
    return dict(enumerate(references)), {i: [caption] for i, caption in enumerate(captions)}


def sentences(letters, shortest):
    return st.lists(st.sampled_from(letters), min_size=shortest, max_size=9).map(" ".join)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.lists(
        st.tuples(st.lists(sentences("abc", 1), min_size=1, max_size=4), sentences("abcx", 0)),
        min_size=2,
        max_size=6,
    )
)
def test_matches_pycocoevalcap(examples):
    references, captions = zip(*examples, strict=True)
    scores, pair = score(references, captions), coco_form(references, captions)
    assert scores["rouge_l"] == pytest.approx(100 * Rouge().compute_score(*pair)[0])
    assert scores["cider"] == pytest.approx(100 * Cider().compute_score(*pair)[0])
    longest = max(len(caption.split()) for caption in captions)
    # For an order with no n-grams at all, pycocoevalcap reports the ratio of its two epsilons.
    for order, expected in enumerate(Bleu().compute_score(*pair, verbose=0)[0][:longest], 1):
        assert scores[f"bleu_{order}"] == pytest.approx(100 * expected, abs=0.02)


def test_bleu_matches_nltk():
    # NLTK counts one n-gram in a caption too short to have any, so these all have four words.
    references, captions = REFERENCES[:4], CAPTIONS[:4]
    words = [[text.split() for text in image] for image in references]
    expected = corpus_bleu(words, [caption.split() for caption in captions])
    assert score(references, captions)["bleu_4"] == pytest.approx(100 * expected)


@needs_java
def test_meteor_matches_the_program_under_a_german_locale(monkeypatch):
    original = Meteor()
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-Duser.language=de -Duser.country=DE")
    with CaptionScorer(REFERENCES) as scorer:
        # The program's own normaliser changes each of these.
        unusual = ["a dog 's lawn", "u.s. kids & a 3.5 ball", "<unk> bicycle/hill", "café", "a-cat"]
        for captions in (unusual, CAPTIONS, ["", *CAPTIONS[:0:-1]], CAPTIONS):
            expected = original.compute_score(*coco_form(REFERENCES, [f"{c} " for c in captions]))
            scores = scorer.score(captions, intervals=True)
            assert scores["meteor"] == pytest.approx(100 * expected[0])
            assert scores["meteor_low"] < scores["meteor"] < scores["meteor_high"]
        assert scorer.score([""] * 5)["meteor"] == 0
        assert scorer.score([image[0] for image in REFERENCES])["meteor"] == pytest.approx(100)
        awkward = [f"{caption}\r\u2028\n" for caption in CAPTIONS[:4]] + ["||| 犬 \ud800"]
        assert scorer.score(awkward)["meteor"] == pytest.approx(scores["meteor"], rel=0.05)


@needs_java
def test_published_scores(real_data):
    references, results = (
        json.loads((real_data / "metrics" / name).read_text()) for name in ("gts.json", "res.json")
    )
    with CaptionScorer(list(references.values())) as scorer:
        scores = scorer.score([results[image][0] for image in references])
    assert [round(value, 1) for value in scores.values()][:7] == [
        *(57.9, 40.4, 27.9, 19.1),
        *(19.5, 39.6, 60.0),
    ]


def fake_java(folder, script):
    (folder / "java").write_text(f"#!/bin/sh\n{script}\n")
    (folder / "java").chmod(0o755)


@pytest.mark.parametrize("script", [None, "echo 'No runtime' >&2; exit 1"])
def test_without_a_working_java_meteor_is_none(script, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("PATH", str(tmp_path))
    if script:
        fake_java(tmp_path, script)
    with CaptionScorer(REFERENCES) as scorer:
        scorer.score(CAPTIONS)
        scores = scorer.score(CAPTIONS, intervals=True)
    assert scores == score(REFERENCES, CAPTIONS, intervals=True)
    assert scores["meteor"] is None
    [line] = capsys.readouterr().err.splitlines()
    assert "default-jre-headless" in line


def test_a_meteor_process_that_dies_midway_is_an_error(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    normalizer = 'case "$*" in *Normalizer*) exec /bin/cat;; esac'
    fake_java(tmp_path, f"{normalizer}; read line; echo {'1 ' * 23}; echo OutOfMemoryError >&2")
    with CaptionScorer(REFERENCES) as scorer, pytest.raises(UserError, match="OutOfMemoryError"):
        scorer.score(CAPTIONS)


def test_kl_divergence_matches_scipy():
    expected = Counter(" ".join(text for image in REFERENCES for text in image).split())
    said = Counter(" ".join(CAPTIONS).split())
    scores = score(REFERENCES, CAPTIONS)
    kl = stats.entropy([said[word] for word in expected], list(expected.values()))
    assert scores["kl_divergence"] == pytest.approx(kl)
    assert scores["vocabulary_size"] == len(said)


@pytest.mark.parametrize("commonest", [4, 10_000])
def test_identical_text_has_no_divergence(commonest, monkeypatch):
    monkeypatch.setattr(divergence, "COMMONEST_WORDS", commonest)
    references = [[f"{caption.capitalize()}."] * 3 for caption in CAPTIONS]
    scores = score(references, CAPTIONS, intervals=True)
    assert scores["kl_divergence"] == scores["kl_divergence_low"] == 0


def test_words_outside_the_commonest_are_left_out(monkeypatch):
    monkeypatch.setattr(divergence, "COMMONEST_WORDS", 2)
    scores = score([["a a a b b c"]], ["a c c c new"])
    assert scores["kl_divergence"] == pytest.approx(math.log(5 / 3))


def test_intervals_of_word_use_cover_the_mean_over_samples(monkeypatch):
    monkeypatch.setattr(intervals, "RESAMPLES", 2)
    generator = np.random.default_rng(0)

    def texts(exponent):
        return [" ".join(map(str, row)) for row in generator.zipf(exponent, (150, 8))]

    samples = [score([[t] for t in texts(1.4)], texts(1.7), intervals=True) for _ in range(100)]
    for key in ("kl_divergence", "vocabulary_size"):
        values, low, high = (
            np.array([sample[key + end] for sample in samples]) for end in ("", "_low", "_high")
        )
        assert ((low < values.mean()) & (values.mean() < high)).mean() >= 0.9
        assert (high - low).mean() < 1.5 * 2 * 1.96 * values.std()


def test_empty_captions():
    scores = score(REFERENCES, [""] * 5, intervals=True)
    assert scores["kl_divergence"] is None
    assert {value for key, value in scores.items() if not key.endswith("_high")} == {0, None}


def test_over_length_comes_from_flags_or_else_from_length():
    captions = ["dog " * 20, "dog " * 21, "a", "b", "c"]
    assert score(REFERENCES, captions)["over_length"] == 0.2
    assert score(REFERENCES, captions, over_length=[1, 1, 0, 0, 1])["over_length"] == 0.6


def test_patients_who_agree_score_as_one_in_any_order():
    order = np.random.default_rng(0).permutation(15)
    patients, images = np.divmod(order, 5)
    captions = [CAPTIONS[image] for image in images]
    scores = score(REFERENCES, captions, images=images, patients=patients, intervals=True)
    for key, value in score(REFERENCES, CAPTIONS).items():
        assert scores[key] == pytest.approx(value)
        assert value is None or scores[f"{key}_low"] <= scores[key] <= scores[f"{key}_high"]


def test_mismatched_arguments_are_refused():
    with pytest.raises(ValueError, match="for each caption"):
        score(REFERENCES, CAPTIONS[:2])
    with pytest.raises(ValueError, match="from 0 to 4"):
        score(REFERENCES, ["a"], images=[-1])
    with pytest.raises(UserError, match="at least one reference"):
        CaptionScorer([["a"], []])
