import functools
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.shapeworld import reference, trees
from tfdegen import shapeworld
from tfdegen.shapeworld import Worlds, evaluate, judge, neighbors, parse, realize, split_words
from tfdegen.shapeworld.meaning.scene import Scene

quick = functools.partial(settings, deadline=None, derandomize=True, database=None)
SCENE = reference.world(
    "red square 0.15 0.5 0.1 -0.3",
    "red square 0.45 0.52 0.05 0.3",
    "red circle 0.85 0.5",
    "blue circle 0.5 0.1",
    "green ellipse 0.5 0.85",
    "yellow cross 0.9 0.52",
)


@functools.cache
def crowded():
    return shapeworld.Dataset.load("quantification").batch(range(100)).worlds


@quick(max_examples=500)
@given(trees.captions)
def test_a_realised_tree_parses_to_the_same_meaning(tree):
    sentence = realize(tree)
    parsed = parse(sentence)
    assert parsed is not None, sentence
    assert np.array_equal(evaluate(parsed, crowded()), evaluate(tree, crowded())), sentence
    assert set(split_words(sentence)) <= set(shapeworld.WORDS)
    assert not re.search(
        r"\b(least|most|than|exactly) no(ne)?\b|\ba [aeiou]|\ban [^aeiou]", sentence
    )
    assert str(tree).count("[") == str(tree).count("]")


@quick(max_examples=200)
@given(trees.captions)
def test_the_clear_reading_never_contradicts_the_judge(tree):
    clear, verdicts = tree.truth(Scene(crowded(), clear=True)), evaluate(tree, crowded())
    assert np.array_equal(clear[clear != 0], verdicts[clear != 0])


@quick(max_examples=20)
@given(st.lists(trees.captions, min_size=20, max_size=20))
def test_a_batch_of_trees_evaluates_as_each_does_alone(captions):
    alone = [evaluate(tree, crowded()[row])[0] for row, tree in enumerate(captions)]
    assert evaluate(captions, crowded()[:20]).tolist() == alone


@quick(max_examples=200)
@given(st.text() | st.lists(st.sampled_from(shapeworld.WORDS), max_size=90).map(" ".join))
def test_any_text_gets_a_verdict(text):
    (verdict,) = judge([text], crowded()[0])
    assert (verdict == "ungrammatical") == (parse(text) is None)


TRUE = """\
THERE  IS\tA RED SQUARE
 there is a green ellipse .
There are two red squares!
there is no magenta shape
a shape is a yellow cross
a circle is a blue shape
a square is not blue
a red square is to the left of a red square
a blue circle is above the green ellipse
a red circle is behind a cross
a yellow cross is in front of a red shape
a green ellipse is not in front of a blue circle
a square is bigger than a square
a red shape is darker than a red circle
a circle is the same colour as a square
a circle is not a different shape from a blue shape
a square exists besides a square
a cross is closer to a red circle than the ellipse
a square is farther from the cross than a blue circle is
the left square is darker than the right square
the red leftmost shape is a square
the lowermost shape is green
the bigger square is red
the circle closer to the cross is red
the closest red shape to the cross is a circle
the shape farthest from the cross is a square
two squares are red
not one square is red
exactly no square is blue
at least no cyan shape is a cross
not none of the two circles is red
at most all squares are red
less than all the three red shapes are squares
exactly a third of the red shapes is circles
exactly half the shapes are red
at most a quarter of the shapes are a blue circle
two thirds of the three red shapes are squares
at most one of the two circles is crosses
most red shapes are squares
all squares are red
every square is to the left of a cross
not all circles are red
one more square than circles is red
one less blue shape than red shapes is a square if there is a triangle
less circles than squares are red
twice as many squares as circles are red
more than half as many red shapes as blue shapes are circles
either there is a triangle or there is a cross
if there is a triangle, a square is blue
if there is a square then there is a cross
there is a triangle if and only if there is a pentagon"""
FALSE = """\
there is a blue square
a blue circle is below a green ellipse
a cross is to the left of a cross
a square is above a triangle
a red circle is in front of a cross
the rightmost red shape is a square
the triangle is red
exactly two of the three squares are red
three squares are red
every circle is red
most circles are red
no circle is blue
as many squares as circles are green
there is a triangle if there is a cross
there is a cross and there is a triangle"""
UNDEFINED = """\
a red circle is above a yellow cross
a blue circle is to the left of a red circle
a square is bigger than an ellipse
the circle is red
the left red shape is a square
the leftmost cross is yellow"""
UNGRAMMATICAL = """\

.
there is a ellipse
there is an square
there is a red
there is a square red
a red square
two square is red
two squares is red
a square are red
there is a dog
a square is above
there is a square and
there is a square . there is a square"""


@pytest.mark.parametrize(
    ("verdict", "lines"),
    [("true", TRUE), ("false", FALSE), ("undefined", UNDEFINED), ("ungrammatical", UNGRAMMATICAL)],
    ids=shapeworld.VERDICTS,
)
def test_verdicts(verdict, lines):
    sentences = lines.split("\n")
    verdicts = judge(sentences, Worlds.from_records([SCENE] * len(sentences)))
    assert [pair for pair in zip(sentences, verdicts, strict=True) if pair[1] != verdict] == []


def test_runaway_sentences_are_ungrammatical():
    for words in ("a red ", "if there is a square ", "the square closest to "):
        assert parse(words * 5) is None
        assert parse(words * 100_000) is None


def test_empty_worlds_and_empty_batches():
    empty = Worlds.from_records([{"entities": []}] * 2)
    sentences = ["there is a shape", "the square closest to the cross is red"]
    assert judge(sentences, empty) == ["false", "false"]
    assert judge([], empty[:0]) == []
    with pytest.raises(ValueError, match="1 captions for 2 worlds"):
        judge(["there is a shape"], empty)


@pytest.mark.parametrize(
    "sentence",
    [
        "There is an ellipse.",
        "Exactly two crosses are red.",
        "At least one of the five shapes is an ellipse.",
        "Every blue shape is a cross.",
        "Fewer circles than squares are gray.",
    ],
)
def test_wording(sentence):
    assert realize(parse(sentence)) == sentence


def test_formula():
    tree = parse("a red square is not above a circle")
    assert str(tree) == "∃x[red(x) ∧ square(x) ∧ ¬∃y[circle(y) ∧ above(x, y)]]"


def test_neighbors_say_what_changed():
    found = neighbors(parse("a red square is above a blue circle"))
    changes = {realize(caption): change for change, caption in found}
    assert len(changes) == len(found) == 2 * 6 + 2 * 7 + 13 + 1 + 2
    assert changes["A green square is above a blue circle."] == "color"
    assert changes["A red square is above a blue ellipse."] == "shape"
    assert changes["A blue square is above a red circle."] == "swapped_attributes"
    assert changes["A red circle is above a blue square."] == "swapped_attributes"
    assert changes["A red square is below a blue circle."] == "reversed_relation"
    assert changes["A red square is behind a blue circle."] == "relation"
    assert changes["A red square is not above a blue circle."] == "negation"


@quick(max_examples=30)
@given(trees.clauses)
def test_every_neighbor_can_be_said(tree):
    assert all(parse(realize(caption)) and caption != tree for _, caption in neighbors(tree))


@pytest.mark.parametrize(
    ("sentence", "complete"),
    [
        ("a red square is to the left of a blue circle", True),
        ("a red shape is to the left of a blue circle", False),
        ("a red square is above a circle", False),
        ("a red square is not above a blue circle", False),
        ("there is a red square and there is a blue circle", False),
        ("a red square is", False),
    ],
)
def test_is_complete(sentence, complete):
    assert shapeworld.is_complete(parse(sentence)) is complete
