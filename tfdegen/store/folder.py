"""The folder that a command writes: it knows what its results depend on, and which files are its.

The record is in `.tfdegen/`: for each job, a digest of each input, and for each worker a ledger of
the files that it wrote, with their checksums. A file belongs to the job only while its bytes are
those in a ledger, so one that a user has put there or edited is never replaced or deleted.
"""

import contextlib
import errno
import hashlib
import json
import operator
import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from tfdegen.errors import UserError
from tfdegen.store import files, ledger, locks

FORMAT_VERSION = 1
RECORD = ".tfdegen"
# Workers that start together take turns to read and write the record.
_SECONDS_TO_WAIT_FOR_A_TURN = 600


def digest(value: Any) -> str:
    """Of anything that JSON can hold. Give `files.sha256` of a file, and not its path."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def is_unclaimed(path: Path, job: str) -> bool:
    """Whether the folder has no record of this job, as none of format 1 has."""
    return not _record_of(path, job).exists()


def require_same(
    path: Path,
    earlier: Mapping[str, Any],
    now: Mapping[str, Any],
    agree: Callable[[Any, Any], bool] = operator.eq,
) -> None:
    """Refuses a folder whose results are of `earlier` inputs, unless they agree with `now`."""
    for key in {**now, **earlier}:
        if not agree(earlier.get(key), now.get(key)):
            raise UserError(f"{path} holds results for other {key}; choose another folder")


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
) -> Iterator[OutputFolder]:
    """Opens a folder for one job, and keeps other writers out meanwhile.

    Args:
        path: the folder, which is made if need be.
        job: names the record, so that several jobs can keep files in one folder.
        inputs: everything that the results depend on. Each key completes "results for other ...".
        outputs: the files that the job will write, so that a clash is found before the work.
        worker: this process's number, where several share the job.
        remake: delete the job's earlier results, where other inputs would be refused. A worker
            that joins others on the same inputs deletes nothing.
        adopted: the job's files in a folder of format 1, which has no record. The caller has
            checked that they are results for these inputs.

    Yields:
        The folder, with any earlier results for the same inputs.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as path:
    ...     for _ in range(2):
    ...         with claim(Path(path), "square", {"numbers": [3]}) as folder:
    ...             print(folder.has("9.txt"))
    ...             folder.write_text("9.txt", "nine")
    False
    True
    """
    if path.exists() and not path.is_dir():
        raise UserError(f"{path} is a file; give a folder")
    (path / RECORD).mkdir(parents=True, exist_ok=True)
    with contextlib.ExitStack() as stack:
        with _locked(path / RECORD / "turn", _SECONDS_TO_WAIT_FOR_A_TURN):
            stack.enter_context(_locked(path / RECORD / f"lock-{worker}"))
            folder = OutputFolder(path, job, worker)
            stack.callback(folder._ledger.tidy)
            folder._begin(inputs, outputs, remake, adopted)
        yield folder


def _record_of(path: Path, job: str) -> Path:
    return path / RECORD / f"{job}.json"


@contextlib.contextmanager
def _locked(lock: Path, wait: float = 0) -> Iterator[None]:
    with locks.holding(lock, wait) as is_held:
        if not is_held:
            raise UserError(
                f"another process is writing to {lock.parents[1]} (it holds {lock}); wait for it "
                "to end"
            )
        yield


class OutputFolder:
    """Made by `claim`. Names are relative to `path`, with forward slashes."""

    def __init__(self, path: Path, job: str, worker: int) -> None:
        self.path, self._job, self._worker = path, job, worker
        self._ledger = ledger.Ledger(path, path / RECORD / f"{job}.files", worker)

    def has(self, name: str) -> bool:
        """Whether this job wrote the file, and it is still as it was written."""
        return self._ledger.vouches_for(name)

    def write_text(self, name: str, text: str) -> None:
        with self.replacing(name) as temporary:
            files.write_in_place(temporary, text)

    def write_json(self, name: str, document: Any) -> None:
        self.write_text(name, files.as_json(document))

    @contextlib.contextmanager
    def replacing(self, name: str) -> Iterator[Path]:
        """Yields a temporary path for a file or a folder, which takes the name on success.

        A new folder appears whole. In one that is there already, the job's own files are
        replaced, and any others stay.
        """
        if not (self.path / name).is_dir():
            self._require_free(name)
        with self._temporary(name) as temporary:
            yield temporary
            if temporary.is_dir() and (self.path / name).is_dir():
                written = self._merge(temporary, f"{name}/")
                for earlier in set(self._ledger.names(name)) - set(written):
                    self.remove(earlier)
            else:
                self._require_free(name)
                self._move(temporary, name)

    @contextlib.contextmanager
    def staging(self) -> Iterator[Path]:
        """Yields an empty folder. On success, the files written in it move into this one."""
        with self._temporary("files") as temporary:
            temporary.mkdir()
            yield temporary
            self._merge(temporary, "")

    def own_log(self, name: str) -> None:
        """Takes a new file that grows in place, such as TensorBoard's, whatever it will hold."""
        self._ledger.note(name, ledger.GROWING)

    def remove(self, name: str = "", *, even_if_changed: bool = False) -> None:
        """Deletes the job's own files of this name or under it; by default, all of them.

        `even_if_changed` is for files that no one edits, such as a shard that a fault has cut.
        """
        # The newest first, so that a kill leaves no index of files that are gone.
        present = [own for own in self._ledger.names(name) if (self.path / own).is_file()]
        present.sort(key=lambda own: (self.path / own).stat().st_mtime_ns, reverse=True)
        for own in present:
            if even_if_changed or self.has(own):
                (self.path / own).unlink()
                with contextlib.suppress(OSError):
                    for parent in Path(own).parents[:-1]:
                        (self.path / parent).rmdir()

    def _begin(
        self,
        inputs: Mapping[str, Any],
        outputs: Iterable[str],
        remake: bool,
        adopted: Iterable[str],
    ) -> None:
        record = _record_of(self.path, self._job)
        now = earlier = {key: digest(value) for key, value in inputs.items()}
        if record.exists():
            document = files.read_record(record, FORMAT_VERSION)
            earlier = document["inputs"]
            self._ledger.tidy()
        else:
            self._ledger.discard()
            for name in adopted:
                if (self.path / name).is_file():
                    self._ledger.note(name, files.sha256(self.path / name))
        changed = now != earlier
        is_shared = (changed or remake) and self._has_other_workers()
        if changed and (is_shared or (not remake and self._has_results())):
            require_same(self.path, earlier, now)
        for name in outputs:
            if not (self.path / name).is_dir() or not self._ledger.names(name):
                self._require_free(name)
        if (changed or remake) and not is_shared:
            self.remove()
            self._ledger.discard()
        if changed or not record.exists():
            files.write_json(record, {"format_version": FORMAT_VERSION, "inputs": now})

    def _has_results(self) -> bool:
        return any((self.path / name).exists() for name in self._ledger.names())

    def _has_other_workers(self) -> bool:
        names = {lock.stem for lock in (self.path / RECORD).glob("lock-*")}
        for name in names - {f"lock-{self._worker}"}:
            with locks.holding(self.path / RECORD / name) as was_free:
                if not was_free:
                    return True
        return False

    def _require_free(self, name: str) -> None:
        path = self.path / name
        is_empty_folder = path.is_dir() and not any(path.iterdir())
        if os.path.lexists(path) and not is_empty_folder and not self.has(name):
            known = self._ledger.knows(name)
            reason = "has been changed" if known else "was not written by this job"
            raise UserError(f"{path} {reason} and would be lost; move it, or choose another folder")

    @contextlib.contextmanager
    def _temporary(self, name: str) -> Iterator[Path]:
        temporary = files.temporary_beside(self.path / name)
        self._ledger.note(temporary.relative_to(self.path).as_posix(), ledger.PARTIAL)
        try:
            yield temporary
        finally:
            files.remove(temporary)

    def _merge(self, source: Path, prefix: str) -> list[str]:
        written = {prefix + inner: source / inner for inner in _files_in(source)}
        for name in written:
            self._require_free(name)
        for name, path in written.items():
            self._move(path, name)
        return list(written)

    def _move(self, source: Path, name: str) -> None:
        # Noted first, so that a kill between the two leaves no file that is unaccounted for.
        if source.is_dir():
            for inner in _files_in(source):
                self._ledger.note(f"{name}/{inner}", files.sha256(source / inner))
        else:
            self._ledger.note(name, files.sha256(source))
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        try:
            source.replace(self.path / name)
        except OSError as error:
            if error.errno != errno.EXDEV:
                raise
            # A subfolder is a link to another disk.
            with self._temporary(name) as beside:
                shutil.copy2(source, beside)
                beside.replace(self.path / name)


def _files_in(folder: Path) -> list[str]:
    """In the order of their writing, so that a page appears after the files that it shows."""
    found = [path for path in folder.rglob("*") if path.is_file()]
    found.sort(key=lambda path: path.stat().st_mtime_ns)
    return [path.relative_to(folder).as_posix() for path in found]
