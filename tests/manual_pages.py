"""The manual's pages as blocks of code, with the marks that say how the tests take each.

A mark is a comment on the line above a block:

    <!-- not run: WHY -->            it is only parsed
    <!-- file: NAME -->              the reader saves it under this name
    <!-- shortened: OLD -> NEW -->   it is run with this change, to be quick
"""

import dataclasses
import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "BUILD.md", *sorted((ROOT / "docs").rglob("*.md"))]
PROGRAMS = ("tfdegen", "tfrecords_builder")
_BLOCK = re.compile(r"^((?:<!-- .* -->\n)*)```(\w*)\n((?s:.*?))^```", re.MULTILINE)


@dataclasses.dataclass(frozen=True)
class Block:
    language: str
    text: str
    marks: dict[str, str]

    def shortened(self):
        old, _, new = self.marks.get("shortened", "").partition(" -> ")
        assert old in self.text
        return self.text.replace(old, new)

    def commands(self, shortened=False):
        """Each call of one of our programs, as words. Those in a shell's loop are left out."""
        text = self.shortened() if shortened else self.text
        lines = text.replace("\\\n", " ").splitlines() if self.language == "sh" else []
        ours = [line for line in lines if line.partition(" ")[0] in PROGRAMS]
        return [shlex.split(line, comments=True) for line in ours]


def blocks(page):
    return [
        Block(language, text, dict(re.findall(r"<!-- ([\w ]+): (.*) -->", marks)))
        for marks, language, text in _BLOCK.findall(page.read_text(encoding="utf-8"))
    ]


def prose(page):
    return _BLOCK.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}
