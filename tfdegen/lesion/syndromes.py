"""Several lesions under one name, which grow together."""

import dataclasses
import re
from pathlib import Path
from typing import Annotated

from pydantic import Field

from tfdegen.formats import schema
from tfdegen.lesion.choosing import choose
from tfdegen.lesion.kinds import KINDS
from tfdegen.lesion.value import Condition, Lesion

# The bundled lesions of the clinic's speaker that are patients, with what each is like.
SYNDROMES = {
    "broca": "Halting speech that drops the small words. Understands words, but not their order.",
    "wernicke": "Fluent speech with wrong and empty words. Understands and repeats poorly.",
    "conduction": "Speaks fluently and understands, but cannot say back what was just heard.",
    "anomic": "Speaks fluently, understands and repeats, but cannot find names.",
    "alzheimer": "Meanings fade: short, vague speech with more pronouns. Still repeats well.",
}


@dataclasses.dataclass(frozen=True)
class Syndrome(schema.Settings):
    """Lesions that share one strength. At 1 they are as given, and at 0.5 each is half as strong.

    Args:
        name: for tables and figures.
        lesions: one that has no strength is taken at its kind's greatest.

    >>> pair = Syndrome("pair", (Lesion("pruning", 0.6), Lesion("noise", 1, "features")))
    >>> print(pair.at(2), "is", Condition.of(pair.at(2)))
    pair 2 is pruning 1 + noise@features 2
    """

    name: str
    lesions: Annotated[tuple[Lesion, ...], Field(min_length=1)]

    def __post_init__(self) -> None:
        if any(lesion.units for lesion in self.lesions):
            raise ValueError("named `units` have no strength to scale; give a share of the units")

    @classmethod
    def read(cls, source: str) -> Syndrome:
        """What `--lesion` takes, named after its file."""
        name = re.sub(r"[^\w-]+", "_", Path(source).stem)
        # Tables would take a kind's name for that kind.
        return cls(name + "_file" * (name in KINDS), choose([source], None, None).lesions)

    def at(self, strength: float) -> Condition:
        """No lesion goes beyond its kind's greatest strength."""
        if strength < 0:
            raise ValueError(f"the strength of {self.name} must be 0 or more, not {strength}")
        scaled = (
            each.at(min(float(f"{strength * _whole(each):.6g}"), each.definition.strongest))
            for each in self.lesions
        )
        return _Scaled(tuple(scaled), self, float(strength))

    def seeded(self, seed: int) -> Syndrome:
        return Syndrome(self.name, tuple(dataclasses.replace(x, seed=seed) for x in self.lesions))


@dataclasses.dataclass(frozen=True)
class _Scaled(Condition):
    """To a model it is only its lesions. Results go by the syndrome's name and strength."""

    lesions: tuple[Lesion, ...] = dataclasses.field()
    syndrome: Syndrome
    scale: float

    def __str__(self) -> str:
        return "intact" if self.is_intact else f"{self.label} {self.scale:g}"

    @property
    def label(self) -> str:
        return self.syndrome.name

    @property
    def strength(self) -> float:
        return self.scale

    @property
    def strongest(self) -> float:
        return max(each.definition.strongest / _whole(each) for each in self.syndrome.lesions)

    @property
    def varied(self) -> tuple[Lesion, ...]:
        return self.lesions

    def at(self, strength: float) -> Condition:
        return self.syndrome.at(strength)

    def columns(self) -> dict[str, object]:
        schedules = dict.fromkeys(str(each.schedule) for each in self)
        return super().columns() | {"kind": "syndrome", "site": "", "schedule": "/".join(schedules)}


def _whole(lesion: Lesion) -> float:
    return lesion.strength or lesion.definition.strongest
