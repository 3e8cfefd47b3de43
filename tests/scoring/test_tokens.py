import json
import shutil
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pycocoevalcap.tokenizer.ptbtokenizer import PTBTokenizer

from tfdegen.scoring.captions.tokens import tokenize

needs_java = pytest.mark.skipif(not shutil.which("java"), reason="needs Java")
SENTENCES = [
    "The dog's ball, and the dogs' bowls.",
    "The dog 's ball .",
    "Don't say you cannot; I'm sure we'll go, and they've gone!",
    "A “big” (red) t-shirt -- it’s $5, or 50% off...",
    "Mr. Smith of St. Paul, U.S. at 10:30 with 1,000 or 3.5 o'clock things",
    "A black/white sign: rock'n'roll from the '50s & 1950's",
    "<start> a <UNK> dog, <unk>. runs<end> <pad><pad> </s> [SEP] <extra_id_0> 1 < 2",
    "A café, a naïve chef and hors d'oeuvres?",
]


def penn_treebank(texts):
    captions = {i: [{"caption": " ".join(text.split())}] for i, text in enumerate(texts)}
    return [tokens[0].split() for tokens in PTBTokenizer().tokenize(captions).values()]


@needs_java
def test_matches_the_penn_treebank_tokeniser():
    assert [tokenize(text) for text in SENTENCES] == penn_treebank(SENTENCES)


@needs_java
def test_agreement_on_coco(real_data):
    document = json.loads((real_data / "metrics/captions_val2017.json").read_text())
    texts = [entry["caption"] for entry in document["annotations"]]
    same = [tokenize(text) == real for text, real in zip(texts, penn_treebank(texts), strict=True)]
    assert sum(same) / len(same) > 0.999


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (unicodedata.normalize("NFD", "Ein Mädchen ÜBT"), ["ein", "mädchen", "übt"]),
        ("¿Dónde está?", ["dónde", "está"]),
        ("कुत्ता दौड़ता है।", ["कुत्ता", "दौड़ता", "है"]),
        ("犬が走る。", ["犬が走る"]),
        ("a\rdog\u2028runs\u00a0off", ["a", "dog", "runs", "off"]),
        (" ... ", []),
    ],
)
def test_other_scripts_and_separators(text, words):
    assert tokenize(text) == words


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.text() | st.text("ndtsoal1'’.,-/( İ\u0301"))
def test_tokenising_again_changes_nothing(text):
    words = tokenize(text)
    assert tokenize(" ".join(words)) == words
