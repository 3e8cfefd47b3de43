"""Scored responses as rows, and their totals."""

import collections
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from tfdegen.errors import UserError
from tfdegen.formats.tables import Choice, read_table
from tfdegen.scoring.naming import ATTEMPTS, CATEGORIES, scorer

# `target`, `response`, `phonemes` in IPA, `category` and `reason`, after any other columns.
Response = dict[str, str]
_WHOSE = ("patient", "visit")
_LONGEST = 2000


def from_phonemes(target: str, said: str) -> Response:
    """`said` is a network's: ARPAbet, with spaces between. The response is its spelling."""
    scored = scorer.score_sounds(target, tuple(said.split()))
    return {"target": target, "response": scored.word, **_verdict(scored)}


def from_text(target: str, said: str, is_ipa: bool = False) -> Response:
    """The response stays as it was given, and `attempt` is the part of it that was scored."""
    scored = scorer.score(target, said, is_ipa)
    return {"target": target, "response": said, "attempt": scored.word, **_verdict(scored)}


def from_table(path: Path, choice: Choice | None = None, is_ipa: bool = False) -> list[Response]:
    """Scores a table of `target` and `response`, which may also have `patient` and `visit`."""
    table = read_table(path, ["target", "response"], _WHOSE, choice=choice)
    responses = []
    for row in table:
        target, said = row.text("target"), row.text("response")
        if not any(map(str.isalpha, target)):
            raise UserError(f"{row.place}: there is no target word; give the picture's name")
        if max(len(target), len(said)) > _LONGEST:
            raise UserError(f"{row.place} has a cell of over {_LONGEST:,} characters; shorten it")
        whose = {column: row.text(column) for column in _WHOSE if column in table}
        try:
            responses.append(whose | from_text(target, said, is_ipa))
        except ValueError as error:
            raise UserError(f"{row.place}: {error}; transcribe the response broadly") from None
    if not responses:
        raise UserError(f"{path} has no responses; give a row for each picture")
    return responses


def summarize(responses: Sequence[Response]) -> dict[str, Any]:
    """The `responses` with their `counts` and `proportions`, and each sitting's, as `profiles`."""
    counts, sittings = _counts(responses), collections.defaultdict(list)
    attempts = len(responses) - counts["omission"]
    for each in responses:
        sittings[tuple((key, each[key]) for key in _WHOSE if key in each)].append(each)
    return {
        "responses": responses,
        "counts": counts,
        "proportions": {name: count / len(responses) for name, count in counts.items()},
        "proportions_of_attempts": {
            name: counts[name] / attempts if attempts else None for name in ATTEMPTS
        },
        "profiles": [dict(whose) | _counts(own) for whose, own in sittings.items()],
    }


def _counts(responses: Iterable[Response]) -> dict[str, int]:
    found = collections.Counter(each["category"] for each in responses)
    return {name: found[name] for name in CATEGORIES}


def _verdict(scored: scorer.Scored) -> Response:
    return {"phonemes": scored.phonemes, "category": scored.category, "reason": scored.reason}
