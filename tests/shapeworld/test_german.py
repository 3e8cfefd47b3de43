"""The expected sentences are model-written. No speaker of German has checked them."""

import functools
import json
import re

import numpy as np
import pytest
from hypothesis import given, settings

from tests.shapeworld import trees
from tfdegen import shapeworld
from tfdegen.shapeworld import Dataset, evaluate
from tfdegen.shapeworld.language.english import NODES
from tfdegen.shapeworld.language.german import GERMAN

TRANSLATIONS = {
    "There is a red circle.": "Es gibt einen roten Kreis.",
    "There is no green ellipse.": "Es gibt keine grüne Ellipse.",
    "A blue square is not a cross.": "Ein blaues Quadrat ist kein Kreuz.",
    "A red circle is above a gray ellipse.": "Ein roter Kreis ist über einer grauen Ellipse.",
    "The cross is not behind the red circle.": "Das Kreuz ist nicht hinter dem roten Kreis.",
    "A circle is bigger than a blue circle.": "Ein Kreis ist größer als ein blauer Kreis.",
    "A cross is closer to the ellipse than a circle is.": (
        "Ein Kreuz ist näher an der Ellipse als ein Kreis."
    ),
    "The darkest gray shape is a semicircle.": "Die dunkelste graue Form ist ein Halbkreis.",
    "A cross is left of the upper red square.": "Ein Kreuz ist links von dem oberen roten Quadrat.",
    "The circle farthest from the cross is cyan.": (
        "Der von dem Kreuz am weitesten entfernte Kreis ist cyanfarben."
    ),
    "At least two red shapes are not circles.": "Mindestens zwei rote Formen sind keine Kreise.",
    "Exactly one of the five red circles is above a cross.": (
        "Genau einer der fünf roten Kreise ist über einem Kreuz."
    ),
    "None of the three squares are red.": "Keines der drei Quadrate ist rot.",
    "More than a third of the crosses are red.": "Mehr als ein Drittel der Kreuze ist rot.",
    "At most two thirds of the crosses are red.": "Höchstens zwei Drittel der Kreuze sind rot.",
    "Most blue shapes are triangles.": "Die meisten blauen Formen sind Dreiecke.",
    "Every circle is yellow.": "Jeder Kreis ist gelb.",
    "Two more crosses than squares are red.": "Zwei Kreuze mehr als Quadrate sind rot.",
    "Exactly twice as many red shapes as blue shapes are circles.": (
        "Genau doppelt so viele rote Formen wie blaue Formen sind Kreise."
    ),
    "If there is a red circle then a square is above a cross.": (
        "Wenn es einen roten Kreis gibt, dann ist ein Quadrat über einem Kreuz."
    ),
    "A circle is red if and only if all squares are blue.": (
        "Ein Kreis ist rot genau dann, wenn alle Quadrate blau sind."
    ),
}
GENDERS = {"Kreis": 0, "Halbkreis": 0, "Ellipse": 1, "Form": 1} | dict.fromkeys(
    ["Quadrat", "Rechteck", "Dreieck", "Fünfeck", "Kreuz"], 2
)
# A school grammar's table: the article and the adjective's ending for der, die and das.
DECLENSIONS = {
    "nominative": [["ein er", "der e"], ["eine e", "die e"], ["ein es", "das e"]],
    "accusative": [["einen en"], ["eine e"], ["ein es"]],
    "dative": [["einem en", "dem en"], ["einer en", "der en"], ["einem en", "dem en"]],
}
PHRASE = re.compile(
    r"(?:(\w+) )?\bk?(ein|eine|einen|einem|einer|der|die|das|dem) "
    rf"(?:rot|grün|blau|gelb|grau|\w+farben)(e\w?) ({'|'.join(GENDERS)})\b"
)


@functools.cache
def worlds():
    return Dataset.load("quantification").batch(range(60)).worlds


@pytest.mark.parametrize(("english", "german"), TRANSLATIONS.items())
def test_translations(english, german):
    tree = shapeworld.parse(english)
    assert GERMAN.realize(tree) == german
    assert GERMAN.parse(german) == tree


def test_the_translations_use_every_construction():
    used = {type(node) for text in TRANSLATIONS for node in shapeworld.parse(text).walk()}
    assert used == set(NODES)


@settings(deadline=None, derandomize=True, database=None, max_examples=300)
@given(trees.captions)
def test_any_tree_is_realised_with_right_endings_and_parses_back(tree):
    sentence = GERMAN.realize(tree)
    parsed = GERMAN.parse(sentence)
    assert parsed is not None, sentence
    assert np.array_equal(evaluate(parsed, worlds()), evaluate(tree, worlds())), sentence
    text = sentence[0].lower() + sentence[1:]
    for match in PHRASE.finditer(text):
        before, article, ending, noun = match.groups()
        dative = before in ("von", "über", "unter", "hinter", "vor", "an", "außer")
        dative |= bool(re.match(" (näher|am nächsten) liegend", text[match.end() :]))
        case = "dative" if dative else "accusative" if before in ("gibt", "es") else "nominative"
        assert f"{article} {ending}" in DECLENSIONS[case][GENDERS[noun]], sentence


@pytest.mark.parametrize(
    "sentence",
    [
        "Es gibt ein roter Kreis.",
        "Eine rote Quadrat ist blau.",
        "Ein Kreis ist über ein rotes Kreuz.",
        "Zwei Kreise ist rot.",
        "Genau eine der drei Kreise ist rot.",
        "Wenn es gibt einen Kreis, dann ist ein Kreuz rot.",
    ],
)
def test_wrong_gender_case_number_or_order_is_ungrammatical(sentence):
    assert GERMAN.parse(sentence) is None


def test_a_german_data_set_is_the_english_one_and_is_judged_in_german(tfdegen, tmp_path):
    german = Dataset.load("german")
    document = german.to_document()
    del document["captions"]["language"]
    ours, theirs = german.batch(range(40)), Dataset.from_document(document).batch(range(40))
    assert np.array_equal(ours.images, theirs.images)
    assert ours.trees.tolist() == theirs.trees.tolist()
    assert max(len(sentence.split()) for sentence in ours.captions) <= german.max_words
    tfdegen("generate", "--dataset=german", "--count=40", f"--output_dir={tmp_path}")
    _, output, _ = tfdegen("judge", f"--data_dir={tmp_path}", "--json")
    assert json.loads(output)["label_agreement"] == 1
