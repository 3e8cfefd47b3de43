"""Gives a model the naming test, or scores the responses that people gave."""

import collections
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from tfdegen import progress
from tfdegen.errors import UserError
from tfdegen.formats.pictures import find_pictures
from tfdegen.formats.tables import Choice, read_table
from tfdegen.lesion import Lesions
from tfdegen.scoring.naming import CATEGORIES, lexicon, scorer
from tfdegen.store import files

if TYPE_CHECKING:
    from tfdegen.data.nouns import Nouns
    from tfdegen.data.splits import Batch
    from tfdegen.models import Model

Response = dict[str, str]
_LONGEST_RESPONSE = 2000


def examine(
    model: "Model", pictures: Path | None = None, lesions: Lesions = None
) -> list[Response]:
    """Gives a naming network the test.

    Args:
        model: a run of the naming task.
        pictures: a folder of files named after their targets. Without it, the network starts from
            the meanings of the 175 words of the Philadelphia Naming Test.
        lesions: the damage.

    Returns:
        Each `target`, with the `response` in spelling, its `phonemes`, `category` and `reason`.
    """
    from tfdegen.data.nouns import Nouns
    from tfdegen.evaluations.naming import score_phonemes

    if "name" not in model.abilities or not isinstance(model.data, Nouns):
        raise UserError(f"{model.name} does not name aloud; train one with --config=clinic/naming")
    model.check(lesions, abilities=["name"])
    if pictures:
        shown = _known(_pictures(pictures), model.data.words)
        targets, stimuli = list(shown.values()), _recognized(list(shown), model.data)
        places = [{"picture": str(path)} for path in shown]
    else:
        rows = np.arange(model.data.size("test"))
        targets, stimuli = (
            model.data.sentences("test", rows).tolist(),
            iter([model.data.stimuli("test", rows)]),
        )
        places = [{} for _ in rows]
    scored = score_phonemes(targets, model.predict("name", stimuli, lesions)["phonemes"])
    return [
        place | each for place, each in zip(places, map(_response, targets, scored), strict=True)
    ]


def score_table(path: Path, choice: Choice | None = None, is_ipa: bool = False) -> list[Response]:
    """Scores a table of `target` and `response`, which may also have `patient` and `visit`."""
    table = read_table(path, ["target", "response"], ["patient", "visit"], choice=choice)
    responses = []
    for row in table:
        target, said = row.text("target"), row.text("response")
        if not any(map(str.isalpha, target)):
            raise UserError(f"{row.place}: there is no target word; give the picture's name")
        if max(len(target), len(said)) > _LONGEST_RESPONSE:
            raise UserError(f"{row.place} has over {_LONGEST_RESPONSE} characters; shorten it")
        try:
            scored = scorer.score(target, said, is_ipa)
        except ValueError as error:
            raise UserError(f"{row.place}: {error}; transcribe the response broadly") from None
        whose = {column: row.text(column) for column in ("patient", "visit") if column in table}
        responses.append(whose | _response(target, scored, said))
    if not responses:
        raise UserError(f"{path} has no responses; give a row for each picture")
    return responses


def summarize(responses: Sequence[Response]) -> dict[str, Any]:
    """The responses with their `counts` and `proportions`, and those of each patient's visits."""
    counts = _counts(responses)
    attempts = len(responses) - counts["omission"]
    summary = {
        "responses": responses,
        "counts": counts,
        "proportions": {name: count / len(responses) for name, count in counts.items()},
        "proportions_of_attempts": {
            name: counts[name] / attempts if attempts else None for name in CATEGORIES[:-1]
        },
    }
    sittings = collections.defaultdict(list)
    for each in responses:
        sittings[tuple((key, each[key]) for key in ("patient", "visit") if key in each)].append(
            each
        )
    return summary | {"profiles": [dict(key) | _counts(each) for key, each in sittings.items()]}


def write_profiles(path: Path, summary: dict[str, Any]) -> None:
    """In the form that `fit --profiles` reads."""
    from tfdegen.reporting import tables

    files.write_text(path, tables.as_csv(summary["profiles"]))


def _pictures(folder: Path) -> dict[Path, str]:
    """Each file, with its target: the words of its name, less any numbers."""
    if not folder.exists():
        raise UserError(f"there is no folder {folder}; give --pictures a folder of pictures")
    found = find_pictures([folder])
    return {path: " ".join(re.findall(r"[^\W\d_]+", path.stem.lower())) for path in found}


def _known(pictures: dict[Path, str], words: Sequence[str]) -> dict[Path, str]:
    """A word that the network never learnt would count as an error of the lesion."""
    learnt = {form for word in words for form in lexicon.singulars(word)}
    known = {
        path: target.replace(" ", "")
        for path, target in pictures.items()
        if not learnt.isdisjoint(lexicon.singulars(target.replace(" ", "")))
    }
    unknown = [path.name for path in pictures if path not in known]
    examples = ", ".join(unknown[:5])
    found = f"{len(unknown):,} pictures of no noun that the network knows, such as {examples}"
    if not known:
        raise UserError(f"there are only {found}; name each file after its target, as cat.png")
    if unknown:
        print(f"Left out {found}.", file=sys.stderr)
    return known


def _recognized(paths: Sequence[Path], nouns: "Nouns") -> Iterator["Batch"]:
    from tfdegen.images import decoding, encoding, loading, recognition

    recognizer = recognition.Recognizer(nouns.words, nouns.frequencies)
    starts = range(0, len(paths), encoding.BATCH_SIZE)
    for start in progress.bar(starts, "Naming", unit="batch", delay=2):
        loaded = loading.load(paths[start : start + encoding.BATCH_SIZE], recognition.IMAGE_SIZE)
        for row, reason in loaded.failures.items():
            raise UserError(f"{paths[start + row]} is {reason}; replace it, or take it out")
        keys = decoding.fingerprint(loaded.pixels).numpy()
        yield {"recognized": recognizer.recognize(loaded.pixels), "keys": keys}


def _counts(responses: Iterable[Response]) -> dict[str, int]:
    found = collections.Counter(each["category"] for each in responses)
    return {name: found[name] for name in CATEGORIES}


def _response(target: str, scored: scorer.Scored, said: str | None = None) -> Response:
    """`said` is the whole of a response in words, of which only an attempt was scored."""
    text = {"response": scored.word} if said is None else {"response": said, "attempt": scored.word}
    judged = {"phonemes": scored.phonemes, "category": scored.category, "reason": scored.reason}
    return {"target": target, **text, **judged}
