"""The names that columns go by, and which of a table's columns is the one that a command wants."""

import dataclasses
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from tfdegen.errors import UserError

_CAPTIONS = "raw sentence sentenceraw comment description text reference captionstr"
# Each column's names, as `plain` writes them, in ranks. The first rank that a table has is taken,
# and two columns of that rank must agree. A column that is not listed goes by its own name alone.
SYNONYMS = {
    "image": (
        "filename",
        "imagename imagefile imagefilename imgname",
        "imagepath imgpath filepath",
        "image img",
        "file path photo picture",
        "imageurl",
        "imageid",
        "cocoid",
        "imgid photoid",
        "name id index",
    ),
    "image_id": ("imageid", "cocoid", "imgid photoid", "id"),
    "caption": ("caption", _CAPTIONS),
    # A model's output may stand beside the true caption, so "caption" has no precedence here.
    "result": ("result prediction pred hypothesis generated generatedcaption generatedtext "
               "predictedcaption output caption", _CAPTIONS),
    "utterance": ("text", "utterance transcript transcription sentence"),
    "speaker": ("speaker", "speakerlabel speakerid speakername participant"),
    "file": ("path filepath transcriptpath", "file filename transcriptfile chatfile",
             "transcript", "name id"),
    "label": ("label", "diagnosis dx", "group class", "condition status category"),
    "start": ("start starttime",),
    "end": ("end endtime",),
    "score": ("score", "prediction probability"),
    "target": ("target", "targetword", "item stimulus picture word"),
    "response": ("response", "answer production said attempt"),
    "patient": ("patient", "patientid participant participantid subject subjectid case", "id"),
    "visit": ("visit", "testtime session sitting timepoint", "time"),
    "content": ("content", "informationcontent information"),
    "comprehension": ("comprehension", "auditorycomprehension auditoryverbalcomprehension"),
    "naming": ("naming", "namingandwordfinding namingwordfinding wordfinding"),
    "trials": ("trials", "n total attempts"),
    "omission": ("omission", "omissions nonnaming noresponse nr"),
    "nonword": ("nonword", "nonwords neologism neologisms"),
}  # fmt: skip
# These may be spread over several columns: caption_1, caption_2.
_NUMBERED = re.compile(r"(?:image)?(.+?)(?:text|s)?(raw)?\d*")
_TEXT_COLUMNS = ("caption", "result", "utterance")
_SUFFIXES = "jpe?g|jfif|png|webp|gif|bmp|tiff?|hei[cf]|avif|jp2|jxl|p[bgpn]m|svg|ico|tga|dng"
# Token files number each caption: photo.jpg#0, photo.jpg#enc#0. A Flickr8k name ends in .jpg.1.
_IMAGE_NAME = re.compile(rf".+\.(?:{_SUFFIXES})(?:\.\d+)?(?:#\w+)*|\S+#\d+", re.IGNORECASE)
SHEET = "sheet"
MAX_COLUMNS = 1000


class MissingColumns(UserError):
    """The file is not a table with the columns wanted."""


class Grid(NamedTuple):
    """A table as its file has it. Each row has its number, and a cell for each header."""

    headers: list[str]
    rows: list[tuple[int, list[Any]]]
    unit: str  # what the numbers count, such as "line"


@dataclasses.dataclass(frozen=True)
class Choice:
    """The headers that a user has named with `flag`, by column."""

    flag: str | None = None
    headers: Mapping[str, str] = dataclasses.field(default_factory=dict)

    @classmethod
    def parse(cls, flag: str, assignments: Sequence[str] | None) -> Choice:
        """From a list flag's values, such as `["image=Photo", "caption=English"]`."""
        pairs = [assignment.partition("=") for assignment in assignments or ()]
        if not all(header for _, _, header in pairs):
            raise UserError(f"{flag} takes COLUMN=HEADER, as in {flag}=image=Photo")
        return cls(flag, {column.strip(): header for column, _, header in pairs})

    def remedy(self, column: str, header: str, otherwise: str) -> str:
        return f"{otherwise}, or give {self.flag}={column}={header}" if self.flag else otherwise


def plain(header: str) -> str:
    """Mechanical Turk puts "Input." before the columns that it got, and "Answer." before more."""
    return re.sub(r"^(input|answer)\.|[\W_]", "", header.strip().lower())


def as_text(cell: Any) -> str:
    """Spreadsheets and pandas turn 7 into 7.0, and nothing into NaN."""
    text = "" if cell is None or cell != cell else str(cell).strip()
    return text[:-2] if text.endswith(".0") and text[:-2].isdigit() else text


def is_image_name(cell: Any) -> bool:
    return isinstance(cell, str) and bool(_IMAGE_NAME.fullmatch(cell.strip()[-500:]))


@dataclasses.dataclass(frozen=True)
class Wanted:
    """What `read_table` was asked for."""

    path: Path
    required: Sequence[str]
    optional: Sequence[str]
    headless: Sequence[str]
    choice: Choice

    def __post_init__(self) -> None:
        known = [*self.required, *self.optional, SHEET]
        if unknown := [column for column in self.choice.headers if column not in known]:
            raise UserError(f"{self.choice.flag} takes {', '.join(known)}, not '{unknown[0]}'")

    def has(self, column: str, headers: Sequence[str]) -> bool:
        return bool(self._ranks(column, headers))

    def fits(self, headers: Sequence[str]) -> bool:
        return all(self.has(column, headers) for column in self.required)

    def limit_width(self, headers: Sequence[str]) -> None:
        if len(headers) > MAX_COLUMNS:
            raise UserError(f"{self.path} has over the limit of {MAX_COLUMNS:,} columns")

    def is_free_text(self, header: str) -> bool:
        wanted = (column for column in _TEXT_COLUMNS if column in self.required)
        return any(self.has(column, [header]) for column in wanted)

    def missing(self, headers: Sequence[str] = ()) -> MissingColumns:
        """`headers` is the likeliest row of them."""
        lacking = [c for c in self.required if not self.has(c, headers)] or self.required
        names = " and ".join(self.choice.headers.get(each, each) for each in lacking)
        seen = f" among {', '.join(headers)[:200]!r}" if any(headers) else ""
        remedy = f"name the columns {','.join(self.required)}"
        return MissingColumns(
            f"{self.path}: found no header for {names}{seen}; "
            + self.choice.remedy(lacking[0], "HEADER", remedy)
        )

    def find(self, column: str, grid: Grid) -> list[int]:
        """The places of the column in each row: none, one or, if it is numbered, several."""
        ranks = self._ranks(column, grid.headers)
        if column in self.choice.headers and not ranks:
            raise UserError(f"{self.path} has no column '{self.choice.headers[column]}'")
        first = {i: next((c[i] for _, c in grid.rows if as_text(c[i])), None) for i in ranks}
        # A file name says more than a number, and an empty column says nothing.
        named = [i for i in ranks if column == "image" and is_image_name(first[i])]
        places = named or [i for i in ranks if first[i] is not None] or list(ranks)
        best = min((ranks[i][0] for i in places), default=0)
        places = [i for i in places if ranks[i][0] == best]
        if column == "caption" and len({ranks[i][1] for i in places}) == 1:
            return places
        for other in places[1:]:
            if any(cells[other] != cells[places[0]] for _, cells in grid.rows):
                one, two = grid.headers[places[0]], grid.headers[other]
                raise UserError(
                    f"{self.path}: the {column} could be in '{one}' or in '{two}'; "
                    + self.choice.remedy(column, one, "remove or rename one")
                )
        return places[:1]

    def _ranks(self, column: str, headers: Sequence[str]) -> dict[int, tuple[int, str]]:
        """For each header that could be the column, its rank and the name that it goes by."""
        if chosen := self.choice.headers.get(column):
            exact = [i for i, header in enumerate(headers) if header == chosen]
            like = [i for i, header in enumerate(headers) if plain(header) == plain(chosen)]
            return dict.fromkeys(exact or like, (0, chosen))
        ranks = enumerate(SYNONYMS.get(column, [plain(column)]))
        rank_of = {name: rank for rank, names in ranks for name in names.split()}
        found = {}
        for place, header in enumerate(headers):
            name = plain(header[:100])
            numbered = column in _TEXT_COLUMNS and _NUMBERED.fullmatch(name)
            if numbered and name not in rank_of:
                name = "".join(numbered.groups(""))
            if name in rank_of:
                found[place] = rank_of[name], name
        return found
