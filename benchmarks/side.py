"""Runs one side of a comparison, in a process of its own so that no other side's settings reach it.

python -m benchmarks.side FOLDER MODULE FUNCTION [ARGUMENT...]
"""

import dataclasses
import importlib
import json
import sys
from pathlib import Path

from benchmarks.timing import Materials

if __name__ == "__main__":
    folder, module, name, *arguments = sys.argv[1:]
    function = getattr(importlib.import_module(f"benchmarks.{module}"), name)
    timing = function(Materials(Path(folder)), *arguments)
    print("\n" + json.dumps(dataclasses.asdict(timing) if timing else {}))
