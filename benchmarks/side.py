"""One side of a comparison, in a process of its own so that no other side's settings reach it.

python -m benchmarks.side FOLDER PRECISION MODULE FUNCTION [ARGUMENT...]

It prints a line of JSON when it is ready, and then runs its job once for each line that it reads.
"""

import importlib
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from benchmarks import whole
from benchmarks.timing import Materials
from tfdegen import machine


class Side:
    """Starts the process. `wait`, then any number of `take_turn`, then `close`."""

    def __init__(self, materials: Materials, name: str) -> None:
        self.name, self.turns = name, list[dict[str, Any]]()
        self._errors = tempfile.TemporaryFile("w+")  # noqa: SIM115 (closed with the process)
        words = [str(materials.folder), materials.precision, *name.split()]
        self._process = subprocess.Popen(
            [sys.executable, "-m", "benchmarks.side", *words],
            env=whole.ENVIRONMENT,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            text=True,
        )

    def wait(self) -> None:
        self._read()

    def take_turn(self) -> None:
        print(file=self._process.stdin, flush=True)
        self.turns.append(self._read())

    def close(self) -> None:
        self._process.communicate()
        self._errors.close()

    def _read(self) -> dict[str, Any]:
        assert self._process.stdout
        if line := self._process.stdout.readline():
            return json.loads(line)
        self._errors.seek(0)
        raise RuntimeError(f"{self.name} failed:\n{self._errors.read()}")


def _cpu_seconds() -> float:
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def main(folder: str, precision: str, module: str, function: str, *arguments: str) -> None:
    # Libraries and child processes print, too.
    replies = os.fdopen(os.dup(1), "w", 1)
    os.dup2(2, 1)
    machine.prepare()
    start = getattr(importlib.import_module(f"benchmarks.{module}"), function)
    job = start(Materials(Path(folder), precision), *arguments)
    print("{}", file=replies)
    for _ in sys.stdin:
        seconds, cpu_seconds = time.perf_counter(), _cpu_seconds()
        result = job.run()
        turn = {
            "rate": job.work / (time.perf_counter() - seconds),
            "cpu_rate": job.work / (_cpu_seconds() - cpu_seconds),
            "gigabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20,
            "answer": result if job.answer is None else job.answer,
        }
        print(json.dumps(turn), file=replies)


if __name__ == "__main__":
    main(*sys.argv[1:])
