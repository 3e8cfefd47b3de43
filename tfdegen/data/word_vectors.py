"""Pre-trained word vectors, from a GloVe text file or a spaCy model."""

import importlib.util
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tfdegen.errors import UserError
from tfdegen.store import files


def fill(table: np.ndarray, words: Sequence[str], source: str) -> np.ndarray:
    """A copy of `table` with each word's vector in its row. The empty word's is zeros."""
    reader = _read_glove if Path(source).is_file() else _read_spacy
    vectors = reader(source, set(words[1:]))
    if not vectors:
        raise UserError(f"{source} has a vector for none of the words, such as '{words[1]}'")
    size = len(next(iter(vectors.values())))
    if size != table.shape[1]:
        raise UserError(f"{source} has vectors of {size}; add --set=model.embedding_size={size}")
    print(f"{source} has vectors for {len(vectors):,} of {len(words) - 1:,} words", file=sys.stderr)
    # The others keep their random vectors, at the same scale, so that they stay distinct.
    filled = table * (np.std(list(vectors.values())) / table.std())
    filled[0] = 0
    for number, word in enumerate(words):
        filled[number] = vectors.get(word, filled[number])
    return filled


def checksum(source: str) -> str:
    return files.sha256(Path(source) if Path(source).is_file() else _spacy_vectors(source))


def _read_glove(source: str, wanted: set[str]) -> dict[str, np.ndarray]:
    vectors: dict[str, np.ndarray] = {}
    size = number = 0
    with Path(source).open("rb") as start:
        if b"\0" in start.read(2**16):
            raise UserError(f"{source} is not UTF-8 text; give an unzipped GloVe .txt file")
    try:
        # Line by line, since the Common Crawl file is 5 GB. word2vec cuts a long word at a count
        # of bytes, which may be in the middle of a character.
        with Path(source).open(encoding="utf-8-sig", errors="replace") as file:
            for number, line in enumerate(file, 1):  # noqa: B007 (the error below names it)
                word, *rest = line.split(None, 1) or [""]
                if not rest or (size and word not in wanted):
                    continue
                cells = rest[0].split()
                if not size and len(cells) == 1 and word.isdigit():
                    continue  # word2vec's and fastText's header of two counts
                size = size or len(cells)
                # With more cells, it is a phrase that starts with this word: "at name@domain.com".
                if word in wanted and len(cells) <= size:
                    vectors.setdefault(word, np.array(cells, np.float32).reshape(size))
    except ValueError:
        raise UserError(f"{source}, line {number}: expected a word and {size} numbers") from None
    if broken := [word for word, vector in vectors.items() if not np.isfinite(vector).all()]:
        raise UserError(f"{source}: the vector of '{broken[0]}' is not finite; remove its line")
    return vectors


def _spacy_vectors(source: str) -> Path:
    package = importlib.util.find_spec(source) if source.isidentifier() else None
    folder = Path(package.origin).parent if package and package.origin else Path(source)
    found = sorted([*folder.glob("vocab/vectors"), *folder.glob("*/vocab/vectors")])
    if not found:
        raise UserError(
            f"model.word_vectors: '{source}' is not a file or a spaCy model with vectors"
        )
    return found[-1]


def _read_spacy(source: str, wanted: set[str]) -> dict[str, np.ndarray]:
    vectors = _spacy_vectors(source)
    try:
        from spacy.vocab import Vocab
    except ImportError:
        raise UserError(f"reading {source} needs spaCy: pip install spacy") from None
    # The vocabulary alone, so that none of the model's code runs.
    vocab = Vocab().from_disk(vectors.parent, exclude=["lookups"])
    return {word: np.asarray(vocab.get_vector(word)) for word in wanted if vocab.has_vector(word)}
