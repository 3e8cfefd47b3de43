"""The conditions of a study, and lesions from files and flags."""

import dataclasses
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from tfdegen import plugins
from tfdegen.errors import UserError
from tfdegen.formats import schema
from tfdegen.lesion import sites as site_names
from tfdegen.lesion.kinds import Kind, Schedule
from tfdegen.lesion.value import Condition, Lesion, with_sites

# The bundled lesions of the clinic's speaker that are patients, with what each is like.
SYNDROMES = {
    "broca": "Halting speech that drops the small words. Understands words, but not their order.",
    "wernicke": "Fluent speech with wrong and empty words. Understands and repeats poorly.",
    "conduction": "Speaks fluently and understands, but cannot say back what was just heard.",
    "anomic": "Speaks fluently, understands and repeats, but cannot find names.",
    "alzheimer": "Meanings fade: short, vague speech with more pronouns. Still repeats well.",
}


@dataclasses.dataclass(frozen=True)
class Series(schema.Settings):
    """One lesion at several strengths.

    Args:
        kind, site, schedule, units: as for a `Lesion`.
        strengths: each is a condition.
        severities: shares of the intact performance to lose. A search finds their strengths.
        sites: in place of `site`, names or globs of sites that are each damaged in turn.
        crossed: another series, each of whose lesions is joined with each of these.

    >>> grid = Series("dropout", (0, 0.2), crossed=Series("noise", (0, 1), "features"))
    >>> [str(condition) for condition in grid.conditions(seed=0)]
    ['intact', 'dropout 0.2', 'noise@features 1', 'dropout 0.2 + noise@features 1']
    """

    kind: str = "dropout"
    strengths: tuple[float, ...] = (0.0,)
    site: str | None = None
    schedule: Schedule | None = None
    units: tuple[int, ...] = ()
    severities: tuple[Annotated[float, Field(gt=0, lt=1)], ...] = ()
    sites: tuple[str, ...] = ()
    crossed: "Series | None" = None

    def __post_init__(self) -> None:
        if not self.lesions(0):
            raise ValueError("`strengths` is empty")
        if self.site and self.sites:
            raise ValueError("give `site` or `sites`, not both")
        if self.severities and self.units:
            raise ValueError("named `units` have no strength to find; leave out `severities`")
        if self.crossed and (self.crossed.sites or self.crossed.crossed):
            raise ValueError("a `crossed` series has one site, and is not crossed itself")

    def lesions(self, seed: int) -> list[Lesion]:
        return [
            Lesion(self.kind, strength, self.site or "", self.schedule, seed, self.units)
            for strength in self.strengths
        ]

    def conditions(self, seed: int) -> list[Condition]:
        others = [(each,) for each in self.crossed.lesions(seed)] if self.crossed else [()]
        return [Condition((each, *other)) for other in others for each in self.lesions(seed)]

    def by_site(self, names: Iterable[str]) -> list["Series"]:
        """A series for each of `sites`, among a model's."""
        found = [name for pattern in self.sites for name in site_names.matching(pattern, names)]
        return [dataclasses.replace(self, site=name, sites=()) for name in found] or [self]


@dataclasses.dataclass(frozen=True)
class Study(schema.Settings):
    """The conditions of a sweep or a cohort.

    Args:
        lesions: the series.
        patients: how many share a split's examples, where damage differs between patients.

    >>> len(list(Study((Series("pruning", (0, 0.5)), Series("noise", (1,)))).conditions(0)))
    3
    """

    lesions: Annotated[tuple[Series, ...], Field(min_length=1)]
    patients: Annotated[int, Field(ge=1)] = 10

    def conditions(self, seed: int) -> Iterator[Condition]:
        """Of a study whose `sites` and `severities` are settled; see `evaluations.matching`."""
        found = (condition for series in self.lesions for condition in series.conditions(seed))
        return iter(dict.fromkeys(found))

    def identity(self) -> object:
        """JSON that changes whenever its results might."""

        def of(series: Series) -> object:
            own = identity(map(Condition.of, series.lesions(0)))
            return own, series.severities, series.sites, series.crossed and of(series.crossed)

        return [*map(of, self.lesions), self.patients]

    def find(self, name: str, seed: int) -> Condition:
        """The condition that is written so, as `dropout 0.2`, `dropout@state 0.2` or `intact`."""
        named = {with_sites(str(condition)): condition for condition in self.conditions(seed)}
        if (wanted := with_sites(" ".join(name.split()))) not in named:
            raise UserError(f"the study has no condition '{name}'; it has {', '.join(named)}")
        return named[wanted]


def identity(conditions: Iterable[Condition]) -> object:
    """JSON that changes when the conditions do, or the code of a user's kind among them."""
    return [
        [
            [*map(str, (each.label, float(each.strength), each.seed)), _code_of(each.definition)]
            for each in condition
        ]
        for condition in conditions
    ]


def _code_of(kind: Kind) -> object:
    return plugins.is_users(kind.function) and [
        plugins.identity(kind.function),
        kind.target,
        kind.site,
        list(kind.schedules),
    ]


def read_study(name_or_path: str | Path) -> Study:
    """A bundled list of lesions, or a YAML file of one, as `--lesions` takes it."""
    return schema.build(Study, schema.read_yaml(name_or_path, "lesions"), name_or_path)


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
