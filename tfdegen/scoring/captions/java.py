"""A Java program that answers each line that it is sent with a line of its own."""

import contextlib
import subprocess
import tempfile
import threading
from collections.abc import Callable, Sequence
from typing import IO, cast

# A program may read numbers in the user's locale, and print in the locale's encoding.
_OPTIONS = ["-Duser.language=en", "-Duser.country=US", "-Xmx2G", "-XX:+UseSerialGC"]
_OPTIONS += [f"-D{name}.encoding=UTF-8" for name in ("file", "stdout", "sun.stdout")]


class StoppedError(Exception):
    """The program has ended. The message is the first line that it gave as its reason."""


class Program:
    """Starts at once, and loads in the background. Ask it from one thread at a time."""

    def __init__(self, *arguments: str) -> None:
        self._resources = contextlib.ExitStack()
        self._errors = self._resources.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self._process = subprocess.Popen(
            ["java", *_OPTIONS, *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            # Ctrl-C is for the caller, which may want to finish the scores it has begun.
            start_new_session=True,
        )
        self._resources.enter_context(self._process)
        self._resources.callback(self._process.kill)
        self.has_answered = False

    def close(self) -> None:
        with contextlib.suppress(BrokenPipeError):
            self._resources.close()

    def ask(self, lines: Sequence[str], is_answer: Callable[[str], bool] = bool) -> list[str]:
        """The replies, each with its line's end. Raises `StoppedError` at one that is no answer."""
        source, sink = cast(IO[bytes], self._process.stdout), cast(IO[bytes], self._process.stdin)

        def send() -> None:
            # If the process has ended, the reader finds out and reports it.
            with contextlib.suppress(OSError, ValueError):
                sink.writelines(f"{line}\n".encode() for line in lines)
                sink.flush()

        # Writing from a second thread keeps both pipes moving.
        threading.Thread(target=send, daemon=True).start()
        replies: list[str] = []
        for _ in lines:
            replies.append(source.readline().decode(errors="replace"))
            if not is_answer(replies[-1]):
                self._errors.seek(0)
                said = (self._errors.read().decode(errors="replace") + "".join(replies)).strip()
                raise StoppedError(said.splitlines()[0] if said else "it was killed")
            self.has_answered = True
        return replies
