"""Lesions from flags and files."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tfdegen.errors import UserError
from tfdegen.formats import schema
from tfdegen.lesion.value import Condition, Lesion


def choose(lesions: Sequence[str], inference_dropout: float | None, seed: int | None) -> Condition:
    """From flags. Each of `lesions` is a bundled name, a YAML file, or `kind=noise,strength=1`."""
    if lesions and inference_dropout is not None:
        raise UserError("give --lesion or --inference_dropout, not both")
    documents = [each for text in lesions for each in _documents(text)]
    documents = documents or [({"strength": inference_dropout or 0.0}, "--inference_dropout")]
    patient = {} if seed is None else {"seed": seed}
    return Condition.of(schema.build(Lesion, each | patient, source) for each, source in documents)


def as_flag(lesion: Lesion) -> str:
    """The text from which `choose` makes this lesion, if it names no units.

    >>> as_flag(Lesion("noise", 0.5, "features", seed=3))
    'kind=noise,site=features,strength=0.5,seed=3'
    """
    text = f"kind={lesion.kind},site={lesion.site},strength={lesion.strength}"
    if lesion.schedule != lesion.definition.schedules[0]:
        text += f",schedule={lesion.schedule}"
    return text + (f",seed={lesion.seed}" if lesion.seed else "")


def _documents(text: str) -> list[tuple[dict[str, Any], str]]:
    """A file holds one lesion's keys, or several lesions in a list named `lesions`."""
    is_file = Path(text).is_file()
    if not is_file and re.search("[=:]", text) and not text.endswith((".yaml", ".yml")):
        return [(schema.parse_yaml(f"{{{_as_yaml(text)}}}", "--lesion"), "--lesion")]
    document = schema.read_yaml(text, *[] if is_file else ["syndromes"])
    listed = document["lesions"] if set(document) == {"lesions"} else [document]
    if not isinstance(listed, list) or not all(isinstance(each, dict) for each in listed):
        raise UserError(f"{text}: `lesions` must be a list, with each lesion's keys")
    return [(each, text) for each in listed]


def _as_yaml(inline: str) -> str:
    """A site is quoted, since YAML would take `*.mlp` for an alias and `3` for a number."""
    pairs = inline.strip("{} ").replace("=", ": ")
    return re.sub(r"""\b(site: *)([^,'" ][^,]*?) *(?=,|$)""", r"\1'\2'", pairs)
