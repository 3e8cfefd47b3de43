"""The scorer of naming responses. The cases follow the test's rules, and are model-labelled."""

import csv
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tfdegen.errors import UserError
from tfdegen.scoring.naming import CATEGORIES, lexicon, phonemes, relations, scorer, wordnet

CASES = {
    "correct": """
        cat: cat | cat: Cats. | grapes: grape | man: men | dice: die | pear: pair | well: well
        can: a can | cat: um, it's a cat | fireplace: fire place | cat: ca- cat | cat: kitty cat
        cat: The image shows a black cat sitting on a mat. | cat: cat, no, dog | dog: /dɑg/
        candle: ˈkæn.dl̩ | bottle: [bɑɾl̩] | squirrel: skwɝl | basket: bæskɪt | cat: kæt@u
        hammer: /hæmər/ | scissors: sizzers | cat: well, a cat | cat: I don't know... cat
        ice cream: ice cream | snake: s-s-snake
    """,
    "semantic": """
        cat: dog | apple: fruit | table: chair | bus: car | dog: poodle | hand: foot | key: lock
        cow: milk | cat: dog, no, cat | fork: /spun/ | shoe: it's a sock | nurse: doctor
    """,
    "formal": "cat: mat | ghost: goat | snake: cake | bell: head | cat: /mæt/ | lamp: pull",
    "mixed": "cat: rat | pen: pencil | train: truck | king: queen | microscope: telescope",
    "unrelated": "cat: log | dog: spoon | house: banana | grapes: dogs | zebra: sofa",
    "nonword": "cat: dat | cat: flurp | ghost: /goʊθ/ | pumpkin: pumpsin | cat: a zoog",
    "omission": """
        cat: | cat: NR | cat: N/A | cat: ??? | cat: I don't know | cat: um... uh | cat: not a dog
        scissors: you cut with it | cat: it purrs and you pet it | cat: a kind of animal
        cat: ca- | cat: (points) | cat: xxx | pen: a writing thing | cat: I know what it is
    """,
}
PAIRS = [
    (*map(str.strip, case.split(":")), category)
    for category, text in CASES.items()
    for case in text.strip().replace("\n", "|").split("|")
]


def test_responses_fall_in_their_categories():
    found = [(target, said, scorer.score(target, said).category) for target, said, _ in PAIRS]
    assert found == PAIRS


@pytest.mark.parametrize(
    ("target", "response", "reason"),
    [
        ("cat", "key", "the same first phoneme"),
        ("cat", "foot", "the same last phoneme"),
        ("cat", "map", "the same stressed vowel"),
        ("cat", "take", "two phonemes in common"),
        ("lemon", "about", None),
    ],
)
def test_each_rule_of_sound(target, response, reason):
    assert relations.in_sound(target, response) == reason


def test_the_lists_are_in_both_dictionaries():
    targets, nouns = lexicon.philadelphia_targets(), lexicon.nouns()
    assert len(set(targets)) == 175
    assert len(nouns) >= 2000
    assert set(targets) <= set(nouns)
    for noun, sense in nouns.items():
        names = {name.lower() for name in wordnet.load().synset(sense).lemma_names()}
        assert lexicon.is_listed(noun)
        assert names & lexicon.singulars(noun), noun


def test_every_noun_is_correct_in_ipa():
    for noun in lexicon.nouns():
        ipa = phonemes.to_ipa(lexicon.pronounce(noun))
        assert scorer.score(noun, f"/{ipa}/").category == "correct", noun


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(phonemes.INVENTORY), min_size=1, max_size=6).map(tuple))
def test_a_nonword_is_never_spelt_as_a_word(sounds):
    assert lexicon.is_word(lexicon.spell(sounds)) == bool(lexicon.words_that_sound(sounds))


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.text("acdegotu ,.-'?/[]()æəʃ@é猫7\n", max_size=20))
def test_any_text_is_scored_or_refused(text):
    try:
        assert scorer.score("cat", text).category in CATEGORIES
    except ValueError as error:
        assert "IPA symbol" in str(error)  # noqa: PT017


def test_a_table_is_scored_and_counted_for_fit(tfdegen, tmp_path):
    table, profiles = tmp_path / "said.csv", tmp_path / "profiles.csv"
    rows = "Patient;Target;Response\nA;cat;kæt\nA;Dog;\nB;boat;bot\nB;cat;rat\n"
    table.write_text(rows, encoding="utf-16")
    _, out, _ = tfdegen("name", f"--responses={table}", f"--profiles={profiles}", "--json")
    result = json.loads(out)
    assert [each["category"] for each in result["responses"]] == [
        "correct",
        "omission",
        "formal",
        "mixed",
    ]
    assert result["proportions"]["correct"] == 0.25
    assert result["proportions_of_attempts"]["correct"] == pytest.approx(1 / 3)
    with profiles.open() as file:
        assert [(row["patient"], row["omission"]) for row in csv.DictReader(file)] == [
            ("A", "1"),
            ("B", "0"),
        ]
    assert tfdegen("name", f"--responses={table}", f"--profiles={profiles}")[0] == 2
    in_ipa = json.loads(tfdegen("name", f"--responses={table}", "--ipa", "--json")[1])
    assert in_ipa["responses"][2]["category"] == "correct"


@pytest.mark.parametrize(
    ("rows", "message"),
    [("", "no responses"), (",dog\n", "line 2"), ("cat,/kǀt/\ncat,/kɣt/\n", "'ɣ'")],
)
def test_a_bad_table_is_refused(tfdegen, tmp_path, rows, message):
    (tmp_path / "said.csv").write_text(f"target,response\n{rows}", encoding="utf-8")
    status, _, err = tfdegen("name", f"--responses={tmp_path / 'said.csv'}")
    assert (status, message in err) == (2, True), err


def test_without_wordnet_the_error_says_how_to_get_it(monkeypatch):
    monkeypatch.setattr(wordnet, "_installed", lambda nltk: None)
    monkeypatch.setattr("nltk.download", lambda *arguments, **options: False)
    with pytest.raises(UserError, match="wordnet-base"):
        wordnet.load.__wrapped__()
