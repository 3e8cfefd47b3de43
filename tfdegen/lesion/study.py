"""The conditions of a study."""

import dataclasses
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field

from tfdegen import plugins
from tfdegen.errors import UserError
from tfdegen.formats import schema
from tfdegen.lesion import sites as site_names
from tfdegen.lesion.kinds import Kind, Schedule
from tfdegen.lesion.syndromes import SYNDROMES, Syndrome
from tfdegen.lesion.value import Condition, Lesion, with_sites


def _read_if_named(syndrome: object) -> object:
    """A stored list has the lesions themselves."""
    return Syndrome.read(syndrome) if isinstance(syndrome, str) else syndrome


@dataclasses.dataclass(frozen=True)
class Series(schema.Settings):
    """One lesion at several strengths.

    Args:
        kind, site, schedule, units: as for a `Lesion`.
        strengths: each is a condition.
        severities: shares of the intact performance to lose. A search finds their strengths.
        sites: in place of `site`, names or globs of sites that are each damaged in turn.
        crossed: another series, each of whose lesions is joined with each of these.
        syndrome: in place of one lesion, several that grow together. A list names them as
            `--lesion` does. Each strength is then a multiple of theirs.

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
    crossed: Series | None = None
    syndrome: Annotated[Syndrome | None, BeforeValidator(_read_if_named)] = None

    def __post_init__(self) -> None:
        has_lesion = self.kind != "dropout" or self.site or self.schedule or self.units
        if self.syndrome and (has_lesion or self.sites or self.crossed):
            raise ValueError("a `syndrome` takes only `strengths` and `severities`")
        if not self.conditions(0):
            raise ValueError("`strengths` is empty")
        if self.site and self.sites:
            raise ValueError("give `site` or `sites`, not both")
        if self.severities and self.units:
            raise ValueError("named `units` have no strength to find; leave out `severities`")
        if self.crossed and (self.crossed.sites or self.crossed.crossed or self.crossed.syndrome):
            raise ValueError("a `crossed` series has one kind and site, and is not crossed itself")

    def uncrossed(self, seed: int) -> list[Condition]:
        """A condition for each strength."""
        if self.syndrome:
            return list(map(self.syndrome.seeded(seed).at, self.strengths))
        return [
            Condition.of(Lesion(self.kind, each, self.site or "", self.schedule, seed, self.units))
            for each in self.strengths
        ]

    def conditions(self, seed: int) -> list[Condition]:
        own = self.uncrossed(seed)
        if not self.crossed:
            return own
        return [
            Condition((*each, *other)) for other in self.crossed.uncrossed(seed) for each in own
        ]

    def by_site(self, names: Iterable[str]) -> list[Series]:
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

    def __post_init__(self) -> None:
        names = [each.name for each in {series.syndrome for series in self.lesions} if each]
        if twice := sorted(name for name in names if names.count(name) > 1):
            raise ValueError(f"two syndromes are named '{twice[0]}'; rename the file of one")

    def conditions(self, seed: int) -> Iterator[Condition]:
        """Of a study whose `sites` and `severities` are settled; see `evaluations.matching`."""
        found = (condition for series in self.lesions for condition in series.conditions(seed))
        return iter(dict.fromkeys(found))

    def identity(self) -> object:
        """JSON that changes whenever its results might."""

        def of(series: Series) -> object:
            # Its strengths may be yet to be found.
            named = (
                [series.syndrome.name, identity([series.syndrome.at(1)])] if series.syndrome else []
            )
            own, crossed = identity(series.uncrossed(0)), series.crossed and of(series.crossed)
            return own, series.severities, series.sites, crossed, *named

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
    """A bundled list of lesions, or a YAML file of one, as `--lesions` takes it.

    One of `SYNDROMES` gives that part of the list `syndromes`.
    """
    if name_or_path in SYNDROMES:
        listed = read_study("syndromes").lesions
        return Study(tuple(x for x in listed if x.syndrome and x.syndrome.name == name_or_path))
    return schema.build(Study, schema.read_yaml(name_or_path, "lesions"), name_or_path)
