"""Normalises people's captions and splits them into the words that a decoder learns."""

import sys
from collections.abc import Iterator, Sequence

import tensorflow as tf
import tensorflow_text

from tfdegen.formats.spoken import require_spaces

_LETTERS = r"[\p{L}\p{M}\p{N}]+"
_WORD = rf"'s\b|{_LETTERS}(?:[-']{_LETTERS})*"
_CHUNK = 20_000


def split_words(captions: Sequence[str]) -> Iterator[list[str]]:
    """Lower case, with no punctuation. "t-shirt" is one word, and "dog's" is "dog" and "'s"."""
    require_spaces(captions, "the text of the captions")
    for start in range(0, len(captions), _CHUNK):
        text = tensorflow_text.normalize_utf8(captions[start : start + _CHUNK], "NFKC")
        text = tf.strings.regex_replace(tf.strings.lower(text, "utf-8"), "[‘’]", "'")
        text = tf.strings.regex_replace(text, r"'s\b", " 's")
        text = tf.strings.regex_replace(text, rf"({_WORD})|.", r"\1 ")
        words = tensorflow_text.WhitespaceTokenizer().tokenize(text)
        for row in words.to_list():
            yield [sys.intern(word.decode()) for word in row]
