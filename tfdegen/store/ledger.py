"""Which files a job wrote in a folder, with their checksums."""

import json
import os
import threading
from collections.abc import Iterator
from pathlib import Path

from tfdegen.store import files

# These stand for the checksum of a temporary file, and of a log that is written in place.
PARTIAL, GROWING = "partial", "growing"


class Ledger:
    """Each worker appends to a file of its own, and reads the others'.

    A name may have several checksums, since a new version is noted before it replaces the old.
    """

    def __init__(self, folder: Path, stem: Path, worker: int) -> None:
        self._folder, self._stem = folder, stem
        self._own = stem.with_name(f"{stem.name}-{worker}")
        self._changing = threading.Lock()
        self._checksums: dict[str, set[str]] = {}
        self._versions_read: dict[Path, tuple[int, int]] = {}

    def note(self, name: str, checksum: str) -> None:
        with self._changing, self._own.open("a", encoding="ascii") as file:
            file.write(_line(name, checksum))
            self._remember(name, checksum)

    def knows(self, name: str) -> bool:
        return name in self._checksums

    def vouches_for(self, name: str) -> bool:
        """Whether the file is there, as the job wrote it."""
        path = self._folder / name
        if not path.is_file():
            return False
        if not self.knows(name):
            self._read()
        if not self.knows(name):
            return False
        accepted = {GROWING, files.sha256(path)}
        if not accepted & self._checksums[name]:
            self._read()
        return bool(accepted & self._checksums[name])

    def names(self, under: str = "") -> list[str]:
        """Those of this name or in a folder of this name, which may since have changed or gone."""
        self._read()
        if under and not (self._folder / under).is_dir():
            return [under] if self.knows(under) else []
        prefix = f"{under.rstrip('/')}/" if under else ""
        return [name for name in list(self._checksums) if name.startswith(prefix)]

    def tidy(self) -> None:
        """Deletes this worker's temporary files, and its lines about files that are gone."""
        kept: dict[str, list[str]] = {}
        for name, checksum in _entries(self._own):
            if checksum == PARTIAL:
                files.remove(self._folder / name)
            elif (self._folder / name).is_file():
                kept.setdefault(name, []).append(checksum)
        lines = []
        for name, checksums in sorted(kept.items()):
            now = files.sha256(self._folder / name) if len(checksums) > 1 else None
            lines.append(_line(name, now if now in checksums else checksums[-1]))
        if self._own.exists():
            files.write_text(self._own, "".join(lines))

    def discard(self) -> None:
        """Forgets what every worker wrote. None may be writing."""
        for path in self._files():
            for name, checksum in _entries(path):
                if checksum == PARTIAL:
                    files.remove(self._folder / name)
            path.unlink()
        self._checksums.clear()

    def _files(self) -> list[Path]:
        found = self._stem.parent.iterdir()
        return [path for path in found if path.name.rpartition("-")[0] == self._stem.name]

    def _read(self) -> None:
        with self._changing:
            for path in self._files():
                if path == self._own and path in self._versions_read:
                    continue
                status = path.stat()
                if self._versions_read.get(path) != (status.st_size, status.st_mtime_ns):
                    self._versions_read[path] = status.st_size, status.st_mtime_ns
                    for name, checksum in _entries(path):
                        self._remember(name, checksum)

    def _remember(self, name: str, checksum: str) -> None:
        if checksum != PARTIAL:
            self._checksums.setdefault(name, set()).add(checksum)


def _line(name: str, checksum: str) -> str:
    return json.dumps([name, checksum]) + "\n"


def _entries(path: Path) -> Iterator[tuple[str, str]]:
    """Leaves out a line that a kill or a full disk cut short, and one that is not about us."""
    for line in path.read_bytes().splitlines() if path.exists() else []:
        try:
            name, checksum = map(str, json.loads(line))
        except ValueError, TypeError:
            continue
        parts = name.split("/")
        is_inside = not os.path.isabs(name) and ".." not in parts  # noqa: PTH117 (it is faster)
        if is_inside and (checksum != PARTIAL or parts[-1].startswith(files.TEMPORARY_PREFIX)):
            yield name, checksum
