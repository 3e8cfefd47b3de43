"""Times a whole command, as a user runs it."""

import dataclasses
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable

# As the user had it, before this process tuned its own.
ENVIRONMENT = dict(os.environ)


@dataclasses.dataclass(frozen=True)
class Usage:
    seconds: float
    cpu_seconds: float
    # The peak of the largest single process, which may be METEOR's.
    gigabytes: float
    output: str


def run(
    module: str, *words: object, status: int = 0, client: Callable[[str], None] | None = None
) -> Usage:
    """For a server, `client` gets the first line that it prints. It is then interrupted."""
    command = [sys.executable, "-m", module, *map(str, words)]
    print(*command[2:7], file=sys.stderr)
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(
            command,
            env=ENVIRONMENT,
            stdout=subprocess.PIPE if client else output,
            stderr=errors,
            text=True,
        )
        if client and process.stdout and (line := process.stdout.readline()):
            try:
                client(line)
            finally:
                os.kill(process.pid, signal.SIGINT)
        _, ending, resources = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - start, os.waitstatus_to_exitcode(ending)
        output.seek(0)
        errors.seek(0)
        if process.returncode != status:
            raise RuntimeError(f"{' '.join(command)} failed:\n{errors.read()}")
        cpu_seconds = resources.ru_utime + resources.ru_stime
        return Usage(seconds, cpu_seconds, resources.ru_maxrss / 2**20, output.read())
