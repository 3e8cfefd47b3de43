"""Writes the pages into the folder that is named. `make docs` names docs/reference."""

import sys
from pathlib import Path

from tools.reference import api, commands, keys, measures

_NOTICE = "<!-- Written by `make docs` from the code. Edit the code, and not this page. -->"

for name, module in {
    "commands": commands,
    "config": keys,
    "measures": measures,
    "python": api,
}.items():
    text = "\n\n".join([_NOTICE, *filter(None, module.paragraphs())])
    Path(sys.argv[1], f"{name}.md").write_text(f"{text}\n", encoding="utf-8")
