"""The `tfdegen` program: picks a command's binary and runs it."""

import importlib
import sys
from collections.abc import Sequence
from typing import cast

from tfdegen import binary

COMMANDS = {
    "demo": "train a small captioner on shapes, damage it, and judge what it says",
    "train": "train a network from a config, or resume",
    "compare": "rank runs on validation data, grouped by the keys that differ",
    "evaluate": "score a trained network, intact or lesioned",
    "sweep": "score many lesions, and write tables and a report",
    "sites": "list where a model can be damaged, and what it can be asked",
    "recover": "train on with a lesion in place, and plot what returns",
    "cohort": "have simulated patients and controls describe the same pictures",
    "plot": "draw a finished sweep again, with chosen panels and names",
    "name": "give a network the picture-naming test, or score people's responses",
    "fit": "find the lesions that best match a transcript, or a naming profile",
    "caption": "describe image files",
    "export": "write a SavedModel for serving",
    "serve": "answer TensorFlow Serving's REST calls for an export",
    "score": "score any model's captions against references",
    "generate": "write a ShapeWorld data set",
    "judge": "say whether sentences are true of ShapeWorld scenes",
    "probe": "test any vision-language model on minimal pairs",
    "most": 'run the "most" experiment, and fit Weber fractions',
    "collect": "turn a sheet of people's sentences into a test split",
    "analyze": "measure the speech in CHAT or text files",
}


def main(argv: Sequence[str] | None = None) -> int:
    command, *rest = (sys.argv[1:] if argv is None else argv) or ["--help"]
    if command in binary.HELP_FLAGS:
        print("usage: tfdegen COMMAND [flags]    (tfdegen COMMAND --help lists the flags)\n")
        print("\n".join(f"  {name:<10}{summary}" for name, summary in COMMANDS.items()))
        return 0
    if command not in COMMANDS:
        print(f"tfdegen: no command '{command}'; use {', '.join(COMMANDS)}", file=sys.stderr)
        return 2
    module = importlib.import_module(f"tfdegen.bin.{command}")
    return binary.execute(f"tfdegen {command}", cast(binary.Binary, module), rest)
