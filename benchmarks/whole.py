"""Times a whole command, as a user runs it."""

import dataclasses
import os
import subprocess
import sys
import tempfile
import time

# As the user had it, before this process tuned its own.
ENVIRONMENT = dict(os.environ)


@dataclasses.dataclass(frozen=True)
class Usage:
    seconds: float
    # The peak of the largest single process, which may be METEOR's.
    gigabytes: float
    output: str


def run(module: str, *words: object, status: int = 0) -> Usage:
    command = [sys.executable, "-m", module, *map(str, words)]
    print(*command[2:7], file=sys.stderr)
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(command, env=ENVIRONMENT, stdout=output, stderr=errors)
        _, ending, resources = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - start, os.waitstatus_to_exitcode(ending)
        output.seek(0)
        errors.seek(0)
        if process.returncode != status:
            raise RuntimeError(f"{' '.join(command)} failed:\n{errors.read()}")
        return Usage(seconds, resources.ru_maxrss / 2**20, output.read())
