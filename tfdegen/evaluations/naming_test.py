"""Gives a model the whole naming test: from meanings, or from a folder of pictures."""

import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from tfdegen import progress
from tfdegen.data.nouns import Nouns
from tfdegen.data.splits import Batch, chunks
from tfdegen.errors import UserError
from tfdegen.formats.pictures import find_pictures, read_picture
from tfdegen.lesion import Lesions
from tfdegen.models import Model
from tfdegen.scoring.naming import lexicon, responses
from tfdegen.scoring.naming.responses import Response

PROMPT = "What is this? Answer with one word."
_AT_ONCE, _NAMED = 16, 5


def from_meanings(model: Model, lesions: Lesions = None) -> list[Response]:
    """A naming network's responses to the 175 words of the Philadelphia Naming Test."""
    nouns = _nouns(model, "give --pictures, or train a network with --config=clinic/naming")
    model.check(lesions, abilities=["name"])
    rows = np.arange(nouns.size("test"))
    said = model.predict("name", [nouns.stimuli("test", rows)], lesions)["phonemes"]
    return list(map(responses.from_phonemes, nouns.sentences("test", rows), said, strict=True))


def from_pictures(
    model: Model, folder: Path, lesions: Lesions = None, prompt: str | None = None
) -> list[Response]:
    """Shows a model each picture in a folder.

    Args:
        model: a naming network, or a pretrained model that describes pictures in text.
        folder: of files that are named after their targets, with any numbers: `cat_2.png`.
        lesions: the damage.
        prompt: what a pretrained model is asked, in place of `PROMPT`.

    Returns:
        The scored responses, each with its `picture`.
    """
    if not folder.exists():
        raise UserError(f"there is no folder {folder}; give --pictures a folder of pictures")
    targets = {path: _target(path) for path in find_pictures([folder])}
    if "describe" in model.abilities and model.vocabulary is None:
        model.check(lesions, abilities=["describe"])
        said = model.predict("describe", _shown(list(targets), prompt or PROMPT), lesions)[
            "caption"
        ]
        scored = map(responses.from_text, targets.values(), said, strict=True)
    else:
        nouns = _nouns(model, "train a network with --config=clinic/naming, or give --model")
        model.check(lesions, abilities=["name"])
        targets = _known(targets, nouns.words)
        said = model.predict("name", _recognized(list(targets), nouns), lesions)["phonemes"]
        scored = map(responses.from_phonemes, targets.values(), said, strict=True)
    return [{"picture": str(path), **each} for path, each in zip(targets, scored, strict=True)]


def _nouns(model: Model, remedy: str) -> Nouns:
    if "name" not in model.abilities or not isinstance(model.data, Nouns):
        raise UserError(f"{model.name} does not name aloud; {remedy}")
    return model.data


def _target(path: Path) -> str:
    if words := re.findall(r"[^\W\d_]+", path.stem.lower()):
        return " ".join(words)
    raise UserError(f"{path} has no word in its name; name each picture after its target")


def _known(targets: dict[Path, str], words: Sequence[str]) -> dict[Path, str]:
    """A word that the network never learnt would count as an error of the lesion."""
    learnt = {form for word in words for form in lexicon.singulars(word)}
    joined = {path: target.replace(" ", "") for path, target in targets.items()}
    known = {path: word for path, word in joined.items() if learnt & lexicon.singulars(word)}
    unknown = [path.name for path in targets if path not in known]
    examples = ", ".join(unknown[:_NAMED])
    found = f"{len(unknown):,} pictures of no noun that the network knows, such as {examples}"
    if not known:
        raise UserError(f"there are only {found}; name each file after its target, as cat.png")
    if unknown:
        print(f"Left out {found}.", file=sys.stderr)
    return known


def _batches(paths: Sequence[Path]) -> Iterator[list[Path]]:
    parts = [part.tolist() for part in chunks(np.array(paths, object), _AT_ONCE)]
    return iter(progress.bar(parts, "Naming", unit="batch", delay=2))


def _shown(paths: Sequence[Path], prompt: str) -> Iterator[Batch]:
    for part in _batches(paths):
        images = np.empty(len(part), object)
        for row, path in enumerate(part):
            images[row] = read_picture(path)
        yield {"images": images, "prompts": np.full(len(part), prompt, object)}


def _recognized(paths: Sequence[Path], nouns: Nouns) -> Iterator[Batch]:
    from tfdegen.images import decoding, loading, recognition

    recognizer = recognition.Recognizer(nouns.words, nouns.frequencies)
    for part in _batches(paths):
        loaded = loading.load(part, recognition.IMAGE_SIZE)
        for row, reason in loaded.failures.items():
            raise UserError(f"{part[row]} is {reason}; replace it, or take it out")
        keys = decoding.fingerprint(loaded.pixels).numpy()
        yield {"recognized": recognizer.recognize(loaded.pixels), "keys": keys}
