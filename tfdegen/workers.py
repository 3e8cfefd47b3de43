"""This process's place among several that share a job and a file system. No TensorFlow."""

import contextlib
import dataclasses
import json
import os
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

import tqdm

from tfdegen.errors import UserError
from tfdegen.store import files

Item = TypeVar("Item")


@dataclasses.dataclass(frozen=True)
class Worker:
    index: int = 0
    count: int = 1

    @property
    def is_chief(self) -> bool:
        return self.index == 0

    def share(self, items: Sequence[Item]) -> Sequence[Item]:
        return items[self.index :: self.count]

    def writing(self, folder: Path) -> contextlib.AbstractContextManager[None]:
        return files.exclusive(folder, self.index if self.count > 1 else None)


def has_tf_config() -> bool:
    return bool(os.environ.get("TF_CONFIG", "").strip("{} "))


def current() -> Worker:
    """From `TF_CONFIG` or, failing that, from the variables that Slurm's `srun` sets."""
    if not has_tf_config():
        count = int(os.environ.get("SLURM_STEP_NUM_TASKS", 1))
        return Worker(int(os.environ["SLURM_PROCID"]), count) if count > 1 else Worker()
    try:
        described = json.loads(os.environ["TF_CONFIG"])
        cluster, task = described["cluster"], described["task"]
        tasks = [
            (kind, n) for kind in ("chief", "worker") for n in range(len(cluster.get(kind, ())))
        ]
        return Worker(tasks.index((task["type"], int(task["index"]))), len(tasks))
    except (ValueError, KeyError, TypeError, AttributeError):
        raise UserError(
            "TF_CONFIG names no chief or worker of its cluster; write it as "
            '{"cluster": {"worker": ["a:2222", "b:2222"]}, "task": {"type": "worker", "index": 0}}'
        ) from None


def wait_for(items: Sequence[Item], is_done: Callable[[Item], bool]) -> None:
    """Until the other workers have done theirs. One that died can be started again meanwhile."""
    with tqdm.tqdm(desc="waiting for other workers", total=len(items), delay=1) as progress:
        for item in items:
            while not is_done(item):
                progress.update(0)
                time.sleep(0.2)
            progress.update()
