import math

import pytest

from tests.shapeworld import reference
from tfdegen.shapeworld import Dataset, Worlds, assess, judge, split_words
from tfdegen.shapeworld.generation.languages import wider_english
from tfdegen.shapeworld.judging import diagnosis
from tfdegen.shapeworld.language.english import ENGLISH
from tfdegen.shapeworld.language.german import GERMAN


@pytest.fixture(scope="module")
def batch():
    return Dataset.load("scenes").batch(range(300))


def test_a_german_speaker_is_judged_as_its_english_twin(batch):
    results = []
    for grammar in (ENGLISH, GERMAN):
        said = [grammar.realize(tree) for tree in batch.trees]
        known = {word for sentence in said for word in split_words(sentence)}
        false = (~batch.labels).nonzero()[0]
        errors = diagnosis.diagnose([said[n] for n in false], batch.worlds[false], known, grammar)
        bits = diagnosis.Informativeness(batch.worlds, grammar)
        results.append(
            (
                judge(said, batch.worlds, grammar),
                diagnosis.are_complete(said, grammar).tolist(),
                [error.kind for error in errors],
                [bits(sentence) for sentence in said[:20]],
            )
        )
        # An article or an ending that only agrees with the wrong noun is no second error.
        assert {len(error.targets) for error in errors if error.kind == "shape"} <= {0, 1}
    assert results[0] == results[1]
    assert all(results[1][1])
    assert {"color", "shape", "reversed_relation"} <= set(results[1][2])
    assert math.isnan(bits("There is a red square."))


def test_clip_art_is_judged_in_its_own_nouns():
    grammar = wider_english(("ice cream", "star"), ("ice creams", "stars"))
    # The pictures take the places of the first two shapes.
    worlds = Worlds.from_records([reference.world("red square 0.2 0.5", "blue rectangle 0.8 0.5")])
    (error,) = diagnosis.diagnose(
        ["There is no red ice cream."], worlds, set(grammar.words), grammar
    )
    assert error.kind == "tie"
    (found,) = assess(["red ice cream left of star"], worlds, grammar)
    assert (found.content.correct, found.content.wrong) == (4, 0)
