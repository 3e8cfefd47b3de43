"""The `tfdegen` program: picks a command's binary and runs it."""

import importlib.metadata
import sys
from collections.abc import Sequence
from typing import cast

from tfdegen import binary

GROUPS = {
    "Start": {
        "demo": "train two small networks on shapes, damage them, and see what they say",
    },
    "Train": {
        "train": "train a network from a config, or resume",
        "compare": "rank runs on validation data, grouped by the keys that differ",
        "recover": "train on with a lesion in place, and plot what returns",
    },
    "Damage and measure": {
        "sites": "list where a model can be damaged, and what it can be asked",
        "evaluate": "score a trained network, intact or lesioned",
        "sweep": "score many lesions, and write tables and a report",
        "plot": "draw a finished sweep again, with chosen panels and names",
        "cohort": "have simulated patients and controls describe the same pictures",
    },
    "Compare with people": {
        "name": "give a network the picture-naming test, or score people's responses",
        "examine": "give the clinic's speaker an aphasia battery, intact or with a syndrome",
        "fit": "find the lesions that best match a transcript, a naming profile or a battery",
        "analyze": "measure the speech in CHAT or text files",
        "classify": "cross-validate a screen on labelled transcripts, helped by a cohort",
        "score": "score any model's captions against references",
    },
    "ShapeWorld": {
        "generate": "write a ShapeWorld data set",
        "judge": "say whether sentences are true of ShapeWorld scenes",
        "probe": "test any vision-language model on minimal pairs",
        "most": 'run the "most" experiment, and fit Weber fractions',
        "collect": "turn a sheet of people's sentences into a test split",
    },
    "Use a network": {
        "caption": "describe image files",
        "export": "write a SavedModel for serving",
        "serve": "answer TensorFlow Serving's REST calls for an export",
    },
}
COMMANDS = [name for group in GROUPS.values() for name in group]


def main(argv: Sequence[str] | None = None) -> int:
    command, *rest = (sys.argv[1:] if argv is None else argv) or ["--help"]
    if command in binary.HELP_FLAGS:
        print("usage: tfdegen COMMAND [flags]    (tfdegen COMMAND --help lists the flags)")
        for title, group in GROUPS.items():
            print(f"\n{title}", *(f"  {name:<10}{use}" for name, use in group.items()), sep="\n")
        return 0
    if command == "--version":
        print(f"tfdegen {importlib.metadata.version('tfdegen')}")
        return 0
    if command not in COMMANDS:
        print(f"tfdegen: no command '{command}'; use {', '.join(COMMANDS)}", file=sys.stderr)
        return 2
    module = importlib.import_module(f"tfdegen.bin.{command}")
    return binary.execute(f"tfdegen {command}", cast(binary.Binary, module), rest)
