"""Content is scored apart from grammar. The expected counts here are model-labelled."""

import functools
import json
import time

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.shapeworld import reference
from tfdegen.scoring.captions.concepts import against_references
from tfdegen.scoring.content import FAILURES
from tfdegen.shapeworld import WORDS, Dataset, Worlds, assess, judge
from tfdegen.shapeworld.language.english import ENGLISH
from tfdegen.shapeworld.language.german import GERMAN

SCENE = reference.world("blue triangle 0.2 0.3", "cyan rectangle 0.8 0.3", "red circle 0.2 0.8")


def assessed(utterance, **options):
    return assess([utterance], Worlds.from_records([SCENE]), **options)[0]


# The utterance; its verdict; its correct and wrong units and missing function words; its failure.
CASES = """\
A cyan rectangle is to the right of a blue triangle. | true 5 0 0
cyan rectangle right of blue triangle | ungrammatical 5 0 3 agrammatic
cyan rectangle right blue triangle | ungrammatical 5 0 4 agrammatic
a cyan rectangle to the right of a blue triangle | ungrammatical 5 0 1 agrammatic
triangle blue | ungrammatical 2 0 2 agrammatic
cyan rectangle left of blue triangle | ungrammatical 4 1 3 relation
a red circle circle circle circle | ungrammatical 2 0 2 repetition
a blue triangle is to the left cyan rectangle | ungrammatical 5 0 2 agrammatic
is is is is | ungrammatical 0 0 0 repetition
a blue blue blue triangle | ungrammatical 2 0 1 repetition
it is the | ungrammatical 0 0 0 empty
a blue triangle is above | ungrammatical 2 0 0 unfinished
There is a green triangle. | false 1 1 0 color
There is a blue square. | false 1 1 0 shape
There is a red triangle. | false 1 1 0 binding
There is a green square. | false 0 2 0 object
A green triangle is below a red circle. | false 3 2 0 several
A cyan rectangle is above a red circle. | undefined 4 0 0 borderline
There is no green square. | true 2 0 0
There is no blue triangle. | false 1 1 0 negation
There is a green square or there is a red circle. | true 4 0 0
Most shapes are red. | false 1 1 0 quantifier
The image shows a blue triangle | true 2 0 0
The image shows a green triangle. | false 1 1 0 color
The image shows blue triangle. | ungrammatical 2 0 1 agrammatic
The image shows a a blue triangle. | ungrammatical 2 0 0 repetition
A blue triangle on a black background. | true 2 0 0
There is a blue triangle and a red circle. | true 4 0 0
A blue triangle, a red circle, and a cyan rectangle. | true 6 0 0
In this square picture we can see a large turquoise bar under nothing. | true 2 0 0
The background is black and the triangle is blue. | true 2 0 0
A black and white picture of a circle. | true 1 0 0
There is a thing. | undefined 0 0 0 empty
I see an orange hexagon. | false 0 2 0 object
The image has two red circles. | false 2 1 0 number
The picture contains 3 shapes. | true 1 0 0
The triangle in the picture is blue, and the circle isn't green. | true 4 0 0
The circle in the picture isn't red. | false 1 1 0 negation
I see a red ball beneath a blue triangle. | true 5 0 0
Above the red circle sits a blue triangle. | true 5 0 0
Below the red circle, we see a blue triangle. | false 4 1 0 relation
I see a triangle on the left and a rectangle on the right. | true 2 0 0
The left shape in the image is a triangle. | true 1 0 0
The big triangle is above the circle and to the left of the rectangle. | true 5 0 0
I see a red circle with a blue triangle above it. | true 5 0 0
There is a blue triangle. It is above a circle. It is left of a cyan thing. | true 6 0 0
There is a blue triangle. It is below the circle. | false 3 1 0 relation
There is a circle. A circle is red. | true 2 0 0
The image shows a square or a circle. | undefined 0 0 0 borderline"""


@pytest.mark.parametrize(("utterance", "expected"), [c.split(" | ") for c in CASES.splitlines()])
def test_units_function_words_and_failures(utterance, expected):
    found = assessed(utterance)
    counts = found.content.correct, found.content.wrong, found.missing_function_words
    assert " ".join(map(str, [found.verdict, *counts, found.failure])).strip() == expected


def test_a_speaker_of_free_english_needs_no_verb_and_may_talk_of_other_things():
    for utterance, verdict in [("A blue triangle.", "true"), ("There is a dog.", "undefined")]:
        assert assessed(utterance).verdict == "ungrammatical"
        assert assessed(utterance, free=True).verdict == verdict
    assert assessed("I don't know.", free=True).verdict == "undefined"
    for utterance in ("", "blue triangle", "the the the", "zorp fleem"):
        assert assessed(utterance, free=True).verdict == "ungrammatical"


def test_main_concepts_are_what_and_where_each_object_is():
    said = "A blue triangle is above a circle. There is a green rectangle."
    what, where = ("accurate", "inaccurate", "incomplete"), ("accurate", "absent", "accurate")
    assert assessed(said).content.concepts == what + where
    assert assessed("").content.concepts == ("absent",) * 6


@pytest.mark.parametrize("name", ["scenes", "relational", "quantification", "logical", "selection"])
def test_just_the_false_captions_have_wrong_units(name):
    batch = Dataset.load(name).batch(range(80))
    found = assess(batch.captions.tolist(), batch.worlds)
    assert [each.content.wrong == 0 for each in found] == batch.labels.tolist()
    assert [each.verdict == "true" for each in found] == batch.labels.tolist()


@functools.cache
def scenes():
    return Dataset.load("scenes").batch(range(200))


@pytest.mark.parametrize("grammar", [ENGLISH, GERMAN], ids=["english", "german"])
def test_content_outlives_the_function_words_in_either_language(grammar):
    batch, small = scenes(), {"a", "is", "to", "the", "ein", "ist"}
    whole = [grammar.realize(tree) for tree in batch.trees]
    bare = [" ".join(w for w in grammar.lemmas(text) if w not in small) for text in whole]
    found = assess(bare, batch.worlds, grammar)
    assert [each.content for each in found] == [
        a.content for a in assess(batch.captions, batch.worlds)
    ]
    assert {(each.verdict, each.missing_function_words) for each in found} == {("ungrammatical", 3)}
    assert [each.content[:2] == (5, 0) for each in found] == batch.labels.tolist()


def test_free_english_has_the_truth_of_the_caption_that_it_rewords():
    batch = scenes()
    said = [f"The image shows {text.lower().replace(' is ', ' lying ')}" for text in batch.captions]
    assert judge(said, batch.worlds) == np.where(batch.labels, "true", "false").tolist()


@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(
    st.text() | st.lists(st.sampled_from([*WORDS, *["it", ".", ",", "image"] * 5])).map(" ".join)
)
def test_any_text_is_assessed(text):
    found = assessed(text)
    assert found.failure in ([""] if found.verdict == "true" else FAILURES)
    assert judge([text], Worlds.from_records([SCENE])) == [found.verdict]


def test_long_texts_take_linear_time():
    start = time.process_time()
    for words in ("a red circle above ", "above ", "big ", "x" * 50, "It is blue. "):
        assert assessed(words * 5000).verdict == "ungrammatical"
    assert time.process_time() - start < 10


def test_the_command_adds_content(tfdegen, tmp_path):
    (tmp_path / "world_model.json").write_text(json.dumps([SCENE] * 3))
    said = "cyan rectangle right of blue triangle\nis is is is\nThe image shows a blue triangle\n"
    (tmp_path / "said.txt").write_text(said)
    flags = [f"--data_dir={tmp_path}", f"--captions={tmp_path / 'said.txt'}", "--json"]
    result = json.loads(tfdegen("judge", *flags)[1])
    assert result["verdicts"] == ["ungrammatical", "ungrammatical", "true"]
    assert result["content"] == [{"correct": n, "wrong": 0} for n in (5, 0, 2)]
    assert result["missing_function_words"] == [3, 0, 0]
    assert (result["failures"], result["unclassified_rate"]) == (
        ["agrammatic", "repetition", ""],
        0,
    )
    assert result["main_concepts"][2] == {
        "accurate": 1,
        "incomplete": 0,
        "inaccurate": 0,
        "absent": 5,
    }


@pytest.mark.parametrize(
    ("caption", "correct", "wrong", "concepts"),
    [
        ("brown dogs running on the grass", 4, 0, "accurate accurate accurate"),
        ("a dog is in the snow", 1, 1, "incomplete absent absent"),
        ("a black dog runs", 2, 1, "inaccurate accurate absent"),
        ("is is is", 0, 0, "absent absent absent"),
    ],
)
def test_a_photographs_concepts_come_from_its_references(caption, correct, wrong, concepts):
    people = ["A brown dog is running.", "The brown dog is on grass.", "A puppy runs in the grass."]
    assert against_references(caption, people) == (correct, wrong, tuple(concepts.split()))
