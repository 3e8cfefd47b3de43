"""Locks on files, which a killed holder does not keep."""

import contextlib
import errno
from collections.abc import Iterator
from pathlib import Path

import filelock

_NO_FLOCK = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)
_LEASE_SECONDS = 30.0


@contextlib.contextmanager
def holding(path: Path, wait: float = 0) -> Iterator[bool]:
    """Yields whether the lock was got within `wait` seconds.

    Some cluster file systems have no `flock`, and a process on another host cannot be asked
    whether it lives. There the holder renews a lease, and one that is not renewed is taken over.
    """
    lock: filelock.BaseFileLock = filelock.FileLock(path, fallback_to_soft=False)
    with contextlib.suppress(filelock.Timeout):
        try:
            lock.acquire(wait)
        except OSError as error:
            if error.errno not in _NO_FLOCK:
                raise
            lock = filelock.SoftFileLease(f"{path}.lease", lease_duration=_LEASE_SECONDS)
            lock.acquire(wait + 1.5 * _LEASE_SECONDS)
    try:
        yield lock.is_locked
    finally:
        lock.release()
