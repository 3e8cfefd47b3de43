"""What a measure is, and the table of those that are registered."""

import dataclasses
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from tfdegen.errors import UserError
from tfdegen.scoring.answers import Answers
from tfdegen.scoring.intervals import Computation

Row = Mapping[str, Any]
PerAnswer = Callable[[Answers], ArrayLike]
Family = Callable[[Answers], Sequence[Computation]]

# The columns that say which condition a row of results is.
_RESERVED = (
    "run", "runs", "train_dropout", "lesion", "kind", "site", "schedule", "strength", "severity",
    "speaker", "group", "seed", "patient", "visit", "note",
)  # fmt: skip
_LIMIT = "{max_words}"


class Estimate(NamedTuple):
    """A measure's value and its 95% interval. Each is None where the answers leave it undefined."""

    value: float | None
    low: float | None = None
    high: float | None = None


@dataclasses.dataclass(frozen=True)
class Measure:
    """A number that sums up some answers, and how to read it.

    Attributes:
        name: Its key in results, CSV and JSON.
        label: Its heading in tables and figures.
        direction: 1 if higher is better, -1 if lower is, and 0 if it only describes.
        chance: Its value for a model that knows nothing.
        digits: The decimals that tables show.
        meaning: A sentence that reports show under their tables.
        main: Whether it is in a sweep's first table.
        needs: The columns and norms that the answers must have.
        statistic: For a measure that is no mean, such as BLEU: prepares its computation from the
            answers. Measures that have the same function here share one call of it.
        per_answer: For a mean: gives a number or a flag for each answer, or NaN to leave it out.
        log_scale: Whether its ratios matter, rather than its differences.
    """

    name: str
    label: str
    direction: int = 0
    chance: float | None = None
    digits: int = 3
    meaning: str = ""
    main: bool = False
    needs: tuple[str, ...] = ()
    statistic: Family | None = None
    per_answer: PerAnswer | None = None
    log_scale: bool = False

    def format(self, value: float | None) -> str:
        return "n/a" if value is None else f"{value:z.{self.digits}f}"

    def retained(self, value: float | None, intact: float | None) -> float | None:
        """The share of the intact performance that `value` keeps: 1 when intact, 0 at chance.

        With no chance level, a measure counts from 0 if higher is better, and by its reciprocal
        if lower is: twice the perplexity keeps a half.

        Returns:
            None if the measure has no direction, or the intact model is no better than chance.

        >>> Measure("accuracy", "Accuracy", direction=1, chance=0.5).retained(0.75, intact=1.0)
        0.5
        """
        if value is None or intact is None or not self.direction:
            return None
        if self.chance is None and self.direction < 0:
            return intact / value if min(intact, value) > 0 else None
        chance = self.chance or 0.0
        if self.log_scale and min(value, intact, chance) > 0:
            value, intact, chance = map(math.log, (value, intact, chance))
        if self.direction * (intact - chance) <= 0:
            return None
        return (value - chance) / (intact - chance)


_registered: dict[str, Measure] = {}


def register(
    name: str,
    function: PerAnswer | None = None,
    *,
    label: str | None = None,
    direction: int = 0,
    chance: float | None = None,
    digits: int = 3,
    meaning: str = "",
    main: bool = True,
    needs: str | Sequence[str] = (),
    statistic: Family | None = None,
    log_scale: bool = False,
) -> Measure:
    """Adds a measure to every evaluation whose answers have what it needs.

    Args:
        name: Its key in results: letters, digits and underscores.
        function: Takes `Answers`, and returns one number or flag for each; NaN leaves one out.
            The measure is their mean. Give this or `statistic`, or neither for a mere label.
        label: By default, the name as words.
        needs: The columns and norms that it reads. Without this, it is left out of an evaluation
            in which it asks for a column that is not there.
        direction, chance, digits, meaning, main, statistic, log_scale: As in `Measure`.

    Returns:
        The measure.

    >>> measure = register("says_dog", lambda answers: ["dog" in c for c in answers["caption"]])
    >>> measure.label
    'Says dog'
    >>> unregister("says_dog")
    """
    if not name.isidentifier() or name.endswith(("_low", "_high")) or name in _RESERVED:
        raise UserError(
            f"a measure cannot be called {name!r}; use letters, digits and underscores, no ending "
            f"of _low or _high, and none of {', '.join(_RESERVED)}"
        )
    if name in _registered:
        raise UserError(f"there is a measure called {name} already; give yours another name")
    if direction not in (-1, 0, 1):
        raise UserError(f"measure {name}: direction is 1 (higher is better), -1 or 0")
    if function is not None and (statistic or not callable(function)):
        raise UserError(f"measure {name}: give one function of the answers, or one statistic")
    needs = (needs,) if isinstance(needs, str) else tuple(needs)
    _registered[name] = Measure(
        *(name, label or _as_words(name), direction, chance, digits, meaning, main, needs),
        statistic=statistic,
        per_answer=function,
        log_scale=log_scale,
    )
    return _registered[name]


def unregister(name: str) -> None:
    """Removes a measure, so that a notebook can register a corrected one."""
    _registered.pop(name, None)


def registered() -> list[Measure]:
    """Every measure, in the order of the columns of results."""
    return list(_registered.values())


def describe(name: str, rows: Sequence[Row] = ()) -> Measure:
    """The measure of this name, or a plain label if there is none.

    `rows` are the results that it will head. If they share a `max_words`, the label can name it.
    """
    measure = _registered.get(name) or Measure(name, _as_words(name))
    if _LIMIT not in measure.label:
        return measure
    limits = {row.get("max_words") for row in rows}
    limit = limits.pop() if len(limits) == 1 else None
    return dataclasses.replace(
        measure, label=measure.label.replace(_LIMIT, f"{limit:g}" if limit else "limit")
    )


def applicable(answers: Answers) -> list[Measure]:
    """The registered measures that these answers allow, with this evaluation's chance levels."""
    chance = answers.norms.get("chance", {})
    return [
        dataclasses.replace(describe(name), chance=chance.get(name, measure.chance))
        for name, measure in _registered.items()
        if (measure.statistic or measure.per_answer)
        and all(need in answers or need in answers.norms for need in measure.needs)
    ]


def measured(rows: Sequence[Row]) -> list[str]:
    """The measures that some row has a value for: the registered, then any with an interval."""
    columns = {key: None for row in rows for key, value in row.items() if value is not None}
    others = [key for key in columns if f"{key}_low" in columns and key not in _registered]
    return [key for key in _registered if key in columns] + others


def _as_words(name: str) -> str:
    return name.replace("_", " ").capitalize()
