from pathlib import Path

import numpy as np
import pytest

from tfdegen.data import word_vectors
from tfdegen.data.text import split_words
from tfdegen.data.vocabulary import Vocabulary
from tfdegen.errors import UserError


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("A dog.", "a dog"),
        ("The dog 's ball , the dog’s T-shirt", "the dog 's ball the dog 's t-shirt"),
        ('"Stop" -- isn\'t\r\nit?', "stop isn't it"),
        ("CAFE\u0301 Straße СОБАКА", "café straße собака"),
        ("a 'stop' sign", "a stop sign"),
        ("...", ""),
    ],
)
def test_words(text, words):
    assert list(split_words([text])) == [words.split()]


def test_the_vocabulary_keeps_the_commonest_words_and_deletes_the_rest():
    vocabulary = Vocabulary.commonest([["b", "a", "c"], ["b", "a", "b", "d"]], 3, 2)
    assert vocabulary.words == ("", "b", "a")
    tokens = vocabulary.encode([["a", "c", "b"], [], ["b"] * 5], 3)
    assert tokens.tolist() == [[2, 1, 0], [0, 0, 0], [1, 1, 1]]


TABLE, WORDS = np.random.default_rng(0).normal(size=(4, 2)), ["", "at", "café", "rare"]


@pytest.mark.parametrize("header", ["", "\ufeff", "3 2\r\n"])
def test_glove_files(tmp_path, header):
    path = tmp_path / "glove.txt"
    path.write_text(f"{header}café 3 4 \r\n\nat a@b.com 9 9\nat 1 2\n", encoding="utf-8")
    filled = word_vectors.fill(TABLE, WORDS, str(path))
    assert filled[:3].tolist() == [[0, 0], [1, 2], [3, 4]]
    assert filled[3].all()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("at 1 2 3", "embedding_size=3"),
        ("at 1 2\ncafé 1", "line 2"),
        ("at 1 nan", "not finite"),
        ("2 2\nat \0\0\x80?", "unzipped"),
        ("x 1 2", "none of the words"),
    ],
)
def test_bad_glove_files(tmp_path, text, message):
    (tmp_path / "glove.txt").write_text(text, encoding="utf-8")
    with pytest.raises(UserError, match=message):
        word_vectors.fill(TABLE, WORDS, str(tmp_path / "glove.txt"))


def test_a_word_that_word2vec_cut_within_a_character():
    path = Path(__file__).parents[1] / "formats/awkward/vectors-cut-utf8/vectors.txt"
    filled = word_vectors.fill(np.eye(3), ["", "dog", "cat"], str(path))
    assert filled.tolist() == [[0, 0, 0], [1, 2, 3], [4, 5, 6]]


def test_a_spacy_model(tmp_path):
    import spacy

    model = spacy.blank("en")
    model.vocab.set_vector("café", np.array([3, 4], np.float32))
    model.to_disk(tmp_path)
    assert word_vectors.fill(TABLE, WORDS, str(tmp_path))[2].tolist() == [3, 4]
