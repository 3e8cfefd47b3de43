"""The one reader of users' tables: CSV, TSV, workbooks, JSON and JSON Lines."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from tfdegen.formats import text
from tfdegen.formats.tables import delimited, documents, workbooks
from tfdegen.formats.tables.columns import Choice, MissingColumns, Wanted
from tfdegen.formats.tables.rows import Row, Table

__all__ = ["Choice", "MissingColumns", "Row", "Source", "Table", "open_source", "read_table"]


class Source(NamedTuple):
    """A file that has been opened: a workbook, text, or else JSON."""

    path: Path
    workbook: bytes | None = None
    text: str | None = None
    document: Any = None


def open_source(path: Path) -> Source:
    """For a reader that takes other forms beside tables, and must look before it chooses."""
    data = text.read_bytes(path)
    if workbooks.is_workbook(data):
        return Source(path, workbook=data)
    content = text.decode(data, path)
    if documents.is_json(content, path):
        return Source(path, document=documents.parse(content, path))
    return Source(path, text=content)


def read_table(
    path: Path | Source,
    required: Sequence[str],
    optional: Sequence[str] = (),
    *,
    headless: Sequence[str] = (),
    choice: Choice | None = None,
) -> Table:
    """Reads a table in whichever form its content shows, and finds its columns by name.

    Args:
        path: the file.
        required: the columns that it must have. One in `columns.SYNONYMS` goes by any of its
            names there. Case, spaces and punctuation in a header do not matter.
        optional: the columns that it may have.
        headless: the image's column and the text's, if the table may come without a header.
        choice: the headers that the user has named, and the flag for naming them.

    Returns:
        The rows that are not blank, in order.

    >>> source = Source(Path("scores.csv"), text="File Name;Probability\\na.png;0,25")
    >>> [row] = read_table(source, ["image", "score"])
    >>> row.text("image"), row.number("score")
    ('a.png', 0.25)
    """
    source = path if isinstance(path, Source) else open_source(path)
    wanted = Wanted(source.path, required, optional, headless, choice or Choice())
    if source.workbook:
        return Table(workbooks.read(source.workbook, wanted), wanted)
    if source.text is None:
        return Table(documents.read(source.document, wanted), wanted)
    return Table(delimited.read(source.text, wanted), wanted)
