"""A lesion as a plain value, given at inference, so that one checkpoint serves a whole study."""

import dataclasses
import re
from collections.abc import Iterable, Iterator
from typing import Annotated

from pydantic import BeforeValidator, Field

from tfdegen.formats import schema
from tfdegen.lesion.draws import key_of
from tfdegen.lesion.kinds import KINDS, LASTING, Kind, Schedule

Seed = Annotated[int, Field(ge=-(2**63), lt=2**63)]


@dataclasses.dataclass(frozen=True)
class Lesion(schema.Settings):
    """One kind of damage at one site. The default is the intact network.

    Args:
        kind: a registered kind; `docs/lesions.md` defines the bundled ones.
        strength: in the kind's own unit.
        site: the name of one of the model's sites, or a glob; by default the kind's.
        schedule: which draws stay fixed; by default the kind's first.
        seed: names the simulated patient.
        units: for `removal`, these units in place of the share that ranks highest.

    >>> print(Lesion("noise", 0.5, site="features"))
    noise@features 0.5
    """

    kind: str = "dropout"
    strength: float = 0.0
    site: Annotated[str, BeforeValidator(lambda site: site or "")] = ""
    schedule: Schedule | None = None
    seed: Seed = 0
    units: tuple[Annotated[int, Field(ge=0)], ...] = ()

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise ValueError(
                f"no lesion kind '{self.kind}'; use {', '.join(KINDS)}, or give its --plugin"
            )
        kind = self.definition
        object.__setattr__(self, "site", self.site or kind.site)
        object.__setattr__(self, "schedule", self.schedule or kind.schedules[0])
        object.__setattr__(self, "units", tuple(self.units))
        if self.schedule not in kind.schedules:
            raise ValueError(f"{self.kind} takes the schedule {' or '.join(kind.schedules)}")
        if not 0 <= self.strength <= kind.strongest:
            raise ValueError(
                f"the strength of {self.kind} must be from 0 to {kind.strongest:g}, "
                f"not {self.strength}"
            )
        if kind.target == "choice" and self.site != kind.site:
            raise ValueError(f"{self.kind} acts on the choice of word, so its site is {kind.site}")
        if self.units and (not kind.order or kind.random or self.strength):
            raise ValueError("`units` goes with `kind: removal`, in place of a strength")

    @property
    def definition(self) -> Kind:
        return KINDS[self.kind]

    @property
    def is_intact(self) -> bool:
        return not (self.strength or self.units)

    @property
    def is_lasting(self) -> bool:
        """Whether the same damage holds from one utterance to the next."""
        return self.schedule in LASTING

    @property
    def key(self) -> int:
        """Seeds its draws. A progressive lesion keeps them, so each stage holds the one before."""
        if self.is_intact or not self.is_lasting:
            return self.seed
        return key_of(self.seed, float(self.strength) if self.schedule == "patient" else None)

    @property
    def label(self) -> str:
        """Names the lesion, but not its strength or patient; defaults are left out."""
        kind = self.definition
        site = f"@{self.site}" if self.site != kind.site else ""
        schedule = f"/{self.schedule}" if self.schedule != kind.schedules[0] else ""
        units = str(list(self.units)) if self.units else ""
        return f"{self.kind}{units}{site}{schedule}"

    def __str__(self) -> str:
        if self.is_intact:
            return "intact"
        return self.label if self.units else f"{self.label} {self.strength:g}"

    def at(self, strength: float) -> Lesion:
        return dataclasses.replace(self, strength=strength)

    def patient(self, number: int) -> Lesion:
        """Another patient with this condition. Cohorts of different seeds share no patient."""
        return (
            dataclasses.replace(self, seed=(self.seed + (number << 32)) % 2**63) if number else self
        )


@dataclasses.dataclass(frozen=True)
class Condition:
    """Lesions that act together, in order. In a sweep, the first is the one whose strength varies.

    >>> print(Condition.of([Lesion("dropout", 0.2), Lesion("pruning", 0.5, "output")]))
    dropout 0.2 + pruning@output 0.5
    """

    lesions: tuple[Lesion, ...] = (Lesion(),)

    @classmethod
    def of(cls, lesions: Lesions) -> Condition:
        if isinstance(lesions, Lesion):
            return cls((lesions,))
        return cls(tuple(lesions or ()) or (Lesion(),))

    def __iter__(self) -> Iterator[Lesion]:
        return iter(self.lesions)

    def __str__(self) -> str:
        return " + ".join(map(str, self.active)) or "intact"

    @property
    def first(self) -> Lesion:
        return self.lesions[0]

    @property
    def varied(self) -> tuple[Lesion, ...]:
        """The lesions that `at` changes."""
        return self.lesions[:1]

    @property
    def strength(self) -> float:
        return self.first.strength

    @property
    def strongest(self) -> float:
        """The greatest strength that `at` takes, or beyond which it changes nothing."""
        return self.first.definition.strongest

    @property
    def active(self) -> tuple[Lesion, ...]:
        return tuple(lesion for lesion in self if not lesion.is_intact)

    @property
    def is_intact(self) -> bool:
        return not self.active

    @property
    def differs_by_patient(self) -> bool:
        """Whether each patient has lasting damage of their own."""
        return any(lesion.is_lasting and lesion.definition.random for lesion in self.active)

    @property
    def label(self) -> str:
        """Names all but the first lesion's strength and the patient."""
        others = (str(lesion) for lesion in self.lesions[1:] if not lesion.is_intact)
        return " + ".join([self.first.label, *others])

    def at(self, strength: float) -> Condition:
        """With the first lesion at this strength."""
        return Condition((self.first.at(strength), *self.lesions[1:]))

    def patient(self, number: int) -> Condition:
        return Condition(tuple(lesion.patient(number) for lesion in self))

    def columns(self) -> dict[str, object]:
        """Those that name it in a table of results."""
        first = self.first
        place = {"kind": first.kind, "site": first.site, "schedule": first.schedule}
        return {"lesion": self.label, **place, "strength": self.strength}


def with_sites(label: str) -> str:
    """The label of a lesion or a condition, for readers: with its default sites written out.

    >>> with_sites("removal[3, 5] + noise@features 1 + pruning/progressive 0.5")
    'removal[3, 5]@state + noise@features 1 + pruning@state/progressive 0.5'
    """

    def written(found: re.Match[str]) -> str:
        return f"{found[0]}@{KINDS[found[1]].site}" if found[1] in KINDS else found[0]

    return re.sub(r"(?:^|(?<= \+ ))([\w-]+)(\[[\d, ]*\])?(?=[ /]|$)", written, label)


# What a function takes for a condition.
type Lesions = Lesion | Iterable[Lesion] | None
