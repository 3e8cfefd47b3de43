"""The folder that a command writes: it knows what its results depend on, and which files are its.

The record is in `.tfdegen/`: for each job, a digest of each input, and for each worker a ledger of
the files that it wrote, with their checksums. A file belongs to the job only while its bytes are
those in a ledger, so one that a user has put there or edited is never replaced or deleted.
"""

import collections
import contextlib
import hashlib
import json
import threading
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import filelock

from tfdegen.errors import UserError
from tfdegen.formats.text import read_json
from tfdegen.store import files

FORMAT_VERSION = 1
RECORD = ".tfdegen"
# Stands in a ledger for the checksum of a file that is still being written.
_PARTIAL = "partial"


def digest(value: Any) -> str:
    """Of anything that JSON can hold. Give `files.sha256` of a file, and not its path."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


@contextlib.contextmanager
def claim(
    path: Path,
    job: str,
    inputs: Mapping[str, Any],
    outputs: Iterable[str] = (),
    *,
    worker: int = 0,
    remake: bool = False,
    adopted: Iterable[str] = (),
) -> Iterator["OutputFolder"]:
    """Opens a folder for one job, and keeps other writers out meanwhile.

    Args:
        path: the folder, which is made if need be.
        job: names the record, so that several jobs can keep files in one folder.
        inputs: everything that the results depend on. Each key completes "results for other ...".
        outputs: the files that the job will write, so that a clash is found before the work.
        worker: this process's number, where several share the job.
        remake: delete the job's earlier results, where other inputs would be refused.
        adopted: the job's files in a folder of format 1, which has no record. The caller has
            checked that they are results for these inputs.
    """
    (path / RECORD).mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(path / RECORD / f"lock-{worker}")
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise UserError(
            f"another process is writing to {path}; wait for it to end or, if it has died, "
            f"delete {lock.lock_file}"
        ) from None
    with contextlib.ExitStack() as stack:
        stack.callback(lock.release)
        folder = OutputFolder(path, job, worker)
        stack.callback(folder._tidy)
        folder._begin(inputs, list(outputs), remake, adopted)
        yield folder


class OutputFolder:
    """Made by `claim`. Names are relative to `path`, with forward slashes."""

    def __init__(self, path: Path, job: str, worker: int) -> None:
        self.path, self._job = path, job
        self._ledger = path / RECORD / f"{job}.files-{worker}"
        self._appending = threading.Lock()
        self._checksums: dict[str, set[str]] = collections.defaultdict(set)
        self._read_ledgers()

    def has(self, name: str) -> bool:
        """Whether this job wrote the file, and it is still as it was written."""
        path = self.path / name
        if not path.is_file():
            return False
        checksum = files.sha256(path)
        if checksum not in self._checksums[name]:
            # Another worker may have written it since.
            self._read_ledgers()
        return checksum in self._checksums[name]

    def write_text(self, name: str, text: str) -> None:
        with self.replacing(name) as temporary:
            temporary.write_text(text, encoding="utf-8", newline="")

    def write_json(self, name: str, document: Any) -> None:
        self.write_text(name, files.as_json(document))

    @contextlib.contextmanager
    def replacing(self, name: str) -> Iterator[Path]:
        """Yields a temporary path for a file or a new folder, which takes the name on success."""
        self._require_free(name)
        with self._temporary(name) as temporary:
            yield temporary
            self._move(temporary, name)

    @contextlib.contextmanager
    def staging(self) -> Iterator[Path]:
        """Yields an empty folder. On success, the files written in it move into this one."""
        with self._temporary("files") as temporary:
            temporary.mkdir()
            yield temporary
            written = _files_in(temporary)
            for name in written:
                self._require_free(name)
            for name in written:
                self._move(temporary / name, name)

    def remove(self, name: str = "", *, even_if_changed: bool = False) -> None:
        """Deletes the job's own files of this name or under it; by default, all of them.

        `even_if_changed` is for files that no one edits, such as a shard that a fault has cut.
        """
        self._read_ledgers()
        for own, checksums in list(self._checksums.items()):
            written = checksums - {_PARTIAL} and Path(own).is_relative_to(name)
            if written and (even_if_changed or self.has(own)):
                (self.path / own).unlink(missing_ok=True)
                for parent in Path(own).parents[:-1]:
                    with contextlib.suppress(OSError):
                        (self.path / parent).rmdir()

    def _begin(
        self, inputs: Mapping[str, Any], outputs: list[str], remake: bool, adopted: Iterable[str]
    ) -> None:
        self._tidy()
        record = self.path / RECORD / f"{self._job}.json"
        digests = {key: digest(value) for key, value in inputs.items()}
        earlier = digests
        if record.exists():
            document = read_json(record)
            files.check_format_version(document, FORMAT_VERSION, record)
            earlier = document["inputs"]
        else:
            for name in adopted:
                if (self.path / name).is_file():
                    self._note(name, files.sha256(self.path / name))
        for name in outputs:
            self._require_free(name)
        changed = [key for key in digests | earlier if digests.get(key) != earlier.get(key)]
        if remake:
            self.remove()
        elif changed and any((self.path / name).exists() for name in self._checksums):
            raise UserError(
                f"{self.path} holds results for other {changed[0]}; choose another folder"
            )
        files.write_json(record, {"format_version": FORMAT_VERSION, "inputs": digests})

    def _require_free(self, name: str) -> None:
        path = self.path / name
        if (path.exists() or path.is_symlink()) and not self.has(name):
            reason = "has been changed" if self._checksums[name] else "was not written by this job"
            raise UserError(f"{path} {reason} and would be lost; move it, or choose another folder")

    @contextlib.contextmanager
    def _temporary(self, name: str) -> Iterator[Path]:
        temporary = files.temporary_beside(self.path / name)
        self._note(temporary.relative_to(self.path).as_posix(), _PARTIAL)
        try:
            yield temporary
        finally:
            files.remove(temporary)

    def _move(self, source: Path, name: str) -> None:
        # Noted first, so that a kill between the two leaves no file that is unaccounted for.
        if source.is_dir():
            for inner in _files_in(source):
                self._note(f"{name}/{inner}", files.sha256(source / inner))
        else:
            self._note(name, files.sha256(source))
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        source.replace(self.path / name)

    def _note(self, name: str, checksum: str) -> None:
        with self._appending, self._ledger.open("a", encoding="ascii") as ledger:
            ledger.write(json.dumps([name, checksum]) + "\n")
            self._checksums[name].add(checksum)

    def _read_ledgers(self) -> None:
        for ledger in (self.path / RECORD).glob(f"{self._job}.files-*"):
            for name, checksum in _entries(ledger):
                self._checksums[name].add(checksum)

    def _tidy(self) -> None:
        """Deletes what a killed writer left, and the ledger's lines about files that are gone."""
        kept = collections.defaultdict(list)
        for name, checksum in _entries(self._ledger):
            if checksum == _PARTIAL:
                files.remove(self.path / name)
            elif (self.path / name).is_file():
                kept[name].append(checksum)
        lines = []
        for name, checksums in sorted(kept.items()):
            now = files.sha256(self.path / name) if len(checksums) > 1 else None
            lines.append(json.dumps([name, now if now in checksums else checksums[-1]]) + "\n")
        files.write_text(self._ledger, "".join(lines))


def _entries(ledger: Path) -> list[tuple[str, str]]:
    """A line that a kill cut short has no line end, and a name outside the folder is not ours."""
    lines = ledger.read_text(encoding="ascii").split("\n")[:-1] if ledger.exists() else []
    return [
        (name, checksum)
        for name, checksum in map(json.loads, lines)
        if not Path(name).is_absolute() and ".." not in Path(name).parts
    ]


def _files_in(folder: Path) -> list[str]:
    """In the order of their writing, so that a page appears after the files that it shows."""
    found = [path for path in folder.rglob("*") if path.is_file()]
    found.sort(key=lambda path: path.stat().st_mtime_ns)
    return [path.relative_to(folder).as_posix() for path in found]
