"""A page of sections, each with some of: a table, a figure, a list and cards of pictures."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from tfdegen.reporting import pages, tables
from tfdegen.scoring.measures import describe


class Picture(NamedTuple):
    image: bytes
    truth: bool
    note: str = ""


class Card(NamedTuple):
    heading: str
    text: str
    pictures: Sequence[Picture]


@dataclasses.dataclass(frozen=True)
class Section:
    title: str
    text: str = ""
    table: tables.Table | None = None
    # The keys of the measures to explain under the table.
    measures: Sequence[str] = ()
    figure: bytes | None = None
    items: Sequence[str] = ()
    cards: Sequence[Card] = ()


def write_findings(
    path: Path, title: str, method: str, sections: Sequence[Section], notes: Sequence[str] = ()
) -> None:
    """`notes` are what a reader must know before the results."""
    values = {"method": method, "sections": sections, "notes": notes, "describe": describe}
    pages.write_page(path, "findings.html", title=title, **values)
