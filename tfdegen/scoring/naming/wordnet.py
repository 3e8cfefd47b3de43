"""Finds WordNet 3.0 wherever it is installed, or fetches it, and opens it with NLTK."""

import functools
import io
import os
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tfdegen.errors import UserError

# Where Debian, Fedora and Princeton's own installer put it.
_SYSTEM_FOLDERS = (
    "/usr/share/wordnet",
    "/usr/share/wordnet-3.0/dict",
    "/usr/local/WordNet-3.0/dict",
)
_LEXICOGRAPHER_FILES = 45
_INDEXES = ("index.noun", "index.verb", "index.adj", "index.adv")


@functools.cache
def load() -> Any:
    """NLTK's reader, whose `lexname` is the number of a sense's file.

    The files come from $WNSEARCHDIR, the system's package or NLTK's data; failing those, NLTK
    downloads them.
    """
    # NLTK takes a second to import, which a command that scores no word should not pay.
    import nltk

    class Reader(nltk.corpus.reader.WordNetCorpusReader):
        """Princeton's own files lack two that NLTK's copy has: `lexnames` and `index.sense`."""

        def open(self, file: str) -> Any:
            if file == "lexnames":
                return io.StringIO("".join(f"{n} {n} 0\n" for n in range(_LEXICOGRAPHER_FILES)))
            if file in _INDEXES:
                # NLTK's own stream takes a second longer to give their lines.
                with super().open(file) as stream:
                    return io.StringIO(stream.read())
            return super().open(file)

        def map_wn(self, version: str = "wordnet") -> None:
            """Only other languages need this map."""

    root = _installed(nltk) or (
        nltk.download("wordnet", quiet=True, print_error_to=io.StringIO()) and _installed(nltk)
    )
    if not root:
        raise UserError(
            "WordNet 3.0 is not installed and could not be downloaded; install it (apt install "
            "wordnet-base, or conda install nltk_data), or set WNSEARCHDIR to its folder"
        )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The multilingual functions")
        reader = Reader(root, None)
    if (version := reader.get_version()) != "3.0":
        raise UserError(f"{root} is WordNet {version}; set WNSEARCHDIR to a folder of WordNet 3.0")
    return reader


@functools.cache
def irregular_singulars() -> dict[str, list[str]]:
    """The singulars of each irregular plural."""
    with load().open("noun.exc") as lines:
        listed = {plural: singulars for plural, *singulars in map(str.split, lines)}
    return listed | {"dice": ["die"]}


def entries() -> Iterator[str]:
    """The names, definition and examples of each sense of a noun or a verb, as one text."""
    for file in ("data.noun", "data.verb"):
        with load().open(file) as stream:
            lines = stream.read().splitlines()
        # The licence at the head of each file is indented.
        yield from (line.lower() for line in lines if not line.startswith(" "))


def _installed(nltk: Any) -> Any:
    for folder in filter(None, (os.environ.get("WNSEARCHDIR"), *_SYSTEM_FOLDERS)):
        if (Path(folder) / "data.noun").is_file():
            # NLTK reads corpora only from the folders on its path.
            nltk.data.path.append(folder)
            return folder
    for resource in ("corpora/wordnet", "corpora/wordnet.zip/wordnet/"):
        try:
            return nltk.data.find(resource)
        except LookupError:
            continue
    return None
