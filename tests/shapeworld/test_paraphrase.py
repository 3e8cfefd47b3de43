import functools
import re

import numpy as np
import pytest
from delphin import mrs
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.shapeworld import reference, trees
from tfdegen import shapeworld
from tfdegen.errors import UserError
from tfdegen.shapeworld import Dataset, evaluate
from tfdegen.shapeworld.generation.languages import wider_english
from tfdegen.shapeworld.graphs import to_mrs
from tfdegen.shapeworld.language.paraphrase import RULES, paraphrase
from tfdegen.shapeworld.meaning.phrases import Kind
from tfdegen.shapeworld.meaning.predicates import Is, Relation
from tfdegen.shapeworld.meaning.relations import RELATIONS
from tfdegen.shapeworld.meaning.sentences import Compound, Exists, Statement

quick = functools.partial(settings, deadline=None, derandomize=True, database=None)
GRAMMAR = wider_english()
colored = st.builds(Kind, trees.below(7), st.just(-1) | trees.below(8))
relations = functools.partial(st.builds, Relation, relation=trees.below(len(RELATIONS)))
# For each rule, clauses that it must apply to.
MATCHING = {
    "predicative": st.builds(Exists, st.just(0), colored),
    "attributive": st.builds(
        Statement,
        st.builds(Kind, st.just(-1), trees.below(8)),
        st.builds(Is, st.just(0), st.builds(Kind, trees.below(7), st.just(-1))),
    ),
    "nominal": st.builds(Exists, st.just(0), st.builds(Kind, trees.below(7), trees.below(8))),
    "relative": st.builds(Statement, colored, relations(trees.flags, reference=trees.simple)),
    "relative_object": st.builds(
        Statement, trees.simple, relations(trees.flags, reference=colored)
    ),
    "converse": st.builds(Statement, trees.simple, relations(st.just(0), reference=trees.simple)),
}


@functools.cache
def worlds():
    return Dataset.load("relational").batch(range(300)).worlds


def assert_equivalent(tree, changed):
    assert np.array_equal(evaluate(changed, worlds()), evaluate(tree, worlds())), changed
    assert mrs.is_well_formed(to_mrs(changed))
    heard = GRAMMAR.parse(GRAMMAR.realize(changed))
    assert np.array_equal(evaluate(heard, worlds()), evaluate(tree, worlds())), changed


@pytest.mark.parametrize("rule", RULES)
@quick(max_examples=60)
@given(data=st.data())
def test_each_rule_applies_and_keeps_the_truth_value(rule, data):
    tree = data.draw(MATCHING[rule])
    changed = paraphrase(tree, rule)
    if changed is None:
        # "A square is the same color as a square" is its own converse.
        assert rule == "converse"
        assert tree.subject == tree.predicate.reference
    else:
        assert_equivalent(tree, changed)


@quick(max_examples=100)
@given(trees.captions, st.sampled_from([*RULES]))
def test_no_rule_changes_the_meaning_of_any_caption(tree, first):
    for phrasing in (first, *(f"{first}+{second}" for second in RULES)):
        if changed := paraphrase(tree, phrasing):
            assert_equivalent(tree, changed)


@pytest.mark.parametrize(
    ("sentence", "phrasing", "expected"),
    [
        ("There is a red square.", "predicative", "A square is red."),
        ("A square is red.", "attributive", "There is a red square."),
        ("There is a red square.", "relative", "There is a square which is red."),
        ("There is a red square.", "relative+nominal", "A shape which is red is a square."),
        ("A cross is left of the ellipse.", "converse", "The ellipse is to the right of a cross."),
        (
            "A red cross is behind a blue ellipse.",
            "converse+relative_object",
            "A blue ellipse is in front of a cross which is red.",
        ),
        ("A cross is not above a circle.", "converse", None),
        ("There is no red square.", "predicative", None),
        ("A blue square is red.", "attributive", None),
        ("The square is red.", "attributive", None),
        ("Most squares are above a circle.", "converse", None),
    ],
)
def test_phrasings(sentence, phrasing, expected):
    changed = paraphrase(shapeworld.parse(sentence), phrasing)
    assert (changed and GRAMMAR.realize(changed)) == expected


def test_a_compound_changes_where_it_can():
    tree = shapeworld.parse("If there is a red square then most crosses are blue.")
    assert paraphrase(tree, "predicative") == Compound(
        tree.connective, shapeworld.parse("A square is red."), tree.right
    )


def test_the_test_split_has_only_new_phrasings_of_known_words():
    dataset = Dataset.load("paraphrase")
    train, test = (dataset.batch(range(400), split=split) for split in ("train", "test"))

    def patterns(batch):
        words = "|".join([*reference.COLORS, *shapeworld.SHAPE_NAMES])
        return {re.sub(words, "_", sentence) for sentence in batch.captions}

    def words(batch):
        return {word for sentence in batch.captions for word in shapeworld.split_words(sentence)}

    assert not patterns(train) & patterns(test)
    assert words(test) <= words(train) <= set(dataset.grammar.words)
    for batch in (train, test):
        records = batch.worlds.to_records()
        for sentence, record, label in zip(batch.captions, records, batch.labels, strict=True):
            plain = re.sub(r"(\w+) which is (\w+)", r"\2 \1", sentence)
            assert reference.is_true(plain, record) == label
            assert len(sentence.split()) <= dataset.max_words
    again = dataset.batch([399, 7], captions_per_image=3)
    assert again.captions[:, 0].tolist() == train.captions[[399, 7]].tolist()


def test_a_withheld_phrasing_that_does_not_apply_is_not_passed_off_as_one():
    dataset = Dataset.from_document({"withheld": {"phrasings": ["converse"]}})
    with pytest.raises(UserError, match="no withheld phrasing applies to 'There is"):
        dataset.batch([0], split="test")
    with pytest.raises(UserError, match="did you mean 'converse'"):
        Dataset.from_document({"captions": {"phrasings": {"relative+convers": 1}}})
