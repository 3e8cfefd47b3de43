"""The battery's items and scores, against ShapeWorld's own judge."""

import numpy as np
import pytest

from tfdegen import shapeworld
from tfdegen.data import battery, descriptions
from tfdegen.errors import UserError
from tfdegen.fitting.batteries import read_batteries
from tfdegen.fitting.components import Components
from tfdegen.lesion import SYNDROMES, as_flag, choose
from tfdegen.scoring import signs
from tfdegen.scoring.battery import SCORES, aphasia_type, content_score, words_repeated

SCENES = shapeworld.Dataset.load("clinic")
KEYS = battery.keys_of("test", np.arange(400))
LEVELS = np.arange(400) % 4


def text(sentences):
    return " ".join(f"{' '.join(each)}." for each in sentences)


def test_healthy_descriptions_are_true_complete_and_fluent_and_use_pronouns():
    worlds = SCENES.batch(np.arange(400)).worlds
    said = list(map(text, descriptions.describe(worlds, KEYS)))
    assessed = shapeworld.assess(said, worlds, free=True)
    assert not any(each.content.wrong for each in assessed)
    assert np.mean([content_score(each.content.concepts) for each in assessed]) > 0.99
    assert {descriptions.fluency(each, 3) for each in said} == {1}
    assert {"it", "one"} < {word for each in said for word in each.split()}


def test_vague_descriptions_lose_content_and_say_nothing_false():
    worlds = SCENES.batch(np.arange(400)).worlds
    is_clear = np.random.default_rng(0).random((400, 3, 3)) < 0.5
    said = list(map(text, descriptions.describe(worlds, KEYS, is_clear)))
    assessed = shapeworld.assess(said, worlds, free=True)
    assert not any(each.content.wrong for each in assessed)
    assert np.mean([content_score(each.content.concepts) for each in assessed]) < 0.7
    assert np.mean([descriptions.fluency(each, 3) for each in said]) > 0.9
    # Empty speech is not agrammatic, though it may say one thing twice.
    assert not any(each.missing_function_words for each in assessed)
    assert {each.failure for each in assessed if each.verdict == "ungrammatical"} == {"repetition"}
    (empty,) = shapeworld.assess(["there is something. it is above a thing."], worlds[0], free=True)
    assert content_score(empty.content.concepts) == 0


def test_a_subject_that_is_left_out_is_the_topic():
    worlds = SCENES.batch(np.arange(50)).worlds
    whole = [text(each) for each in descriptions.describe(worlds, KEYS[:50])]
    clipped = [each.replace("it is ", "") for each in whole]
    assert clipped != whole
    contents = [
        [a.content for a in shapeworld.assess(x, worlds, free=True)] for x in (whole, clipped)
    ]
    assert contents[0] == contents[1]


@pytest.mark.parametrize(
    ("said", "least", "most"),
    [
        ("there is a gray cross. it is above a gray cross. it is below a gray cross.", 1, 1),
        ("red square. … above … blue circle. left green cross.", 0.1, 0.35),
        ("there is a red square.", 0.3, 0.3),
        ("is is is is is is is is is is is is is is is is is is is is is", 0, 0),
        ("…. ….", 0, 0),
    ],
)
def test_fluency_is_form_and_amount_and_not_truth(said, least, most):
    assert least <= descriptions.fluency(said, 3) <= most


def test_each_request_is_true_of_its_answer_and_of_no_foil():
    requests = battery.requests(KEYS, LEVELS, SCENES.config.worlds)
    claims = [
        " ".join(each).replace("the ", "a ").replace("to a ", "to the ")
        for each in requests.sentences
    ]
    claims = [each.replace(" one", " shape") for each in claims]
    claims = [each if " is " in each else f"there is {each}" for each in claims]
    assessed = shapeworld.assess(np.repeat(claims, 4).tolist(), requests.pictures, free=True)
    is_true = np.reshape([not each.content.wrong for each in assessed], (-1, 4))
    np.testing.assert_array_equal(is_true, np.eye(4, dtype=bool)[requests.answers])
    assert np.bincount(requests.answers).min() > 75
    lengths = [np.mean([len(each) for each in requests.sentences[n::4]]) for n in range(4)]
    assert lengths == sorted(lengths)


def test_an_item_depends_on_its_key_alone():
    look, some = SCENES.config.worlds, slice(7, 12)
    whole, part = (battery.requests(KEYS[at], LEVELS[at], look) for at in (slice(None), some))
    assert whole.sentences[some] == part.sentences
    np.testing.assert_array_equal(whole.pictures.center[28:48], part.pictures.center)
    assert battery.echoes(KEYS, LEVELS)[some] == battery.echoes(KEYS[some], LEVELS[some])


def test_repetition_gives_credit_for_words_in_order_only():
    heard = ["a", "red", "square", "above"]
    assert [words_repeated(heard, said) for said in (heard, [], heard[1:], heard * 2)] == [
        1,
        0,
        0.75,
        0.5,
    ]
    assert words_repeated(heard, heard[::-1]) == 0.25


@pytest.mark.parametrize(
    ("fluency", "comprehension", "repetition", "expected"),
    [
        (0.1, 0.3, 0.1, "global"),
        (0.4, 0.8, 0.5, "Broca"),
        (0.4, 0.8, 0.9, "transcortical motor"),
        (0.8, 0.5, 0.4, "Wernicke"),
        (0.8, 0.9, 0.5, "conduction"),
        (0.9, 0.9, 0.9, "anomic"),
    ],
)
def test_types_follow_the_published_cut_offs(fluency, comprehension, repetition, expected):
    scores = dict(zip(SCORES, (fluency, 0.5, 0.5, comprehension, repetition), strict=True))
    assert aphasia_type(scores) == expected


def test_the_figures_for_real_describers_are_those_of_the_data(real_data):
    table = np.loadtxt(real_data / "patients/main_concepts.csv", delimiter=",", skiprows=1)
    for is_aphasic, ours in ((1, signs.APHASIA), (0, signs.HEALTHY)):
        right, partly, wrong, partly_wrong, absent = (
            table[table[:, 0] == is_aphasic, 1:].mean(0) / 10
        )
        assert [*ours.values()] == pytest.approx(
            [right, partly, wrong + partly_wrong, absent], abs=1e-3
        )


def test_a_speaker_who_errs_does_not_omit():
    def sittings(absent, inaccurate):
        return [
            dict.fromkeys([*signs.ALZHEIMER, "mattr"])
            | {"absent": absent + n / 1000, "inaccurate": inaccurate + n / 1000}
            for n in range(10)
        ]

    intact = sittings(0, 0)
    assert signs.signs(sittings(0.4, 0.05), intact)["omits"]
    assert not signs.signs(sittings(0.4, 0.2), intact)["omits"]
    assert not signs.signs(intact, intact)["omits"]


@pytest.mark.parametrize("name", [*SYNDROMES, "frontal", "temporal", "arcuate"])
def test_bundled_lesions_last_and_can_be_written_as_flags(name):
    condition = choose([name], None, 3)
    assert all(each.is_lasting and each.seed == 3 for each in condition)
    assert choose(list(map(as_flag, condition)), None, None) == condition


def test_a_misspelt_syndrome_is_told_the_names():
    with pytest.raises(UserError, match=r"brocca.*anomic.*broca"):
        choose(["brocca"], None, None)


def test_batteries_are_read_on_the_scale_that_they_show(tmp_path):
    path, header = (
        tmp_path / "wab.csv",
        "ID;Fluency;Information Content;Naming;Comprehension;Repetition\n",
    )

    def read(row, out_of=None):
        path.write_text(header + row)
        return read_batteries(path, out_of=out_of)[0].scores.tolist()

    wanted = pytest.approx([0.4, 0.6, 0.77, 0.935, 0.7])
    assert read("A;4;6;7,7;9,35;7") == wanted
    assert read("A;0,4;0,6;0,77;0,935;0,7") == wanted
    assert read("A;40;60;77;93,5;70", 100) == wanted
    for row, cause in (
        ("A;40;60;77;93,5;70", "--out_of"),
        ("A;0;1;0,2;0,9;0", "no score is above 1"),
        ("A;4;;7;9;7", "blank"),
    ):
        with pytest.raises(UserError, match=cause):
            read(row)


def test_the_rivals_are_principal_components_of_the_other_patients():
    from sklearn.decomposition import PCA

    rows = np.random.default_rng(0).random((30, 5)) * [5, 4, 3, 2, 1]
    table = Components((f"p{number // 2}", row) for number, row in enumerate(rows))
    for count in (1, 3):
        reference = PCA(count).fit(rows[2:])
        expected = reference.inverse_transform(reference.transform(rows[:1]))[0]
        np.testing.assert_allclose(table.nearest("p0", rows[0], count), expected)
