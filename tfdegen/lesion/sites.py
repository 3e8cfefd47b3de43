"""The places at which a model can be damaged. A model names its own."""

import dataclasses
import fnmatch
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from tfdegen.errors import UserError
from tfdegen.lesion.draws import key_of

# These keep the numbers that stored patients were drawn with.
_NUMBERED = ("features", "first_state", "embedding", "state", "output")
CHOICE_NUMBER = len(_NUMBERED)
_MOST_LISTED = 8


@dataclasses.dataclass(frozen=True)
class Site:
    """A place that values pass.

    Attributes:
        units: how many values pass there for each example and step.
        weights: the matrices that a lesion of weights there acts on.
        ranking: gives the units, most important first, if the model can tell.
    """

    units: int
    weights: Sequence[Any] = ()
    ranking: Callable[[], np.ndarray] | None = None


def number(site: str) -> int:
    """What a site adds to the key of its draws."""
    return _NUMBERED.index(site) if site in _NUMBERED else key_of(site)


def own_key(site: str, key: int) -> int:
    """So that like layers of one model do not all lose the same units."""
    return key if site in _NUMBERED else key_of(key, site)


def matching(pattern: str, names: Iterable[str]) -> list[str]:
    """The site of this name; or else those whose names, or failing that their ends, match a glob.

    A layer inside another that matches is left out.

    >>> names = ["h.0", "h.0.mlp", "h.1", "h.1.mlp"]
    >>> matching("h.*", names), matching("mlp", names)
    (['h.0', 'h.1'], ['h.0.mlp', 'h.1.mlp'])
    """
    names = list(names)
    if pattern in names:
        return [pattern]
    for glob in (pattern, f"*[./]{pattern}"):
        if found := {name: None for name in names if fnmatch.fnmatchcase(name, glob)}:
            return [name for name in found if not any(map(found.__contains__, _outer(name)))]
    known = f"it has {', '.join(names)}" if len(names) <= _MOST_LISTED else "see `tfdegen sites`"
    raise UserError(f"this network has no site '{pattern}'; {known}")


def _outer(name: str) -> list[str]:
    return [name[:place] for place, mark in enumerate(name) if mark in "./:"]
