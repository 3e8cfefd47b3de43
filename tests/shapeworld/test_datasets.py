import collections
import functools
import itertools
import pickle
import re
import subprocess
import sys
import zlib

import numpy as np
import pytest

from benchmarks import balance
from tests.shapeworld import reference
from tfdegen import shapeworld
from tfdegen.errors import UserError
from tfdegen.formats import schema
from tfdegen.shapeworld import Dataset, neighbors, split_words
from tfdegen.shapeworld.generation import sampling
from tfdegen.shapeworld.world.draws import Draws

BUNDLED = sorted(path.stem for path in (schema.BUNDLED / "datasets").glob("*.yaml"))
load = functools.cache(Dataset.load)


def changed(name, *assignments):
    document = load(name).to_document()
    schema.override(document, assignments)
    return Dataset.from_document(document)


def assert_labelled_rightly(batch):
    records = batch.worlds.to_records()
    captions, labels = (column.reshape(len(batch), -1) for column in (batch.captions, batch.labels))
    for record, sentences, truths in zip(records, captions, labels, strict=True):
        for sentence, label in zip(sentences, truths, strict=True):
            assert reference.is_true(sentence, record) == label, (sentence, record)


def fingerprint(batch):
    return [
        (image.tobytes(), caption, label)
        for image, caption, label in zip(batch.images, batch.captions, batch.labels, strict=True)
    ]


# The separate evaluator reads plain English, and these have tests of their own.
@pytest.mark.parametrize("name", sorted(set(BUNDLED) - {"german", "paraphrase", "most"}))
def test_labels_are_those_of_a_separate_evaluator_and_of_the_judge(name):
    dataset = load(name)
    batch = dataset.batch(range(500), seed=1, captions_per_image=3)
    assert_labelled_rightly(batch)
    sentences = batch.captions.ravel().tolist()
    verdicts = shapeworld.judge(sentences, batch.worlds[np.arange(500).repeat(3)])
    assert verdicts == np.where(batch.labels.ravel(), "true", "false").tolist()
    assert max(len(split_words(sentence)) for sentence in sentences) <= dataset.max_words
    assert set(batch.constructions.ravel()) == set(dataset.config.captions.constructions)
    assert set(batch.false_kinds[batch.labels]) == {""}
    unnatural = r"\b(zero|fewer than one|(as|than) shapes)\b|is a shape (if|and|or|then)\b"
    assert not [s for s in sentences if re.search(unnatural, s.lower())]
    assert set(batch.false_kinds[~batch.labels]) == set(dataset.config.captions.false_captions)


def test_the_bundled_sets_use_every_construction_and_kind_of_false_caption():
    captions = [load(name).config.captions for name in BUNDLED]
    assert {n for c in captions for n in c.constructions} == set(shapeworld.CONSTRUCTION_NAMES)
    assert {n for c in captions for n in c.false_captions} == set(shapeworld.FALSE_KINDS)


@pytest.mark.parametrize(
    "name", ["multishape", "relational", "quantification", "logical", "everything"]
)
def test_an_example_depends_only_on_its_seed_split_and_index(name):
    dataset = changed(name, "worlds.noise=0.1")
    whole = fingerprint(dataset.batch(range(150), seed=5))
    assert fingerprint(dataset.batch([149, 3, 3, 70], seed=5)) == [
        whole[i] for i in (149, 3, 3, 70)
    ]
    parts = dataset.batches(7, start=100, count=30, seed=5)
    assert [example for batch in parts for example in fingerprint(batch)] == whole[100:130]
    for other in ({"seed": 6}, {"seed": 5, "split": "validation"}):
        assert not set(fingerprint(dataset.batch(range(20), **other))) & set(whole)
    many = dataset.batch(range(40), seed=5, captions_per_image=4)
    assert many.captions[:, 0].tolist() == [caption for _, caption, _ in whole[:40]]
    assert np.array_equal(
        dataset.batch([9], seed=5, captions_per_image=4).captions[0], many.captions[9]
    )


@pytest.mark.parametrize(
    ("name", "checksum", "light"),
    [
        ("relational", 3727408893, 27957789),
        ("selection", 2903695562, 28180889),
        ("quantification", 1362015463, 28713985),
        ("logical", 1984808504, 27373944),
    ],
)
def test_a_seed_gives_the_examples_that_it_always_has(name, checksum, light):
    batch = load(name).batch(range(100))
    columns = batch.captions, batch.labels, batch.worlds.combination
    assert zlib.crc32(repr(tuple(each.tolist() for each in columns)).encode()) == checksum
    # Another processor may round a few pixels the other way.
    assert batch.images.sum() == pytest.approx(light, abs=50)


@pytest.mark.parametrize("name", ["multishape", "most"])
def test_both_labels_follow_each_caption_with_its_opposite(name):
    single = load(name).batch(range(60), captions_per_image=2)
    both = load(name).batch(range(60), captions_per_image=4, both_labels=True)
    assert np.array_equal(both.captions[:, ::2], single.captions)
    assert np.array_equal(both.labels[:, 1::2], ~single.labels)
    truth = shapeworld.evaluate(both.trees.ravel().tolist(), both.worlds[np.arange(60).repeat(4)])
    assert np.array_equal(truth, 2 * both.labels.ravel() - 1)
    with pytest.raises(UserError, match="both_labels needs a false caption"):
        load(name).batch([0], captions_per_image=2, both_labels=True, true_only=True)


def test_a_twin_differs_in_one_object_and_is_as_likely_as_its_world():
    config, draws = load("everything").config, Draws.seeded(0, "", np.arange(4000))
    counts = 1 + draws.below(6)
    worlds = sampling.sample_worlds(config, counts, counts < 0, draws.child("first"), 100)
    twins = sampling.sample_worlds(config, counts, counts < 0, draws.child("twin"), 100, worlds)
    last = np.arange(6) == counts[:, None] - 1
    assert np.array_equal((worlds.center != twins.center).any(axis=2), last)
    assert np.array_equal(worlds.combination[~last], twins.combination[~last])
    assert sampling.is_legal(config.worlds, twins).all()
    repeats = [
        np.mean((each.shape[last] == each.shape[:, 0])[counts > 1]) for each in (worlds, twins)
    ]
    assert repeats[0] == pytest.approx(repeats[1], abs=0.04)


def test_the_withheld_split_leaves_out_constructions_that_cannot_name_its_object():
    weights = "captions.constructions={selected_degree: 1, existential: 1}"
    batch = changed("everything", weights).batch(range(20), split="withheld")
    assert all("red triangle" in caption for caption in batch.captions)


def test_another_process_gives_the_same_examples_without_tensorflow():
    program = (
        "import pickle, sys; batch = pickle.load(sys.stdin.buffer).batch(range(8));"
        "assert 'tensorflow' not in sys.modules; pickle.dump(batch, sys.stdout.buffer)"
    )
    dataset = load("spatial")
    output = subprocess.check_output([sys.executable, "-c", program], input=pickle.dumps(dataset))
    assert fingerprint(pickle.loads(output)) == fingerprint(dataset.batch(range(8)))


def test_the_iterator_is_endless():
    batches = itertools.islice(load("oneshape").batches(3000, start=2**40), 2)
    assert [batch.indices[-1] - 2**40 for batch in batches] == [2999, 5999]


def names_red_triangle(sentence):
    """As "red triangle", "a triangle is red" or "a red shape is a triangle", in any number."""
    words = re.sub(r" (closer|closest|farther|farthest) \w+ the .+?(?= is )", "", sentence.lower())
    rival = r"((than|as) \w+ (shapes )?)?"
    pattern = rf"triangles? {rival}(is|are) red|red shapes? {rival}(is a|are) triangle"
    return "red triangle" in sentence or bool(re.search(pattern, words))


FEW_KINDS = (
    "withheld.combinations=[red triangle]",
    "worlds.colors=[red, blue, gray]",
    "worlds.shapes=[triangle, square, circle]",
)
RED_TRIANGLE = shapeworld.COLOR_NAMES.index("red") * 8 + shapeworld.SHAPE_NAMES.index("triangle")


@pytest.mark.parametrize("paired", [False, True])
@pytest.mark.parametrize(
    "name", ["oneshape", "multishape", "existential", "relational", "selection", "quantification"]
)
def test_a_withheld_combination_is_only_in_its_own_split(name, paired):
    dataset = changed(name, *FEW_KINDS, f"captions.paired={paired}")
    for split in ("train", "test"):
        batch = dataset.batch(range(150), split=split, captions_per_image=2)
        assert RED_TRIANGLE not in batch.worlds.combination
        assert not [c for c in batch.captions.ravel() if names_red_triangle(c)]
    batch = dataset.batch(range(100), split="withheld")
    assert all(map(names_red_triangle, batch.captions))
    assert (batch.worlds.combination[batch.labels] == RED_TRIANGLE).any(axis=1).all()
    assert 30 < batch.labels.sum() < 70
    assert_labelled_rightly(batch)


def test_the_papers_splits():
    counts = {"train": {1, 2, 3, 4}, "validation": {1, 2, 3, 4}, "test": {5}}
    for split, expected in counts.items():
        batch = load("multishape").batch(range(2000), split=split)
        assert set(batch.worlds.count) == expected
        assert set(batch.worlds.combination[batch.worlds.present]) == set(range(56)) - {
            RED_TRIANGLE
        }
    for name in ("oneshape", "multishape"):
        assert set(load(name).batch(range(50), split="withheld").captions) == {
            "There is a red triangle."
        }


@pytest.mark.parametrize("name", ["multishape", "spatial", "relational", "selection", "logical"])
def test_a_pair_shows_one_caption_with_a_true_and_a_false_image(name):
    dataset = changed(name, "captions.paired=true")
    batch = dataset.batch(range(400))
    assert np.array_equal(batch.captions[::2], batch.captions[1::2])
    assert np.array_equal(batch.labels[::2], ~batch.labels[1::2])
    assert 70 < batch.labels[::2].sum() < 130
    assert fingerprint(dataset.batch([31])) == fingerprint(batch)[31:32]
    assert_labelled_rightly(batch)


@pytest.mark.parametrize("name", ["multishape", "relational", "quantification", "logical"])
def test_a_false_caption_is_mended_by_the_edit_that_it_is_labelled_with(name):
    batch = load(name).batch(range(400), seed=2)
    for row in np.flatnonzero(~batch.labels & (batch.false_kinds != "second_world")):
        kind = batch.false_kinds[row].replace("binding", "color")
        mends = [tree for change, tree in neighbors(batch.trees[row]) if change == kind]
        assert (shapeworld.evaluate(mends, batch.worlds[[row] * len(mends)]) == 1).any()


def test_constructions_follow_their_weights():
    batch = changed("scenes", "captions.constructions={spatial: 3, existential: 1}").batch(
        range(4000)
    )
    assert collections.Counter(batch.constructions)["spatial"] == pytest.approx(3000, abs=100)


def test_scenes_are_described_truly_and_in_full():
    batch = load("scenes").batch(range(500), true_only=True)
    assert batch.labels.all()
    assert all(map(shapeworld.is_complete, batch.trees))
    assert_labelled_rightly(batch)
    vague = load("scenes_vague").batch(range(500), true_only=True)
    assert 0.15 < np.mean([shapeworld.is_complete(tree) for tree in vague.trees]) < 0.35
    assert_labelled_rightly(vague)


@pytest.mark.parametrize("name", ["multishape", "spatial", "quantification"])
def test_neither_the_caption_nor_the_world_gives_the_label_away(name):
    # Four standard errors at this size; benchmarks.balance runs 20,000 of every data set.
    for score in balance.measure(load(name), count=4000).values():
        assert score == pytest.approx(0.5, abs=0.032)


def test_the_classifiers_find_a_bias_where_there_is_one():
    assert balance.measure(load("oneshape"), count=500, split="withheld")["world_only"] > 0.95
    # Against other worlds, a vaguer caption is more often true.
    vague = changed("scenes_vague", "captions.omit_color=0.5", "captions.omit_shape=0.5")
    batch = vague.batch(range(3000), true_only=True)
    labels = shapeworld.evaluate(batch.trees.tolist(), batch.worlds[::-1]) == 1
    assert balance.accuracy(balance.caption_features(batch), labels) > np.mean(~labels) + 0.02


@pytest.mark.parametrize(
    ("name", "assignments", "message"),
    [
        ("oneshape", ["worlds.object=[1, 2]"], "did you mean 'worlds.objects'"),
        ("oneshape", ["worlds.colors=[red, grene]"], "did you mean 'green'"),
        ("oneshape", ["worlds.size=[0.3, 0.1]"], r"write \[0.1, 0.3\]"),
        ("oneshape", ["worlds.colors=[blue]"], "'red triangle' is withheld"),
        ("oneshape", ["worlds.colors=[red]", "worlds.shapes=[triangle]"], "every combination"),
        ("oneshape", ["withheld.counts=[1]"], "every number of objects"),
        ("oneshape", ["captions.constructions={spacial: 1}"], "did you mean 'spatial'"),
        ("oneshape", ["captions.constructions={existential: 0}"], "a weight above 0"),
        ("oneshape", ["captions.false_captions={number: 1}"], "add second_world"),
        ("oneshape", ["captions.constructions={spatial: 1}"], "no 'spatial' caption"),
        ("spatial", ["captions.constructions={depth: 1}"], "no 'depth' caption"),
        ("spatial", ["worlds.objects=[2, 40]"], "40 objects .* do not fit"),
        ("spatial", ["worlds.size=[0.95, 1]"], "do not fit"),
        ("existential", ["worlds.colors=[red]", "worlds.shapes=[cross]"], "found no"),
    ],
)
def test_a_config_that_cannot_be_satisfied_says_why(name, assignments, message):
    with pytest.raises(UserError, match=message):
        changed(name, *assignments).batch(range(1000))
