"""A lesion as a plain value, given at inference, so that one checkpoint serves a whole study."""

import dataclasses
import typing
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from tfdegen.errors import UserError
from tfdegen.formats import schema

Site = Literal["features", "first_state", "embedding", "state", "output"]
Schedule = Literal["step", "utterance", "patient", "progressive"]
Seed = Annotated[int, Field(ge=-(2**63), lt=2**63)]
SITES: tuple[Site, ...] = typing.get_args(Site)
_ANY: tuple[Schedule, ...] = typing.get_args(Schedule)
_LASTING: tuple[Schedule, ...] = ("patient", "progressive")


@dataclasses.dataclass(frozen=True)
class Kind:
    # The first schedule is the default.
    schedules: tuple[Schedule, ...]
    strongest: float
    site: Site = "state"
    # Whether two patients with this lesion differ.
    random: bool = True


KINDS = {
    "dropout": Kind(_ANY, 1),
    "dropout_unscaled": Kind(_ANY, 1),
    "noise": Kind(_ANY, 100),
    "attenuation": Kind(("progressive",), 1, random=False),
    "removal": Kind(("progressive",), 1, random=False),
    "random_removal": Kind(_LASTING, 1),
    "pruning": Kind(_LASTING, 1),
    "weight_noise": Kind(_LASTING, 100),
    "temperature": Kind(("step",), 100, site="output"),
}


@dataclasses.dataclass(frozen=True)
class Lesion(schema.Settings):
    """The default is the intact network. `docs/lesions.md` defines each kind, site and schedule."""

    kind: str = "dropout"
    strength: float = 0.0
    site: Site | None = None
    schedule: Schedule | None = None
    # Names the simulated patient.
    seed: Seed = 0
    # For `removal`: these units, in place of the `strength` share that ranks highest.
    units: tuple[Annotated[int, Field(ge=0)], ...] = ()

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise ValueError(f"no lesion kind '{self.kind}'; use {', '.join(KINDS)}")
        kind = KINDS[self.kind]
        object.__setattr__(self, "site", self.site or kind.site)
        object.__setattr__(self, "schedule", self.schedule or kind.schedules[0])
        if self.schedule not in kind.schedules:
            raise ValueError(f"{self.kind} takes the schedule {' or '.join(kind.schedules)}")
        if not 0 <= self.strength <= kind.strongest:
            raise ValueError(
                f"the strength of {self.kind} must be from 0 to {kind.strongest}, "
                f"not {self.strength}"
            )
        if self.kind == "temperature" and self.site != "output":
            raise ValueError("temperature acts on the choice of word, so its site is output")
        if self.units and (self.kind != "removal" or self.strength):
            raise ValueError("`units` goes with `kind: removal`, in place of a strength")

    @property
    def is_intact(self) -> bool:
        return not (self.strength or self.units)

    @property
    def is_lasting(self) -> bool:
        """Whether the same damage holds from one utterance to the next."""
        return self.schedule in _LASTING

    @property
    def label(self) -> str:
        """Names the lesion, but not its strength or patient; defaults are left out."""
        kind = KINDS[self.kind]
        site = f"@{self.site}" if self.site != kind.site else ""
        schedule = f"/{self.schedule}" if self.schedule != kind.schedules[0] else ""
        units = str(list(self.units)) if self.units else ""
        return f"{self.kind}{units}{site}{schedule}"

    def __str__(self) -> str:
        if self.is_intact:
            return "intact"
        return self.label if self.units else f"{self.label} {self.strength:g}"

    def patient(self, number: int) -> "Lesion":
        """Another patient with this condition. Cohorts of different seeds share no patient."""
        return (
            dataclasses.replace(self, seed=(self.seed + (number << 32)) % 2**63) if number else self
        )


@dataclasses.dataclass(frozen=True)
class Series(schema.Settings):
    """One lesion at several strengths."""

    kind: str = "dropout"
    strengths: tuple[float, ...] = (0.0,)
    site: Site | None = None
    schedule: Schedule | None = None
    units: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        if not self.lesions(0):
            raise ValueError("`strengths` is empty")

    def lesions(self, seed: int) -> list[Lesion]:
        return [
            Lesion(self.kind, strength, self.site, self.schedule, seed, self.units)
            for strength in self.strengths
        ]


@dataclasses.dataclass(frozen=True)
class Study(schema.Settings):
    """The conditions of a sweep or a cohort."""

    lesions: Annotated[tuple[Series, ...], Field(min_length=1)]
    # How many patients share a split's examples, where damage differs between patients.
    patients: Annotated[int, Field(ge=1)] = 10

    def conditions(self, seed: int) -> Iterator[Lesion]:
        return iter(dict.fromkeys(each for series in self.lesions for each in series.lesions(seed)))


def read_study(name_or_path: str | Path) -> Study:
    return schema.build(Study, schema.read_yaml(name_or_path, "lesions"), name_or_path)


def choose(lesion: str | None, inference_dropout: float | None, seed: int | None) -> Lesion:
    """From flags. `lesion` is a YAML file or, inline, `kind=noise,strength=0.5`."""
    if lesion and inference_dropout is not None:
        raise UserError("give --lesion or --inference_dropout, not both")
    if not lesion:
        document, source = {"strength": inference_dropout or 0.0}, "--inference_dropout"
    elif Path(lesion).is_file() or lesion.endswith((".yaml", ".yml")):
        document, source = schema.read_yaml(lesion), lesion
    else:
        inline = lesion.strip("{} ").replace("=", ": ")
        document, source = schema.parse_yaml(f"{{{inline}}}", "--lesion"), "--lesion"
    return schema.build(Lesion, document if seed is None else {**document, "seed": seed}, source)
